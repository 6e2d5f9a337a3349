package planguard

import (
	"slices"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
)

// weighDoubts tells the judge which subjects may not be the application's own
// statements. Branches can give a variant that the program never sends, so one
// may fail if another of its call runs.
func weighDoubts(subjects []Subject) {
	runs := map[*query.Call]bool{}
	ran := func(s *Subject) bool {
		return slices.ContainsFunc(s.Evidence.Measured.Events, func(e *judge.Event) bool { return e.Outcome.Err == nil })
	}
	for i := range subjects {
		if s := &subjects[i]; ran(s) {
			runs[s.Probe.Call] = true
		}
	}
	for i := range subjects {
		switch s := &subjects[i]; {
		case s.Probe.Call == nil:
		case s.Probe.Call.Unasked:
			s.Evidence.Doubt = judge.Unasked
		case s.Probe.Doubtful || runs[s.Probe.Call] && !ran(s) && len(s.Probe.Given) == 0:
			s.Evidence.Doubt = judge.Guessed
		default:
			s.Evidence.Doubt = judge.Found
		}
	}
}

// dropVariants takes out the variants that the server refuses where another of
// the same call ran, and notes what is missing on the one that did.
func (r *Result) dropVariants() {
	ran := map[*query.Call]*QueryResult{}
	for i := range r.Queries {
		if q := &r.Queries[i]; q.Call != nil && q.After != nil && ran[q.Call] == nil {
			if ran[q.Call] = q; q.Call.Unread != "" {
				r.Notes = append(r.Notes, textfile.Place(q.File, q.Line)+": some variants of "+q.Call.Name+" are not read: "+q.Call.Unread+".")
			}
		}
	}
	for i := range r.Queries {
		if q := &r.Queries[i]; q.excused && ran[q.Call] != nil {
			ran[q.Call].Notes = append(ran[q.Call].Notes, "its variant "+q.Name+" is left out: "+q.Reasons[0].Text)
		}
	}
	r.Queries = slices.DeleteFunc(r.Queries, func(q QueryResult) bool { return q.excused && ran[q.Call] != nil })
}

// countCalls returns how many calls in Go code have a variant that was measured, and how many there are.
func (r *Result) countCalls() (checked, all int) {
	calls := map[*query.Call]bool{}
	for i := range r.Queries {
		if q := &r.Queries[i]; q.Call != nil && !q.Call.Mapper {
			if !calls[q.Call] && q.After != nil {
				checked++
			}
			calls[q.Call] = calls[q.Call] || q.After != nil
		}
	}
	return checked, len(calls)
}
