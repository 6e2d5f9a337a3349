package pin_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/pin"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

func TestRewrite(t *testing.T) {
	for sql, want := range map[string]string{
		`NOW(), pg_catalog.now(), "now" ( )`:            "#now(), #now(), #now ( )",
		"CURRENT_DATE, localtime(3)":                    "#current_date(), #localtime(3)",
		"DEFAULT public.uuid_generate_v4()":             "DEFAULT #uuid_generate_v4()",
		"pg_catalog\n.now()":                            "\n#now()",
		"DO $a$ x := now(); EXECUTE $$pg_sleep(1)$$$a$": "DO $a$ x := #now(); EXECUTE $$#pg_sleep(1)$$$a$",
	} {
		want = strings.ReplaceAll(want, "#", pin.SchemaName+".")
		require.Equal(t, want, pin.Rewrite(sql))
		require.Equal(t, want, pin.Rewrite(want), "a second pass changes nothing")
	}
	for _, sql := range []string{
		"'now()' -- now()", `now, t.current_date, 1 AS current_date, "current_date"`, "app.now()", "uuidv7(interval '1 day')",
		"CREATE FUNCTION uuidv7()", "CREATE FUNCTION public.uuid_generate_v4()", "DROP FUNCTION IF EXISTS public.gen_random_uuid()",
		"now() 'unclosed", "$$ it's now() $$", "$$$$",
	} {
		require.Equal(t, sql, pin.Rewrite(sql))
	}
}

func TestRestore(t *testing.T) {
	require.Equal(t, `(a > now()) AND (b = CURRENT_DATE) AND (c < LOCALTIMESTAMP)`,
		pin.Restore(`(a > _planguard.now()) AND (b = _planguard."current_date"()) AND (c < _planguard.\"localtimestamp\"())`))
}

func TestStandIns(t *testing.T) {
	open := func() func(string) string {
		conn := scratchtest.Connect(t, scratchtest.URL(t))
		scratchtest.Exec(t, conn, pin.Schema(), "SET TIME ZONE 'UTC'", "SET statement_timeout = '30s'")
		return func(expr string) string {
			results, err := conn.Exec(t.Context(), "SELECT "+expr).ReadAll()
			require.NoError(t, err, expr)
			return string(results[0].Rows[0][0])
		}
	}
	value, other := open(), open()
	for expr, want := range map[string]string{
		"now()":                 "2026-01-15 12:00:00+00",
		"statement_timestamp()": "2026-01-15 12:00:00+00",
		"current_timestamp(0)":  "2026-01-15 12:00:00+00",
		"localtimestamp":        "2026-01-15 12:00:00",
		"current_time":          "12:00:00+00",
		"localtime":             "12:00:00",
		"current_date":          "2026-01-15",
	} {
		require.Equal(t, want, value(pin.Rewrite(expr)), expr)
		require.Equal(t, value("pg_typeof("+expr+")"), value("pg_typeof("+pin.Rewrite(expr)+")"), expr)
	}
	require.Empty(t, value(pin.Rewrite("pg_sleep(3600)")))

	uuid := pin.Rewrite("gen_random_uuid()")
	first := value(uuid)
	require.NotEqual(t, first, value(uuid))
	require.Equal(t, first, other(uuid), "every database draws the same sequence")
}
