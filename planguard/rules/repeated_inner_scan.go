package rules

import (
	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/judge"
)

func repeatedInnerScan() Rule {
	return Rule{
		ID:    "repeated-inner-scan",
		Title: "A table is scanned again for each row",
		Help: "A nested loop or a correlated subquery reads a table once for every outer row, or a nested loop " +
			"discards 10 times the rows that it keeps. The work grows with the product of the two sizes.",
		Fix:      "Index the join key, or join on a condition that an index or a hash can serve.",
		Severity: judge.High,
		Scaled:   true,
		check:    findRepeatedScans,
	}
}

func findRepeatedScans(c *checker) {
	for _, a := range c.plan.Accesses {
		if a.Repeated() && !c.full() && !c.excused(a) {
			c.report(c.plan.Share(a.Scans...), "", "%s is scanned %s times, %s each time%s",
				tableName(a), breakdown.Count(a.Runs), breakdown.Rows(a.Read), c.estimated())
		}
	}
	for _, join := range c.plan.Steps {
		if discarded := c.plan.DiscardedPairs(join); discarded > 0 {
			c.report(c.plan.Share(join)+c.plan.TreeShare(join.Inner), "", "a nested loop over %s compares %s pairs of rows to keep %s%s",
				sideName(join.Inner), breakdown.Count(discarded+join.Returned*join.Runs), breakdown.Count(join.Returned*join.Runs), c.estimated())
		}
	}
}
