package rules

import (
	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/judge"
)

func hashSpill() Rule {
	return Rule{
		ID:    "hash-spill",
		Title: "A hash table spilled to disk",
		Help: "The hash table of a join or an aggregate did not fit in memory, so its input was split into batches " +
			"in temporary files.",
		Fix:      "Hash fewer or narrower rows, or raise work_mem for this query.",
		Severity: judge.High,
		Scaled:   true,
		check:    findHashSpills,
	}
}

func findHashSpills(c *checker) {
	for _, step := range c.plan.Steps {
		switch {
		case !step.Spilled():
		case step.Type == "Hash" && step.Parent != nil:
			c.report(c.plan.Share(step, step.Parent), "", "a join's hash table of %s did not fit in work_mem and was split into %d batches on disk",
				breakdown.Rows(step.Returned), step.HashBatches)
		case step.Type == "Aggregate" && (step.Strategy == "Hashed" || step.Strategy == "Mixed"):
			c.report(c.plan.Share(step), "", "an aggregate's %s groups did not fit in work_mem and went to disk", breakdown.Count(step.Returned))
		}
	}
}
