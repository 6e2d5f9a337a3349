package rules

import (
	"github.com/planguard/planguard/planguard/internal/advice"
	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/judge"
)

func selectiveSeqScan() Rule {
	return Rule{
		ID:    "selective-seq-scan",
		Title: "A sequential scan keeps few of the rows it reads",
		Help: "A large table is read in sequence, and its condition, or the join above it, keeps under 5% of the " +
			"rows. The query slows down in step with the table's growth. A scan that stops early is judged by " +
			"what it read. On generated rows, NULL tests and booleans are not judged.",
		Fix:      "Index the columns of the condition, or rewrite it so that an existing index applies.",
		Severity: judge.High,
		Scaled:   true,
		check:    findSelectiveScans,
	}
}

func findSelectiveScans(c *checker) {
	for _, a := range c.plan.Accesses {
		if a.Repeated() || c.full() {
			continue
		}
		switch join, _ := a.Join(); {
		case a.Selective():
			if !c.excused(a) {
				c.report(c.plan.Share(a.Scans...), "", "a sequential scan of %s keeps %s of %s%s",
					tableName(a), breakdown.Count(a.Kept), breakdown.Rows(a.Read), c.estimated())
			}
		case a.FeedsSelectiveJoin() && c.plan.DiscardedPairs(join) == 0:
			if indexable, _ := advice.Assess(c.plan, a); indexable {
				c.report(c.plan.Share(a.Scans...), "Index the join key.", "a sequential scan of %s feeds a join that keeps %s of %s%s",
					tableName(a), breakdown.Count(join.Returned), breakdown.Rows(a.Read), c.estimated())
			}
		}
	}
}
