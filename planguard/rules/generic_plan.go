package rules

// GenericPlan is the ID of a rule.
const GenericPlan = "generic-plan"

func genericPlan() Rule {
	return Rule{
		ID:    GenericPlan,
		Title: "The prepared statement's generic plan is much worse",
		Help: "After five executions of a prepared statement, PostgreSQL may switch to one plan for all parameter " +
			"values. For this query that plan does much more work, as when a partial index depends on a bound " +
			"value.",
		Fix:      "Write the deciding value into the query, split the query, or set plan_cache_mode = force_custom_plan.",
		Severity: Medium,
	}
}
