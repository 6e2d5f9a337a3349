package rules

// HashSpill is the ID of a rule.
const HashSpill = "hash-spill"

func hashSpill() Rule {
	return Rule{
		ID:    HashSpill,
		Title: "A hash table spilled to disk",
		Help: "The hash table of a join or an aggregate did not fit in memory, so its input was split into batches " +
			"in temporary files.",
		Fix:      "Hash fewer or narrower rows, or raise work_mem for this query.",
		Severity: High,
		Scaled:   true,
	}
}
