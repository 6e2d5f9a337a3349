package rules

import (
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/plan"
)

func slowMigration() Rule {
	return Rule{
		ID:    "slow-migration",
		Title: "A migration is slow on a table with rows",
		Help: "A statement reads a table over and over, so that its work grows faster than the table does. Or the migration " +
			"ran out of time on generated rows, which are far fewer than production is likely to hold, and was applied without them.",
		Fix:      "Look for work that is repeated for each row, and index it or do it in batches.",
		Severity: judge.Medium,
		check:    findSlowMigration,
	}
}

// Reread is a statement that reads a table's Rows many times: Read of them in all, in so many Scans and by indexes.
type Reread struct {
	Line              int
	Table             string
	Rows, Read, Scans int64
}

func findSlowMigration(c *checker) {
	for _, r := range c.in.Rollout.Rereads {
		how, fix := "", "Compute each key's value once, with GROUP BY or a window function, and join to that."
		if r.Scans*r.Rows*4 >= r.Read {
			how = ", in " + plan.Number(float64(r.Scans)) + " scans"
			fix = "Index the columns of " + r.Table + " that each row is looked up by before this statement, or write it as one join."
		}
		c.reportAt(c.in.Rollout.File, r.Line, fix, "it reads %s rows of %s, which has %s%s; that work grows faster than the table",
			plan.Number(float64(r.Read)), r.Table, plan.Number(float64(r.Rows)), how)
	}
	if r := c.in.Rejection; r != nil && r.Slow {
		c.reportAt(r.File, r.Line, "", "on generated rows %s", r.Message)
	}
}
