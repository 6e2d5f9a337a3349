package migrate

import (
	"slices"

	"github.com/planguard/planguard/planguard"
)

// event is a change that a query went through, with its measurement afterwards.
// That is nil if the query did not run.
type event struct {
	cause planguard.Cause
	after *planguard.Measurement
	// refresh is set when planguard only made its own rows anew. That neither
	// harms nor heals.
	refresh bool
}

// culprit is an event that made a query worse or broke it. Events are given by index.
type culprit struct {
	event         int
	before, after *planguard.Measurement
	broke         bool
	// healedBy is the event that undid the harm, or 0. No first event heals.
	healedBy int
	// contributors are the earlier events whose small steps added up with this one.
	contributors []int
}

// story is what a sequence of events did to a query.
type story struct {
	// reference is what the last measurement is to be judged against.
	reference *planguard.Measurement
	states    []planguard.State
	culprits  []*culprit
}

// follow finds the culprits among a query's events. It is a pure function.
//
// Each event is judged against the reference, and the culprits are those that
// made the query worse than that. With a nil reference, each is judged against
// the one before, until one makes it worse; the state before that one is the
// reference for as long as the harm lasts.
func follow(reference *planguard.Measurement, events []event, limits planguard.Limits) story {
	s := story{reference: reference, states: make([]planguard.State, len(events))}
	moving, previous := reference == nil, reference
	var creeping []int
	doubted := false
	for i, e := range events {
		open := s.open()
		switch {
		case e.refresh && i > 0:
			if s.states[i] = s.states[i-1]; e.after == nil || previous == nil {
				continue
			}
			if previous = e.after; len(open) == 0 && (moving || planguard.Judge(s.reference, e.after, limits).Worse) {
				s.reference = e.after
			}
			continue
		case e.after == nil && previous == nil:
			s.states[i] = planguard.StateInvalid
			continue
		case e.after == nil:
			if !slices.ContainsFunc(open, func(c *culprit) bool { return c.after == nil }) {
				s.culprits = append(s.culprits, &culprit{event: i, before: previous, broke: true})
			}
			s.states[i] = planguard.StateBroken
			continue
		case previous == nil, moving && e.cause == planguard.CauseData && len(open) == 0:
			s.reference, previous, s.states[i] = e.after, e.after, planguard.StateOK
			continue
		}

		total, step := planguard.Judge(s.reference, e.after, limits), planguard.Judge(previous, e.after, limits)
		remaining := 0
		for _, c := range open {
			// An empty table heals nothing.
			if c.after == nil || !total.Inconclusive && (!total.Worse || c.undone(e.after, limits)) {
				c.healedBy = i
			} else {
				remaining++
			}
		}
		switch {
		case total.Worse && (step.Worse || remaining == 0):
			if last := len(open) - 1; !step.Worse && last >= 0 && open[last].after != nil {
				open[last].healedBy = 0 // some of its harm is left, and no other event caused that
				break
			}
			c := &culprit{event: i, before: previous, after: e.after, broke: total.Broken}
			if !step.Worse {
				c.contributors = creeping
			}
			s.culprits, creeping = append(s.culprits, c), nil
		case !total.Worse && e.after.Pages > previous.Pages:
			creeping = append(creeping, i)
		}

		switch {
		case total.Broken:
			s.states[i] = planguard.StateBroken
		case total.Worse:
			s.states[i] = planguard.StateWorse
		case remaining < len(open):
			s.states[i] = planguard.StateHealed
		default:
			s.states[i] = planguard.StateOK
		}
		if doubted = total.Inconclusive && !planguard.Judge(nil, previous, limits).Inconclusive; doubted {
			continue
		}
		if previous = e.after; moving && !total.Worse {
			s.reference, creeping = e.after, nil
		}
	}

	if moving {
		// Today's query may be valid by accident early in a history.
		s.culprits = slices.DeleteFunc(s.culprits, func(c *culprit) bool { return c.broke && c.healedBy != 0 })
		if len(s.open()) == 0 && !doubted {
			s.reference = nil
		}
	}
	return s
}

func (s *story) open() []*culprit {
	return slices.DeleteFunc(slices.Clone(s.culprits), func(c *culprit) bool { return c.healedBy != 0 })
}

// undone reports whether the culprit's own harm is gone, though another's may remain.
func (c *culprit) undone(now *planguard.Measurement, limits planguard.Limits) bool {
	if !planguard.Judge(c.before, now, limits).Worse && len(c.contributors) == 0 {
		return true
	}
	before, after := planguard.Decisive(c.before, c.after, limits)
	if after != c.after {
		return false // the tables' pages below are those with the filters
	}
	harmed := harmedTables(before, after, limits)
	still := harmedTables(before, now, limits)
	return len(harmed) > 0 && !slices.ContainsFunc(harmed, func(table string) bool { return slices.Contains(still, table) })
}

// harmedTables lists the tables in which a query came to read clearly more pages.
func harmedTables(before, after *planguard.Measurement, limits planguard.Limits) []string {
	var tables []string
	for _, a := range after.Tables {
		b := before.Access(a.Table)
		if a.Pages()-b.Pages() >= max(limits.MinPages, 1) || a.SeqScans > b.SeqScans || len(a.Indexes) < len(b.Indexes) {
			tables = append(tables, a.Table)
		}
	}
	return tables
}
