package rules

import "github.com/planguard/planguard/planguard/judge"

func healedRegression() Rule {
	return Rule{
		ID:    "healed-regression",
		Title: "A query is worse between two migrations",
		Help: "One migration makes a query worse and only a later one heals it. The final schema is fine, but " +
			"production runs the query in between, for as long as the later migration takes or waits.",
		Fix:      "Reorder the changes so that the replacement exists before the old one goes.",
		Severity: judge.Medium,
		check:    findHealedRegressions,
	}
}

func findHealedRegressions(c *checker) {
	for _, h := range c.in.Harms {
		if h.Blame.HealedBy != 0 {
			c.reportAt(h.Blame.File, h.Blame.Line, "", "worse from %s until %s; production runs it in between", h.Culprit.Event.Migration, h.Culprit.HealedBy.Migration)
		}
	}
}
