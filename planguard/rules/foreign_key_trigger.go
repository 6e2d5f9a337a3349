package rules

// ForeignKeyTrigger is the ID of a rule.
const ForeignKeyTrigger = "foreign-key-trigger"

func foreignKeyTrigger() Rule {
	return Rule{
		ID:    ForeignKeyTrigger,
		Title: "Foreign-key checks dominate a write",
		Help: "Looking for the rows that refer to a deleted or changed row took at least 20% of the statement's " +
			"work. Without an index on the referencing columns, each such row costs a scan of the referencing " +
			"table.",
		Fix:      "Index the foreign key's columns in the referencing table.",
		Severity: High,
		Scaled:   true,
	}
}
