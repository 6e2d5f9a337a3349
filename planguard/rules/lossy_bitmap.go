package rules

// LossyBitmap is the ID of a rule.
const LossyBitmap = "lossy-bitmap"

func lossyBitmap() Rule {
	return Rule{
		ID:    LossyBitmap,
		Title: "A bitmap scan lost its precision",
		Help: "The bitmap did not fit in work_mem, so it kept whole pages instead of rows, and every row on those " +
			"pages was checked again. BRIN indexes, which always work that way, are not reported.",
		Fix:      "Raise work_mem for this query, or narrow the condition.",
		Severity: High,
		Scaled:   true,
	}
}
