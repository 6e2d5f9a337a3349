package reports

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
)

// appended is a plan that scans one table for each letter.
func appended(tables string) *measure.Measurement {
	root := &plan.Node{Type: "Append"}
	for _, table := range tables {
		root.Children = append(root.Children, &plan.Node{Type: "Seq Scan", Relation: string(table)})
	}
	return &measure.Measurement{Plan: &plan.Plan{Root: root}}
}

func TestPlanDiffShowsOnlyWhatIsNear(t *testing.T) {
	require.Empty(t, planDiff(appended("abc"), appended("abc")))
	require.Empty(t, planDiff(nil, appended("abc")))
	diff := strings.ReplaceAll(planDiff(appended("abcdefghijklmno"), appended("abcdefxghjklmno")), "  Seq Scan on ", "")
	require.Equal(t, "  …|  c|  d|  e|  f|+ x|  g|  h|- i|  j|  k|  l|  m|  …", strings.ReplaceAll(diff, "\n", "|"))
}

func TestAlignKeepsEveryNodeInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	letters := func(n int) []branch {
		var b strings.Builder
		for range n {
			b.WriteByte(byte('a' + random.IntN(4)))
		}
		return tree(appended(b.String()))
	}
	// The last pair is too large for the table.
	for _, size := range []int{1, 2, 3, 5, 8, 13, 40, 40, 40, 5000} {
		a, b := letters(size), letters(size/2+random.IntN(size))
		i, j := 0, 0
		for _, e := range align(a, b) {
			if e.before >= 0 && e.after >= 0 {
				require.Equal(t, a[e.before].label, b[e.after].label)
			}
			if e.before >= 0 {
				require.Equal(t, i, e.before)
				i++
			}
			if e.after >= 0 {
				require.Equal(t, j, e.after)
				j++
			}
		}
		require.Equal(t, []int{len(a), len(b)}, []int{i, j})
	}
}
