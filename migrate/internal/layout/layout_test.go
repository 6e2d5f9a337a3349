package layout_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/layout"
)

const (
	goose = "-- +goose Up\nCREATE TABLE t ();\n"
	named = "-- name: A :one\nSELECT 1;\n"
	plain = "SELECT 1;\n"
)

type files map[string]string

func (f files) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range f {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

// sqlc writes a config with an entry for each "engine schema queries".
func sqlc(entries ...string) string {
	text := "version: \"2\"\nsql:\n"
	for _, entry := range entries {
		f := strings.Fields(entry)
		text += "  - engine: " + f[0] + "\n    schema: " + f[1] + "\n    queries: " + f[2] + "\n"
	}
	return text
}

func paths(l layout.Layout) string {
	return strings.TrimSpace(l.Migrations + " | " + strings.Join(l.Queries, " "))
}

func TestDiscover(t *testing.T) {
	for name, test := range map[string]struct {
		files files
		want  string
		found string
	}{
		"version 1 in a subfolder": {
			files{"pkg/sqlc.yml": "version: 1\npackages:\n- {schema: ./db/m/, queries: 'db\\q'}", "pkg/db/m/1_a.sql": goose},
			"pkg/db/m | pkg/db/q", "migrations: pkg/db/m (from pkg/sqlc.yml)",
		},
		"JSON from Windows": {
			files{"sqlc.json": "\uFEFF{\r\n\t\"sql\": [{\r\n\t\t\"schema\": [\"m/*.sql\"],\"queries\":[\"a.sql\", \"q/**\"]}]}", "m/1_a.sql": goose, "q/b.sql": named},
			"m | a.sql q/*", "queries: a.sql, q/* (from sqlc.json)",
		},
		"anchors in a hidden folder": {
			files{".configs/sqlc.yaml": "sql:\n- &d {engine: postgresql, schema: ../m, queries: ../a}\n- <<: *d\n  queries: ../b", "m/1_a.sql": goose},
			"m | a b", "",
		},
		"two configs, one database": {
			files{"a/sqlc.yaml": sqlc("postgresql ../m q"), "b/sqlc.yaml": sqlc("postgresql ../m/1_a.sql q"), "m/1_a.sql": goose},
			"m | a/q b/q", "(from a/sqlc.yaml, b/sqlc.yaml)",
		},
		"another engine": {
			files{"sqlc.yaml": sqlc("sqlite lite q/lite", "postgresql pg q"), "lite/1_a.sql": goose, "pg/1_a.sql": goose, "q/a.sql": named, "q/lite/a.sql": named},
			"pg | q/*.sql", "left out: lite (",
		},
		"a stray goose folder": {
			files{"api/sqlc.yaml": sqlc("postgresql m q"), "api/m/1_a.sql": goose, "scripts/canary/1_a.sql": goose},
			"api/m | api/q", "left out: scripts/canary (",
		},
		"two goose folders in one schema": {
			files{"sqlc.yaml": sqlc("postgresql [extra,m] a", "postgresql m b"), "m/1_a.sql": goose, "m/2_a.sql": goose, "extra/3_a.sql": goose},
			"m | a b", "left out: extra (more goose files",
		},
		"globs as sqlc reads them": {
			files{"sqlc.yaml": sqlc(`postgresql m ["q/**","later/*.sql"]`), "m/1_a.sql": goose, "q/a.sql": named, "q/b/b.sql": named, "q/b/old/c.sql": named},
			"m | q/*.sql q/*/*.sql", "queries: q/*.sql, q/*/*.sql (",
		},
		"the schema is a dump": {
			files{"sqlc.yaml": sqlc("postgresql db/schema.sql db/q"), "db/schema.sql": plain, "db/m/1_a.sql": goose, "scripts/m/1_a.sql": goose},
			"db/m | db/q", "nearest to the schema",
		},
		"a service that does not use goose": {
			files{"a/sqlc.yaml": sqlc("postgresql m q"), "a/m/1_a.sql": goose, "b/sqlc.yaml": sqlc("postgresql m q"), "b/m/1_a.up.sql": plain},
			"a/m | a/q", "left out: b/q (queries for a schema",
		},
		"named queries": {
			files{"m/1_a.sql": goose + named, "a/x.sql": named, "b/c/x.SQL": named, "scripts/x.sql": plain, "x.sql": named},
			"m | *.sql a b/c", "the only folder of goose files",
		},
		"a queries folder": {
			files{"db/m/1_a.sql": goose, "db/Queries/a/x.sql": plain, "db/Queries/b/x.sql": named},
			"db/m | db/Queries", "",
		},
		"a folder for each engine": {
			files{"db/m/postgres/1_a.sql": goose, "db/m/sqlite/1_a.sql": goose, "db/q/postgres/a.sql": named, "db/q/sqlite/a.sql": named},
			"db/m/postgres | db/q/postgres", "left out: db/m/sqlite (",
		},
		"seeds as goose files": {
			files{"db/m/1_a.sql": goose, "db/seeds/1_a.sql": goose, "q/a.sql": named},
			"db/m | q", "seeds: db/seeds",
		},
		"an empty config": {
			files{"sqlc.yaml": "version: 2", "m/1_a.sql": goose, "q/a.sql": named},
			"m | q", "left out: sqlc.yaml (no entries",
		},
		"Go migrations": {
			files{"m/1_a.go": "func init() { goose.AddMigrationContext(up, down) }", "q/a.sql": named},
			"m | q", "",
		},
		"other people's files": {
			files{
				"m/1_a.sql": goose, "q/a.sql": named, "vendor/m/1_a.sql": goose, "web/node_modules/sqlc.yaml": "{", "x/testdata/a.sql": named,
				".cache/m/1_a.sql": goose, "copy/.git": "gitdir: elsewhere", "copy/m/1_a.sql": goose,
			},
			"m | q", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			l, err := layout.Discover(test.files.write(t), layout.Layout{}, nil)
			require.NoError(t, err)
			require.Equal(t, test.want, paths(l))
			require.Contains(t, strings.Join(l.Found, "\n"), test.found)
		})
	}
}

