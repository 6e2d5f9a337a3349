package rules

import (
	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/judge"
)

func filteringIndexScan() Rule {
	return Rule{
		ID:    "filtering-index-scan",
		Title: "An index scan discards most of what it fetches",
		Help: "At least 90% of the rows that an index led to were fetched from the table only to fail another " +
			"condition.",
		Fix:      "Use a composite or partial index that also covers the other condition.",
		Severity: judge.High,
		Scaled:   true,
		check:    findFilteringScans,
	}
}

func findFilteringScans(c *checker) {
	for _, a := range c.plan.Accesses {
		if a.Filtering() && !c.full() && !c.excused(a) {
			c.report(c.plan.Share(a.Scans...), "", "%s fetches %s of %s to keep %s%s", a.Scans[0].AccessPath(),
				breakdown.Rows(a.Read*a.Runs), tableName(a), breakdown.Count(a.Kept*a.Runs), c.estimated())
		}
	}
}
