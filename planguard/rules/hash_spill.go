package rules

import (
	"github.com/planguard/planguard/planguard/internal/survey"
)

// HashSpill is the ID of a rule.
const HashSpill = "hash-spill"

func hashSpill() Rule {
	return Rule{
		ID:    HashSpill,
		Title: "A hash table spilled to disk",
		Help: "The hash table of a join or an aggregate did not fit in memory, so its input was split into batches " +
			"in temporary files.",
		Fix:      "Hash fewer or narrower rows, or raise work_mem for this query.",
		Severity: High,
		Scaled:   true,
		check:    findHashSpills,
	}
}

func findHashSpills(c *checker) {
	for _, step := range c.Steps {
		switch {
		case !step.Spilled():
		case step.Type == "Hash" && step.Parent != nil:
			c.report(c.Share(step, step.Parent), "", "a join's hash table of %s did not fit in work_mem and was split into %d batches on disk",
				survey.Rows(step.Gives), step.HashBatches)
		case step.Type == "Aggregate" && (step.Strategy == "Hashed" || step.Strategy == "Mixed"):
			c.report(c.Share(step), "", "an aggregate's %s groups did not fit in work_mem and went to disk", survey.Count(step.Gives))
		}
	}
}