func TestSeveralDatabases(t *testing.T) {
	for _, withSqlc := range []bool{true, false} {
		project := files{"a/m/1_a.sql": goose, "a/q/a.sql": named, "b c/m/1_a.sql": goose, "b c/q/a.sql": named, "b c/seeds/rows.sql": plain}
		if withSqlc {
			project["a/sqlc.yaml"], project["b c/sqlc.yaml"] = sqlc("postgresql m q"), sqlc("postgresql m q")
		}
		dir := project.write(t)

		_, err := layout.Discover(dir, layout.Layout{}, nil)
		require.EqualError(t, err, `this project has several databases; choose one:
  --migrations a/m    # queries: a/q
  --migrations 'b c/m'    # queries: b c/q`)

		for _, migrations := range []string{"b c/m", "./b c/m/", filepath.Join(dir, "b c", "m")} {
			l, err := layout.Discover(dir, layout.Layout{Migrations: migrations}, nil)
			require.NoError(t, err)
			require.Equal(t, migrations+" | b c/q", paths(l))
			require.Equal(t, "b c/seeds", l.Seeds)
		}

		l, err := layout.Discover(dir, layout.Layout{Queries: []string{"./a/q/a.sql"}}, nil)
		require.NoError(t, err)
		require.Equal(t, "a/m | ./a/q/a.sql", paths(l))
		require.Empty(t, l.Seeds)

		all, err := layout.Databases(dir, nil)
		require.NoError(t, err)
		require.Len(t, all, 2)
		require.Equal(t, []string{"a/m | a/q", "b c/m | b c/q"}, []string{paths(all[0]), paths(all[1])})

		_, err = layout.Queries(dir)
		require.EqualError(t, err, "this project has several databases; give the query paths of one:\n  a/q\n  'b c/q'")
	}
}

func TestAFolderWithoutQueriesIsNoRival(t *testing.T) {
	dir := files{"db/migrations/1_a.sql": goose, "db/queries/a.sql": named, "drafts/2_b.sql": goose}.write(t)
	l, err := layout.Discover(dir, layout.Layout{}, nil)
	require.NoError(t, err)
	require.Equal(t, "db/migrations | db/queries", paths(l))
}

