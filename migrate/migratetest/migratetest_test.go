package migratetest_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/migrate/migratetest"
	"github.com/planguard/planguard/migrate/scratchtest"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

// spy keeps the report of a check that is meant to fail.
type spy struct {
	*testing.T
	failure string
}

func (s *spy) Error(args ...any) { s.failure = fmt.Sprint(args...) }

func run(statement string) goose.GoMigrationContext {
	return func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statement)
		return err
	}
}

func TestGoMigrationsAreAppliedAndBlamed(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "find.sql"), []byte("SELECT id FROM keys WHERE secret = $1"), 0o644))
	files := fstest.MapFS{"1_keys.sql": {Data: []byte("-- +goose Up\nCREATE TABLE keys (id serial PRIMARY KEY, secret text NOT NULL);\n")}}
	cfg := migrate.Config{Dir: dir, FS: files, Queries: []string{"find.sql"}, Server: scratch.Config{CacheDir: t.TempDir(), NoDownload: true}}

	// One comes from goose's registry, as an init function puts it there.
	goose.AddNamedMigrationContext("2_index.go", run("CREATE INDEX keys_secret ON keys (secret)"), nil)
	t.Cleanup(goose.ResetGlobalMigrations)
	t.Setenv("PLANGUARD_UPDATE", "1")
	require.Less(t, migratetest.Check(t, cfg).Queries[0].After.Pages, int64(5))

	t.Setenv("PLANGUARD_UPDATE", "")
	cfg.GoMigrations = []*goose.Migration{goose.NewGoMigration(3, &goose.GoFunc{RunTx: run("DROP INDEX keys_secret")}, nil)}
	test := &spy{T: t}
	require.EqualValues(t, 3, migratetest.Check(test, cfg).Queries[0].Blame[0].Version)
	require.Contains(t, test.failure, "regressed by migrations/00003_registered.go")

	files["4_unknown.go"] = &fstest.MapFile{Data: []byte("package migrations")}
	migratetest.Check(test, cfg)
	require.Contains(t, test.failure, "4_unknown.go: this Go migration is not registered with goose")
}
