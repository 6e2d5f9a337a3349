package plan_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/plan"
)

func perItem(b *testing.B, items int, unit string) {
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*items), "µs/"+unit)
}

// judge asks of a plan what a check does.
func judge(b *testing.B, locked *plan.Plan, text string) {
	plans, err := plan.Read("plan", text)
	if err != nil {
		b.Fatal(err)
	}
	p := plans[0]
	_, _, _, _ = p.Shape(), p.QError(), p.Scans(), plan.Diff(locked, p.Stable())
}

func BenchmarkThousandPlans(b *testing.B) {
	db := newDatabase(b)
	for _, format := range []string{"TEXT", "JSON", "YAML", "XML"} {
		var texts []string
		var locked []*plan.Plan
		for _, s := range samples() {
			texts = append(texts, db.explain(b, "ANALYZE, BUFFERS, FORMAT "+format, s))
			locked = append(locked, readOne(b, texts[len(texts)-1]).Stable())
		}
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				for i := range 1000 {
					judge(b, locked[i%len(texts)], texts[i%len(texts)])
				}
			}
			perItem(b, 1000, "plan")
		})
		if format == "JSON" {
			b.Run("FromJSON", func(b *testing.B) {
				for b.Loop() {
					for i := range 1000 {
						if _, err := plan.FromJSON([]byte(texts[i%len(texts)])); err != nil {
							b.Fatal(err)
						}
					}
				}
				perItem(b, 1000, "plan")
			})
		}
	}
}

// partitions returns the text plan of a read of so many partitions.
func partitions(n int, indexed bool) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Append  (cost=0.00..9.00 rows=%d width=4) (actual time=0.1..0.2 rows=%[1]d loops=1)\n", n)
	for i := range n {
		access, condition := "Seq Scan", "Filter"
		if indexed {
			access, condition = fmt.Sprintf("Index Scan using t_p%d_idx", i), "Index Cond"
		}
		fmt.Fprintf(&b, "  ->  %s on t_p%d t_%[2]d  (cost=0.00..1.00 rows=1 width=4) (actual time=0.1..0.2 rows=1 loops=1)\n", access, i)
		fmt.Fprintf(&b, "        %s: (kind = 5)\n        Buffers: shared hit=3\n", condition)
	}
	return b.String()
}

// BenchmarkGrowth reads a plan in which every scan has changed, and compares it.
func BenchmarkGrowth(b *testing.B) {
	for _, nodes := range []int{50, 500, 5000} {
		locked, text := readOne(b, partitions(nodes-1, false)), partitions(nodes-1, true)
		data, err := json.MarshalIndent(readOne(b, text), "", "  ")
		require.NoError(b, err)
		for _, c := range [][2]string{{"TEXT", text}, {"JSON", string(data)}} {
			b.Run(fmt.Sprintf("%s/%d", c[0], nodes), func(b *testing.B) {
				for b.Loop() {
					judge(b, locked, c[1])
				}
				perItem(b, nodes, "node")
			})
		}
	}
}
