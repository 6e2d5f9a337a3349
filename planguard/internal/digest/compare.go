package digest

import (
	"maps"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/plan"
)

// Compare says how after differs from before, or "" if it does not or if either
// is nil. An added column is no difference.
func Compare(before, after *Result) string {
	if before == nil || after == nil {
		return ""
	} else if before.Brief != "" {
		return compareMarks(before, after)
	}
	var gone, changed, shared []string
	for _, name := range slices.Sorted(maps.Keys(before.Columns)) {
		was := before.Columns[name]
		switch now, present := after.Columns[name]; {
		case !present && after.Columns != nil:
			gone = append(gone, name)
		case was == "" || now == "":
		case was != now:
			changed = append(changed, name)
			fallthrough
		default:
			shared = append(shared, name)
		}
	}

	var parts []string
	switch {
	case before.Rows != after.Rows:
		parts = append(parts, rowCounts(before.Rows, after.Rows))
	case len(changed) > 0:
		parts = append(parts, "other values in "+strings.Join(changed, ", "))
	case before.Whole != after.Whole && before.Whole != "" && after.Whole != "" &&
		len(before.Columns) == len(after.Columns) && len(gone) == 0 && slices.Equal(before.Examples.Names, after.Examples.Names):
		parts = append(parts, "the same values in other rows")
	}
	if len(parts) > 0 {
		parts = append(parts, examples(before, after, shared)...)
	}
	if len(gone) > 0 {
		parts = append(parts, "no column "+strings.Join(gone, ", "))
	}
	return strings.Join(parts, "; ")
}

// examples shows a few rows that only one side has, if both sides' rows were kept.
func examples(before, after *Result, columns []string) []string {
	const most = 2
	if int64(len(before.Examples.Kept)) != before.Rows || int64(len(after.Examples.Kept)) != after.Rows || len(columns) == 0 {
		return nil
	}
	order := slices.DeleteFunc(slices.Clone(after.Examples.Names), func(name string) bool { return !slices.Contains(columns, name) })
	counts := map[string]int{}
	for sign, side := range map[int]*Result{-1: before, 1: after} {
		for _, row := range side.Examples.Kept {
			cells := make([]string, len(order))
			for i, name := range order {
				cells[i] = row[slices.Index(side.Examples.Names, name)]
			}
			counts["("+strings.Join(cells, ", ")+")"] += sign
		}
	}
	var lost, gained []string
	for _, row := range slices.Sorted(maps.Keys(counts)) {
		if counts[row] < 0 && len(lost) < most {
			lost = append(lost, "− "+row)
		} else if counts[row] > 0 && len(gained) < most {
			gained = append(gained, "+ "+row)
		}
	}
	return append(lost, gained...)
}

func rowCounts(before, after int64) string {
	return plan.Number(float64(before)) + " → " + plan.Number(float64(after)) + " rows"
}
