package planguard_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/plan"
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
		"lost index, lucky row": {sql: "SELECT cents FROM entries WHERE account_id = 2 LIMIT 1", change: "DROP INDEX entries_account", worse: "pages"},
		"lost index, lucky row in a function": {
			sql: "SELECT first_entry(2) FROM accounts WHERE id = 1", change: "DROP INDEX entries_account", worse: "pages",
		},
		"lost expression index, lucky row": {
			setup: "CREATE UNIQUE INDEX folded ON accounts (lower(email))",
			sql:   "SELECT id FROM accounts WHERE lower(email) = 'a1@example.com' LIMIT 1", change: "DROP INDEX folded", worse: "pages",
		},
		"renamed index":               {sql: lookup, change: "ALTER INDEX entries_account RENAME TO other"},
		"key no longer leads":         {sql: "SELECT cents FROM entries WHERE account_id = 7", change: "DROP INDEX entries_account; CREATE INDEX ON entries (cents, account_id)", worse: "pages"},
		"wider rows":                  {sql: "SELECT sum(cents) FROM entries", change: widen, note: "wider"},
		"wider rows hide no loss":     {sql: lookup, change: widen + "; DROP INDEX entries_account", worse: "pages"},
		"moved rows":                  {sql: "SELECT cents FROM entries ORDER BY id LIMIT 100", change: "UPDATE entries SET cents = 0 WHERE id % 2 = 0", note: "moved"},
		"more of the user's rows":     {sql: "SELECT sum(cents) FROM entries", change: "INSERT INTO entries (account_id, cents) SELECT account_id, cents FROM entries", worse: "pages"},
		"upkeep":                      {sql: "UPDATE entries SET cents = 1 WHERE account_id = 7", change: "CREATE INDEX ON entries (cents); CREATE INDEX ON entries (cents, id)", note: "upkeep"},
		"indexed foreign key":         {sql: "DELETE FROM accounts WHERE id = 7", change: child + "; CREATE INDEX ON tags (account_id)", note: "foreign key"},
		"unindexed foreign key":       {sql: "DELETE FROM accounts WHERE id = 7", change: child, worse: "pages"},
		"badly indexed foreign key":   {sql: "DELETE FROM accounts WHERE id = 7", change: child + "; CREATE INDEX ON tags (label, account_id)", worse: "pages"},
		"cheaper plan with more hits": {sql: "-- planguard: set random_page_cost=1\nSELECT * FROM accounts ORDER BY note", change: "CREATE INDEX ON accounts (note)", note: "rates cheaper"},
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
			v := planguard.Judge(before, f.measure(c.sql), planguard.DefaultLimits())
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
	require.True(t, planguard.Judge(before, after, planguard.DefaultLimits()).Inconclusive)
}

// scan returns the measurement of a plan that reads one table.
func scan(pages int64, indexed bool) *planguard.Measurement {
	a := planguard.Access{Table: "t", Planned: true, HeapPages: pages, SeqScans: 1, SeqRows: 50 * pages, TableRows: 1e6, TablePages: 1e4}
	shape := "seq"
	if indexed {
		a.SeqScans, a.SeqRows, a.IndexScans, a.IndexRows, shape = 0, 0, 1, pages, "index"
	}
	return &planguard.Measurement{
		Executed: true, Shape: shape, Pages: pages, Cost: float64(pages), QError: 1,
		Tables: []planguard.Access{a}, Plan: &plan.Plan{Root: &plan.Node{Type: "Seq Scan"}},
	}
}

func with(m *planguard.Measurement, change func(*planguard.Measurement)) *planguard.Measurement {
	change(m)
	return m
}

