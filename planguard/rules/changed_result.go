package rules

import "github.com/planguard/planguard/planguard/judge"

func changedResult() Rule {
	return Rule{
		ID:    ChangedResult,
		Title: "A migration changed what a query returns",
		Help: "With the same rows and parameter values, the query returns something else after the migration than " +
			"before it.",
		Fix:      "If that is intended, run: planguard accept changed-result --reason 'why'",
		Severity: judge.Medium,
		check:    findChangedResults,
	}
}

func findChangedResults(c *checker) {
	for _, h := range c.in.Harms {
		if h.Culprit.Difference != "" && h.Blame.Cause == judge.CauseMigration {
			c.reportAt(h.Blame.File, h.Blame.Line, "", "this migration changed its result: %s", h.Culprit.Difference)
		}
	}
}
