package breakdown

import (
	"math"

	"github.com/planguard/planguard/planguard/plan"
)

// Count writes a figure as a whole number, as in 12,345.
func Count(n float64) string { return plan.Number(math.Round(max(n, 0))) }

// Rows is [Count] followed by "row" or "rows".
func Rows(n float64) string {
	if math.Round(n) == 1 {
		return "1 row"
	}
	return Count(n) + " rows"
}
