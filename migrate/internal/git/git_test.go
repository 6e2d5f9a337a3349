package git_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/git"
)

// repository has the branches main, release and feature, each one commit ahead of the one before.
func repository(t *testing.T) (r git.Repository, run func(args ...string) string) {
	t.Helper()
	dir := t.TempDir()
	run = func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir, cmd.Env = dir, []string{"GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t", "EMAIL=t@example.com", "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, string(out))
		return strings.TrimSpace(string(out))
	}
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "db", "våre filer"), 0o777))
	run("init")
	for _, branch := range []string{"main", "release", "feature"} {
		run("switch", "--create", branch)
		for _, name := range []string{"db/våre filer/q.sql", "db/notes.txt"} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(branch+"\n"), 0o666))
		}
		run("add", "--all")
		run("commit", "--message", branch)
	}
	r, err := git.Open(filepath.Join(dir, "db"))
	require.NoError(t, err)
	return r, run
}

func TestBase(t *testing.T) {
	r, run := repository(t)
	main, release := run("rev-parse", "main"), run("rev-parse", "release")
	requireBase := func(ref string, env map[string]string, want *git.Base) {
		t.Helper()
		got, err := r.Base(t.Context(), ref, func(name string) string { return env[name] })
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	requireBase("", nil, &git.Base{Ref: "main", Commit: main})
	requireBase("HEAD~1", nil, &git.Base{Ref: "HEAD~1", Commit: release})
	requireBase("feature", nil, &git.Base{Ref: "feature", Commit: run("rev-parse", "HEAD"), AtHead: true, OnBranch: true})
	requireBase("", map[string]string{"GITHUB_BASE_REF": "release"}, &git.Base{Ref: "release", Commit: release})
	requireBase("", map[string]string{"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "far", "CI_MERGE_REQUEST_DIFF_BASE_SHA": release}, &git.Base{Ref: "far", Commit: release})

	run("branch", "--move", "main", "other")
	requireBase("", nil, nil)
	run("update-ref", "refs/remotes/origin/develop", release)
	run("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop")
	requireBase("", nil, &git.Base{Ref: "origin/develop", Commit: release})
	requireBase("develop", nil, &git.Base{Ref: "origin/develop", Commit: release})

	run("remote", "add", "origin", t.TempDir())
	for ref, want := range map[string]string{
		"origin/next": "; run: git fetch origin +refs/heads/next:refs/remotes/origin/next",
		"--all":       "git does not know --all",
		"a; b":        "git does not know a; b; run: git fetch origin",
	} {
		_, err := r.Base(t.Context(), ref, os.Getenv)
		require.ErrorContains(t, err, want)
	}
}

func TestExport(t *testing.T) {
	r, _ := repository(t)
	dir := t.TempDir()
	require.NoError(t, r.Export(t.Context(), "main", dir, func(name string) bool { return strings.HasSuffix(name, ".sql") }))
	text, err := os.ReadFile(filepath.Join(dir, "db", "våre filer", "q.sql"))
	require.NoError(t, err)
	require.Equal(t, "main\n", string(text))
	require.NoFileExists(t, filepath.Join(dir, "db", "notes.txt"))
}
