package rules

import "github.com/planguard/planguard/planguard/judge"

func slowMigration() Rule {
	return Rule{
		ID:    "slow-migration",
		Title: "A migration is slow on a table with rows",
		Help: "The migration ran out of time on generated rows, which are far fewer than production is likely to " +
			"hold. It was applied without them so that the check could go on.",
		Fix:      "Look for work that is repeated for each row, and index it or do it in batches.",
		Severity: judge.Medium,
		check:    findSlowMigration,
	}
}

func findSlowMigration(c *checker) {
	if r := c.in.Rejection; r != nil && r.Slow {
		c.reportAt(r.File, r.Line, "", "on generated rows %s", r.Message)
	}
}
