package rules

import (
	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/judge"
)

func heapFetches() Rule {
	return Rule{
		ID:    "heap-fetches",
		Title: "An index-only scan visits the table",
		Help: "An index-only scan had to check the table at least 100 times, and for at least 25% of its rows, because " +
			"their pages are not marked all-visible. It needs a captured plan, and never fires on a scratch or live database.",
		Fix:      "VACUUM the table, and make autovacuum visit it more often.",
		Severity: judge.High,
		Scaled:   true,
		check:    findHeapFetches,
	}
}

const minHeapFetches = 100

func findHeapFetches(c *checker) {
	// Heap fetches depend on when the table was last vacuumed. A scratch database
	// says nothing of that in production, and on a live one the finding would come and go.
	if c.in.Measured {
		return
	}
	for _, a := range c.plan.Accesses {
		fetches := 0.0
		for _, scan := range a.Scans {
			fetches += float64(scan.HeapFetches)
		}
		if rows := a.Read * a.Runs; fetches >= minHeapFetches && fetches >= rows/4 {
			c.report(c.plan.Share(a.Scans...), "VACUUM "+a.Label+", and make autovacuum visit it more often.",
				"an index-only scan of %s visited the table %s times for %s", tableName(a), breakdown.Count(fetches), breakdown.Rows(rows))
		}
	}
}
