package rules

import (
	"github.com/planguard/planguard/planguard/advice"
	"github.com/planguard/planguard/planguard/advice/survey"
)

// SelectiveSeqScan is the ID of a rule.
const SelectiveSeqScan = "selective-seq-scan"

func selectiveSeqScan() Rule {
	return Rule{
		ID:    SelectiveSeqScan,
		Title: "A sequential scan keeps few of the rows it reads",
		Help: "A large table is read from end to end, and under 5% of its rows are kept. The query slows down in " +
			"step with the table's growth. A scan that a LIMIT stops early is not reported, and a generated table " +
			"counts as large.",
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
			// On a small stand-in, the planner may rightly pass over a fitting index.
			if !a.Generated || advice.Assess(c.Survey, a) != advice.Indexed {
				c.report(c.Share(a.Scans...), "", "%s is scanned from end to end to keep %s of %s%s",
					name(a), survey.Count(a.Kept), survey.Rows(a.Read), c.estimated())
			}
		case a.Probed() && c.Discards(join) == 0:
			// Only the catalog can tell a missing index from a hash join that is
			// cheaper. Without it, the join must keep too little for that.
			if (a.Table != nil || join.Gives < a.Read/500) && advice.Assess(c.Survey, a) == advice.Indexable {
				c.report(c.Share(a.Scans...), "Index the join key.", "%s is scanned from end to end for a join that keeps %s of %s%s",
					name(a), survey.Count(join.Gives), survey.Rows(a.Read), c.estimated())
			}
		}
	}
}
