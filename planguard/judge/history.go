package judge

import (
	"slices"

	"github.com/planguard/planguard/planguard/measure"
)

// follow goes through a query's events, records its states and culprits, and
// returns the reference that its last outcome is to be judged against.
func (v *Verdict) follow(h History, limits Limits) measure.Profile {
	reference := h.Baseline
	if h.Replayed && reference != nil {
		first := h.Events[0].Outcome.Profile
		switch {
		case Compare(nil, reference, limits).Inconclusive:
			reference = nil
		case !h.Foreign:
		case first != nil && !Compare(reference, first, limits).Worse:
			reference = first
		case !h.Edited:
			reference, v.Rebased = first, true
		}
	}

	f := follower{limits: limits, reference: reference, previous: reference, moving: reference == nil}
	for i, e := range h.Events {
		if e.Refresh && i > 0 {
			f.refresh(e.Outcome.Profile)
			v.States = append(v.States, v.States[i-1])
		} else {
			v.States = append(v.States, f.next(e))
		}
	}
	for _, r := range f.regressions {
		// With no baseline, today's query may have been valid by accident early in a history.
		if !f.moving || !r.Broke || r.HealedBy == nil {
			v.Culprits = append(v.Culprits, r.Culprit)
		}
	}
	if f.moving && len(f.open()) == 0 && !f.inconclusive {
		return nil
	}
	return f.reference
}

// follower finds the culprits among a query's events, one event at a time.
type follower struct {
	limits Limits
	// reference is what each event is judged against, and previous the last
	// outcome that showed anything.
	reference, previous measure.Profile
	// moving is set when there is no baseline. The reference is then the outcome
	// before, and stands still only while the query is worse than it.
	moving bool
	// inconclusive is set when the last event left nothing to compare, as an emptied table does.
	inconclusive bool
	// grown lists the events since the last culprit that added work within the limits.
	grown       []*Event
	regressions []*regression
}

// regression is a culprit with all the measurements around it.
type regression struct {
	Culprit
	before measure.Profile
}

func isOpen(c Culprit) bool { return c.HealedBy == nil }

func open(culprits []Culprit) []Culprit {
	return slices.DeleteFunc(slices.Clone(culprits), func(c Culprit) bool { return !isOpen(c) })
}

func (f *follower) open() []*regression {
	return slices.DeleteFunc(slices.Clone(f.regressions), func(r *regression) bool { return !isOpen(r.Culprit) })
}

// refresh takes the outcome on rows that were generated again. Unless harm is
// still open, it is the reference from now on.
func (f *follower) refresh(now measure.Profile) {
	if now == nil || f.previous == nil {
		return
	}
	if f.previous = now; len(f.open()) == 0 {
		f.reference = now
	}
}

// next takes one event, and returns the query's state after it.
func (f *follower) next(e *Event) State {
	now, open := e.Outcome.Profile, f.open()
	switch {
	case now == nil && f.previous == nil:
		return StateInvalid
	case now == nil:
		if !slices.ContainsFunc(open, func(r *regression) bool { return r.After == nil }) {
			f.regressions = append(f.regressions, &regression{Culprit{Event: e, Before: f.previous[0], Broke: true}, f.previous})
		}
		return StateBroken
	case f.previous == nil, f.moving && e.Cause == CauseData && len(open) == 0:
		f.reference, f.previous = now, now
		return StateOK
	}

	total := Compare(f.reference, now, f.limits)
	for _, r := range open {
		// An inconclusive outcome shows that the query runs again, but not that it is as fast as it was.
		if r.After == nil || !total.Inconclusive && (!total.Worse || r.undone(now, f.limits)) {
			r.HealedBy = e
		}
	}
	healed := len(f.open()) < len(open)
	if total.Worse {
		f.blame(e, total, open)
	} else if now[0].Pages > f.previous[0].Pages || !total.noWorse && !Compare(f.previous, now, f.limits).noWorse {
		f.grown = append(f.grown, e)
	}
	if f.inconclusive = total.Inconclusive && !Compare(nil, f.previous, f.limits).Inconclusive; !f.inconclusive {
		if f.previous = now; f.moving && !total.Worse {
			f.reference, f.grown = now, nil
		}
	}

	switch {
	case total.Broken:
		return StateBroken
	case total.Worse:
		return StateWorse
	case healed:
		return StateHealed
	}
	return StateOK
}

// blame makes sure that a query which is worse after e has an open culprit.
// Those that were open before e are given.
func (f *follower) blame(e *Event, total Comparison, wereOpen []*regression) {
	own := Compare(f.previous, e.Outcome.Profile, f.limits)
	r := &regression{Culprit{Event: e, Before: own.Before, After: own.After, Broke: total.Broken}, f.previous}
	switch last := len(wereOpen) - 1; {
	case own.Worse:
	case len(f.open()) > 0:
		return
	case last >= 0 && wereOpen[last].After != nil:
		wereOpen[last].HealedBy = nil // some of its harm is left, and no other event caused that
		return
	default:
		r.Contributors = f.grown
	}
	f.regressions, f.grown = append(f.regressions, r), nil
}

// undone reports whether the regression's own harm is gone, though another's may remain.
func (r *regression) undone(now measure.Profile, limits Limits) bool {
	if !Compare(r.before, now, limits).Worse && len(r.Contributors) == 0 {
		return true
	}
	same := now.With(r.After.Set)
	if same == nil {
		return false
	}
	harmed, still := HarmedTables(r.Before, r.After, limits), HarmedTables(r.Before, same, limits)
	return len(harmed) > 0 && !slices.ContainsFunc(harmed, func(table string) bool { return slices.Contains(still, table) })
}

// HarmedTables says where a regression lies: it lists the tables in which the
// query came to read clearly more rows or, if there are none, more pages or lost an index.
func HarmedTables(before, after *measure.Measurement, limits Limits) []string {
	var tables []string
	for _, a := range grownTables(before, after, limits) {
		tables = append(tables, a.Table)
	}
	if len(tables) > 0 && sized(after) {
		return tables
	}
	tables = nil
	for _, a := range after.Tables {
		b := before.Access(a.Table)
		if a.Pages()-b.Pages() >= max(limits.MinPages, 1) || a.SeqScans > b.SeqScans || len(a.Indexes) < len(b.Indexes) {
			tables = append(tables, a.Table)
		}
	}
	return tables
}
