package measure_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
)

// TestJudgeOnRealChanges measures a query, changes the schema, and measures again.
func TestJudgeOnRealChanges(t *testing.T) {
	const (
		lookup = "SELECT cents FROM entries WHERE account_id = 7"
		child  = "CREATE TABLE tags (account_id int REFERENCES accounts ON DELETE CASCADE, label text); " +
			"INSERT INTO tags SELECT n % 1000 + 1, md5(n::text) FROM generate_series(1, 20000) n"
		widen = "ALTER TABLE entries ADD memo text; UPDATE entries SET memo = repeat(md5(id::text), 4)"
	)
	for name, c := range map[string]struct{ setup, sql, change, worse, note string }{
		"lost index":            {sql: lookup, change: "DROP INDEX entries_account", worse: "pages"},
		"lost index, lucky row": {sql: "SELECT cents FROM entries WHERE account_id = 2 LIMIT 1", change: "DROP INDEX entries_account", worse: "rows read"},
		"lost index, lucky row in a function": {
			sql: "SELECT first_entry(2) FROM accounts WHERE id = 1", change: "DROP INDEX entries_account", worse: "rows read",
		},
		"lost expression index, lucky row": {
			setup: "CREATE UNIQUE INDEX folded ON accounts (lower(email))",
			sql:   "SELECT id FROM accounts WHERE lower(email) = 'a1@example.com' LIMIT 1", change: "DROP INDEX folded", worse: "rows read",
		},
		"renamed index":               {sql: lookup, change: "ALTER INDEX entries_account RENAME TO other"},
		"key no longer leads":         {sql: "SELECT cents FROM entries WHERE account_id = 7", change: "DROP INDEX entries_account; CREATE INDEX ON entries (cents, account_id)", worse: "pages"},
		"wider rows":                  {sql: "SELECT sum(cents) FROM entries", change: widen, note: "wider"},
		"wider rows hide no loss":     {sql: lookup, change: widen + "; DROP INDEX entries_account", worse: "pages"},
		"moved rows":                  {sql: "SELECT cents FROM entries ORDER BY id LIMIT 100", change: "UPDATE entries SET cents = 0 WHERE id % 2 = 0", note: "moved"},
		"more of the user's rows":     {sql: "SELECT sum(cents) FROM entries", change: "INSERT INTO entries (account_id, cents) SELECT account_id, cents FROM entries", worse: "pages"},
		"upkeep":                      {sql: "UPDATE entries SET cents = 1 WHERE account_id = 7", change: "CREATE INDEX ON entries (cents); CREATE INDEX ON entries (cents, id)", note: "upkeep"},
		"indexed foreign key":         {sql: "DELETE FROM accounts WHERE id = 7", change: child + "; CREATE INDEX ON tags (account_id)", note: "bounded work"},
		"unindexed foreign key":       {sql: "DELETE FROM accounts WHERE id = 7", change: child, worse: "pages"},
		"badly indexed foreign key":   {sql: "DELETE FROM accounts WHERE id = 7", change: child + "; CREATE INDEX ON tags (label, account_id)", worse: "pages"},
		"cheaper plan with more hits": {sql: "-- planguard: set random_page_cost=1\nSELECT * FROM accounts ORDER BY note", change: "CREATE INDEX ON accounts (note)", note: "no more rows"},
		"new required column": {
			sql: "INSERT INTO entries (account_id, cents) VALUES (1, 1)", worse: "error",
			change: "ALTER TABLE entries ADD kind int NOT NULL DEFAULT 0; ALTER TABLE entries ALTER kind DROP DEFAULT",
		},
		"a read that now raises": {
			sql: "SELECT 100 / cents FROM entries WHERE account_id = 7", change: "UPDATE entries SET cents = 0", worse: "error",
		},
		"spill": {
			sql: "-- planguard: set work_mem=1MB\nSELECT * FROM entries ORDER BY cents % 7", worse: "temp",
			change: "ALTER TABLE entries ADD memo text; UPDATE entries SET memo = repeat(md5(id::text), 12)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			if c.setup != "" {
				f.change(c.setup)
			}
			before := f.measure(c.sql)
			f.change(c.change)
			v := judge.Compare(measure.Profile{before}, measure.Profile{f.measure(c.sql)}, judge.DefaultLimits())
			require.False(t, v.Inconclusive)
			require.Equal(t, c.worse != "", v.Worse, "%+v", v)
			if v.Worse {
				require.Equal(t, c.worse, v.Reasons[0].Label)
			}
			require.Contains(t, strings.Join(v.Notes, "\n"), c.note)
		})
	}
}

func TestAQueryOfTheCatalogsIsNeverWorse(t *testing.T) {
	const sql = "SELECT relname FROM pg_class WHERE relrowsecurity"
	f := newFixture(t)
	before := f.measure(sql)
	f.change("DO 'BEGIN FOR n IN 1..150 LOOP EXECUTE format(''CREATE TABLE t%s (id int PRIMARY KEY)'', n); END LOOP; END'")
	after := f.measure(sql)
	require.Greater(t, after.Cost, 1.1*before.Cost)
	require.True(t, judge.Compare(measure.Profile{before}, measure.Profile{after}, judge.DefaultLimits()).Inconclusive)
}
