package action

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// A clone is the job's checkout.
type clone struct {
	dir string
	env environment
}

func (c clone) git(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = c.dir, append(slices.Clip(c.env), "GIT_TERMINAL_PROMPT=0")
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(string(out)), err.Error()))
	}
	return strings.TrimSpace(string(out)), nil
}

// fetchBase fetches the branch that the check is judged against, and as much
// history as it takes to find the merge base. actions/checkout leaves one commit.
func fetchBase(ctx context.Context, env environment, in inputs) error {
	branch := strings.TrimPrefix(cmp.Or(in.since, env.get("GITHUB_BASE_REF")), "origin/")
	if branch == "" || strings.EqualFold(branch, "none") || in.command != "migrate-and-check" {
		return nil
	}
	c, tip := clone{in.dir, env}, "refs/remotes/origin/"+branch
	head, err := c.git(ctx, "rev-parse", "HEAD")
	if err != nil {
		return nil //nolint:nilerr // The files were not checked out with git, and the lock alone judges them.
	}
	found := func() bool {
		_, err := c.git(ctx, "merge-base", "HEAD", tip)
		if err != nil && in.since != "" {
			_, err = c.git(ctx, "merge-base", "--end-of-options", "HEAD", in.since)
		}
		return err == nil
	}
	for _, depth := range []string{"--deepen=20", "--deepen=500", "--unshallow"} {
		if found() {
			break
		}
		args := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "origin", "+refs/heads/" + branch + ":" + tip}
		if shallow, _ := c.git(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
			args = slices.Concat(args[:1], []string{depth}, args[1:], []string{head})
		}
		if _, err = c.git(ctx, args...); err != nil && in.token != "" {
			// With persist-credentials off, the checkout has kept no token.
			_, err = c.withToken(in.token).git(ctx, args...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withToken has git send the token to the job's own server and no other. It
// goes through the environment, and so into no file or process list.
func (c clone) withToken(token string) clone {
	c.env = append(slices.Clip(c.env), "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=http."+cmp.Or(c.env.get("GITHUB_SERVER_URL"), "https://github.com")+"/.extraheader",
		"GIT_CONFIG_VALUE_0=Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token)))
	return c
}
