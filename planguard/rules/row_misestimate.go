package rules

import (
	"slices"

	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/judge"
)

func rowMisestimate() Rule {
	return Rule{
		ID:    "row-misestimate",
		Title: "The planner misjudged a number of rows",
		Help: "A step gave 10 times more or fewer rows than planned, on at least 100 rows, and the error began at " +
			"that step. Joins above it were chosen for the wrong size, so its severity goes by the work of the " +
			"nearest one, and is low without any. Generated rows are not judged.",
		Fix:      "Run ANALYZE; if the columns depend on each other, add CREATE STATISTICS on them.",
		Severity: judge.High,
		Scaled:   true,
		check:    findMisestimates,
	}
}

const misestimateFactor = 10

func findMisestimates(c *checker) {
	generated := slices.ContainsFunc(c.plan.Accesses, func(a *breakdown.Access) bool { return a.Generated })
	for _, step := range c.plan.Steps {
		if !step.EstimateCounts || step.QError() < misestimateFactor || !estimatedFromStatistics(step) {
			continue
		}
		if step.Access != nil && step.Access.Generated || step.Access == nil && generated {
			continue
		}
		if step.QError()/inheritedError(step) < misestimateFactor {
			continue
		}
		fix := ""
		if step.Access != nil {
			fix = "ANALYZE " + step.Access.Label + "; if that does not help, add CREATE STATISTICS on the columns or expressions of its condition."
		}
		c.report(c.joinShareAbove(step), fix, "%s gave %s where %s were planned",
			step.Label(), breakdown.Rows(step.ActualRows), breakdown.Count(step.PlanRows))
	}
}

// estimatedFromStatistics excludes the steps that repeat another's estimate and
// those, such as function scans, for which the planner has only a default.
func estimatedFromStatistics(step *breakdown.Step) bool {
	return step.Access != nil || step.IsJoin() || step.Type == "Aggregate" || step.Type == "Group" || step.Type == "Unique"
}

// inheritedError returns the factor by which a step's inputs were off in the same
// direction as the step.
func inheritedError(step *breakdown.Step) float64 {
	factor := 1.0
	if step.Access != nil {
		return factor
	}
	for _, input := range step.Below {
		if input.Subplan {
			continue
		}
		if input = input.Source(); (input.ActualRows > input.PlanRows) == (step.ActualRows > step.PlanRows) {
			factor *= input.QError()
		}
		// QError rounds an empty input up to one row, which hides that it explains
		// any shortfall.
		if input.Rows() == 0 && step.ActualRows < step.PlanRows {
			return step.QError()
		}
	}
	return factor
}

// joinShareAbove returns the share of the work in the nearest join that was chosen on
// a step's estimate. An error that reaches no join costs little.
func (c *checker) joinShareAbove(step *breakdown.Step) float64 {
	for above := step.Parent; above != nil; above = above.Parent {
		if above.IsJoin() {
			return c.plan.TreeShare(above)
		}
	}
	return 0
}
