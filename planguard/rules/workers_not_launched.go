package rules

import "github.com/planguard/planguard/planguard/judge"

func workersNotLaunched() Rule {
	return Rule{
		ID:    "workers-not-launched",
		Title: "Fewer parallel workers than planned",
		Help: "The plan was chosen for more parallel workers than the server could spare. This is not reported on a " +
			"scratch database, where workers are off so that results repeat.",
		Fix:      "Check max_parallel_workers and max_worker_processes against the server's load.",
		Severity: judge.High,
		Scaled:   true,
		check:    findMissingWorkers,
	}
}

func findMissingWorkers(c *checker) {
	if c.in.Measured {
		return
	}
	for _, step := range c.plan.Steps {
		if step.Executed() && step.WorkersLaunched != nil && *step.WorkersLaunched < step.WorkersPlanned {
			c.report(c.plan.TreeShare(step), "", "%d of %d planned parallel workers started", *step.WorkersLaunched, step.WorkersPlanned)
		}
	}
}
