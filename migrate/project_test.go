package migrate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

// project is a goose project in a temporary folder.
type project struct {
	*testing.T
	migrate.Config
}

func newProject(t *testing.T, files map[string]string) *project {
	p := &project{t, migrate.Config{
		Dir: t.TempDir(), Migrations: "migrations", Queries: []string{"queries"}, Rows: 2000,
		Server: scratch.Config{Postgres: os.Getenv("PLANGUARD_POSTGRES"), CacheDir: t.TempDir(), NoDownload: true},
	}}
	for name, text := range files {
		p.write(name, text)
	}
	return p
}

func (p *project) write(name, text string) {
	path := filepath.Join(p.Dir, name)
	require.NoError(p, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(p, os.WriteFile(path, []byte(text), 0o644))
}

func (p *project) lock() {
	cfg := p.Config
	cfg.Update = true
	r := migrate.Check(p.Context(), cfg)
	require.Equal(p, planguard.Passed, r.Status(), "%+v", r.Problems)
}

// verdicts lists what a result says of each migration and query.
func verdicts(r *planguard.Result) []string {
	var lines []string
	for _, problem := range r.Problems {
		lines = append(lines, problem.String())
	}
	for _, m := range r.Migrations {
		lines = append(lines, fmt.Sprint(m.Version, m.Status, m.Findings))
	}
	for _, q := range r.Queries {
		lines = append(lines, fmt.Sprintf("%s %s %+v %v", q.Name, q.Status, q.Blame, q.Reasons))
	}
	return lines
}
