package judge

import (
	"fmt"
	"math"
	"slices"

	"github.com/planguard/planguard/planguard/measure"
)

// nearEqual is the relative difference in cost within which the next ANALYZE
// may well turn the planner's choice around.
const nearEqual = 0.05

// discountChance calls a failure on a live database inconclusive if it may come
// from nothing but the movement of rows and statistics.
func (v *Verdict) discountChance(e Evidence, limits Limits) {
	before, after := v.Decisive.Before, v.Decisive.After
	if v.Status != Failed || after.TimedOut || limits.Strict {
		return
	}
	explained := e.Measured.Events[0].Cause != "" || hidesMore(before, after)
	for range before.RemovedIndexes(e.Catalog) {
		explained = true
	}
	var why string
	switch {
	case e.Repeat != nil && e.Repeat.Shape != after.Shape:
		why = "its plan changed between two measurements"
	case e.Repeat != nil && !compare(before, e.Repeat, limits).Worse:
		why = "it was worse in one measurement and not in the next"
	case !explained && before.Shape != after.Shape && math.Abs(after.Cost-before.Cost) <= nearEqual*before.Cost:
		why = fmt.Sprintf("its plan flipped between two of nearly equal cost (%s and %s)", figure(before.Cost), figure(after.Cost))
	default:
		return
	}
	v.Status, v.Culprits, v.Reasons = Inconclusive, nil, append([]Reason{unjudged(why)}, v.Reasons...)
}

func hidesMore(before, after *measure.Measurement) bool {
	return slices.ContainsFunc(after.Tables, func(a measure.Access) bool { return a.HiddenRows > before.Access(a.Table).HiddenRows })
}
