package rules

import "fmt"

// HealedRegression is the ID of a rule.
const HealedRegression = "healed-regression"

func healedRegression() Rule {
	return Rule{
		ID:    HealedRegression,
		Title: "A query is worse between two migrations",
		Help: "One migration makes a query worse and only a later one heals it. The final schema is fine, but " +
			"production runs the query in between, for as long as the later migration takes or waits.",
		Fix:      "Reorder the changes so that the replacement exists before the old one goes.",
		Severity: Medium,
	}
}

// Healed returns the finding for a query that the migration named worse
// regressed and the one named healed restored.
func Healed(worse, healed string) Finding {
	return New(HealedRegression, fmt.Sprintf("worse from %s until %s; production runs it in between", worse, healed))
}
