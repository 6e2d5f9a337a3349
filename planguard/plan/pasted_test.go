package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/plan"
)

func TestPastedPlans(t *testing.T) {
	const text = `Limit  (cost=9.00..9.10 rows=5 width=4) (actual time=0.1..0.2 rows=5 loops=1)
  ->  Sort  (cost=9.00..9.50 rows=90 width=4) (actual time=0.1..0.2 rows=5 loops=1)
        Sort Key: a.n
        ->  Nested Loop  (cost=0.00..8.00 rows=90 width=4) (actual time=0.1..0.2 rows=90 loops=1)
              ->  Seq Scan on a  (cost=0.00..2.00 rows=9 width=4) (actual time=0.1..0.2 rows=9 loops=1)
                    Filter: (n > 1)
                    Rows Removed by Filter: 1
              ->  Materialize  (cost=0.00..2.00 rows=10 width=0) (actual time=0.1..0.2 rows=10 loops=9)
                    ->  Seq Scan on b  (cost=0.00..2.00 rows=10 width=0) (actual time=0.1..0.2 rows=10 loops=1)
                          Filter: (m > 1)
Planning Time: 0.1 ms
Execution Time: 0.3 ms`
	const json = "[\n  {\n    \"Plan\": {\n      \"Node Type\": \"Result\",\n      \"Total Cost\": 0.01\n    }\n  }\n]"
	psql := "   QUERY PLAN\n" + strings.Repeat("-", 130) + "\n " + strings.ReplaceAll(text, "\n", "\n ") + "\n(12 rows)"
	numbered := func(format, text string) string {
		var b strings.Builder
		for i, line := range strings.Split(text, "\n") {
			fmt.Fprintf(&b, format, i+1, line)
		}
		return b.String()
	}
	for _, clean := range []string{text, json, psql} {
		want, err := plan.Read("f", clean)
		require.NoError(t, err)
		for _, pasted := range []string{
			"```" + clean + "\n```", "```" + clean + "```\nWhy is it slow?", "```sql " + clean + "\n```", "It gives: ```" + clean + "```",
			numbered("%d. %s\n", clean), "1. Run it.\n2. Look:\n\n" + numbered("%3d. %s\n", clean), "```\n" + numbered("%d) %s\n", clean) + "```",
		} {
			got, err := plan.Read("f", pasted)
			require.NoError(t, err, pasted)
			require.Len(t, got, 1, pasted)
			require.Equal(t, portrait(t, want[0]), portrait(t, got[0]), pasted)
		}
	}
}

func TestPlansFoldedAtAnyWidth(t *testing.T) {
	db := newDatabase(t)
	texts := []string{"Seq Scan on orders  (cost=0.00..1369.69 rows=10000000000000 width=30) (actual time=0.022..0.075 rows=10.00 loops=1)\n" +
		"Planning Time: 0.493 ms\nExecution Time: 0.152 ms\n"}
	for _, s := range samples() {
		texts = append(texts, db.explain(t, "ANALYZE, BUFFERS", s))
	}
	for _, text := range texts {
		want := readOne(t, text)
		if strings.Contains(portrait(t, want), `\n`) {
			continue // a line break in a constant cannot be told from the terminal's
		}
		indented := eachLine(text, func(l string) string { return " " + l })
		psql := fmt.Sprintf("%70s\n%s\n%s(%d rows)\n", "QUERY PLAN", strings.Repeat("-", 130), indented, strings.Count(indented, "\n"))
		for width := 40; width <= 120; width++ {
			for _, whole := range []string{text, indented, psql} {
				folded := fold(whole, width)
				got, err := plan.Read("f", folded)
				if assert.NoError(t, err, folded) && assert.Len(t, got, 1, folded) {
					assert.Equal(t, portrait(t, want), portrait(t, got[0]), folded)
					assert.Equal(t, want.ExecutionTime, got[0].ExecutionTime, folded)
				}
			}
		}
	}
}
