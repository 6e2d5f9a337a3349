package populate_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard/textfile"
)

const seedSchema = `
	CREATE TABLE t (id serial PRIMARY KEY, note text, at timestamptz);
	CREATE TABLE parts (id int) PARTITION BY RANGE (id);
	CREATE TABLE part PARTITION OF parts DEFAULT;
	CREATE TABLE late (id int REFERENCES t DEFERRABLE INITIALLY DEFERRED)`

func TestLoadSeeds(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, name := range []string{"100_b.sql", "00030_a.SQL", "users.sql", "2fa.sql", "README.md", ".#users.sql"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("\uFEFFSELECT 1;\r\n"), 0o600))
	}
	seeds, err := populate.LoadSeeds(dir)
	require.NoError(t, err)
	seed := func(name string, version int64) populate.Seed {
		return populate.Seed{File: filepath.Join(dir, name), Version: version, SQL: "SELECT 1;\n"}
	}
	require.Equal(t, []populate.Seed{seed("2fa.sql", 0), seed("users.sql", 0), seed("00030_a.SQL", 30), seed("100_b.sql", 100)}, seeds)

	_, err = populate.LoadSeeds(filepath.Join(dir, "missing"))
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestSeedFormats(t *testing.T) {
	t.Parallel()
	db := open(t, seedSchema, "SET work_mem = '5MB'")
	for name, c := range map[string]struct{ sql, notes string }{
		"dump": {`--
\restrict abc
SET transaction_timeout = 0;
SET work_mem = '9MB';
SELECT pg_catalog.set_config('search_path', '', false);
COPY public.goose_db_version (id) FROM stdin;
1
\.
COPY public.late (id) FROM stdin;
\.

COPY public.t (id, note) FROM stdin;
1	it's; now()
2	\\x
3	\N
\.
SELECT pg_catalog.setval('public.goose_db_version_id_seq', 1, true);
\unrestrict abc`, `it's; now()|\x`},
		"csv": {"copy t (note)\n  from STDIN\n  with (format csv); -- rows\n\"a,b\"\n\\.", "a,b"},
		"goose": {`-- +goose Up
-- +goose StatementBegin
DO $$ BEGIN INSERT INTO t (note) VALUES (current_date); END $$;
-- +goose StatementEnd
-- +goose Down
DELETE FROM t;`, "2026-01-15"},
		"transactions": {`BEGIN; INSERT INTO t (note) VALUES ('a'); COMMIT; VACUUM t;
			START TRANSACTION; INSERT INTO t (note) VALUES ('b'); ROLLBACK; COMMIT; INSERT INTO t (note) VALUES ('c')`, "a|c"},
		"lookalikes": {"INSERT INTO t (note) VALUES ('\n\\x\n-- +goose Down\nCOPY t FROM stdin;\n')", "\n\\x\n-- +goose Down\nCOPY t FROM stdin;\n"},
	} {
		db.exec("TRUNCATE t RESTART IDENTITY CASCADE")
		tables, err := populate.Seed{File: name, SQL: c.sql}.Run(t.Context(), db.conn)
		require.NoError(t, err, name)
		require.Equal(t, []uint32{db.oid("t")}, tables, name)
		require.Equal(t, c.notes, db.text("SELECT string_agg(note, '|' ORDER BY id) FROM t"), name)
		db.exec("INSERT INTO t DEFAULT VALUES", "DO $$ BEGIN ASSERT current_setting('work_mem') = '5MB'; END $$")
	}
}

func TestSeedsAreRepeatableAndNameRootTables(t *testing.T) {
	t.Parallel()
	db := open(t, seedSchema)
	for range 2 {
		tables, err := populate.Seed{SQL: "INSERT INTO part VALUES (random() * 1e9); UPDATE t SET id = 0"}.Run(t.Context(), db.conn)
		require.NoError(t, err)
		require.Equal(t, []uint32{db.oid("parts")}, tables)
	}
	require.Equal(t, "1", db.text("SELECT count(DISTINCT id) FROM parts"))
}

