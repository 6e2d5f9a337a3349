package rules

// JITOverhead is the ID of a rule.
const JITOverhead = "jit-overhead"

func jitOverhead() Rule {
	return Rule{
		ID:       JITOverhead,
		Title:    "JIT compilation takes most of the time",
		Help:     "Compiling the query took at least half of its execution time. It needs a captured plan with timings.",
		Fix:      "Raise jit_above_cost, jit_inline_above_cost and jit_optimize_above_cost, or set jit = off.",
		Severity: High,
		Scaled:   true,
	}
}
