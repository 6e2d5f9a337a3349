package measure

import (
	"context"
	"slices"

	"github.com/planguard/planguard/planguard/pg"
)

// genericPlans measures each task's last values under the plan that a prepared
// statement uses for all values. The measurement is nil where that is the plan
// that the values had, or one that the server would not settle on.
func genericPlans(ctx context.Context, d Measurer, tasks []Task) ([]*Measurement, error) {
	tasks = slices.Clone(tasks)
	for i := range tasks {
		// Which plan the server settles on depends on its usual costs.
		usual := *tasks[i].Last[0]
		usual.Frugal = false
		tasks[i].Last, tasks[i].generic, tasks[i].Estimate = Profile{&usual}, true, true
	}
	estimates, err := d.Measure(ctx, tasks)
	if err != nil {
		return nil, err
	}
	var suspects []Task
	var positions []int
	for i, task := range tasks {
		if custom, generic := task.Last[0], estimates[i].Profile.First(); generic != nil && generic.Shape != custom.Shape && settlesOn(generic, custom, d.Catalog()) {
			task.Estimate = !custom.Executed
			suspects, positions = append(suspects, task), append(positions, i)
		}
	}
	outcomes, err := d.Measure(ctx, suspects)
	generic := make([]*Measurement, len(tasks))
	for i, o := range outcomes {
		generic[positions[i]] = o.Profile.First()
	}
	return generic, err
}

// settlesOn reports whether PostgreSQL can come to prefer the generic plan. It
// does when that plan's estimate is below those of the first five calls plus
// the cost of planning. That holds either for these values, or for the values
// that a partial index leaves out, whose plans are as dear as the generic one.
func settlesOn(generic, custom *Measurement, cat *pg.Catalog) bool {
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
		if _, index := cat.Index(name); index != nil && index.Predicate != "" {
			return true
		}
	}
	return false
}
