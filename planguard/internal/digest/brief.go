package digest

import (
	"maps"
	"slices"
	"strings"
)

// A column's mark is the last markSize digits of its digest, or unmarked if it has none.
const (
	markSize = 3
	unmarked = "---"
)

func mark(digest string) string {
	if len(digest) < markSize {
		return unmarked
	}
	return digest[len(digest)-markSize:]
}

// Marks returns the short form that a lock keeps: the columns' marks, sorted, each once and without a name.
func (r *Result) Marks() string {
	var marks []string
	for _, digest := range r.Columns {
		marks = append(marks, mark(digest))
	}
	slices.Sort(marks)
	return r.Brief + strings.Join(slices.Compact(marks), "")
}

// Differs reports whether a later result is another than r.
func (r *Result) Differs(later *Result) bool { return Compare(r, later) != "" }

// compareMarks is [Compare] for an earlier result of which only the marks are left.
func compareMarks(before, after *Result) string {
	if before.Rows != after.Rows {
		return rowCounts(before.Rows, after.Rows)
	}
	var left, changed []string
	for piece := range slices.Chunk([]byte(before.Brief), markSize) {
		left = append(left, string(piece))
	}
	unknown, known := 0, slices.Clone(left)
	for _, name := range slices.Sorted(maps.Keys(after.Columns)) {
		now := mark(after.Columns[name])
		if at := slices.Index(left, now); at >= 0 {
			left = slices.Delete(left, at, at+1)
		} else if now == unmarked {
			unknown++
		} else if !slices.Contains(known, now) {
			changed = append(changed, name)
		}
	}
	switch left = slices.DeleteFunc(left, func(mark string) bool { return mark == unmarked }); {
	case after.Columns == nil || len(left) <= unknown:
		return ""
	case len(changed) == 0:
		return "a column is gone"
	}
	return "other values in " + strings.Join(changed, ", ")
}
