package planguard

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
)

// Policy says what fails a query.
type Policy struct {
	Limits
	// FailOn is the severity from which findings fail. Empty means that none do.
	FailOn rules.Severity
	// Prove tries each suggested index and withdraws those that do not help.
	Prove bool
	// Update accepts the plans as they are, so only findings and errors remain.
	Update bool
}

// NewQueryResult starts a probe's result. Its status is still empty if the
// probe is to be measured.
func NewQueryResult(dir string, p *Probe) QueryResult {
	r := QueryResult{ID: p.ID, Name: p.Name, File: p.File, Line: p.Line, SQL: p.SQL}
	for _, name := range slices.Sorted(maps.Keys(p.Settings)) {
		if _, fixed := pinned(0)[strings.ToLower(name)]; fixed {
			r.Notes = append(r.Notes, "the setting "+name+" is ignored, because measuring depends on it")
		}
	}
	switch {
	case p.Skip != "":
		r.set(Skipped, p.Skip)
	case p.Err != nil:
		r.set(Errored, NewProblem(dir, p.Err).String())
	case p.Kind == query.Utility:
		r.set(Skipped, "a utility statement has no plan")
	}
	return r
}

func (r *QueryResult) set(status Status, reason string) {
	r.Status, r.Reasons = status, []Reason{{Text: reason}}
}

// Refuse records that the server would not run the query.
func (r *QueryResult) Refuse(status Status, p *Probe, err *QueryError) {
	line := p.Line
	if err.Line > 0 {
		line = p.SQLLine + err.Line - 1
	}
	r.Status, r.Reasons = status, []Reason{{Label: "error", Text: Problem{p.File, line, err.Message}.String()}}
}

// Assess judges after against before, which may be nil, and sets the result's
// status and figures.
func (r *QueryResult) Assess(before, after *Measurement, policy Policy) {
	v := Judge(before, after, policy.Limits)
	if policy.Update && before != nil {
		if v.Worse {
			r.Notes = append(r.Notes, "accepted: "+v.Reasons[0].Label+" "+v.Reasons[0].Text)
		}
		v = Judge(nil, after, policy.Limits)
	}
	if was, now := Decisive(before, after, policy.Limits); now != after && !policy.Update {
		before, after = was, now
		v.Reasons = append(v.Reasons, Reason{"when", "its optional filters are NULL"})
	}
	r.Before, r.After, r.Reasons = before, after, v.Reasons
	r.Notes = append(r.Notes, v.Notes...)
	if after.Estimated != "" && !v.Worse && !v.Inconclusive {
		r.Notes = append(r.Notes, "judged on its estimate: "+after.Estimated)
	}
	if before != nil {
		r.Changes = plan.Diff(before.Plan, after.Plan)
	}
	if i := slices.Index(r.Notes, noWorse); i >= 0 && len(r.Changes) > 0 {
		r.Notes[i] += fmt.Sprintf(" (%s: %s → %s)", r.Changes[0].Subject, r.Changes[0].Before, r.Changes[0].After)
	}
	switch {
	case v.Worse:
		r.Status = Failed
	case after.TimedOut && !v.Inconclusive:
		r.set(Errored, after.Estimated+"; raise --timeout, or skip the query")
	case v.Inconclusive:
		r.Status = Inconclusive
	case before == nil:
		r.Status = New
	default:
		r.Status = Passed
	}
}

// Fail fails the query for one more reason. An error outranks that.
func (r *QueryResult) Fail(reason Reason) {
	switch r.Status {
	case Errored:
	case Failed:
		r.Reasons = append(r.Reasons, reason)
	default:
		r.Status, r.Reasons = Failed, []Reason{reason}
	}
}

// Checks reports whether a rule applies to the query.
func (p *Probe) Checks(rule string) bool { return !slices.Contains(p.Off, rule) }

// Enforce drops the findings that are turned off, and fails the query if one
// of the others reaches the policy's severity.
func (r *QueryResult) Enforce(p *Probe, policy Policy) {
	r.Findings = slices.DeleteFunc(r.Findings, func(f rules.Finding) bool { return !p.Checks(f.Rule) })
	i := slices.IndexFunc(r.Findings, func(f rules.Finding) bool { return f.Severity.Reaches(policy.FailOn) })
	if i >= 0 && r.Status != Failed {
		r.Fail(Reason{"finding", r.Findings[i].Rule + " is " + string(r.Findings[i].Severity) + ", which --fail-on does not allow"})
	}
}

// RequireVerdict makes a run in which no query could be judged an error.
func (r *Result) RequireVerdict() {
	if r.Status() == Passed && r.Count(Passed)+r.Count(New) == 0 {
		r.Problems = append(r.Problems, Problem{Message: "no query could be judged"})
	}
}
