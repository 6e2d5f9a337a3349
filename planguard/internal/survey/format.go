package survey

import (
	"math"
	"strconv"
)

// Count writes a figure for people, as in 12,345.
func Count(n float64) string {
	s := strconv.FormatFloat(math.Round(max(n, 0)), 'f', 0, 64)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Rows is [Count] followed by "row" or "rows".
func Rows(n float64) string {
	if math.Round(n) == 1 {
		return "1 row"
	}
	return Count(n) + " rows"
}
