package rules

import (
	"github.com/planguard/planguard/planguard/internal/survey"
)

// FilteringIndexScan is the ID of a rule.
const FilteringIndexScan = "filtering-index-scan"

func filteringIndexScan() Rule {
	return Rule{
		ID:    FilteringIndexScan,
		Title: "An index scan discards most of what it fetches",
		Help: "At least 90% of the rows that an index led to were fetched from the table only to fail another " +
			"condition.",
		Fix:      "Use a composite or partial index that also covers the other condition.",
		Severity: High,
		Scaled:   true,
		check:    findFilteringScans,
	}
}

func findFilteringScans(c *checker) {
	for _, a := range c.Accesses {
		if a.Filtering() && !c.full() && !c.excused(a) {
			c.report(c.Share(a.Scans...), "", "%s fetches %s of %s to keep %s%s", a.Scans[0].Node.Access(),
				survey.Rows(a.Read*a.Runs), name(a), survey.Count(a.Kept*a.Runs), c.estimated())
		}
	}
}
