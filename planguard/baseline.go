package planguard

import (
	"slices"
	"strconv"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
)

// Baseline is a query's accepted state. Package lock stores it.
type Baseline struct {
	Origin judge.Origin
	// Postgres is a live server's major version. The lock's environment holds
	// that of the scratch server.
	Postgres int
	SQL      string
	Hash     string
	Role     string
	Settings map[string]string
	// Given holds the user's own values, by the parameter's number.
	Given map[string]*string
	// Drawn is a short hash of the generated values that gave the profile's result, since a lock does not keep those.
	Drawn string
	// Unchecked lists the migrations that were locked by runs which left this
	// query out. They are still new to it.
	Unchecked []int64
	Profile   measure.Profile
	// Production is the estimate under production statistics.
	Production measure.Profile
	Accepted   Acceptance
}

// SameValues reports whether a measurement's result can be compared with the baseline's.
func (b *Baseline) SameValues(m *measure.Measurement) bool {
	return b.Drawn == "" || m != nil && b.Drawn == drawn(m)
}

func drawn(m *measure.Measurement) string {
	if m.Result == nil || m.Concealed || len(m.Values) == 0 {
		return ""
	}
	return textfile.Hash(m.Values)[:4]
}

// Acceptance is what planguard accept has recorded of a query or a migration.
type Acceptance struct {
	// Reason is why the query may be as bad as its figures say. Migrations holds
	// hashes of those that made it so, which the lock need not list yet.
	Reason     string
	Migrations []string
	// Findings holds, by rule, why a finding may stay.
	Findings map[string]string
}

// NewBaseline returns a baseline of what the probe runs, with no figures.
func NewBaseline(p *query.Probe, origin judge.Origin) *Baseline {
	b := &Baseline{Origin: origin, SQL: p.SQL, Hash: p.Hash, Role: p.Role, Settings: p.Settings}
	for i, param := range p.Params {
		if value, given := p.Given[param.Name]; given {
			if b.Given == nil {
				b.Given = map[string]*string{}
			}
			b.Given[strconv.Itoa(i+1)] = value
		}
	}
	return b
}

// Complete finishes a result whose queries are all there. It lists the baselines
// of those origins whose queries are gone from the selection, and makes a run
// in which no query could be judged an error.
func (r *Result) Complete(selection Selection, baselines map[string]*Baseline, origins ...judge.Origin) {
	r.dropVariants()
	present, faulty := map[string]bool{}, map[string]bool{}
	for i := range r.Queries {
		q := &r.Queries[i]
		present[q.ID] = true
		// An error in a file may hide its other queries.
		faulty[q.File] = faulty[q.File] || q.Status == Errored
	}
	for id, b := range baselines {
		if !present[id] && slices.Contains(origins, b.Origin) {
			if file, covered := selection.Covers(id); covered && !faulty[file] {
				r.Gone = append(r.Gone, id)
			}
		}
	}
	slices.Sort(r.Gone)
	if r.Status() == Passed && r.Count(Passed)+r.Count(New) == 0 {
		r.Problems = append(r.Problems, Problem{Message: "no query could be judged"})
	}
}
