package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
)

// Policy says what fails a query.
type Policy struct {
	Limits Limits
	// FailOn is the severity from which findings fail, and FailOnNew that from
	// which new ones do. Empty means that none do.
	FailOn, FailOnNew Severity
	// CheckRows fails a query that returns other rows than it did.
	CheckRows bool
	// Update accepts the plans as they are, so only findings and errors remain.
	Update bool
}

// Decide gives a query its verdict. The reason for a refusal by the server has
// the server's message alone, since the judge knows no files.
func Decide(e Evidence, policy Policy) Verdict {
	var v Verdict
	switch {
	case e.Skip != "":
		v.set(Skipped, unjudged(e.Skip))
		return v
	case e.Fault != "":
		v.set(Errored, unjudged(e.Fault))
		return v
	}

	if e.Origin == Live && e.Measured.Baseline != nil && e.Measured.Baseline[0].Generated() {
		e.Measured.Baseline = nil
		if v = Decide(e, policy); v.Status == New && !policy.Update {
			v.set(Inconclusive, unjudged("it was locked on generated rows, which cannot be compared with a live database; --update adds a live entry beside that one"))
		}
		return v
	}

	v = decideHistory(e.Measured, policy)
	if refusal := e.Measured.last().Err; refusal != nil {
		v.decideRefusal(e, refusal)
		v.excuse(e)
		return v
	}
	if v.excuse(e); v.Excused {
		return v
	}
	switch e.Origin {
	case Captured:
		v.weighCapturedPlan(policy)
	case Live:
		v.discountChance(e, policy.Limits)
	case Scratch:
		if v.Status == Failed && slices.ContainsFunc(e.Measured.Events[1:], func(e *Event) bool { return !e.OldText && e.Outcome.Revalued }) {
			v.Notes = append(v.Notes, "its earlier values stopped working, and others were taken")
		}
	}
	v.weighProduction(e.Production, policy)
	v.weighLures(e)
	if !policy.Update && !e.ResultMayChange {
		v.weighResults(e.Measured, policy)
	}
	v.weighAcceptance(e, policy.Limits)
	if i := slices.IndexFunc(e.Findings, policy.forbids); i >= 0 && v.Status != Failed && e.Doubt != Unasked {
		f, flag := e.Findings[i], "--fail-on"
		if !f.Severity.Reaches(policy.FailOn) {
			flag = "--fail-on-new"
		}
		v.fail(because(KindFinding, f.Rule+" is "+string(f.Severity)+", which "+flag+" does not allow"))
	}
	if v.Status == Inconclusive {
		v.dropNotes(noWorse)
		v.dropNotes(withinLimits)
	}
	return v
}

func (p Policy) forbids(f Finding) bool { return f.Fails(p.FailOn, p.FailOnNew) }

func (v *Verdict) set(status Status, reason Reason) { v.Status, v.Reasons = status, []Reason{reason} }

const (
	noWorse      = "the plan changed and is no worse"
	withinLimits = "the plan changed, within the limits"
)

func (v *Verdict) dropNotes(start string) {
	v.Notes = slices.DeleteFunc(v.Notes, func(note string) bool { return strings.HasPrefix(note, start) })
}

// fail fails the query for one more reason. An error outranks that.
func (v *Verdict) fail(reason Reason, culprits ...Culprit) {
	switch v.Status {
	case Errored:
		return
	case Failed:
		v.Reasons = append(v.Reasons, reason)
	default:
		v.set(Failed, reason)
	}
	v.dropNotes(noWorse)
	v.Culprits = append(v.Culprits, culprits...)
}

