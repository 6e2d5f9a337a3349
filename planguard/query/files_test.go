package query_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/query"
)

func TestFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, file := range []string{
		"q/b.sql", "q/A.SQL", "q/01_report.sql", "q/a.sql.go", "q/.#b.sql", "q/.old/c.sql", "q/sub/c.sql", "q/sub/d.pgsql",
		"q/m/1_init.sql", "[x]/e.sql", "empty/README",
	} {
		text := "SELECT 1"
		if strings.HasPrefix(file, "q/m/") {
			text = "-- A title\r\n-- +goose Up\r\n"
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	}
	files := func(paths ...string) string {
		found, err := query.Files(paths)
		require.NoError(t, err)
		return filepath.ToSlash(strings.Join(found, " "))
	}
	const all = "q/01_report.sql q/A.SQL q/b.sql q/sub/c.sql"
	for paths, want := range map[string]string{
		"q":                    all,
		"q/**":                 all,
		"q/*":                  all,
		"q/sub ./q/ q/b.sql":   all,
		"**/c.sql":             "q/sub/c.sql",
		"q/{b,z}.sql":          "q/b.sql",
		"q/**/*.pgsql":         "q/sub/d.pgsql",
		"[x] [x]/*.sql":        "[x]/e.sql",
		"q/m/1_init.sql":       "q/m/1_init.sql",
		"q/.old q/sub/d.pgsql": "q/.old/c.sql q/sub/d.pgsql",
	} {
		require.Equal(t, want, files(strings.Fields(paths)...), paths)
	}
	abs, err := filepath.Abs("q/*.sql")
	require.NoError(t, err)
	require.Equal(t, all, files("q", abs))

	for _, path := range []string{"missing", "empty", "q/m", "q/*.txt", "q/[a"} {
		_, err := query.Files([]string{"q", path})
		require.ErrorContains(t, err, filepath.FromSlash(path)+": ")
	}

	if os.Symlink("..", "q/sub/loop") == nil && os.Symlink("../[x]", "q/link") == nil {
		require.Equal(t, "q/01_report.sql q/A.SQL q/b.sql q/link/e.sql q/sub/c.sql", files("q"))
	}
}
