package plan_test

import (
	"fmt"
	"strings"
	"testing"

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
