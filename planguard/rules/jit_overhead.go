package rules

import (
	"cmp"

	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/judge"
)

func jitOverhead() Rule {
	return Rule{
		ID:       "jit-overhead",
		Title:    "JIT compilation takes most of the time",
		Help:     "Compiling the query took at least 10 ms, and at least half of its execution time. It needs a captured plan with timings.",
		Fix:      "Raise jit_above_cost, jit_inline_above_cost and jit_optimize_above_cost, or set jit = off.",
		Severity: judge.High,
		Scaled:   true,
		check:    findJITOverhead,
	}
}

const minJITTime = 10.0 // ms

func findJITOverhead(c *checker) {
	p := c.in.Plan
	if c.in.Measured || p.JIT == nil {
		return
	}
	// Workers compile at the same time, and the plan adds up their times.
	processes := int64(1)
	for _, step := range c.plan.Steps {
		if step.WorkersLaunched != nil {
			processes = max(processes, *step.WorkersLaunched+1)
		}
	}
	compiling, total := p.JIT.Timing.Total/float64(processes), cmp.Or(p.ExecutionTime, c.plan.Steps[0].Time())
	if total > 0 && compiling >= minJITTime && compiling >= total/2 {
		c.report(compiling/total, "", "JIT compilation took %s ms of %s", breakdown.Count(min(compiling, total)), breakdown.Count(total))
	}
}
