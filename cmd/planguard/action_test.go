package main

import (
	"cmp"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/planguard/planguard/cmd/internal/action/githubtest"
	"github.com/planguard/planguard/reports"
)

// actionJob is one run of action.yml.
type actionJob struct {
	failed       bool
	log, summary string
	// values is what expressions can read, such as "steps.check.outputs.result".
	// The Action's own outputs are under "outputs.", and the inputs of a step that
	// uses another action, which is not run, under that action's name.
	values map[string]string
}

// actionCache stands in for GitHub's cache. It has a folder for each entry, the latest last.
type actionCache struct{ keys, folders []string }

// step does what actions/cache/restore or actions/cache/save would, and returns the key that it restored.
func (c *actionCache) step(t *testing.T, name, path, key, prefix string) (matched string) {
	t.Helper()
	copyTo := func(from, folder string) {
		require.NoError(t, os.MkdirAll(folder, 0o755))
		require.NoError(t, exec.CommandContext(t.Context(), "cp", "-Rp", from, folder).Run())
	}
	if name == "actions/cache/save" {
		require.NotContains(t, c.keys, key, "an entry cannot be replaced")
		c.keys, c.folders = append(c.keys, key), append(c.folders, t.TempDir())
		copyTo(path, c.folders[len(c.folders)-1])
		return ""
	}
	for i, known := range slices.Backward(c.keys) {
		if known == key || prefix != "" && strings.HasPrefix(known, prefix) {
			copyTo(filepath.Join(c.folders[i], filepath.Base(path)), filepath.Dir(path))
			return known
		}
	}
	return ""
}

// eval replaces expressions, as far as action.yml uses them: names, literals,
// comparisons, && and ||, !cancelled() and a format of two names.
func (j *actionJob) eval(text string) string {
	operand := func(s string) string {
		if m := regexp.MustCompile(`^format\('(.*)', (\S+), (\S+)\)$`).FindStringSubmatch(s); m != nil {
			return strings.NewReplacer("{0}", j.values[m[2]], "{1}", j.values[m[3]]).Replace(m[1])
		}
		if strings.HasPrefix(s, "'") {
			return strings.Trim(s, "'")
		}
		return j.values[s]
	}
	term := func(s string) string {
		if words := strings.Fields(s); len(words) == 3 && (words[1] == "==" || words[1] == "!=") {
			return map[bool]string{true: "true"}[(operand(words[0]) == operand(words[2])) == (words[1] == "==")]
		}
		return operand(s)
	}
	return regexp.MustCompile(`\$\{\{ .*? \}\}`).ReplaceAllStringFunc(text, func(expression string) (value string) {
		for alternative := range strings.SplitSeq(expression[4:len(expression)-3], " || ") {
			for part := range strings.SplitSeq(alternative, " && ") {
				if value = term(part); value == "" {
					break
				}
			}
			if value != "" {
				break
			}
		}
		return value
	})
}

// runActionFile runs the steps of action.yml in workspace as a runner would.
func runActionFile(t *testing.T, s *githubtest.Server, cache *actionCache, workspace, head string, with map[string]string, env ...string) *actionJob {
	t.Helper()
	var action struct {
		Inputs  map[string]struct{ Default string }
		Outputs map[string]struct{ Value string }
		Runs    struct {
			Steps []struct {
				ID, If, Uses, Run string
				Env, With         map[string]string
			}
		}
	}
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	data, err := os.ReadFile(filepath.Join(root, "action.yml"))
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(data, &action))
	require.Subset(t, slices.Collect(maps.Keys(action.Inputs)), slices.Collect(maps.Keys(with)))

	j := &actionJob{values: map[string]string{"!cancelled()": "true", "github.token": githubtest.Token, "github.action_path": root}}
	for name, input := range action.Inputs {
		j.values["inputs."+name] = cmp.Or(with[name], j.eval(input.Default))
	}
	dir := t.TempDir()
	for _, step := range action.Runs.Steps {
		require.NotContains(t, step.Run, "${{", "an expression in a script is code")
		if j.failed && !strings.Contains(step.If, "cancelled()") || step.If != "" && j.eval(step.If) == "" {
			continue
		}
		if step.Uses != "" {
			name, _, _ := strings.Cut(step.Uses, "@")
			for key, value := range step.With {
				j.values[name+"."+key] = j.eval(value)
			}
			if strings.HasPrefix(name, "actions/cache/") {
				j.values["steps."+step.ID+".outputs.cache-matched-key"] = cache.step(t, name, j.eval(step.With["path"]), j.eval(step.With["key"]), j.eval(step.With["restore-keys"]))
			}
			continue
		}
		cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		cmd.Dir, cmd.Env = workspace, slices.Concat(os.Environ(), s.Env(t, dir, head), env)
		for name, value := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+j.eval(value))
		}
		log, err := cmd.CombinedOutput()
		j.log, j.failed = j.log+string(log), j.failed || err != nil
		for name, value := range githubtest.Outputs(dir) {
			j.values["steps."+step.ID+".outputs."+name] = value
		}
	}
	for name, output := range action.Outputs {
		j.values["outputs."+name] = j.eval(output.Value)
	}
	summary, _ := os.ReadFile(filepath.Join(dir, "summary"))
	j.summary = string(summary)
	return j
}

