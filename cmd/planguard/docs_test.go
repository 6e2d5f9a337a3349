package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/migrate/scratchtest"
)

const root = "../.."

func manual(t *testing.T) []string {
	pages, err := filepath.Glob(root + "/docs/*.md")
	require.NoError(t, err)
	return append(pages, root+"/README.md")
}

func readFile(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// blocks returns a page's code blocks in one language.
func blocks(page, language string) []string {
	var found []string
	for i, part := range strings.Split(page, "```") {
		if code, ok := strings.CutPrefix(part, language+"\n"); ok && i%2 == 1 {
			found = append(found, code)
		}
	}
	return found
}

func TestTheFirstScreenIsTrue(t *testing.T) {
	t.Parallel()
	readme := readFile(t, root+"/README.md")
	words, err := shlex.Split(strings.Split(blocks(readme, "sh")[0], "\n")[0])
	require.NoError(t, err)
	require.Equal(t, []string{"go", "run", "./cmd/planguard"}, words[:3])
	cmd := exec.CommandContext(t.Context(), "planguard", words[3:]...)
	cmd.Dir = root
	output, _ := cmd.Output()
	require.Equal(t, 1, cmd.ProcessState.ExitCode(), "%s", output)
	for line := range strings.Lines(blocks(readme, "")[0]) {
		require.Contains(t, string(output), line)
	}
}

// TestDocumentedCommandsRun runs them on the example project, with this
// machine's PostgreSQL and a database of the test's own in place of those named.
func TestDocumentedCommandsRun(t *testing.T) {
	t.Parallel()
	url := scratchtest.URL(t)
	schema, _, _ := strings.Cut(readFile(t, root+"/testdata/example/db/migrations/00002_books.sql"), "-- +goose Down")
	scratchtest.Exec(t, scratchtest.Connect(t, url), schema, "INSERT INTO books (isbn, title, copies) SELECT n, n, 1 FROM generate_series(1, 900) n", "ANALYZE")
	const plan = "Seq Scan on books  (cost=0.00..9.00 rows=900 width=4)\n"

	for _, path := range manual(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(dir, os.DirFS(root+"/testdata/example")))
			require.NoError(t, os.Remove(filepath.Join(dir, "db/queries/loans.sql")))
			require.NoError(t, os.Remove(filepath.Join(dir, "db/queries/members.sql")))
			require.NoError(t, os.Mkdir(filepath.Join(dir, "plans"), 0o755))
			for name, text := range map[string]string{
				"plans/a.txt": plan, "before.txt": plan, "after.txt": plan, "billing.yaml": "rows: 2000", "billing.lock": readFile(t, dir+"/planguard.lock"),
			} {
				require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
			}
			for line := range strings.Lines(strings.Join(blocks(readFile(t, path), "sh"), "")) {
				if strings.HasPrefix(line, "planguard ") {
					runDocumented(t, dir, url, line)
				}
			}
		})
	}
}

func runDocumented(t *testing.T, dir, url, line string) {
	words, err := shlex.Split(line)
	require.NoError(t, err)
	args, outputFile := words[1:], ""
	if i := slices.IndexFunc(args, func(word string) bool { return word == ">" || word == "|" }); i >= 0 {
		args, outputFile = args[:i], strings.Join(args[i+1:], "")
	}
	for i := 1; i < len(args); i++ {
		switch args[i-1] {
		case "-d", "--base", "--target":
			args[i] = url
		case "--postgres":
			args[i] = os.Getenv("PLANGUARD_POSTGRES")
		}
	}
	if args[0] == "watch" {
		args = append(args, "--help") // it would never end
	}
	cmd := exec.CommandContext(t.Context(), "planguard", args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	output, _ := cmd.Output()
	require.Contains(t, []int{0, 1}, cmd.ProcessState.ExitCode(), "%s%s%s", line, output, &stderr)
	if outputFile != "" {
		require.NoError(t, os.WriteFile(filepath.Join(dir, outputFile), output, 0o644))
	}
}

func TestDocumentedConfigsAreRead(t *testing.T) {
	configs := []string{strings.ReplaceAll(strings.Join(strings.SplitAfter(configText(migrate.Layout{Migrations: "db/migrations"}), "\n")[1:], ""), "\n# ", "\n")}
	for _, path := range manual(t) {
		if filepath.Base(path) != "ci.md" { // whose YAML is that of CI services
			configs = append(configs, blocks(readFile(t, path), "yaml")...)
		}
	}
	require.Greater(t, len(configs), 4)
	for _, config := range configs {
		s := &settings{file: filepath.Join(t.TempDir(), configName)}
		require.NoError(t, os.WriteFile(s.file, []byte(config), 0o644))
		require.NoError(t, s.readConfig(pflag.NewFlagSet("", pflag.ContinueOnError)), config)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	link, punctuation := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile(`[^\w\n #-]`)
	for _, path := range manual(t) {
		for _, match := range link.FindAllStringSubmatch(readFile(t, path), -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			headings := strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(readFile(t, target), "")), " ", "-")
			require.True(t, match[2] == "" || strings.Contains(headings, "#-"+match[2]+"\n"), "%s: %s", path, match[0])
		}
	}
}
