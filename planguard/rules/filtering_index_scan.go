package rules

// FilteringIndexScan is the ID of a rule.
const FilteringIndexScan = "filtering-index-scan"

func filteringIndexScan() Rule {
	return Rule{
		ID:    FilteringIndexScan,
		Title: "An index scan discards most of what it fetches",
		Help: "At least 90% of the rows that an index led to were fetched from the table only to fail another " +
			"condition.",
		Fix:      "Use a composite or partial index that also covers the other condition.",
		Severity: High,
		Scaled:   true,
	}
}
