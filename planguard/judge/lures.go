package judge

import (
	"slices"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
)

// weighLures fails a query if production's statistics show the planner taking an index that lures it.
func (v *Verdict) weighLures(e Evidence) {
	if v.Production.After == nil || v.Status == Failed {
		return
	}
	uses := func(event *Event, lure measure.Lure) bool {
		estimate := event.Outcome.Profile.First()
		return estimate != nil && slices.ContainsFunc(estimate.Plan.Scans(), func(scan plan.Scan) bool { return scan.Node.Index == lure.Index })
	}
	events := e.Production.Events
	for _, lure := range e.Measured.last().Profile[0].Lures {
		if first := slices.IndexFunc(events, func(event *Event) bool { return uses(event, lure) }); first > 0 && uses(events[len(events)-1], lure) {
			culprit := Culprit{Event: events[first], Before: events[first-1].Outcome.Profile.First(), After: events[first].Outcome.Profile[0]}
			v.fail(because(KindIndex, "under production's statistics the planner leaves "+lure.Left+" for "+lure.Index), culprit)
		}
	}
}

// Lured reports whether the planner left a good path for a new index that filters
// where the old one narrowed. It takes one set of values, measured with that index and without.
func Lured(without, with *measure.Measurement, index string, limits Limits) bool {
	if !without.Executed || !with.Executed {
		return without.Executed && with.TimedOut
	}
	frugal := *with
	frugal.Frugal = true // so that rows alone decide
	if len(grownTables(without, &frugal, limits)) > 0 {
		return true
	}
	// How far a walk in order goes depends on where the rows lie, and ours are spread evenly.
	walk := FilteringWalk(with)
	return walk != nil && walk.Index == index && slices.ContainsFunc(without.Plan.Scans(), func(scan plan.Scan) bool {
		return scan.Table == walk.Relation && slices.ContainsFunc(scan.Columns, func(column string) bool {
			return !slices.Contains(searchedBy(with, measure.Index{Name: index}), column)
		})
	})
}

// FilteringWalk returns the node under a LIMIT, if it passes over rows on its way to those that it returns.
func FilteringWalk(m *measure.Measurement) *plan.Node {
	if walk := m.Plan.BelowLimit(); walk != nil && walk.RemovedByFilter > 0 {
		return walk
	}
	return nil
}
