package planguard

import (
	"cmp"
	"slices"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/rules"
)

// Earlier is a query as it was before the changes under review, measured in this run.
type Earlier struct {
	Profile measure.Profile
	Catalog *pg.Catalog
	// Edited is set when its text was another.
	Edited bool
}

// markFindings marks the findings that the query had already, and those that were accepted.
func (c *conclusion) markFindings(findings []judge.Finding) {
	if len(findings) == 0 {
		return
	}
	if a := c.subject.Evidence.Acceptance; a != nil {
		for i, f := range findings {
			// Each migration that changes a result is another change to agree to.
			if f.Rule != rules.ChangedResult || slices.Contains(a.ResultChanges, f.File) {
				findings[i].Accepted = a.Findings[f.Rule]
			}
		}
	}
	was := c.subject.Earlier
	if was.Profile == nil || c.review.Policy.Update {
		was.Profile, was.Catalog = c.subject.Evidence.Measured.Baseline, c.subject.Evidence.Catalog
	}
	if was.Profile == nil || c.measured == nil {
		return
	}
	before := cmp.Or(was.Profile.With(c.measured.Set), was.Profile[0])
	samePlan := before.Shape == c.measured.Shape

	// A lock keeps too little of some plans for the rules to read.
	had := c.planFindings(before, was.Catalog)
	if samePlan && c.verdict.Status != Failed && before.Plan.Cost() == 0 {
		had = c.planFindings(c.measured, c.subject.Evidence.Catalog)
	}
	// A generic plan is tried on the last schema only, and depends on the text and the indexes.
	if samePlan && !was.Edited && sameIndexes(c.measured, was.Catalog, c.subject.Evidence.Catalog) {
		had = append(had, slices.DeleteFunc(slices.Clone(findings), func(f judge.Finding) bool { return f.Rule != rules.GenericPlan })...)
	}

	// Messages hold figures, and severities follow them, so the closest matches are paired off first.
	for _, matches := range []func(was, now judge.Finding) bool{
		func(was, now judge.Finding) bool { return was.Message == now.Message },
		func(was, now judge.Finding) bool { return samePlan || was.Severity.Reaches(now.Severity) },
	} {
		for i, now := range findings {
			if at := slices.IndexFunc(had, func(was judge.Finding) bool { return was.Rule == now.Rule && matches(was, now) }); at >= 0 && !now.Old {
				findings[i].Old, had = true, slices.Delete(had, at, at+1)
			}
		}
	}
}

// planFindings returns what the rules find in one measurement on its own.
func (c *conclusion) planFindings(m *measure.Measurement, cat *pg.Catalog) []judge.Finding {
	return rules.Check(rules.Input{
		Off: c.subject.Probe.Off, Plan: m.Plan, Catalog: cat, Measured: cat != nil, Limits: c.review.Policy.Limits, After: m, Pages: m.Pages,
		Hidden: hiddenScans(m), Generated: func(table string) bool { return m.Access(table).Generated },
	})
}

// sameIndexes reports whether the tables that a measurement used have the same indexes in two catalogs.
func sameIndexes(m *measure.Measurement, a, b *pg.Catalog) bool {
	return a == b || !slices.ContainsFunc(m.Tables, func(used measure.Access) bool {
		x, y := a.Labelled(used.Table), b.Labelled(used.Table)
		return x == nil || y == nil || !slices.EqualFunc(x.Indexes, y.Indexes, func(x, y pg.Index) bool { return x.Definition == y.Definition })
	})
}

// Regressed reports whether the query fails by a regression that can be accepted.
func (q *QueryResult) Regressed() bool {
	return q.Status == Failed && !q.unrunnable() && slices.ContainsFunc(q.Reasons, func(r judge.Reason) bool { return r.Kind != judge.KindFinding })
}

func (q *QueryResult) unrunnable() bool {
	return q.stopped || q.Status == Errored || q.Status == Failed && slices.ContainsFunc(q.Reasons, func(r judge.Reason) bool {
		return r.Kind == judge.KindError || r.Kind == judge.KindTimeout
	})
}

// Unrunnable names the queries that are in error, were broken, are now refused or now time out.
// While there are any, an update writes nothing.
func (r *Result) Unrunnable() []string {
	var names []string
	for i := range r.Queries {
		if r.Queries[i].unrunnable() {
			names = append(names, r.Queries[i].Name)
		}
	}
	return names
}

// Updatable reports whether an update would be written, and would accept a regression.
func (r *Result) Updatable() bool {
	return len(r.Problems)+len(r.Unrunnable()) == 0 && slices.ContainsFunc(r.Queries, func(q QueryResult) bool { return q.Regressed() })
}
