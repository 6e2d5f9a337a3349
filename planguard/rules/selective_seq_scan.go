package rules

// SelectiveSeqScan is the ID of a rule.
const SelectiveSeqScan = "selective-seq-scan"

func selectiveSeqScan() Rule {
	return Rule{
		ID:    SelectiveSeqScan,
		Title: "A sequential scan keeps few of the rows it reads",
		Help: "A large table is read from end to end, and under 5% of its rows are kept. The query slows down in " +
			"step with the table's growth. A scan that a LIMIT stops early is not reported, and a generated table " +
			"counts as large.",
		Fix:      "Index the columns of the condition, or rewrite it so that an existing index applies.",
		Severity: High,
		Scaled:   true,
	}
}
