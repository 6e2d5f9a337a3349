package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Base is the commit at which the working tree's branch left another.
type Base struct {
	// Ref names the other branch, and Commit is the merge base with it.
	Ref, Commit string
	// AtHead is set when the branch has no commits of its own, and OnBranch when
	// it is that branch itself, or the local copy of it.
	AtHead, OnBranch bool
}

// Base returns the merge base with ref. An empty ref means the base of the pull
// request that CI is checking, or else the default branch; if git knows neither,
// the result is nil. An error says how to fetch whatever is missing.
func (r Repository) Base(ctx context.Context, ref string, getenv func(string) string) (*Base, error) {
	head, err := r.commit(ctx, "HEAD")
	if err != nil || head == "" && ref == "" {
		return nil, err
	} else if head == "" {
		return nil, fmt.Errorf("the repository has no commit to compare with %s", ref)
	}
	wanted, branch := ref, ref
	if ref == "" {
		wanted, branch = pullRequestBase(getenv)
	}
	candidates := []string{wanted}
	switch {
	case wanted == "":
		if candidates, err = r.defaultBranches(ctx, getenv); err != nil {
			return nil, err
		}
	case wanted == branch && ref == "":
		candidates = []string{"origin/" + wanted, wanted}
	case wanted == branch:
		// CI fetches the base without making a local branch of it.
		candidates = append(candidates, "origin/"+wanted)
	}

	for _, name := range candidates {
		if tip, err := r.commit(ctx, name); err != nil {
			return nil, err
		} else if tip != "" {
			return r.mergeBase(ctx, head, tip, name, cmp.Or(branch, name))
		}
	}
	if wanted == "" {
		return nil, nil
	}
	return nil, r.missing(ctx, "git does not know "+wanted, branch)
}

// pullRequestBase returns the revision that GitHub or GitLab gives as the base, and its branch.
func pullRequestBase(getenv func(string) string) (revision, branch string) {
	branch = cmp.Or(getenv("GITHUB_BASE_REF"), getenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"))
	return cmp.Or(getenv("CI_MERGE_REQUEST_TARGET_BRANCH_SHA"), getenv("CI_MERGE_REQUEST_DIFF_BASE_SHA"), branch), branch
}

// defaultBranches lists those of the default branch's likely names that exist, the likeliest first.
func (r Repository) defaultBranches(ctx context.Context, getenv func(string) string) ([]string, error) {
	refs := []string{"refs/remotes/origin/HEAD"}
	for _, prefix := range []string{"refs/remotes/origin/", "refs/heads/"} {
		for _, name := range []string{cmp.Or(getenv("CI_DEFAULT_BRANCH"), "main"), "master"} {
			refs = append(refs, prefix+name)
		}
	}
	out, err := r.output(ctx, append([]string{"for-each-ref", "--format=%(refname) %(symref:short) %(refname:short)"}, refs...)...)
	var names []string
	for _, ref := range refs {
		for line := range strings.Lines(out) {
			if fields := strings.Fields(line); fields[0] == ref {
				names = append(names, fields[1])
			}
		}
	}
	return names, err
}

func (r Repository) mergeBase(ctx context.Context, head, tip, name, branch string) (*Base, error) {
	commit, err := r.output(ctx, "merge-base", head, tip)
	if err != nil {
		return nil, err
	} else if commit == "" {
		return nil, r.missing(ctx, "git finds no commit that this branch shares with "+name, branch)
	}
	current, err := r.output(ctx, "symbolic-ref", "--quiet", "--short", "HEAD")
	if name == tip {
		name = branch
	}
	return &Base{Ref: name, Commit: commit, AtHead: commit == head, OnBranch: name == current || name == "origin/"+current}, err
}

// missing adds to a complaint the command that fetches the branch and the history it shares with this one.
func (r Repository) missing(ctx context.Context, complaint, branch string) error {
	shallow, err := r.output(ctx, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return err
	}
	out, err := r.output(ctx, "remote")
	remotes := strings.Fields(out)
	if err != nil || len(remotes) == 0 {
		return cmp.Or(err, errors.New(complaint))
	}
	remote := remotes[max(slices.Index(remotes, "origin"), 0)]
	if first, rest, _ := strings.Cut(branch, "/"); slices.Contains(remotes, first) {
		remote, branch = first, rest
	}
	var refspec string
	// A commit, or a revision such as HEAD~3, comes with the history. Only a plain name is written into a command.
	if branch != "HEAD" && strings.Trim(branch, hexDigits) != "" && strings.Trim(branch, nameCharacters) == "" {
		refspec = fmt.Sprintf(" +refs/heads/%s:refs/remotes/%s/%[1]s", branch, remote)
	}
	if shallow == "true" {
		return fmt.Errorf("%s, because the clone is shallow; run: git fetch --unshallow %s%s", complaint, remote, refspec)
	}
	return fmt.Errorf("%s; run: git fetch %s%s", complaint, remote, refspec)
}

const (
	hexDigits      = "0123456789abcdef"
	nameCharacters = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_./+@"
)
