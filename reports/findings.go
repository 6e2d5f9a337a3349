package reports

import (
	"slices"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
)

// news returns the findings that a reader has not seen before, or all in a verbose report.
func (v *view) news(findings []judge.Finding) []judge.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f judge.Finding) bool { return f.Old && !v.Verbose && !v.fails(f) })
}

// oldFindings counts the findings that are left out because they were there before.
func (v *view) oldFindings() string {
	n := 0
	for _, q := range v.where(func(q *planguard.QueryResult) bool { return q.Status != planguard.Failed && !q.Accepted }) {
		n += len(q.Findings) - len(v.news(q.Findings))
	}
	if n == 0 {
		return ""
	}
	return count(n, "finding") + " from before not shown."
}

// acceptsFindings reports whether the change under review brings a finding, and accepts it.
func (v *view) acceptsFindings() bool {
	accepts := func(f judge.Finding) bool { return !f.Old && f.Accepted != "" }
	return slices.ContainsFunc(v.Queries, func(q planguard.QueryResult) bool { return slices.ContainsFunc(q.Findings, accepts) }) ||
		slices.ContainsFunc(v.Migrations, func(m planguard.Migration) bool { return !m.Past && slices.ContainsFunc(m.Findings, accepts) })
}

// flaggedRows lists the new findings of the queries that passed.
func (v *view) flaggedRows() []row {
	var rows []row
	for _, q := range slices.DeleteFunc(v.flagged(), isAccepted) {
		rows = append(rows, row{label: q.Name, text: v.gist(q)})
	}
	return rows
}

// markdownFindings sets out the new findings that fail nothing.
func (v *view) markdownFindings() string {
	rows := append(v.migrationFindingRows(false), v.flaggedRows()...)
	switch {
	case len(rows) == 0:
		return ""
	case v.Status() != planguard.Passed || v.Verbose:
		return folded("Findings that fail nothing ("+number(v.countHarmless())+")", bullets(rows, v.budget().section))
	}
	return "**New findings, which fail nothing**\n\n" + bullets(rows, 2*v.budget().section)
}

// countHarmless counts the findings that markdownFindings sets out.
func (v *view) countHarmless() (n int) {
	for i := range v.Migrations {
		if m := &v.Migrations[i]; !v.failsItself(m) {
			n += len(m.Findings)
		}
	}
	for _, q := range slices.DeleteFunc(v.flagged(), isAccepted) {
		n += len(v.news(q.Findings))
	}
	return n
}
