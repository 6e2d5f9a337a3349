package rules

// RowMisestimate is the ID of a rule.
const RowMisestimate = "row-misestimate"

func rowMisestimate() Rule {
	return Rule{
		ID:    RowMisestimate,
		Title: "The planner misjudged a number of rows",
		Help: "A step gave 10 times more or fewer rows than planned, on at least 100 rows, and the error began at " +
			"that step. Join methods and orders above it were chosen for the wrong size. Generated rows are not " +
			"judged.",
		Fix:      "Run ANALYZE; if the columns depend on each other, add CREATE STATISTICS on them.",
		Severity: High,
		Scaled:   true,
	}
}
