package rules

// MissingStatistics is the ID of a rule.
const MissingStatistics = "missing-statistics"

func missingStatistics() Rule {
	return Rule{
		ID:    MissingStatistics,
		Title: "A migration leaves a column without statistics",
		Help: "A new column, a changed type or a new expression index has no statistics until the table is " +
			"analyzed, and a query's plan is worse until then. Autovacuum may not come until many rows have " +
			"changed.",
		Fix:      "End the migration with ANALYZE on that table.",
		Severity: Medium,
	}
}
