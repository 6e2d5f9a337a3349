package rules

import (
	"github.com/planguard/planguard/planguard/advice"
	"github.com/planguard/planguard/planguard/internal/survey"
)

// SelectiveSeqScan is the ID of a rule.
const SelectiveSeqScan = "selective-seq-scan"

func selectiveSeqScan() Rule {
	return Rule{
		ID:    SelectiveSeqScan,
		Title: "A sequential scan keeps few of the rows it reads",
		Help: "A large table is read in sequence, and its condition, or the join above it, keeps under 5% of the " +
			"rows. The query slows down in step with the table's growth. A scan that stops early is judged by " +
			"what it read. On generated rows, NULL tests and booleans are not judged.",
		Fix:      "Index the columns of the condition, or rewrite it so that an existing index applies.",
		Severity: High,
		Scaled:   true,
		check:    findSelectiveScans,
	}
}

func findSelectiveScans(c *checker) {
	for _, a := range c.Accesses {
		if a.Repeated() || c.full() {
			continue
		}
		switch join, _ := a.Join(); {
		case a.Selective():
			if !c.excused(a) {
				c.report(c.Share(a.Scans...), "", "a sequential scan of %s keeps %s of %s%s",
					name(a), survey.Count(a.Kept), survey.Rows(a.Read), c.estimated())
			}
		case a.Probed() && c.Discards(join) == 0:
			if advice.Assess(c.Survey, a) == advice.Indexable {
				c.report(c.Share(a.Scans...), "Index the join key.", "a sequential scan of %s feeds a join that keeps %s of %s%s",
					name(a), survey.Count(join.Gives), survey.Rows(a.Read), c.estimated())
			}
		}
	}
}
