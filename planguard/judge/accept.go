package judge

import (
	"slices"

	"github.com/planguard/planguard/planguard/measure"
)

// Acceptance is what the lock allows of a query. Which changes it was written
// for is marked on their events.
type Acceptance struct {
	// Profile and Production are the accepted figures. They are nil if they cannot be compared with this run's.
	Profile, Production measure.Profile
	Reason              string
	// Findings holds the reasons for which findings may stay, by rule.
	Findings map[string]string
	// ResultChanges lists the files of the migrations for which a changed result was accepted.
	ResultChanges []string
}

// weighAcceptance passes a failed query if every change that harmed it was
// accepted, and it is no worse than was accepted. What no longer runs cannot be.
func (v *Verdict) weighAcceptance(e Evidence, limits Limits) {
	a := e.Acceptance
	if a == nil || v.Status != Failed || v.Stopped || v.Decisive.After.TimedOut {
		return
	}
	covered := func(c Culprit) bool { return c.Event.Accepted && !c.Broke }
	culprits := open(v.Culprits)
	if !slices.ContainsFunc(culprits, func(c Culprit) bool { return !covered(c) }) {
		worse := func(accepted measure.Profile, h History) bool {
			return accepted != nil && len(h.Events) > 0 && h.last().Profile != nil && Compare(accepted, h.last().Profile, limits).Worse
		}
		unexplained := len(culprits) == 0 && !e.Measured.Events[len(e.Measured.Events)-1].Accepted
		if unexplained || worse(a.Profile, e.Measured) || worse(a.Production, e.Production) {
			return
		}
		v.Status, v.Accepted = Passed, true
	}
	for i, c := range v.Culprits {
		v.Culprits[i].Accepted = isOpen(c) && covered(c)
	}
}
