package reports

import (
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/rules"
)

// A tone says how a piece of a report should be stressed.
type tone string

const (
	plain tone = ""
	bad   tone = "bad"
	warn  tone = "warn"
	good  tone = "good"
	quiet tone = "quiet"
	loud  tone = "loud"
)

// A row is one labelled line in the account of a query. Its text is the user's,
// not yet cleaned.
type row struct {
	label, text string
	tone        tone
}

// account tells all that matters about a query but its culprits: the figures,
// what changed in the plan, the findings and the fix. With full set, it adds
// what a reader needs only to dig deeper.
func (v *view) account(q *planguard.QueryResult, full bool) []row {
	return slices.Concat(
		figureRows(q, full || v.comparing()), changeRows(q), evidenceRows(q, full),
		v.findingRows(q.Findings, full || len(q.Advice) == 0), adviceRows(q, full), noteRows(q),
	)
}

func reasonRows(q *planguard.QueryResult) []row {
	var rows []row
	for _, r := range q.Reasons {
		rows = append(rows, row{label: r.Label, text: r.Text})
	}
	return rows
}

// figureRows gives the reasons and, with full set, the figures that they leave out.
func figureRows(q *planguard.QueryResult, full bool) []row {
	rows := reasonRows(q)
	if !full || q.After == nil {
		return rows
	}
	add := func(label, text string) {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.label == label }) {
			rows = append(rows, row{label: label, text: text})
		}
	}
	add(work(q.Before, q.After))
	before, after := q.Before, q.After
	if before == nil || !before.Executed {
		before = after
	}
	if after.Executed {
		add("rows", growth(before.Rows, after.Rows))
		if before.Temp+after.Temp > 0 {
			add("temp", growth(before.Temp, after.Temp))
		}
	}
	return rows
}

func changeRows(q *planguard.QueryResult) []row {
	var rows []row
	for _, c := range q.Changes {
		rows = append(rows, row{label: c.Subject, text: change(c)})
	}
	return rows
}

// evidenceRows says how the figures were got, and gives those that stand beside them.
func evidenceRows(q *planguard.QueryResult, full bool) []row {
	var rows []row
	if m := q.After; m != nil {
		if !m.Executed && m.Estimated != "" {
			rows = append(rows, row{label: "estimate", text: "not executed: " + m.Estimated})
		}
		if full && len(m.Values) > 0 {
			rows = append(rows, row{label: "values", text: values(m.Values)})
		}
	}
	if text := production(q); text != "" {
		rows = append(rows, row{label: "production", text: text})
	}
	if q.Timing != nil {
		rows = append(rows, row{label: "time", text: timing(q.Timing)})
	}
	return rows
}

// production gives the estimates under production statistics, a line for each change.
func production(q *planguard.QueryResult) string {
	text := estimate(q.Production)
	if text == "" {
		return ""
	}
	for _, c := range q.Production.Changes {
		text += "\n" + c.Subject + ": " + change(c)
	}
	return text
}

// findingRows lists findings from the most severe. One that fails the run
// always comes with its fix.
func (v *view) findingRows(findings []rules.Finding, fixes bool) []row {
	var rows []row
	for _, f := range slices.SortedStableFunc(slices.Values(findings), bySeverity) {
		r := row{string(f.Severity), join(": ", place(f.File, f.Line), f.Message) + " [" + f.Rule + "]", warn}
		switch {
		case v.fails(f):
			r.text += " (fails at --fail-on " + string(v.FailOn) + ")"
			r.tone = bad
		case f.Severity == rules.Low:
			r.tone = quiet
		}
		rows = append(rows, r)
		if f.Fix != "" && (fixes || v.fails(f)) {
			rows = append(rows, row{"fix", f.Fix, good})
		}
	}
	return rows
}

func adviceRows(q *planguard.QueryResult, full bool) []row {
	var rows []row
	for _, s := range q.Advice {
		rows = append(rows, row{"fix", fix(s), good})
		if full && s.SQL != "" && s.Reason != "" {
			rows = append(rows, row{label: "why", text: s.Reason})
		}
		if text := proof(s); text != "" {
			label := "tried"
			if s.Proved {
				label = "proved"
			}
			rows = append(rows, row{label: label, text: text})
		}
	}
	return rows
}

func noteRows(q *planguard.QueryResult) []row {
	var rows []row
	for _, note := range q.Notes {
		rows = append(rows, row{label: "note", text: note})
	}
	return rows
}

// statement returns a blame's culprit statement, cleaned and of a size to quote.
func statement(b planguard.Blame) string {
	return clip(clipLines(strings.TrimSpace(Clean(terminated(b.Statement))), 8), 1000)
}
