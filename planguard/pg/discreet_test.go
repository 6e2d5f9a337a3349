package pg_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/pg"
)

func TestDiscreetQuotesNoRow(t *testing.T) {
	t.Parallel()
	conn := scratchtest.Connect(t, scratchtest.URL(t))
	scratchtest.Exec(t, conn, "CREATE TABLE t (s text PRIMARY KEY, n int8); INSERT INTO t VALUES ('secret', 4111000000)")
	block := func(body string) string {
		return "DO $$ DECLARE v text := (SELECT s FROM t); BEGIN " + body + "; END $$"
	}
	for sql, kept := range map[string]string{
		"SELECT s::int FROM t":                           "invalid input syntax for type integer",
		"SELECT n::text::int FROM t":                     "22003",
		"SELECT s::json FROM t":                          "invalid input syntax for type json",
		"SELECT to_date(s, 'YYYYMM') FROM t":             "22007",
		"SELECT s::regclass FROM t":                      "42P01",
		"SELECT to_tsquery(s || ' & &') FROM t":          "syntax error in tsquery",
		"SELECT current_setting(s) FROM t":               "42704",
		"SELECT date_trunc(s, now()) FROM t":             "22023",
		"SELECT 1 / (n - n) FROM t":                      "division by zero",
		"INSERT INTO t TABLE t":                          `unique constraint "t_pkey"`,
		"SELECT gone FROM t":                             `column "gone" does not exist`,
		block("PERFORM FROM gone"):                       `relation "gone" does not exist`,
		block("RAISE 'no %', v"):                         "P0001",
		block("RAISE check_violation USING MESSAGE = v"): "23514",
		block("ASSERT false, v"):                         "P0004",
		block("EXECUTE 'TABLE ' || v"):                   "42P01",
		block("EXECUTE 'SELECT ' || v"):                  "42703",
	} {
		refusal := pg.Refusal(pg.Exec(t.Context(), conn, sql))
		require.NotNil(t, refusal, sql)
		message := pg.Discreet(refusal, false)
		require.Contains(t, message, kept, sql)
		require.NotRegexp(t, "secr|4111", message, sql)
	}
}