func TestActionSteps(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the Action is for Linux and macOS")
	}
	workspace := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(workspace, "my library"), os.DirFS("../../testdata/example")))

	// The first failure builds planguard, and checks the example on a private server.
	s := githubtest.New(t)
	cache := &actionCache{}
	j := runActionFile(t, s, cache, workspace, githubtest.Repository, map[string]string{"working-directory": "my library", "upload-sarif": "true"})
	require.True(t, j.failed, j.log)
	require.Equal(t, "failed 1", j.values["outputs.result"]+" "+j.values["outputs.exit-code"], j.log)
	require.Len(t, s.Comments, 1)
	require.Contains(t, s.Comments[0].Body, "caused by `0000")
	report, err := os.ReadFile(j.values["outputs.report"])
	require.NoError(t, err)
	require.Equal(t, string(report), j.summary)
	require.FileExists(t, j.values["github/codeql-action/upload-sarif.sarif_file"])

	// The next job builds nothing, finds nothing new, and so saves nothing.
	require.Len(t, cache.keys, 2, "the binary and the databases")
	next := runActionFile(t, githubtest.New(t), cache, workspace, githubtest.Repository, map[string]string{"working-directory": "my library"})
	require.Equal(t, j.summary, next.summary, next.log)
	require.Empty(t, next.values["steps.found.outputs.build"])
	require.Equal(t, cache.keys[1:], []string{next.values["steps.restored.outputs.cache-matched-key"]})

	// The others reuse that binary on a captured plan, which a finding can fail.
	binary := j.values["steps.source.outputs.binary"]
	const plan = "Seq Scan on orders  (cost=0.00..20000.00 rows=2 width=8) (actual time=0.010..90.000 rows=2 loops=1)\n" +
		"  Filter: (customer_id = 7)\n  Rows Removed by Filter: 999998\n  Buffers: shared hit=9000\n"
	for _, name := range []string{"first.txt", "second.txt", "$(touch ran); `touch ran`.txt"} {
		require.NoError(t, os.WriteFile(filepath.Join(workspace, name), []byte(plan), 0o644))
	}
	check := func(t *testing.T, s *githubtest.Server, head, paths, failOn string) *actionJob {
		j := runActionFile(t, s, nil, workspace, head, map[string]string{"binary": binary, "command": "check", "paths": paths, "fail-on": failOn})
		require.Equal(t, failOn != "", j.failed, j.log)
		require.True(t, strings.HasPrefix(j.summary, reports.Marker), j.log)
		require.Empty(t, j.values["steps.source.outputs.binary"]+j.values["github/codeql-action/upload-sarif.sarif_file"])
		return j
	}

	t.Run("one_comment_follows_the_runs", func(t *testing.T) {
		s := githubtest.New(t)
		check(t, s, githubtest.Repository, "first.txt", "")
		require.Empty(t, s.Comments, "a pass starts no comment")
		check(t, s, githubtest.Repository, "first.txt", "low")
		check(t, s, githubtest.Repository, "second.txt", "low")
		require.Len(t, s.Comments, 1)
		require.Contains(t, s.Comments[0].Body, "second.txt")
		require.Equal(t, "passed", check(t, s, githubtest.Repository, "second.txt", "").values["outputs.result"])
		require.Len(t, s.Comments, 1)
		require.Contains(t, s.Comments[0].Body, "✅")
	})

	t.Run("fork", func(t *testing.T) {
		s := githubtest.New(t)
		require.Contains(t, check(t, s, "someone/shop", "first.txt", "low").summary, "1 failed")
		require.Empty(t, s.Requests)
	})

	t.Run("more_than_100_comments", func(t *testing.T) {
		s := githubtest.New(t)
		s.Chat(230, "looks good")
		check(t, s, githubtest.Repository, "first.txt", "low")
		s.Chat(100, "thanks")
		check(t, s, githubtest.Repository, "second.txt", "low")
		require.Len(t, s.Comments, 331)
		require.Contains(t, s.Comments[230].Body, "second.txt")
	})

	t.Run("api_error_keeps_the_verdict", func(t *testing.T) {
		s := githubtest.New(t)
		s.Intercept = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			githubtest.Refuse(w, http.StatusForbidden, "Resource not accessible by integration")
		}
		for _, failOn := range []string{"low", ""} {
			require.Regexp(t, "::warning.*pull-requests: write", check(t, s, githubtest.Repository, "first.txt", failOn).log)
		}
	})

	t.Run("inputs_are_not_code", func(t *testing.T) {
		require.Contains(t, check(t, githubtest.New(t), githubtest.Repository, "\"$(touch ran); `touch ran`.txt\"", "low").summary, "1 failed")
		require.NoFileExists(t, filepath.Join(workspace, "ran"))
	})

	t.Run("bad_input", func(t *testing.T) {
		j := check(t, githubtest.New(t), githubtest.Repository, "first.txt", "severe")
		require.Equal(t, "error 2", j.values["outputs.result"]+" "+j.values["outputs.exit-code"])
		require.Contains(t, j.summary, "severe")
	})

	t.Run("version_is_built_from_that_ref", func(t *testing.T) {
		server := t.TempDir()
		source := filepath.Join(server, githubtest.Repository)
		require.NoError(t, os.MkdirAll(filepath.Join(source, "cmd", "planguard"), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(source, "go.mod"), []byte("module old\n"), 0o644))
		require.NoError(t, os.WriteFile(filepath.Join(source, "cmd", "planguard", "main.go"), []byte(`package main; func main() { println("an old release") }`), 0o644))
		git := exec.CommandContext(t.Context(), "bash", "-ec", "git init -q -b v0; git add .; git -c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -qm old")
		git.Dir = source
		require.NoError(t, git.Run())
		j := runActionFile(t, githubtest.New(t), nil, workspace, githubtest.Repository, map[string]string{"version": "v0", "cache": "false"}, "GITHUB_SERVER_URL=file://"+server)
		require.Contains(t, j.log, "an old release")
	})
}
