package rules

// RepeatedInnerScan is the ID of a rule.
const RepeatedInnerScan = "repeated-inner-scan"

func repeatedInnerScan() Rule {
	return Rule{
		ID:    RepeatedInnerScan,
		Title: "A table is scanned again for each row",
		Help: "A nested loop or a correlated subquery reads a table once for every outer row, or a nested loop " +
			"discards 10 times the rows that it keeps. The work grows with the product of the two sizes.",
		Fix:      "Index the join key, or join on a condition that an index or a hash can serve.",
		Severity: High,
		Scaled:   true,
	}
}
