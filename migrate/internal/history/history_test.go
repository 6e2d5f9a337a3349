package history_test

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"testing"
	"testing/fstest"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/textfile"
)

const up = "-- +goose Up\n"

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

// source holds files given as pairs of a name and a text.
func source(pairs ...string) history.Source {
	files := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return history.Source{FS: files, Dir: "db"}
}

func load(t *testing.T, s history.Source) *history.History {
	t.Helper()
	h, err := history.Load(s)
	require.NoError(t, err)
	return h
}

func TestLoad(t *testing.T) {
	h := load(t, source("10_b.sql", up, "9_a.sql", "-- +goose Up\r\nSELECT 1;\r\n-- +goose Down\r\nSELECT 2;\r\n", "4_a.SQL", "", "3_a_test.go", ""))
	require.Len(t, h.Migrations, 2)
	require.Equal(t, "db/9_a.sql", h.Migrations[0].File)
	require.Equal(t, up+"SELECT 1;\n", h.Migrations[0].Up())
	require.EqualValues(t, 10, h.Migrations[1].Version)
	require.Equal(t, []string{"db/4_a.SQL"}, h.Ignored)
	require.Equal(t, "goose_db_version", h.Table())

	badTable := source("1_a.sql", up)
	badTable.Table = "my versions"
	for message, s := range map[string]history.Source{
		"01_a.sql has version 1 too":    source("01_a.sql", up, "1_b.sql", up),
		"holds no goose migrations":     source("notes.txt", ""),
		"db/2-b.sql: goose refuses":     source("1_a.sql", up, "2-b.sql", up),
		`cannot be named "my versions"`: badTable,
	} {
		_, err := history.Load(s)
		require.ErrorContains(t, err, message)
	}
}

func TestHashes(t *testing.T) {
	read := func(text string) *history.Migration { return load(t, source("1_a.sql", text)).Migrations[0] }
	original := read(up + "SELECT 1;\n")
	for name, c := range map[string]struct {
		text             string
		sameFile, sameUp bool
	}{
		"white_space":    {up + "\n  SELECT   1;\n", true, true},
		"comment":        {up + "-- why\nSELECT 1;\n", false, true},
		"down":           {up + "SELECT 1;\n-- +goose Down\nSELECT 2;\n", false, true},
		"statement":      {up + "SELECT 2;\n", false, false},
		"no_transaction": {"-- +goose NO TRANSACTION\n" + up + "SELECT 1;\n", false, false},
	} {
		require.Equal(t, c.sameFile, read(c.text).Hash == original.Hash, name)
		require.Equal(t, c.sameUp, read(c.text).UpHash() == original.UpHash(), name)
	}

	const substituted = up + "-- +goose ENVSUB ON\nSELECT '${HISTORY_TEST}';\n"
	t.Setenv("HISTORY_TEST", "one")
	key := read(substituted).Key()
	t.Setenv("HISTORY_TEST", "two")
	require.NotEqual(t, key, read(substituted).Key())
}

func TestApply(t *testing.T) {
	server, err := scratchtest.Start(t.Context(), os.Getenv("PLANGUARD_POSTGRES"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	conn, err := pgconn.ConnectConfig(t.Context(), &server.Config().Config)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	scratchtest.Exec(t, conn, pg.StandIns())

	t.Run("sql_and_go", func(t *testing.T) {
		s := source("1_a.sql", up+"CREATE TABLE events AS SELECT now() = CURRENT_TIMESTAMP AS one;\n")
		s.Go = []*goose.Migration{goose.NewGoMigration(2, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, "ALTER TABLE events ADD note text DEFAULT 'from Go', ADD agrees bool DEFAULT now() = CURRENT_TIMESTAMP")
			return err
		}}, nil)}
		h := load(t, s)
		session := h.Begin(server, "")
		defer session.Close()
		for _, m := range h.Migrations {
			require.NoError(t, session.Apply(t.Context(), m))
		}
		type event struct {
			One, Agrees bool
			Note        string
			Version     int
		}
		rows, err := pg.Rows[event](t.Context(), conn, "SELECT one, agrees, note, (SELECT max(version_id) FROM goose_db_version) AS version FROM events")
		require.NoError(t, err)
		require.Equal(t, []event{{true, true, "from Go", 2}}, rows, "every migration has one clock")
	})

	t.Setenv("HISTORY_TEST", "hidden_value")
	for name, c := range map[string]struct {
		file, text string
		command    history.Command
		line       int
		message    string
		code       pg.SQLState
	}{
		"line_within_a_statement": {
			file: "3_a.sql", text: up + "SELECT 1;\n\n-- why\nSELECT 1\nFROM nowhere;\n",
			line: 6, message: "relation \"nowhere\" does not exist\nSELECT 1\nFROM nowhere;", code: pg.UndefinedTable,
		},
		"envsub_value_is_hidden": {
			file: "3_a.sql", text: up + "-- +goose ENVSUB ON\nTABLE ${HISTORY_TEST};\n",
			line: 3, message: `relation "${HISTORY_TEST}" does not exist`, code: pg.UndefinedTable,
		},
		"version_table_out_of_reach": {file: "3_a.sql", text: up + "SET search_path = '';\n", message: "Put search_path back", code: pg.UndefinedTable},
		"needs_no_transaction":       {file: "3_a.sql", text: up + "VACUUM;\n", line: 2, message: "-- +goose NO TRANSACTION", code: "25001"},
		"missing_semicolon":          {file: "3_a.sql", text: up + "SELECT 1;\nSELECT 2\n", line: 3, message: "no semicolon ends a line"},
		"byte_order_mark":            {file: "3_a.sql", text: "\xef\xbb\xbf" + up, line: 1, message: "byte order mark"},
		"go_without_a_folder":        {file: "3_a.go", message: "its folder is not on disk"},
		"command_fails":              {file: "3_a.go", command: history.Command{"go", "version-{version}"}, message: "version-3"},
		"command_does_nothing":       {file: "3_a.go", command: history.Command{"go", "version"}, message: "does not list version 3"},
	} {
		t.Run(name, func(t *testing.T) {
			s := source(c.file, c.text)
			s.Command = c.command
			h := load(t, s)
			session := h.Begin(server, "")
			defer session.Close()
			err := session.Apply(t.Context(), h.Migrations[0])
			require.ErrorContains(t, err, c.message)
			require.NotContains(t, err.Error(), "hidden_value")
			require.Equal(t, c.code, pg.Code(err))
			placed, ok := errors.AsType[*textfile.Error](err)
			require.True(t, ok)
			require.Equal(t, "db/"+c.file, placed.File)
			require.Equal(t, c.line, placed.Line)
		})
	}
}
