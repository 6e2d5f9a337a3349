package rules

// ChangedResult is the ID of a rule.
const ChangedResult = "changed-result"

func changedResult() Rule {
	return Rule{
		ID:    ChangedResult,
		Title: "A migration changed what a query returns",
		Help: "With the same rows and parameter values, the query returns something else after the migration than " +
			"before it.",
		Fix:      "If that is intended, accept it with --update.",
		Severity: Medium,
	}
}