func TestAFailedSeedNamesItsLineAndLeavesNothing(t *testing.T) {
	t.Parallel()
	db := open(t, seedSchema)
	const good = "BEGIN;\nINSERT INTO t (note) VALUES ('é');\nCOMMIT;\n"
	for _, c := range []struct {
		sql, code string
		line      int
	}{
		{"-- comment\nINSERT INTO t (at, note)\nVALUES (now(), 'ééééé'),\n(nonsense, '');", "42703", 7},
		{"COPY t (id) FROM stdin;\n5\n\\.\nCOPY t (id) FROM stdin;\n6\nseven\n\\.\n", "22P02", 9},
		{"\nSELECT 'open", "42601", 5},
		{"INSERT INTO late VALUES (99)", "23503", 0},
		{"\\i other.sql", "", 4},
		{"COPY t (id) FROM stdin;\n5\n", "", 4},
		{"-- +goose ENVSUB ON", "", 4},
	} {
		_, err := populate.Seed{File: "rows.sql", SQL: good + c.sql}.Run(t.Context(), db.conn)
		var place *textfile.Error
		require.ErrorAs(t, err, &place, c.sql)
		require.Equal(t, textfile.Place("rows.sql", c.line), textfile.Place(place.File, place.Line), c.sql)
		if c.code != "" {
			var refusal *pgconn.PgError
			require.ErrorAs(t, err, &refusal)
			require.Equal(t, c.code, refusal.Code)
		}
		require.Zero(t, db.count("t"))
	}
	require.Equal(t, "1", db.text("SELECT nextval('t_id_seq')"))
}

func TestABulkLoadEndsLikeAnOrdinaryOne(t *testing.T) {
	t.Parallel()
	const (
		schema = `CREATE TABLE teams (id serial PRIMARY KEY, name text); CREATE INDEX ON teams (name);
			CREATE TABLE players (id serial PRIMARY KEY, team int REFERENCES teams); CREATE INDEX ON players (team);
			CREATE TABLE log (team int); CREATE TABLE cups (team int);
			CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log VALUES (NEW.team); RETURN NEW; END';
			CREATE TRIGGER noted AFTER INSERT ON cups FOR EACH ROW EXECUTE FUNCTION note();
			CREATE FUNCTION win(team int) RETURNS int LANGUAGE sql AS 'INSERT INTO cups VALUES (team) RETURNING team'`
		teams = "INSERT INTO teams (name) SELECT n FROM generate_series(1, 50) n;\n"
	)
	for name, c := range map[string]struct {
		sql       string
		suspended int
		fault     string
	}{
		"plain":            {teams + "COPY players (team) FROM stdin;\n7\n\\N\n\\.\n", 2, ""},
		"a trigger":        {teams + "INSERT INTO cups VALUES (1);", 0, ""},
		"a hidden trigger": {teams + "INSERT INTO players (team) VALUES (win(1));", 0, ""},
		"a lookup":         {teams + "INSERT INTO players (team) SELECT id FROM teams WHERE name = '7';", 0, ""},
		"an orphan":        {teams + "INSERT INTO players (team) VALUES (51);", 0, "seed.sql:2: "},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seed, plain, bulk := populate.Seed{File: "seed.sql", SQL: c.sql}, open(t, schema), open(t, schema)
			want, _ := seed.Run(t.Context(), plain.conn)
			tables, err := seed.RunLast(t.Context(), bulk.conn)
			if c.fault != "" {
				require.ErrorContains(t, err, c.fault)
			} else {
				require.NoError(t, err)
			}
			require.Len(t, tables, len(want))
			require.Equal(t, c.suspended, bulk.count("pg_index WHERE NOT indisvalid"))
			require.NoError(t, populate.Settle(t.Context(), bulk.connect, tables, nil, 1))
			require.Zero(t, bulk.count("pg_index WHERE NOT indisvalid"))
			require.Equal(t, plain.contents(), bulk.contents())
		})
	}
}
