package plan

import (
	"fmt"
	"math"
	"strconv"
)

// Number writes a figure for people. It groups thousands, as in 12,345, and
// keeps two decimals of a number below 100.
func Number(f float64) string {
	if math.Abs(f) < 100 {
		return strconv.FormatFloat(math.Round(f*100)/100, 'f', -1, 64)
	}
	s := strconv.FormatFloat(f, 'f', 0, 64)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Growth writes two figures unrounded, as in "5 → 74 (14.8×)". The factor is
// left out when before is 0.
func Growth(before, after float64) string {
	text := strconv.FormatFloat(before, 'f', -1, 64) + " → " + strconv.FormatFloat(after, 'f', -1, 64)
	if before > 0 {
		text += fmt.Sprintf(" (%.1f×)", after/before)
	}
	return text
}
