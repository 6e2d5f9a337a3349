package pg_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/pg"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

func TestLoad(t *testing.T) {
	conn := scratchtest.Connect(t, scratchtest.URL(t))
	scratchtest.Exec(t, conn, `
		CREATE TYPE mood AS ENUM ('low', 'high');
		CREATE DOMAIN slug AS varchar(9) CHECK (VALUE <> '');
		CREATE TABLE teams (a int, b slug, PRIMARY KEY (b, a));
		CREATE SCHEMA "App";
		CREATE TABLE "App".users (x int, y slug, mood mood DEFAULT 'low', at date,
			FOREIGN KEY (y, x) REFERENCES teams (b, a) ON DELETE CASCADE) PARTITION BY RANGE (at);
		CREATE TABLE users_rest PARTITION OF "App".users DEFAULT;
		CREATE INDEX by_name ON teams (lower(b), a DESC) INCLUDE (b) WHERE a > 0`)
	cat, err := pg.Load(t.Context(), conn)
	require.NoError(t, err)

	teams, users := cat.Find("", "teams"), cat.Find("", "users")
	require.Equal(t, `"App".users`, users.SQL())
	require.Same(t, users, cat.Root(cat.Find("public", "users_rest")))
	require.Equal(t, []pg.Key{
		{Expression: "lower((b)::text)", OpClass: "text_ops"},
		{Column: "a", Expression: "a", OpClass: "int4_ops", Descending: true},
	}, teams.Indexes[0].Keys)
	require.Equal(t, "(a > 0)", teams.Indexes[0].Predicate)

	key := users.Constraints[0]
	require.Equal(t, teams.OID, key.References)
	require.Equal(t, []string{"y", "x"}, key.Columns)
	require.Equal(t, []string{"b", "a"}, key.RefColumns)
	require.Equal(t, []string{"low", "high"}, cat.Types[users.Column("mood").Type].Labels)
	require.Equal(t, "varchar", cat.Base(users.Column("y").Type).Name)
	require.Len(t, cat.Types[users.Column("y").Type].Checks, 1)
}

func TestRows(t *testing.T) {
	conn := scratchtest.Connect(t, scratchtest.URL(t))
	type row struct {
		OID     uint32
		Name    string
		Missing *string
		Unasked bool
	}
	rows, err := pg.Rows[row](t.Context(), conn,
		"SELECT * FROM (VALUES ($1::oid, 'a', NULL), (NULL, NULL, '')) v (oid, name, missing)", "4000000000")
	require.NoError(t, err)
	require.Equal(t, []row{{OID: 4000000000, Name: "a"}, {Missing: new("")}}, rows)

	empty, err := pg.Rows[struct{}](t.Context(), conn, "SELECT FROM generate_series(1, 3)")
	require.NoError(t, err)
	require.Len(t, empty, 3)

	numbers, err := pg.Rows[int](t.Context(), conn, "VALUES (7), (NULL)")
	require.NoError(t, err)
	require.Equal(t, []int{7, 0}, numbers)

	const wrong = "SELECT 1\nFROM nowhere"
	_, err = pg.Rows[row](t.Context(), conn, wrong)
	require.Equal(t, pg.UndefinedTable, pg.Code(err))
	require.Equal(t, 2, pg.ErrorLine(pg.Refusal(err), wrong))
}

func TestSetConfig(t *testing.T) {
	conn := scratchtest.Connect(t, scratchtest.URL(t))
	require.NoError(t, pg.Exec(t.Context(), conn,
		pg.SetConfig(false, map[string]string{"app.name": "first"}, map[string]string{"app.name": "it's"}),
		pg.SetConfig(true, map[string]string{"app.name": "only in the transaction"})))
	rows, err := pg.Rows[struct{ Name string }](t.Context(), conn, "SELECT current_setting('app.name') AS name")
	require.NoError(t, err)
	require.Equal(t, "it's", rows[0].Name)
}
