package rules

import (
	"slices"

	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/pg"
)

func lossyBitmap() Rule {
	return Rule{
		ID:    "lossy-bitmap",
		Title: "A bitmap scan lost its precision",
		Help: "The bitmap did not fit in work_mem, so it kept whole pages instead of rows, and every row on those " +
			"pages was checked again. BRIN indexes, which always work that way, are not reported.",
		Fix:      "Raise work_mem for this query, or narrow the condition.",
		Severity: judge.High,
		Scaled:   true,
		check:    findLossyBitmaps,
	}
}

func findLossyBitmaps(c *checker) {
	for _, step := range c.plan.Steps {
		if step.LossyHeapBlocks > 0 && !c.brin(step) {
			c.report(c.plan.Share(step), "", "the bitmap for %s did not fit in work_mem, so %s of %s pages were checked row by row", step.Relation,
				breakdown.Count(float64(step.LossyHeapBlocks)), breakdown.Count(float64(step.LossyHeapBlocks+step.ExactHeapBlocks)))
		}
	}
}

// brin reports whether a bitmap comes from a BRIN index. Without the catalog,
// the sign is that no page at all is exact.
func (c *checker) brin(scan *breakdown.Step) bool {
	table := c.plan.Relation(scan)
	if table == nil {
		return scan.ExactHeapBlocks == 0
	}
	return slices.ContainsFunc(table.Indexes, func(index pg.Index) bool {
		return index.Method == "brin" && slices.Contains(scan.Indexes(), index.Name)
	})
}
