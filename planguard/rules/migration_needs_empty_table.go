package rules

// MigrationNeedsEmptyTable is the ID of a rule.
const MigrationNeedsEmptyTable = "migration-needs-empty-table"

func migrationNeedsEmptyTable() Rule {
	return Rule{
		ID:    MigrationNeedsEmptyTable,
		Title: "A migration fails on a table with rows",
		Help: "The migration works on an empty database and fails once the tables hold rows, as a new NOT NULL " +
			"column without a default does. It may fail in production too, unless the real rows meet a condition " +
			"that the schema does not state.",
		Fix:      "Give existing rows valid values first, or confirm that production's rows already have them.",
		Severity: Medium,
	}
}
