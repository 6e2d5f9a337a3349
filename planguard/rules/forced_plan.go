package rules

// ForcedPlan is the ID of a rule.
const ForcedPlan = "forced-plan"

func forcedPlan() Rule {
	return Rule{
		ID:    ForcedPlan,
		Title: "A planner method is switched off",
		Help: "An enable_* setting was off when the plan was made, so this may not be the plan that the query gets " +
			"elsewhere.",
		Fix:      "RESET the setting, and fix the estimate or index that made it seem necessary.",
		Severity: Medium,
	}
}
