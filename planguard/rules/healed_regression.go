package rules

import (
	"fmt"

	"github.com/planguard/planguard/planguard/judge"
)

func healedRegression() Rule {
	return Rule{
		ID:    HealedRegression,
		Title: "A query is worse between two commits",
		Help: "One migration, or one statement of a NO TRANSACTION file, makes a query worse and only a later one heals it. " +
			"The final schema is fine, but production runs the query in between, for as long as the later one takes or waits.",
		Fix:      "Reorder the changes so that the replacement exists before the old one goes.",
		Severity: judge.Medium,
		check:    findHealedRegressions,
	}
}

func findHealedRegressions(c *checker) {
	for _, i := range c.in.Rollout.Between {
		c.reportAt(c.in.Rollout.File, i.Line, i.Fix, "%s", i.harm(fmt.Sprintf(" from here until line %d has run", i.Until)))
	}
	for _, h := range c.in.Harms {
		if h.Blame.HealedBy != 0 {
			c.reportAt(h.Blame.File, h.Blame.Line, "", "worse from %s until %s; production runs it in between", h.Culprit.Event.Migration, h.Culprit.HealedBy.Migration)
		}
	}
}
