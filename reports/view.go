package reports

import (
	"slices"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
)

// view is a Result with the look-ups that the formats share.
type view struct {
	*planguard.Result
	Options
	migration map[int64]*planguard.Migration
	// blamed holds what each migration is blamed for, and healed counts the
	// queries that each one healed.
	blamed map[int64][]judge.Blame
	healed map[int64]int
}

func newView(r *planguard.Result, opts Options) *view {
	v := &view{
		Result: r, Options: opts,
		migration: map[int64]*planguard.Migration{},
		blamed:    map[int64][]judge.Blame{},
		healed:    map[int64]int{},
	}
	for i := range r.Migrations {
		v.migration[r.Migrations[i].Version] = &r.Migrations[i]
	}
	for i := range r.Queries {
		healers := map[int64]bool{}
		for _, b := range r.Queries[i].Blame {
			if b.Cause == judge.CauseMigration {
				v.blamed[b.Version] = append(v.blamed[b.Version], b)
			}
			if b.HealedBy != 0 && !healers[b.HealedBy] {
				healers[b.HealedBy] = true
				v.healed[b.HealedBy]++
			}
		}
	}
	return v
}

// where returns the queries that keep accepts, in the Result's order.
func (v *view) where(keep func(*planguard.QueryResult) bool) []*planguard.QueryResult {
	var qs []*planguard.QueryResult
	for i := range v.Queries {
		if keep(&v.Queries[i]) {
			qs = append(qs, &v.Queries[i])
		}
	}
	return qs
}

func (v *view) with(statuses ...planguard.Status) []*planguard.QueryResult {
	return v.where(func(q *planguard.QueryResult) bool { return slices.Contains(statuses, q.Status) })
}

// comparing reports whether the differences are what the user asked for, so
// that they are shown even when nothing failed.
func (v *view) comparing() bool { return v.Command == "diff" || v.Command == "compare" }

func (v *view) fails(f judge.Finding) bool { return f.Fails(v.FailOn, v.FailOnNew) }

// failsItself reports whether a migration failed by a finding of its own, not
// only through a query.
func (v *view) failsItself(m *planguard.Migration) bool {
	return m.Status == planguard.Failed && slices.ContainsFunc(m.Findings, v.fails)
}

// passing reports whether a query was judged and did not fail.
func passing(q *planguard.QueryResult) bool {
	return q.Status == planguard.Passed || q.Status == planguard.New
}

// changed reports whether a query's plan or work is not what it was.
func changed(q *planguard.QueryResult) bool {
	return len(q.Changes) > 0 || q.Production != nil && len(q.Production.Changes) > 0 ||
		q.Before != nil && q.After != nil && q.Before.Shape != q.After.Shape
}

// flagged returns the queries that have new findings but no failure or error, the
// most severe first.
func (v *view) flagged() []*planguard.QueryResult {
	qs := v.where(func(q *planguard.QueryResult) bool {
		return len(v.news(q.Findings)) > 0 && q.Status != planguard.Failed && q.Status != planguard.Errored
	})
	slices.SortStableFunc(qs, func(a, b *planguard.QueryResult) int {
		return judge.BySeverity(slices.MinFunc(v.news(a.Findings), judge.BySeverity), slices.MinFunc(v.news(b.Findings), judge.BySeverity))
	})
	return qs
}

// A group is the queries that share a reason.
type group struct {
	reason  string
	queries []*planguard.QueryResult
}

func (v *view) groups(status planguard.Status) []group {
	var groups []group
	index := map[string]int{}
	for _, q := range v.with(status) {
		reason := reasons(q)
		if _, ok := index[reason]; !ok {
			index[reason] = len(groups)
			groups = append(groups, group{reason: reason})
		}
		g := &groups[index[reason]]
		g.queries = append(g.queries, q)
	}
	return groups
}

// located returns a migration's findings, each with a file.
func located(m *planguard.Migration) []judge.Finding {
	findings := slices.Clone(m.Findings)
	for i := range findings {
		if findings[i].File == "" {
			findings[i].File = m.File
		}
	}
	return findings
}

// open returns the blame that counts against the run.
func open(q *planguard.QueryResult) []judge.Blame {
	return slices.DeleteFunc(slices.Clone(q.Blame), func(b judge.Blame) bool { return !b.Open() })
}

// culprits returns the migrations that the run failed by.
func (v *view) culprits() []*planguard.Migration {
	var culprits []*planguard.Migration
	for i := range v.Migrations {
		if m := &v.Migrations[i]; v.failsItself(m) || slices.ContainsFunc(v.blamed[m.Version], judge.Blame.Open) {
			culprits = append(culprits, m)
		}
	}
	return culprits
}

// acceptable reports whether there is a failure, and a command that accepts it.
func (v *view) acceptable() bool {
	return v.Accept != "" && v.Updated == "" && (v.Count(planguard.Failed) > 0 || len(v.culprits()) > 0)
}
