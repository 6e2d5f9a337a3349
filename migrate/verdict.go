package migrate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
)

// smallTable is the size in pages below which the planner may scan a table
// whether or not it has an index.
const smallTable = 10

// judge gives a query its verdict, from its state at the journey's end.
func (tr trial) judge(t *track, j journey, r *planguard.QueryResult) {
	var locked *planguard.Measurement
	if t.baseline != nil {
		locked = &t.baseline.Measurement
	}
	chapters := tr.chapters(t)
	end := t.latest()
	reference := locked
	if !tr.Update {
		s := tr.tell(t, locked, chapters, r)
		reference, r.Timeline = s.reference, timeline(chapters, s)
	}
	r.Findings = append(r.Findings, t.findings...)

	switch {
	case end.Err == nil:
		r.Assess(reference, end.Measurement, tr.Policy())
		tr.explain(t, j, r)
		tr.judgeProduction(t, r)
		if !tr.Update {
			tr.compareResults(t, r)
		}
	case !tr.Update && (t.ran() || t.baseline != nil && t.baseline.Hash == t.Hash && len(tr.changed) > 0) && slices.ContainsFunc(r.Blame, planguard.Blame.Open):
		r.Refuse(planguard.Failed, t.Probe, end.Err)
		r.Before = reference
	case tr.early || j.failure != nil:
		r.Status, r.Blame = planguard.Skipped, nil
		r.Reasons = []planguard.Reason{{Text: "not valid yet where the run stopped: " + end.Err.Message}}
	default:
		r.Refuse(planguard.Errored, t.Probe, end.Err)
		r.Blame = nil
	}
}

// explain adds what the rows have to do with a verdict.
func (tr trial) explain(t *track, j journey, r *planguard.QueryResult) {
	if slices.ContainsFunc(t.visits[1:], func(v visit) bool { return v.Revalued }) && r.Status == planguard.Failed {
		r.Notes = append(r.Notes, "its earlier values stopped working, and others were taken")
	}
	if r.Status != planguard.Passed && r.Status != planguard.New {
		return
	}
	// On a handful of rows, the loss of an index changes no plan.
	for _, st := range j.stages {
		for _, lost := range st.lost {
			a, table := r.After.Access(lost.table), j.end().catalog.Labelled(lost.table)
			if a.Planned && a.SeqScans > 0 && a.TablePages < smallTable && table != nil && !replaces(table, lost.Index) &&
				filtersOn(r.After, j.end().catalog, table, query.Words(lost.Keys[0].Expression)) {
				r.Status, r.Reasons = planguard.Inconclusive, []planguard.Reason{{Text: fmt.Sprintf(
					"%s removed %s, and the %d rows of %s are too few to show whether that matters; set tables.%s.rows in planguard.yaml",
					st.migration().Name, lost.Name, a.TableRows, lost.table, lost.table)}}
			}
		}
	}
}

// filtersOn reports whether the plan scans a table for all of those words.
func filtersOn(m *planguard.Measurement, cat *pg.Catalog, table *pg.Table, words []string) bool {
	for n := range m.Plan.Nodes() {
		scanned := cat.Find("", n.Relation)
		if (n.Relation == table.Name || scanned != nil && cat.Root(scanned) == table) &&
			!slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(n.Filter, word) }) {
			return true
		}
	}
	return false
}

// bypassedPolicies says which tables' row-level security had no effect on the check.
func bypassedPolicies(cat *pg.Catalog, subjects []planguard.Subject) []string {
	bypassed := map[string]bool{}
	for _, s := range subjects {
		for _, a := range s.Measured.Tables {
			if t := cat.Labelled(a.Table); s.Role == "" && a.Planned && t != nil && t.RowSecurity {
				bypassed[a.Table] = true
			}
		}
	}
	if len(bypassed) == 0 {
		return nil
	}
	return []string{"The row-level security of " + strings.Join(slices.Sorted(maps.Keys(bypassed)), ", ") +
		" is not checked, because the queries ran as the database's owner. Set role in planguard.yaml."}
}

// migrations lists the route's migrations with what came of each.
func (tr trial) migrations(j journey, queries []planguard.QueryResult) []planguard.Migration {
	guilty := map[int64]bool{}
	for i := range queries {
		for _, b := range queries[i].Blame {
			guilty[b.Version] = guilty[b.Version] || b.Open() && queries[i].Status == planguard.Failed
		}
	}
	stages := map[int64]*stage{}
	for _, st := range j.stages {
		if st.kind == isStep {
			stages[st.version()] = st
		}
	}

	var all []planguard.Migration
	for i, m := range slices.Concat(tr.base, tr.steps) {
		entry := planguard.Migration{Version: m.Version, File: m.File, SQL: strings.ToValidUTF8(m.Text, "\uFFFD"), Status: planguard.Locked, Step: i >= len(tr.base)}
		if !tr.Update {
			entry.Note = tr.note(m)
		}
		switch st := stages[m.Version]; {
		case st != nil:
			entry.Status = planguard.Passed
			if f := st.rejection; f != nil && !slices.Contains(tr.Defaults.Off, f.Rule) {
				entry.Findings = []rules.Finding{*f}
				guilty[m.Version] = guilty[m.Version] || f.Severity.Reaches(tr.FailOn)
			}
		case entry.Step && j.failure.migration == m:
			entry.Status, entry.Note = planguard.Errored, "it fails"
		case entry.Step:
			entry.Status, entry.Note = planguard.Errored, "not reached"
		}
		if guilty[m.Version] {
			entry.Status = planguard.Failed
		}
		all = append(all, entry)
	}
	return all
}

// tables says where the rows of a stage came from.
func tables(st *stage) []planguard.Table {
	var all []planguard.Table
	for _, t := range st.Rows.Tables() {
		all = append(all, planguard.Table{Name: t.Name, Rows: int64(t.Rows), Source: t.Source, Problem: t.Problem, Fix: t.Fix})
	}
	return all
}