func TestGivenPathsWin(t *testing.T) {
	given := layout.Layout{Migrations: "x", Queries: []string{"y"}, Seeds: "z", Table: "t"}
	l, err := layout.Discover(files{"sqlc.yaml": "{", ".env": "GOOSE_TABLE=other"}.write(t), given, nil)
	require.NoError(t, err)
	require.Equal(t, given, l)

	dir := files{"sqlc.yaml": sqlc("postgresql m q"), "m/1_a.sql": goose, "testdata/copy/1_a.sql": goose}.write(t)
	l, err = layout.Discover(dir, layout.Layout{Migrations: "testdata/copy"}, nil)
	require.NoError(t, err)
	require.Equal(t, "testdata/copy | q", paths(l))
}

func TestGooseVariables(t *testing.T) {
	discover := func(dotenv string, env map[string]string) (layout.Layout, error) {
		dir := files{"sqlc.yaml": sqlc("postgresql a qa"), "a/1_a.sql": goose, "b/m/1_a.sql": goose, "b/q/a.sql": named, ".env": dotenv}.write(t)
		return layout.Discover(dir, layout.Layout{}, func(name string) string {
			require.NotEqual(t, "GOOSE_DBSTRING", name)
			return env[name]
		})
	}
	const dotenv = "GOOSE_DBSTRING=postgres://u:secret@h/db\r\nexport GOOSE_MIGRATION_DIR=\"./b/m\" # here\r\nGOOSE_TABLE=app.versions\r\n"
	l, err := discover(dotenv, nil)
	require.NoError(t, err)
	require.Equal(t, layout.Layout{Migrations: "b/m", Queries: []string{"b/q"}, Table: "app.versions", Found: []string{
		"migrations: b/m (from GOOSE_MIGRATION_DIR in .env)",
		"version table: app.versions (from GOOSE_TABLE in .env)",
		`queries: b/q (files with "-- name:" comments)`,
	}}, l)

	l, err = discover(dotenv, map[string]string{"GOOSE_MIGRATION_DIR": "a"})
	require.NoError(t, err)
	require.Equal(t, "a | qa", paths(l))

	for _, unusable := range []string{dotenv + "GOOSE_DRIVER=clickhouse", "GOOSE_MIGRATION_DIR=/in/a/container", "no good!\n" + dotenv} {
		l, err = discover(unusable, nil)
		require.NoError(t, err)
		require.Equal(t, "a | qa", paths(l))
		require.Contains(t, l.Found[0], "left out: ")
		require.NotContains(t, strings.Join(l.Found, ""), "secret")
	}

	_, err = discover("", map[string]string{"GOOSE_MIGRATION_DIR": "gone"})
	require.EqualError(t, err, "GOOSE_MIGRATION_DIR: there is no folder gone")
}

func TestQueriesNeedNoMigrations(t *testing.T) {
	for want, project := range map[string]files{
		"a b":        {"sqlc.yaml": sqlc("postgresql schema.sql a", "postgresql schema.sql b", "mysql my.sql c")},
		"store":      {"store/a.sql": named},
		"db/queries": {"db/queries/a.sql": plain},
	} {
		l, err := layout.Queries(project.write(t))
		require.NoError(t, err)
		require.Equal(t, want, strings.Join(l.Queries, " "))
	}
	_, err := layout.Queries(t.TempDir())
	require.ErrorIs(t, err, layout.ErrNoQueries)
}

func TestErrors(t *testing.T) {
	for want, project := range map[string]files{
		layout.ErrNoMigrations.Error():                                            {"q/a.sql": named, "m/1_a.up.sql": plain},
		layout.ErrNoQueries.Error():                                               {"m/1_a.sql": goose},
		"db/sqlc.yaml:2: not a valid sqlc config: found character that cannot":    {"db/sqlc.yaml": "sql:\n\t- schema: m"},
		"sqlc.yaml:2: not a valid sqlc config: expected a path or a list of path": {"sqlc.yaml": "sql:\n- schema: {a: b}"},
		"sqlc.yaml:1: not a valid sqlc config: unexpected":                        {"sqlc.yaml": "sql: 3"},
	} {
		_, err := layout.Discover(project.write(t), layout.Layout{}, nil)
		require.ErrorContains(t, err, want)
	}
	_, err := layout.Discover(t.TempDir(), layout.Layout{Migrations: "typo"}, nil)
	require.EqualError(t, err, "typo: no such folder of migrations")
	_, err = layout.Databases(filepath.Join(t.TempDir(), "gone"), nil)
	require.ErrorIs(t, err, os.ErrNotExist)
}
