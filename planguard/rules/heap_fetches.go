package rules

// HeapFetches is the ID of a rule.
const HeapFetches = "heap-fetches"

func heapFetches() Rule {
	return Rule{
		ID:    HeapFetches,
		Title: "An index-only scan visits the table",
		Help: "An index-only scan had to check the table for at least 25% of its rows, because their pages are not " +
			"marked all-visible.",
		Fix:      "VACUUM the table, and make autovacuum visit it more often.",
		Severity: High,
		Scaled:   true,
	}
}
