package gomigrate

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestKeysFollowWhatAMigrationUses(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	write("go.mod", "module m\n\ngo 1.22\n")
	write("embed.go", "package m\nimport \"embed\"\n//go:embed *.sql *.csv\nvar files embed.FS")
	write("1_a.sql", "")
	write("rows.csv", "")
	files := map[string]string{"2_b.go": "package m\nfunc init() { later() }", "3_c.go": "package m\nfunc later() {}"}
	key := func() string {
		for name, text := range files {
			write(name, text)
		}
		return Open(dir, files).Keys()["2_b.go"]
	}
	first := key()
	require.NotEmpty(t, first)

	write("4_d.sql", "")
	files["5_e.go"] = "package m\nfunc init() { later() }"
	require.Equal(t, first, key())

	files["3_c.go"] = "package m\nfunc later() { println() }"
	second := key()
	require.NotEqual(t, first, second)

	write("rows.csv", "1")
	require.NotEqual(t, second, key())
}

func TestWithoutGo(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := Open(t.TempDir(), nil).Build(t.Context())
	require.ErrorContains(t, err, "no go command on PATH")
}
