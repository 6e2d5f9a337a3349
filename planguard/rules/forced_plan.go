package rules

import (
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/judge"
)

func forcedPlan() Rule {
	return Rule{
		ID:    "forced-plan",
		Title: "A planner method is switched off",
		Help: "An enable_* setting was off when the plan was made, so this may not be the plan that the query gets " +
			"elsewhere.",
		Fix:      "RESET the setting, and fix the estimate or index that made it seem necessary.",
		Severity: judge.Medium,
		check:    findForcedPlan,
	}
}

// disableCost is what PostgreSQL 17 and older add to a step that is switched off.
const disableCost = 1e10

func findForcedPlan(c *checker) {
	var off []string
	for setting, value := range c.in.Plan.Settings {
		// The partitionwise settings are off by default.
		if value == "off" && strings.HasPrefix(setting, "enable_") && !strings.HasPrefix(setting, "enable_partitionwise") {
			off = append(off, setting)
		}
	}
	if len(off) > 0 {
		slices.Sort(off)
		c.report(0, "", "planned with %s off", strings.Join(off, ", "))
		return
	}
	// A plan made without SETTINGS still marks a step that was used although it
	// was switched off.
	for _, step := range slices.Backward(c.plan.Steps) {
		if step.Disabled || len(step.Children) == 0 && step.StartupCost >= disableCost {
			c.report(0, "", "%s was switched off by an enable_* setting", step.Name())
			return
		}
	}
}
