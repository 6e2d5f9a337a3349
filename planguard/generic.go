package planguard

import (
	"context"
	"fmt"
	"slices"

	"github.com/planguard/planguard/planguard/rules"
)

// A generic plan is much worse when it takes genericFactor times the work.
const genericFactor = 5

// reviewGenericPlans raises a finding for each query whose prepared statement
// can settle on a plan that is much worse than the one that was measured.
func (d *Database) reviewGenericPlans(ctx context.Context, subjects []Subject, limits Limits) error {
	subjects = slices.DeleteFunc(slices.Clone(subjects), func(s Subject) bool {
		return len(s.Params) == 0 || s.Measured.TimedOut || !s.Checks(rules.GenericPlan)
	})
	measure := func(estimate bool) ([]Outcome, error) {
		tasks := make([]Task, len(subjects))
		for i, s := range subjects {
			tasks[i] = Task{Probe: s.Probe, Last: s.Measured, Generic: true, Estimate: estimate || !s.Measured.Executed}
		}
		return d.Measure(ctx, tasks)
	}

	estimates, err := measure(true)
	if err != nil {
		return err
	}
	var suspects []Subject
	for i, s := range subjects {
		if generic := estimates[i].Measurement; generic != nil && generic.Shape != s.Measured.Shape && d.settlesOn(generic, s.Measured) {
			suspects = append(suspects, s)
		}
	}
	subjects = suspects
	outcomes, err := measure(false)
	if err != nil {
		return err
	}
	for i, s := range subjects {
		custom, generic := s.Measured, outcomes[i].Measurement
		if generic == nil {
			continue
		}
		unit, before, after := "cost", custom.Cost, generic.Cost
		if custom.Executed && generic.Executed {
			unit, before, after = "pages", float64(custom.Pages), float64(generic.Pages)
		}
		if generic.TimedOut || after >= genericFactor*before && after-before >= float64(limits.MinPages) {
			s.Result.Findings = append(s.Result.Findings, rules.New(rules.GenericPlan, fmt.Sprintf(
				"as a prepared statement it can settle on a generic plan that is much worse: %s %s", unit, growth(before, after))))
		}
	}
	return nil
}

// settlesOn reports whether PostgreSQL can come to prefer the generic plan. It
// does when that plan's estimate is below those of the first five calls plus
// the cost of planning. That holds either for these values, or for the values
// that a partial index leaves out, whose plans are as dear as the generic one.
func (d *Database) settlesOn(generic, custom *Measurement) bool {
	const planningPerRelation = 2.5 // 1000 × cpu_operator_cost
	if generic.Cost < custom.Cost+planningPerRelation*float64(len(custom.Tables)+1) {
		return true
	}
	used := map[string]bool{}
	for n := range custom.Plan.Nodes() {
		used[n.Index] = true
	}
	for n := range generic.Plan.Nodes() {
		delete(used, n.Index)
	}
	for name := range used {
		if _, index := d.catalog.Index(name); index != nil && index.Predicate != "" {
			return true
		}
	}
	return false
}