func TestJudgeAtTheLimits(t *testing.T) {
	type M = planguard.Measurement
	estimate := func(m *M) { m.Executed, m.Pages = false, 0 }
	misestimate := func(q float64) func(*M) { return func(m *M) { m.QError = q } }
	timeOut := func(m *M) { m.Executed, m.Pages, m.TimedOut = false, 0, true }
	through := func(column string, size int64) func(*M) {
		return func(m *M) {
			a := &m.Tables[0]
			m.Pages, a.IndexPages, a.IndexSize = size, size, size
			a.Indexes = []planguard.Index{{Name: "t_" + column, Definition: "CREATE INDEX ON t USING btree (" + column + ")"}}
		}
	}
	generated := func(temp, size int64) func(*M) {
		return func(m *M) { m.Temp, m.Tables[0].TablePages, m.Tables[0].Generated = temp, size, true }
	}
	replanned := func(cost float64) func(*M) { return func(m *M) { m.Shape, m.Cost = "other", cost } }
	empty := func(m *M) { m.Tables[0].Empty = true }
	for name, c := range map[string]struct {
		before, after *M
		want          string
	}{
		"exactly 10%":                        {scan(200, true), scan(220, true), "ok"},
		"above 10%":                          {scan(200, true), scan(221, true), "worse"},
		"nine pages":                         {scan(3, true), scan(12, true), "ok"},
		"ten pages":                          {scan(3, true), scan(13, true), "worse"},
		"no floor without index":             {scan(7, true), scan(9, false), "worse"},
		"the same index, wider":              {with(scan(0, true), through("a", 13)), with(scan(0, true), through("a", 41)), "ok"},
		"a larger index takes over":          {with(scan(0, true), through("a", 13)), with(scan(0, true), through("b", 41)), "worse"},
		"a spill of wider generated rows":    {with(scan(90, false), generated(0, 1e4)), with(scan(90, false), generated(50, 2e4)), "ok"},
		"a spill of the same generated rows": {with(scan(90, false), generated(0, 1e4)), with(scan(90, false), generated(50, 1e4)), "worse"},
		"a near-equal plan":                  {scan(39, true), with(scan(49, true), replanned(39)), "ok"},
		"a misled planner":                   {scan(39, true), with(scan(390, true), replanned(30)), "worse"},
		"a dearer plan":                      {scan(39, true), with(scan(49, true), replanned(45)), "worse"},
		"a spill on fewer pages":             {scan(90, false), with(scan(10, false), func(m *M) { m.Temp = 1 }), "worse"},
		"cost of an estimate":                {with(scan(100, true), estimate), scan(111, true), "worse"},
		"cost of an execution":               {scan(100, true), with(scan(100, true), func(m *M) { m.Cost = 900 }), "ok"},
		"misestimate":                        {with(scan(9, true), misestimate(5)), with(scan(9, true), misestimate(10)), "worse"},
		"misestimate, not doubled":           {with(scan(9, true), misestimate(6)), with(scan(9, true), misestimate(11)), "ok"},
		"misestimate under 10":               {scan(9, true), with(scan(9, true), misestimate(9.9)), "ok"},
		"misestimate, generated":             {scan(9, true), with(scan(9, true), func(m *M) { m.QError, m.Tables[0].Generated = 99, true }), "ok"},
		"timeout":                            {scan(9, true), with(scan(9, true), timeOut), "worse"},
		"timeout of a heavy query":           {scan(1e6, false), with(scan(1e6, false), timeOut), "inconclusive"},
		"empty now":                          {scan(9, true), with(scan(1, true), empty), "inconclusive"},
		"empty before":                       {with(scan(1, true), empty), scan(90, false), "inconclusive"},
	} {
		v := planguard.Judge(c.before, c.after, planguard.DefaultLimits())
		got := "ok"
		if v.Worse {
			got = "worse"
		} else if v.Inconclusive {
			got = "inconclusive"
		}
		require.Equal(t, c.want, got, name)
	}
}

func TestJudgeProperties(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 11))
	some := func() *planguard.Measurement {
		return with(scan(1+random.Int64N(1<<random.IntN(12)), random.IntN(2) == 0), func(m *planguard.Measurement) {
			m.Temp = random.Int64N(8) / 6
			m.Tables[0].TablePages += random.Int64N(2) * random.Int64N(1e4)
		})
	}
	for range 20000 {
		a, b := some(), some()
		limits := planguard.Limits{Threshold: float64(random.IntN(40)), MinPages: random.Int64N(20)}
		v := planguard.Judge(a, b, limits)
		require.False(t, planguard.Judge(a, a, limits).Worse, "nothing is worse than itself")
		require.Equal(t, v.Worse, len(v.Reasons) > 0, "a failure has a reason")
		if lostIndex := a.Shape == "index" && b.Shape == "seq"; b.Pages <= a.Pages && b.Temp <= a.Temp && !lostIndex {
			require.False(t, v.Worse, "less work is not worse, unless it was luck")
		}

		loose, strict := limits, limits
		loose.MinPages, strict.Strict = limits.MinPages+random.Int64N(20), true
		require.False(t, planguard.Judge(a, b, loose).Worse && !v.Worse, "a higher floor fails no more")
		require.Equal(t, v.Worse || a.Shape != b.Shape, planguard.Judge(a, b, strict).Worse)

		a.Plan.ExecutionTime, b.Plan.ExecutionTime = random.Float64()*1e3, random.Float64()*1e3
		require.Equal(t, v, planguard.Judge(a, b, limits), "time has no say")
	}
}
