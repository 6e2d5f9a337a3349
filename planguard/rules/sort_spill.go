package rules

// SortSpill is the ID of a rule.
const SortSpill = "sort-spill"

func sortSpill() Rule {
	return Rule{
		ID:       SortSpill,
		Title:    "A sort spilled to disk",
		Help:     "The rows to be sorted did not fit in work_mem, so they were written to temporary files and merged.",
		Fix:      "Sort fewer or narrower rows, read them in order from an index, or raise work_mem for this query.",
		Severity: High,
		Scaled:   true,
	}
}
