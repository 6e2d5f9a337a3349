package reports

import (
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/textfile"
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

const (
	labelValues   = "values"
	labelRowsRead = "rows read"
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
		figureRows(q, full || v.comparing()), changeRows(q.Changes), evidenceRows(q, full),
		v.findingRows(q.Findings, full || len(q.Advice) == 0), adviceRows(q, full), noteRows(q.Notes),
	)
}

// facts is the full account less the advice, for formats that set that apart.
func (v *view) facts(q *planguard.QueryResult) []row {
	return slices.Concat(
		figureRows(q, true), changeRows(q.Changes), evidenceRows(q, true),
		v.findingRows(q.Findings, len(q.Advice) == 0), noteRows(q.Notes),
	)
}

// reasonRows leaves a finding that fails the query to findingRows.
func reasonRows(reasons []judge.Reason) []row {
	var rows []row
	for _, r := range reasons {
		if r.Kind != judge.KindFinding {
			rows = append(rows, row{label: r.Label, text: r.Text})
		}
	}
	return rows
}

// figureRows gives the reasons and, with full set, the figures that they leave out.
func figureRows(q *planguard.QueryResult, full bool) []row {
	if !full || q.After == nil {
		return reasonRows(q.Reasons)
	}
	return comparisonRows(q.Reasons, q.Before, q.After)
}

// comparisonRows gives reasons, then the figures that they leave out.
func comparisonRows(reasons []judge.Reason, before, after *measure.Measurement) []row {
	rows := reasonRows(reasons)
	for _, r := range workRows(before, after) {
		if !slices.ContainsFunc(reasons, func(reason judge.Reason) bool { return reason.Label == r.label }) {
			rows = append(rows, r)
		}
	}
	return rows
}

// workRows compares the figures of two measurements, of which before may be nil.
func workRows(before, after *measure.Measurement) []row {
	label, text := work(before, after)
	rows := []row{{label: label, text: text}}
	if !after.Executed {
		return rows
	}
	if before == nil || !before.Executed {
		before = after
	}
	rows = append(rows, row{label: "rows", text: growth(before.Rows, after.Rows)})
	if was, now := rowsRead(before), rowsRead(after); was != now {
		rows = append(rows, row{label: labelRowsRead, text: growth(was, now)})
	}
	if before.Temp+after.Temp > 0 {
		rows = append(rows, row{label: "temp", text: growth(before.Temp, after.Temp)})
	}
	// A plan does not show what triggers, foreign keys and functions read.
	var hidden []string
	for _, a := range after.Tables {
		if was := before.Access(a.Table).Pages(); !a.Planned && was+a.Pages() > 0 {
			hidden = append(hidden, a.Table+" "+growth(was, a.Pages()))
		}
	}
	if len(hidden) > 0 {
		rows = append(rows, row{label: "unseen", text: "pages outside the plan: " + strings.Join(hidden, ", ")})
	}
	return rows
}

func changeRows(changes []plan.Change) []row {
	var rows []row
	for _, c := range changes {
		rows = append(rows, row{label: c.Subject, text: change(c)})
	}
	return rows
}

// evidenceRows says how the figures were got, and gives those that stand beside them.
func evidenceRows(q *planguard.QueryResult, full bool) []row {
	var rows []row
	if m := q.After; m != nil {
		told := func(text string) bool { return strings.Contains(text, m.Estimated) }
		if !m.Executed && !slices.ContainsFunc(q.Reasons, func(r judge.Reason) bool { return told(r.Text) }) &&
			m.Estimated != "" && (!full || !slices.ContainsFunc(q.Notes, told)) {
			rows = append(rows, row{label: "estimate", text: "not executed: " + m.Estimated})
		}
		if full && len(m.Values) > 0 {
			rows = append(rows, row{label: labelValues, text: values(m.Values)})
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
func (v *view) findingRows(findings []judge.Finding, fixes bool) []row {
	var rows []row
	for _, f := range slices.SortedStableFunc(slices.Values(findings), judge.BySeverity) {
		r := row{string(f.Severity), join(": ", textfile.Place(f.File, f.Line), f.Message) + " [" + f.Rule + "]", warn}
		switch {
		case f.Accepted != "":
			r.text += " (accepted: " + f.Accepted + ")"
		case f.Fails(v.FailOn, ""):
			r.text, r.tone = r.text+" (fails at --fail-on "+string(v.FailOn)+")", bad
		case v.fails(f):
			r.text, r.tone = r.text+" (fails at --fail-on-new "+string(v.FailOnNew)+")", bad
		case f.Old:
			r.text, r.tone = r.text+" (from before)", quiet
		case f.Severity == judge.Low:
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

func noteRows(notes []string) []row {
	var rows []row
	for _, note := range notes {
		rows = append(rows, row{label: "note", text: note})
	}
	return rows
}

// statement returns a blame's culprit statement, cleaned and of a size to quote.
func statement(b judge.Blame) string {
	return clip(clipLines(strings.TrimSpace(Clean(terminated(b.Statement))), 8), 1000)
}