// decideHistory judges the outcome of the last event. If that is a refusal, it
// leaves the status open.
func decideHistory(h History, policy Policy) Verdict {
	var v Verdict
	reference := h.Baseline
	if !policy.Update {
		reference = v.follow(h, policy.Limits)
	}
	last := h.last().Profile
	if last == nil {
		v.Decisive.Before = reference.First()
		return v
	}

	c := Compare(reference, last, policy.Limits)
	// On a live database, other rows may be all that stopped it.
	v.Stopped = h.Replayed && c.Before != nil && c.Before.Executed && c.After.Refusal != nil && !c.After.TimedOut
	// An update takes any plan, but no query that has stopped running.
	if policy.Update && reference != nil && !c.Broken && !v.Stopped && (!c.Worse || !c.After.TimedOut) {
		if c.Worse {
			v.Notes = append(v.Notes, "accepted: "+c.Reasons[0].Label+" "+c.Reasons[0].Text)
		}
		c = Compare(nil, last, policy.Limits)
		c.Before = reference[0]
	}
	v.Decisive, v.Reasons, v.Notes = Pair{Before: c.Before, After: c.After}, c.Reasons, append(v.Notes, c.Notes...)
	if c.Before != nil {
		v.Decisive.Changes = plan.Diff(c.Before.Plan, c.After.Plan)
	}
	if c.replanned {
		note := withinLimits
		if c.noWorse {
			note = noWorse
		}
		if changes := v.Decisive.Changes; len(changes) > 0 {
			note += fmt.Sprintf(" (%s: %s → %s)", changes[0].Subject, changes[0].Before, changes[0].After)
		}
		v.Notes = append(v.Notes, note)
	}

	switch {
	case c.Worse:
		v.Status = Failed
		return v
	case c.Inconclusive:
		v.Status = Inconclusive
		return v
	case c.After.TimedOut:
		v.set(Errored, unjudged(c.After.Estimated+"; raise --timeout, or skip the query"))
	case c.Before == nil:
		v.Status = New
	default:
		v.Status = Passed
	}
	if c.After.Estimated != "" {
		v.Notes = append(v.Notes, "judged on its estimate: "+c.After.Estimated)
	}
	return v
}

// decideRefusal tells a query that a change broke from one that never worked.
func (v *Verdict) decideRefusal(e Evidence, refusal *measure.QueryError) {
	ran := e.Measured.Ran || slices.ContainsFunc(e.Measured.Events, func(e *Event) bool { return !e.OldText && e.Outcome.Err == nil })
	// On a live database, other rows or privileges may be all that changed.
	incidental := e.Origin == Live && (!refusal.Invalid() || refusal.Code == pg.InsufficientPrivilege)
	switch {
	case ran && !incidental && slices.ContainsFunc(v.Culprits, isOpen):
		v.set(Failed, because(KindError, refusal.Message))
		return
	case e.Unfinished:
		v.set(Skipped, unjudged("not valid yet where the run stopped: "+refusal.Message))
	default:
		v.set(Errored, because(KindError, refusal.Message))
	}
	v.Decisive, v.Culprits, v.Rebased = Pair{}, nil, false
}

func (v *Verdict) weighCapturedPlan(policy Policy) {
	if v.Status == Inconclusive && (v.Decisive.Before == nil || policy.Update) {
		v.Status, v.Reasons = New, nil // with nothing to compare it with, its findings are the verdict
	}
	const abridged = "the plan's last steps were left out"
	switch {
	case !v.Decisive.After.Plan.Abridged:
	case v.Status == Passed:
		v.set(Inconclusive, unjudged(abridged))
	default:
		v.Notes = append(v.Notes, abridged)
	}
}

// weighProduction judges the estimates under production's statistics as the
// measurements were judged. A query fails if either is worse.
func (v *Verdict) weighProduction(h History, policy Policy) {
	if len(h.Events) == 0 {
		return
	}
	if refusal := h.last().Err; refusal != nil {
		v.Notes = append(v.Notes, "it cannot be planned with production's statistics: SQLSTATE "+string(refusal.Code))
		return
	}
	estimated := decideHistory(h, policy)
	if v.Production = estimated.Decisive; estimated.Status == Failed {
		v.fail(because(KindCost, "its plan is worse under production's statistics"), open(estimated.Culprits)...)
	}
}

// Migration is the evidence about one migration.
type Migration struct {
	// Step is set when it is not part of the base, and Applied when it did not fail.
	Step, Applied bool
	// Blamed is set when it is an open culprit of a failed query.
	Blamed   bool
	Findings []Finding
}

// DecideMigration gives a migration its status.
func DecideMigration(m Migration, policy Policy) Status {
	switch {
	case m.Blamed || slices.ContainsFunc(m.Findings, policy.forbids):
		return Failed
	case !m.Applied:
		return Errored
	case m.Step:
		return Passed
	}
	return Locked
}
