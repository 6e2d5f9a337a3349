package pg_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/pg"
)

// standIns returns a database with the stand-ins, made by a superuser or by a role that is none.
func standIns(t *testing.T, superuser bool, schema string) (*pgconn.PgConn, pg.Clock) {
	conn := scratchtest.Connect(t, scratchtest.URL(t))
	if !superuser {
		scratchtest.Exec(t, conn, `DO $$ BEGIN EXECUTE format('GRANT CREATE ON DATABASE %I TO pg_database_owner', current_database()); END $$`,
			"SET SESSION AUTHORIZATION pg_database_owner")
	}
	scratchtest.Exec(t, conn, "SET TIME ZONE 'UTC'", "SET statement_timeout = '30s'", pg.StandIns(), schema)
	clock, err := pg.ReadClock(t.Context(), conn)
	require.NoError(t, err)
	return conn, clock
}

func TestPin(t *testing.T) {
	_, clock := standIns(t, false, "CREATE FUNCTION age(n int, unit text) RETURNS int LANGUAGE sql RETURN n")
	for sql, want := range map[string]string{
		`NOW(), pg_catalog.now(), "now" ( )`:             "#now(), #now(), #now ( )",
		"CURRENT_DATE, localtime(3)":                     "#current_date(), #localtime(3)",
		"pg_catalog\n.now(), pg_catalog.age(x)":          "\n#now(), #age(x)",
		"DO $a$ x := now(); y := $$now()$$ $a$":          "DO $a$ x := #now(); y := $$now()$$ $a$",
		"'now'::date, CAST('Today' AS timestamp)":        "#now()::date, CAST(#current_date() AS timestamp)",
		"DATE 'yesterday'":                               "CAST((#current_date() - 1) AS DATE)",
		"t TABLESAMPLE SYSTEM ((1 + 2)) WHERE":           "t TABLESAMPLE SYSTEM ((1 + 2)) REPEATABLE (0) WHERE",
		"CREATE FUNCTION f() AS $$ SELECT localtime $$;": "CREATE FUNCTION f() AS $$ SELECT #localtime() $$;",
	} {
		want = strings.ReplaceAll(want, "#", pg.OwnSchema+".")
		require.Equal(t, want, clock.Pin(sql))
		require.Equal(t, want, clock.Pin(want), "a second pass changes nothing")
		require.Equal(t, sql, pg.Clock{}.Pin(sql), "a live database has no stand-ins")
	}
	for _, sql := range []string{
		"'now()' -- now()", `now, t.current_date, 1 AS current_date, "current_date"`, "app.now()", "age(1, 'year')", "uuid_generate_v4()",
		"SELECT $$Due on current_date$$", "label = 'today'", "'now'::text", "CREATE FUNCTION now()", "now() 'unclosed", "DO $$ it's now() $$", "DO $$$$",
		"t TABLESAMPLE SYSTEM (1) REPEATABLE (7)", "t TABLESAMPLE system_rows (1)", "t TABLESAMPLE SYSTEM (",
	} {
		require.Equal(t, sql, clock.Pin(sql))
	}
}

func TestUnpin(t *testing.T) {
	require.Equal(t, `(a > now()) AND (b = CURRENT_DATE) AND (c < LOCALTIMESTAMP)`,
		pg.Unpin(`(a > _planguard.now()) AND (b = _planguard."current_date"()) AND (c < _planguard.\"localtimestamp\"())`))
}

func TestStandIns(t *testing.T) {
	var drawn []string
	for _, superuser := range []bool{true, false} {
		conn, clock := standIns(t, superuser, `CREATE EXTENSION "uuid-ossp"`)
		value := func(expr string) string {
			rows, err := pg.Rows[string](t.Context(), conn, "SELECT ("+expr+")::text")
			require.NoError(t, err, expr)
			return rows[0]
		}
		for expr, want := range map[string]string{
			"now()":                                "2026-01-15 12:00:00+00",
			"statement_timestamp()":                "2026-01-15 12:00:00+00",
			"current_timestamp(0)":                 "2026-01-15 12:00:00+00",
			"timestamp with time zone 'now'":       "2026-01-15 12:00:00+00",
			"date_trunc('day', clock_timestamp())": "2026-01-15 00:00:00+00",
			"localtimestamp":                       "2026-01-15 12:00:00",
			"current_time":                         "12:00:00+00",
			"localtime":                            "12:00:00",
			"current_date":                         "2026-01-15",
			"'tomorrow'::date":                     "2026-01-16",
			"age(date '2025-01-14')":               "1 year 1 day",
			"age('2025-01-02', date '2025-01-01')": "1 day",
			"pg_sleep(0.001)":                      "",
		} {
			require.Equal(t, want, value(clock.Pin(expr)), expr)
			require.Equal(t, value("pg_typeof("+expr+")"), value("pg_typeof("+clock.Pin(expr)+")"), expr)
		}
		require.Empty(t, value(clock.Pin("pg_sleep(3600)")))
		drawn = append(drawn, value(clock.Pin("gen_random_uuid()")), value(clock.Pin("uuid_generate_v4()")))
	}
	require.NotEqual(t, drawn[0], drawn[1])
	require.Equal(t, drawn[:2], drawn[2:], "every database draws the same series")
}
