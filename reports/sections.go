package reports

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/textfile"
)

// A section is a titled list about the run as a whole.
type section struct {
	title string
	rows  []row
}

func textRows(texts []string) []row {
	var rows []row
	for _, text := range texts {
		rows = append(rows, row{text: text})
	}
	return rows
}

func (v *view) problemRows() []row {
	var rows []row
	for _, p := range v.Problems {
		rows = append(rows, row{text: problem(p)})
	}
	return rows
}

// errorRows lists all that could not be checked.
func (v *view) errorRows() []row {
	return append(v.problemRows(), v.unjudgedRows(planguard.Errored)...)
}

// unjudgedRows lists the queries of a status, each with its place and reasons.
func (v *view) unjudgedRows(status planguard.Status) []row {
	var rows []row
	for _, q := range v.with(status) {
		text := reasons(q)
		if q.File != "" && !strings.Contains(text, q.File) {
			text = join(" ", text, "("+textfile.Place(q.File, q.Line)+")")
		}
		rows = append(rows, row{label: q.Name, text: text})
	}
	return rows
}

// tableRows lists the tables that could not be given rows.
func (v *view) tableRows() []row {
	var rows []row
	for _, t := range v.Tables {
		if t.Problem != "" {
			rows = append(rows, row{label: t.Name, text: join("\nfix: ", t.Problem, t.Fix)})
		}
	}
	return rows
}

// migrationFindingRows lists the findings of the migrations that failed by them,
// or of the others.
func (v *view) migrationFindingRows(failed bool) []row {
	var rows []row
	for i := range v.Migrations {
		if m := &v.Migrations[i]; v.failsItself(m) == failed {
			rows = append(rows, v.findingRows(located(m), true)...)
		}
	}
	return rows
}

func (v *view) migrationNoteRows() []row {
	var rows []row
	for i := range v.Migrations {
		if m := &v.Migrations[i]; m.Note != "" {
			rows = append(rows, row{label: v.migrationName(m.Version), text: m.Note})
		}
	}
	return rows
}

// historyRows lists the harm done to queries that did not fail. Those that share
// a culprit share a row.
func (v *view) historyRows(qs []*planguard.QueryResult) []row {
	var blames []judge.Blame
	harmed := map[string][]*planguard.QueryResult{}
	for _, q := range qs {
		for _, b := range q.Blame {
			text := v.blame(b)
			if harmed[text] == nil {
				blames = append(blames, b)
			}
			harmed[text] = append(harmed[text], q)
		}
	}
	slices.SortStableFunc(blames, func(a, b judge.Blame) int { return cmp.Compare(a.Version, b.Version) })
	var rows []row
	for _, b := range blames {
		text := v.blame(b)
		rows = append(rows, row{text: join("\n"+indent+indent, text, briefStatement(b), names(harmed[text], briefNames))})
	}
	return rows
}

// timingRows lists the timings that stand out from the noise, and counts the others.
func timingRows(qs []*planguard.QueryResult) (rows []row, noise int) {
	for _, q := range qs {
		switch {
		case q.Timing == nil:
		case q.Timing.Verdict == "noise":
			noise++
		default:
			rows = append(rows, row{label: q.Name, text: timing(q.Timing)})
		}
	}
	return rows, noise
}

// gist puts a query's findings and their fixes in one text.
func (v *view) gist(q *planguard.QueryResult) string {
	var lines []string
	for _, r := range slices.Concat(v.findingRows(v.news(q.Findings), len(q.Advice) == 0), adviceRows(q, false)) {
		if r.label == "fix" && strings.HasSuffix(r.text, ";") {
			r.label = ""
		}
		lines = append(lines, join(": ", r.label, r.text))
	}
	return strings.Join(lines, "\n")
}
