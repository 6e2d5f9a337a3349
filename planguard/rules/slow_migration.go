package rules

// SlowMigration is the ID of a rule.
const SlowMigration = "slow-migration"

func slowMigration() Rule {
	return Rule{
		ID:    SlowMigration,
		Title: "A migration is slow on a table with rows",
		Help: "The migration ran out of time on generated rows, which are far fewer than production is likely to " +
			"hold. It was applied without them so that the check could go on.",
		Fix:      "Look for work that is repeated for each row, and index it or do it in batches.",
		Severity: Medium,
	}
}
