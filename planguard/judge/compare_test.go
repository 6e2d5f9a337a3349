package judge_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
)

// scan returns the measurement of a plan that reads one table.
func scan(pages int64, indexed bool) *measure.Measurement {
	a := measure.Access{Table: "t", Planned: true, HeapPages: pages, SeqScans: 1, SeqRows: 50 * pages, TableRows: 1e6, TablePages: 1e4}
	shape := "seq"
	if indexed {
		a.SeqScans, a.SeqRows, a.IndexScans, a.IndexRows, shape = 0, 0, 1, pages, "index"
	}
	return &measure.Measurement{
		Executed: true, Shape: shape, Pages: pages, Cost: float64(pages), QError: 1,
		Tables: []measure.Access{a}, Plan: &plan.Plan{Root: &plan.Node{Type: "Seq Scan"}},
	}
}

func with(m *measure.Measurement, change func(*measure.Measurement)) *measure.Measurement {
	change(m)
	return m
}

func TestJudgeAtTheLimits(t *testing.T) {
	type M = measure.Measurement
	estimate := func(m *M) { m.Executed, m.Pages = false, 0 }
	misestimate := func(q float64) func(*M) { return func(m *M) { m.QError = q } }
	timeOut := func(m *M) { m.Executed, m.Pages, m.TimedOut = false, 0, true }
	through := func(column string, size, skipped int64) func(*M) {
		return func(m *M) {
			a := &m.Tables[0]
			m.Pages, a.IndexPages, a.IndexSize, a.Skipped = size, size, size, skipped
			a.Indexes = []measure.Index{{Name: "t_" + column, Definition: "CREATE INDEX ON t USING btree (" + column + ")"}}
		}
	}
	generated := func(temp, size int64) func(*M) {
		return func(m *M) { m.Temp, m.Tables[0].TablePages, m.Tables[0].Generated = temp, size, true }
	}
	replanned := func(cost float64) func(*M) { return func(m *M) { m.Shape, m.Cost = "other", cost } }
	large := func(m *M) { m.Frugal, m.Tables[0].Generated = true, true }
	lookUps := func(searches, rows int64) func(*M) {
		return func(m *M) {
			m.Pages += 3 * searches
			m.Tables = append(m.Tables, measure.Access{Table: "u", Generated: true, IndexScans: searches, IndexRows: rows, TableRows: 1e4, TablePages: 100})
		}
	}
	partition := func(rows int64) func(*M) {
		return func(m *M) { m.Tables[0].Generated, m.Tables[0].SeqRows = true, rows }
	}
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
		"the same index, wider":              {with(scan(0, true), through("a", 13, 0)), with(scan(0, true), through("a", 41, 0)), "ok"},
		"a larger index takes over":          {with(scan(0, true), through("a", 13, 0)), with(scan(0, true), through("b", 41, 4000)), "worse"},
		"a spill of wider generated rows":    {with(scan(90, false), generated(0, 1e4)), with(scan(90, false), generated(50, 2e4)), "ok"},
		"a spill of the same generated rows": {with(scan(90, false), generated(0, 1e4)), with(scan(90, false), generated(50, 1e4)), "worse"},
		"a misled planner":                   {scan(39, true), with(scan(390, true), replanned(30)), "worse"},
		"a large key, a flag lost":           {with(scan(600, true), large), with(scan(1200, true), large), "ok"},
		"a large key, a condition lost":      {with(scan(400, true), large), with(scan(1200, true), large), "worse"},
		"a few more generated rows":          {with(scan(1, true), large), with(scan(45, true), large), "ok"},
		"a look-up for each row":             {with(scan(600, true), large), with(with(scan(600, true), large), lookUps(600, 600)), "ok"},
		"a key's rows for each row":          {with(scan(600, true), large), with(with(scan(600, true), large), lookUps(600, 3000)), "worse"},
		"look-ups without bound":             {with(scan(1, true), large), with(with(scan(1, true), large), lookUps(600, 600)), "worse"},
		"a table once more":                  {with(with(scan(9, true), large), lookUps(1, 1e4)), with(with(scan(9, true), large), lookUps(1, 2e4)), "worse"},
		"a tenth more of ten tables' worth":  {with(with(scan(9, true), large), lookUps(1, 1e5)), with(with(scan(9, true), large), lookUps(1, 11e4+9)), "ok"},
		"a scan of a small partition":        {with(scan(3, true), partition(0)), with(scan(4, false), partition(300)), "ok"},
		"the same, of copied rows":           {with(scan(3, true), partition(0)), scan(4, false), "ok"},
		"a scan of a full partition":         {with(scan(3, true), partition(0)), with(scan(6, false), partition(1000)), "worse"},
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
		v := compare(c.before, c.after, judge.DefaultLimits())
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
	some := func() *measure.Measurement {
		return with(scan(1+random.Int64N(1<<random.IntN(12)), random.IntN(2) == 0), func(m *measure.Measurement) {
			m.Temp = random.Int64N(8) / 6
			m.Tables[0].TablePages += random.Int64N(2) * random.Int64N(1e4)
		})
	}
	for range 20000 {
		a, b := some(), some()
		limits := judge.Limits{Threshold: float64(random.IntN(40)), MinPages: random.Int64N(20)}
		v := compare(a, b, limits)
		require.False(t, compare(a, a, limits).Worse, "nothing is worse than itself")
		require.Equal(t, v.Worse, len(v.Reasons) > 0, "a failure has a reason")
		if lostIndex := a.Shape == "index" && b.Shape == "seq"; b.Pages <= a.Pages && b.Temp <= a.Temp && !lostIndex {
			require.False(t, v.Worse, "less work is not worse, unless it was luck")
		}

		loose, strict := limits, limits
		loose.MinPages, strict.Strict = limits.MinPages+random.Int64N(20), true
		require.False(t, compare(a, b, loose).Worse && !v.Worse, "a higher floor fails no more")
		require.Equal(t, v.Worse || a.Shape != b.Shape, compare(a, b, strict).Worse)

		a.Plan.ExecutionTime, b.Plan.ExecutionTime = random.Float64()*1e3, random.Float64()*1e3
		require.Equal(t, v, compare(a, b, limits), "time has no say")
	}
}

func compare(before, after *measure.Measurement, limits judge.Limits) judge.Comparison {
	return judge.Compare(measure.Profile{before}, measure.Profile{after}, limits)
}

func TestAnotherKeysRowsDoNotOffsetNewHiddenWork(t *testing.T) {
	run := func(set measure.Set, planned, hidden int64) *measure.Measurement {
		m := scan(planned, true)
		m.Set, m.AllSets, m.Frugal, m.Values = set, true, set != measure.Main, []query.Value{{Text: new(string(set))}}
		if m.Tables[0].Generated = true; hidden > 0 {
			m.Tables = append(m.Tables, measure.Access{Table: "u", Generated: true, HeapPages: hidden, IndexScans: planned, IndexRows: hidden, TableRows: 1e4})
		}
		return m
	}
	after := measure.Profile{run(measure.Main, 3, 3), run("large t", 1100, 1100), run("large u", 5, 1000)}
	c := judge.Compare(measure.Profile{run(measure.Main, 3, 0), run("large t", 1100, 0)}, after, judge.DefaultLimits())
	require.True(t, c.Worse)
	require.Equal(t, "5 → 1,005", c.Reasons[0].Text)

	require.False(t, judge.Compare(after[:2], after, judge.DefaultLimits()).Worse, "a lock leaves out a set that its worst stands for")
}
