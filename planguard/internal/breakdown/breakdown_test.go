package breakdown_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/internal/breakdown/breakdowntest"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

// read breaks a text plan down, with the catalog of a schema if there is one.
func read(t *testing.T, text, schema string) *breakdown.Plan {
	t.Helper()
	plans, err := plan.Read("plan.txt", text)
	require.NoError(t, err)
	var cat *pg.Catalog
	if schema != "" {
		cat = breakdowntest.Open(t, schema).Catalog(t)
	}
	return breakdown.New(plans[0], cat, nil)
}

const largeTable = "CREATE TABLE events AS SELECT generate_series(1, 20000) AS kind"

func TestNoPlan(t *testing.T) {
	t.Parallel()
	b := breakdown.New(nil, nil, nil)
	require.Empty(t, b.Steps)
	require.Empty(t, b.Accesses)
}

func TestSubplansAreNoInputs(t *testing.T) {
	t.Parallel()
	b := read(t, `
Nested Loop  (cost=1.00..5000.00 rows=50 width=8)
  InitPlan 1
    ->  Result  (cost=0.00..0.01 rows=1 width=4)
  ->  Seq Scan on teams  (cost=0.00..2.00 rows=10 width=4)
  ->  Seq Scan on events  (cost=0.00..400.00 rows=5 width=4)
        Filter: (team_id = teams.id)`, largeTable)
	join, subplan, teams, events := b.Steps[0], b.Steps[1], b.Steps[2], b.Steps[3]
	require.False(t, b.Executed)
	require.True(t, subplan.Subplan)
	require.Same(t, teams, join.Outer)
	require.Same(t, events, join.Inner)
	require.Same(t, join, events.Parent)
	require.Equal(t, b.Steps, join.Subtree)
	require.Equal(t, b.Steps[2:3], teams.Subtree)

	require.Equal(t, 10.0, events.Runs, "once for each outer row")
	require.Equal(t, 20_000.0, events.Access.Read, "the catalog's size")
	require.True(t, events.Access.Repeated())
	require.False(t, teams.Access.Repeated())
	got, other := events.Access.Join()
	require.Same(t, join, got)
	require.Same(t, teams, other)
	require.InDelta(t, 0.8, b.Share(events), 1e-9)
}

func TestLimitStopsAScanEarly(t *testing.T) {
	t.Parallel()
	a := read(t, `
Limit  (cost=0.00..10.00 rows=10 width=4)
  ->  Seq Scan on events  (cost=0.00..1000.00 rows=1000 width=4)
        Filter: (kind = 1)`, largeTable).Accesses[0]
	require.True(t, a.Top.StopsEarly)
	require.InDelta(t, 200, a.Read, 1e-6)
	require.InDelta(t, 10, a.Kept, 1e-6)
	require.False(t, a.Selective(), "it reads too little to matter")
}

func TestParallelWorkersShareARun(t *testing.T) {
	t.Parallel()
	b := read(t, `
Gather (actual time=0.1..10.0 rows=30 loops=1)
  Workers Planned: 2
  ->  Parallel Seq Scan on events (actual time=0.1..8.0 rows=10 loops=3)
        Filter: (kind = 1)
        Rows Removed by Filter: 9990
Execution Time: 16.0 ms`, "")
	a := b.Accesses[0]
	require.Equal(t, []float64{1, 30_000, 30}, []float64{a.Runs, a.Read, a.Kept})
	require.True(t, a.Selective())
	require.True(t, b.Timed)
	require.InDelta(t, 0.5, b.Share(a.Scans...), 1e-9)
	require.InDelta(t, 0.625, b.TreeShare(b.Steps[0]), 1e-9)
	require.Equal(t, 24.0, a.Top.Time())
}

func TestPartitionsAreOneAccess(t *testing.T) {
	t.Parallel()
	const text = `
Append (actual rows=20 loops=1)
  ->  Seq Scan on p1 events_1 (actual rows=10 loops=1)
        Filter: (events_1.kind = 1)
        Rows Removed by Filter: 5990
  ->  Seq Scan on p2 events_2 (actual rows=10 loops=1)
        Filter: (events_2.kind = 1)
        Rows Removed by Filter: 5990
  ->  Seq Scan on p3 events_3 (never executed)
        Filter: (events_3.kind = 1)`
	for label, b := range map[string]*breakdown.Plan{
		"p1": read(t, text, ""),
		"events": read(t, text, `CREATE TABLE events (kind int) PARTITION BY LIST (kind);
			CREATE TABLE p1 PARTITION OF events FOR VALUES IN (1); CREATE TABLE p2 PARTITION OF events DEFAULT`),
	} {
		require.Len(t, b.Accesses, 1, label)
		a := b.Accesses[0]
		require.Equal(t, label, a.Label)
		require.Same(t, b.Steps[0], a.Top)
		require.Equal(t, b.Steps[1:3], a.Scans)
		require.Equal(t, 12_000.0, a.Read)
		require.True(t, a.Selective(), "though no partition is large")
	}
}

func TestHiddenWorkLowersTheShares(t *testing.T) {
	t.Parallel()
	b := read(t, `
Index Scan using events_kind on events (actual rows=50 loops=1)
  Index Cond: (kind = 1)
  Filter: (note = 'x')
  Rows Removed by Filter: 1950
  Buffers: shared hit=80`, "")
	require.True(t, b.Accesses[0].Filtering())
	require.Equal(t, 1.0, b.Share(b.Steps[0]))

	// The scan's work is 80 pages and 2,000 rows, which count as 20 more.
	b.AddHidden(280, 150, 10_000)
	require.InDelta(t, 0.25, b.Share(b.Steps[0]), 1e-9)
	require.InDelta(t, 0.625, b.HiddenShare(150, 10_000), 1e-9)
}

func TestDiscardedPairs(t *testing.T) {
	t.Parallel()
	b := read(t, `
Nested Loop Left Join (actual rows=300 loops=1)
  Join Filter: (a.x < b.x)
  Rows Removed by Join Filter: 14700
  ->  Seq Scan on a (actual rows=300 loops=1)
  ->  Materialize (actual rows=50 loops=300)
        ->  Seq Scan on b (actual rows=50 loops=1)`, "")
	require.Equal(t, 14_700.0, b.DiscardedPairs(b.Steps[0]))
	require.Same(t, b.Steps[3], b.Steps[0].Inner.Source())
	join, _ := b.Accesses[0].Join()
	require.Nil(t, join, "a left join keeps every outer row")
	join, _ = b.Accesses[1].Join()
	require.Same(t, b.Steps[0], join)
}

func TestCounts(t *testing.T) {
	t.Parallel()
	for n, want := range map[float64]string{-3: "0 rows", 0.6: "1 row", 2.5: "3 rows", 999.5: "1,000 rows", 1234567: "1,234,567 rows"} {
		require.Equal(t, want, breakdown.Rows(n))
	}
}
