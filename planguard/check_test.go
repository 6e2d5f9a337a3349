package planguard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard"
)

// joinPlan returns a text plan that joins one table to an Append of members.
func joinPlan(members, pagesEach int) string {
	var text strings.Builder
	node := func(indent int, name string, rows, pages int) {
		arrow := map[bool]string{true: "->  "}[indent > 0]
		fmt.Fprintf(&text, "%*s%s%s  (cost=0.00..%d.00 rows=%d width=8) (actual time=0.010..0.020 rows=%[6]d loops=1)\n", indent, "", arrow, name, pages, rows)
		fmt.Fprintf(&text, "%*sBuffers: shared hit=%d\n", indent+len(arrow)+2, "", pages)
	}
	node(0, "Nested Loop", members, members*pagesEach+1)
	node(2, "Seq Scan on teams", 1, 1)
	node(2, "Append", members, members*pagesEach)
	for i := range members {
		node(8, fmt.Sprintf("Seq Scan on events_%d", i), 1, pagesEach)
		text.WriteString("              Filter: (team_id = teams.id)\n              Rows Removed by Filter: 9000\n")
	}
	return text.String() + "Planning Time: 0.100 ms\nExecution Time: 0.200 ms\n"
}

// lockedPlans writes plans into a folder, and returns a configuration that has them locked with fewer pages.
func lockedPlans(t testing.TB, files, members int) planguard.CheckConfig {
	dir := t.TempDir()
	write := func(pagesEach int) {
		for i := range files {
			require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".txt")), []byte(joinPlan(members, pagesEach)), 0o644))
		}
	}
	cfg := planguard.CheckConfig{
		Selection: planguard.Selection{Dir: dir, Root: dir, Paths: []string{"."}},
		Policy:    planguard.Policy{Limits: planguard.DefaultLimits(), Update: true},
		Baselines: map[string]*planguard.Baseline{},
	}
	write(50)
	for _, q := range planguard.Check(t.Context(), cfg).Queries {
		cfg.Baselines[q.ID] = q.Baseline
	}
	write(100)
	cfg.Policy.Update = false
	return cfg
}

func TestAnAbridgedPlanCanFailButNotPass(t *testing.T) {
	cfg := lockedPlans(t, 1, 2)
	for pagesEach, want := range map[int]planguard.Status{50: planguard.Inconclusive, 100: planguard.Failed} {
		head, _, _ := strings.Cut(joinPlan(2, pagesEach), "  ->  Append")
		require.NoError(t, os.WriteFile(filepath.Join(cfg.Selection.Dir, "0.txt"), []byte(head+"Execution Time: 0.200 ms\n"), 0o644))
		q := planguard.Check(t.Context(), cfg).Queries[0]
		require.Equal(t, want, q.Status)
		require.Empty(t, q.Changes)
		require.NotContains(t, strings.Join(q.Notes, "\n"), "the plan changed")
	}
}

// BenchmarkCheckCaptured reads, judges and advises on plans that all regressed.
func BenchmarkCheckCaptured(b *testing.B) {
	for _, size := range []struct{ files, nodes int }{{1000, 8}, {1, 50}, {1, 500}, {1, 5000}} {
		b.Run(fmt.Sprintf("%d plans of %d nodes", size.files, size.nodes), func(b *testing.B) {
			cfg := lockedPlans(b, size.files, size.nodes-3)
			for b.Loop() {
				require.Equal(b, size.files, planguard.Check(b.Context(), cfg).Count(planguard.Failed))
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size.files), "µs/plan")
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size.files*size.nodes), "µs/node")
		})
	}
}
