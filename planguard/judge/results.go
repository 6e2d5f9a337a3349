package judge

import (
	"github.com/planguard/planguard/planguard/internal/digest"
	"github.com/planguard/planguard/planguard/measure"
)

// weighResults finds the events that changed what a query returns, and under
// [Policy.CheckRows] fails it for them.
func (v *Verdict) weighResults(h History, policy Policy) {
	if v.ChangedResults = changedResults(h); len(v.ChangedResults) == 0 || !policy.CheckRows {
		return
	}
	text := "its result changed, which --check-rows does not allow"
	if first := v.ChangedResults[0]; first.Event.Cause != CauseMigration {
		text = "its result differs: " + first.Difference
	}
	v.fail(because(KindRows, text), v.ChangedResults...)
}

// changedResults returns nothing if later events changed the rows back.
func changedResults(h History) []Culprit {
	var first, previous *measure.Measurement
	if h.SameRows {
		first, previous = h.Baseline.First(), h.Baseline.First()
	}
	var changes []Culprit
	// Once the values or the rows are others, the first and last results cannot be compared.
	unbroken := true
	for _, e := range h.Events {
		if e.OldText || e.Outcome.Err != nil {
			continue
		}
		now := e.Outcome.Profile[0]
		if e.Outcome.Revalued {
			now, unbroken = e.Outcome.Stale, false
		}
		if previous == nil || e.NewRows {
			first, unbroken = e.Outcome.Profile[0], len(changes) == 0
		} else if now != nil {
			if difference := digest.Compare(previous.Result, now.Result); difference != "" {
				changes = append(changes, Culprit{Event: e, Before: previous, After: now, Difference: difference})
			}
		}
		previous = e.Outcome.Profile[0]
	}
	if len(changes) > 0 && unbroken && digest.Compare(first.Result, previous.Result) == "" {
		return nil
	}
	return changes
}
