package rules

import (
	"strings"

	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/judge"
)

func sortSpill() Rule {
	return Rule{
		ID:       "sort-spill",
		Title:    "A sort spilled to disk",
		Help:     "The rows to be sorted did not fit in work_mem, so they were written to temporary files and merged.",
		Fix:      "Sort fewer or narrower rows, read them in order from an index, or raise work_mem for this query.",
		Severity: judge.High,
		Scaled:   true,
		check:    findSortSpills,
	}
}

func findSortSpills(c *checker) {
	for _, step := range c.plan.Steps {
		if (step.Type == "Sort" || step.Type == "Incremental Sort") && step.Spilled() {
			c.report(c.plan.Share(step), "", "sorting %s by %s did not fit in work_mem and went to disk",
				breakdown.Rows(step.Source().Returned), shorten(strings.Join(step.SortKey, ", ")))
		}
	}
}
