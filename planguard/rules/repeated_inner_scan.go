package rules

import (
	"github.com/planguard/planguard/planguard/internal/survey"
)

// RepeatedInnerScan is the ID of a rule.
const RepeatedInnerScan = "repeated-inner-scan"

func repeatedInnerScan() Rule {
	return Rule{
		ID:    RepeatedInnerScan,
		Title: "A table is scanned again for each row",
		Help: "A nested loop or a correlated subquery reads a table once for every outer row, or a nested loop " +
			"discards 10 times the rows that it keeps. The work grows with the product of the two sizes.",
		Fix:      "Index the join key, or join on a condition that an index or a hash can serve.",
		Severity: High,
		Scaled:   true,
		check:    findRepeatedScans,
	}
}

func findRepeatedScans(c *checker) {
	for _, a := range c.Accesses {
		if a.Repeated() && !c.full() && !c.excused(a) {
			c.report(c.Share(a.Scans...), "", "%s is scanned %s times, %s each time%s",
				name(a), survey.Count(a.Runs), survey.Rows(a.Read), c.estimated())
		}
	}
	for _, join := range c.Steps {
		if discarded := c.Discards(join); discarded > 0 {
			c.report(c.Share(join)+c.TreeShare(join.Inner()), "", "a nested loop over %s compares %s pairs of rows to keep %s%s",
				side(join.Inner()), survey.Count(discarded+join.Gives*join.Runs), survey.Count(join.Gives*join.Runs), c.estimated())
		}
	}
}
