package action_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/cmd/internal/action/githubtest"
	"github.com/planguard/planguard/reports"
)

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	args = append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)
	out, err := exec.CommandContext(t.Context(), "git", args...).CombinedOutput()
	require.NoError(t, err, string(out))
	return strings.TrimSpace(string(out))
}

func TestAShallowCheckoutIsDeepenedAsFarAsTheMergeBase(t *testing.T) {
	origin := t.TempDir()
	commit := func(n int) {
		for range n {
			git(t, origin, "commit", "--allow-empty", "--message", git(t, origin, "branch", "--show-current"))
		}
	}
	git(t, origin, "init", "--initial-branch", "release/2")
	commit(30)
	base := git(t, origin, "rev-parse", "HEAD")
	git(t, origin, "switch", "--create", "feature")
	commit(2)
	git(t, origin, "switch", "release/2")
	commit(3)

	checkout := filepath.Join(t.TempDir(), "checkout")
	git(t, origin, "clone", "--depth", "1", "--branch", "feature", "file://"+filepath.ToSlash(origin), checkout)
	head := git(t, checkout, "rev-parse", "HEAD")
	j := run(t, githubtest.New(t), 0, "fine", "INPUT_WORKING_DIRECTORY="+checkout, "GITHUB_BASE_REF=release/2")
	require.NotContains(t, j.log, "not fetched")
	require.Equal(t, base, git(t, checkout, "merge-base", "HEAD", "origin/release/2"))
	require.Equal(t, head, git(t, checkout, "rev-parse", "HEAD"))
	require.Equal(t, "true", git(t, checkout, "rev-parse", "--is-shallow-repository"))

	j = run(t, githubtest.New(t), 0, "fine", "INPUT_WORKING_DIRECTORY="+checkout, "INPUT_SINCE=nowhere")
	require.Contains(t, j.log, "The base was not fetched")
	require.Contains(t, j.call.Args, "--since=nowhere")
}

func TestAPassByAcceptanceGetsAComment(t *testing.T) {
	s := githubtest.New(t)
	run(t, s, 0, "fine")
	require.Empty(t, s.Comments)
	run(t, s, 0, "1 accepted\n"+reports.AcceptedMarker)
	require.Len(t, s.Comments, 1)
}
