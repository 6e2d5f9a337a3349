package rules

import (
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/plan"
)

func genericPlan() Rule {
	return Rule{
		ID:    GenericPlan,
		Title: "The prepared statement's generic plan is much worse",
		Help: "After five executions of a prepared statement, PostgreSQL may switch to one plan for all parameter " +
			"values. For this query that plan does much more work, as when a partial index depends on a bound " +
			"value.",
		Fix:      "Write the deciding value into the query, split the query, or set plan_cache_mode = force_custom_plan.",
		Severity: judge.Medium,
		check:    findGenericPlan,
	}
}

// muchWorse is the growth, in percent, from which a generic plan is reported.
const muchWorse = 400

func findGenericPlan(c *checker) {
	if c.in.Generic == nil {
		return
	}
	if work, grew := judge.Grew(c.in.After, c.in.Generic, judge.Limits{Threshold: muchWorse, MinPages: c.in.Limits.MinPages}); grew {
		c.report(0, "", "as a prepared statement it can settle on a generic plan that is much worse: %s %s", work.Unit, plan.Growth(work.Before, work.After))
	}
}
