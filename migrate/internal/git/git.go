// Package git finds where a branch left its base, and copies files out of that
// commit. It runs only git commands that read, so the working tree, the index
// and the refs stay as they are.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNoRepository says that a folder is not in a git repository.
var ErrNoRepository = errors.New("this folder is not in a git repository")

// Repository is a working tree.
type Repository struct {
	// Top is its top folder, with links resolved.
	Top string
}

// Open returns the repository that holds dir. It runs no command.
func Open(dir string) (Repository, error) {
	dir, err := filepath.EvalSymlinks(dir)
	for ; err == nil; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return Repository{dir}, nil
		} else if dir == filepath.Dir(dir) {
			return Repository{}, ErrNoRepository
		}
	}
	return Repository{}, err
}

func (r Repository) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = r.Top
	// A hook inherits these, with paths that are relative to another folder.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}, name)
	})
	cmd.Env = append(cmd.Env, "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_LITERAL_PATHSPECS=1")
	return cmd
}

// output runs git. Exit code 1, by which the commands used here say that there
// is no such thing, gives no output and no error.
func (r Repository) output(ctx context.Context, args ...string) (string, error) {
	out, err := r.command(ctx, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", nil
	} else if ok {
		return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(string(bytes.TrimSpace(exit.Stderr)), exit.String()))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// Holds reports whether anyone who can read the repository can read the files as they
// are here: they are committed, unchanged, and not decrypted by a filter. Their paths are absolute.
func (r Repository) Holds(ctx context.Context, files []string) bool {
	on := func(args ...string) (string, error) {
		return r.output(ctx, slices.Concat(args, []string{"--"}, files)...)
	}
	tracked, err := on("ls-files", "-z")
	changed, diffErr := on("diff", "--name-only", "HEAD")
	filters, attrErr := on("check-attr", "filter")
	plain := strings.Count(filters+"\n", ": filter: unspecified\n") + strings.Count(filters+"\n", ": filter: lfs\n")
	return cmp.Or(err, diffErr, attrErr) == nil && strings.Count(tracked, "\x00") == len(files) && changed == "" && plain == len(files)
}

// commit returns the commit that a revision names, or "".
func (r Repository) commit(ctx context.Context, revision string) (string, error) {
	return r.output(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
}
