package reports

import (
	"bufio"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/textfile"
)

// Marker is the first line of every Markdown report. It lets a bot find its
// own comment again.
const Marker = "<!-- planguard check -->"

// The room, in bytes, for the whole report and for its parts. GitHub refuses a
// comment of more than 65,536 characters. The plans get what the rest leaves.
const (
	markdownRoom = 60_000
	errorsRoom   = 8_000
	tableRoom    = 8_000
	sectionRoom  = 2_500
)

// What one query's details may hold.
const (
	maxDiffLines = 40
	maxCulprits  = 3
	maxRowLines  = 6
	maxFixes     = 3
)

func writeMarkdown(w *bufio.Writer, v *view) error {
	shown := slices.Concat(v.with(planguard.Failed), v.where(func(q *planguard.QueryResult) bool {
		return passing(q) && (changed(q) || v.comparing())
	}))
	head := Marker + "\n### " + v.markdownVerdict() + "\n\n" + prose(v.header()) + "\n\n" +
		v.markdownErrors() + v.markdownTable(shown) + v.markdownFailedMigrations()
	foot := v.markdownSections() + v.markdownClosing()
	details := fit(markdownRoom-len(head)-len(foot), len(shown), func(i int) string { return v.markdownDetails(shown[i]) },
		func(from int) string { return "Not shown for lack of room: " + leftOut(shown[from:]) + ".\n\n" })
	_, err := w.WriteString(head + details + foot)
	return err
}

// fit joins the first of n items that have room, and has rest sum up the others.
func fit(room, n int, item func(i int) string, rest func(from int) string) string {
	const restRoom = 200
	var b strings.Builder
	for i := range n {
		s := item(i)
		if b.Len()+len(s) > room-restRoom {
			return b.String() + rest(i)
		}
		b.WriteString(s)
	}
	return b.String()
}

func leftOut(qs []*planguard.QueryResult) string {
	failed := 0
	for _, q := range qs {
		if q.Status == planguard.Failed {
			failed++
		}
	}
	return join(" and ", tally(failed, "failed"), tally(len(qs)-failed, "changed"))
}

// bullets writes rows as a list that fits the room.
func bullets(rows []row, room int) string {
	if len(rows) == 0 {
		return ""
	}
	return fit(room, len(rows), func(i int) string {
		return "- " + markdownRow(rows[i]) + "\n"
	}, func(from int) string { return "- … and " + number(len(rows)-from) + " more\n" }) + "\n"
}

// markdownRow quotes a row for one line, with statements and values as code.
func markdownRow(r row) string {
	var lines []string
	for line := range strings.SplitSeq(clip(clipLines(strings.TrimSpace(r.text), maxRowLines), 2*maxProse), "\n") {
		if line = strings.TrimSpace(line); r.label == labelValues || strings.HasSuffix(line, ";") {
			lines = append(lines, code(line))
		} else {
			lines = append(lines, prose(line))
		}
	}
	return join(": ", prose(r.label), join("<br>", lines...))
}

func folded(summary, body string) string {
	return "<details><summary>" + summary + "</summary>\n\n" + body + "</details>\n\n"
}

func (v *view) markdownVerdict() string {
	icon := map[planguard.Status]string{planguard.Passed: "✅", planguard.Failed: "❌", planguard.Errored: "⚠️"}[v.Status()]
	verdict := icon + " planguard: " + v.totals()
	switch culprits := v.culprits(); len(culprits) {
	case 0:
		return verdict
	case 1:
		return verdict + " · caused by " + code(v.migrationName(culprits[0].Version))
	default:
		return verdict + " · caused by " + count(len(culprits), "migration")
	}
}

func (v *view) markdownErrors() string {
	if rows := v.errorRows(); len(rows) > 0 {
		return "**Could not be checked**\n\n" + bullets(rows, errorsRoom)
	}
	return ""
}

func (v *view) markdownTable(qs []*planguard.QueryResult) string {
	if len(qs) == 0 {
		return ""
	}
	// cells leaves the column of culprits out of a run that has no migrations.
	cells := func(c ...string) string {
		if len(v.Migrations) == 0 {
			c = slices.Delete(c, 1, 2)
		}
		return tableRow(c...)
	}
	return cells("Result", "Migration", "Query", "Pages") + cells("---", "---", "---", "---") + fit(tableRoom, len(qs), func(i int) string {
		q := qs[i]
		return cells(markdownStatus(q), v.markdownCulprits(q), code(q.Name), cmp.Or(figure(q), "does not run"))
	}, func(from int) string { return "\n… and " + leftOut(qs[from:]) + " more.\n" }) + "\n"
}

func markdownStatus(q *planguard.QueryResult) string {
	switch {
	case q.Status == planguard.Failed:
		return "❌ failed"
	case changed(q):
		return "changed"
	}
	return string(q.Status)
}

func (v *view) markdownCulprits(q *planguard.QueryResult) string {
	var names []string
	blames := open(q)
	for _, b := range blames[:min(len(blames), maxCulprits)] {
		name := v.culprit(b)
		if b.Cause == judge.CauseMigration {
			name = code(path.Base(name))
		}
		names = append(names, name)
	}
	return join(" and ", strings.Join(names, ", "), tally(len(blames)-len(names), "more"))
}

func (v *view) markdownFailedMigrations() string {
	rows := v.migrationFindingRows(true)
	if len(rows) == 0 {
		return ""
	}
	return "**Failed migrations**\n\n" + bullets(rows, 2*sectionRoom)
}

func (v *view) markdownDetails(q *planguard.QueryResult) string {
	var b strings.Builder
	blames := append(open(q), slices.DeleteFunc(slices.Clone(q.Blame), judge.Blame.Open)...)
	for _, blame := range blames[:min(len(blames), maxCulprits)] {
		b.WriteString(prose(capital(v.blame(blame))) + "\n\n")
		if sql := statement(blame); sql != "" {
			b.WriteString(fenced("sql", sql))
		}
	}
	b.WriteString(bullets(v.facts(q), 2*sectionRoom))
	if diff := planDiff(q.Before, q.After); diff != "" {
		b.WriteString(fenced("diff", clipLines(diff, maxDiffLines)))
	}
	for _, s := range q.Advice[:min(len(q.Advice), maxFixes)] {
		b.WriteString(join(" ", "**Fix:**", prose(join(". ", remedy(s), capital(proof(s))))) + "\n\n")
		if s.SQL != "" {
			b.WriteString(fenced("sql", terminated(s.SQL)))
		}
	}
	summary := markdownStatus(q) + ": " + htmlCode(q.Name)
	if q.File != "" {
		summary += " in " + htmlCode(textfile.Place(q.File, q.Line))
	}
	return folded(summary, b.String())
}

// markdownSections folds away all that fails nothing, but says how much there is.
func (v *view) markdownSections() string {
	var findings, notes []row
	for _, q := range v.flagged() {
		findings = append(findings, row{label: q.Name, text: v.gist(q)})
	}
	for _, q := range v.where(func(q *planguard.QueryResult) bool { return passing(q) && !changed(q) }) {
		for _, note := range q.Notes {
			notes = append(notes, row{label: q.Name, text: note})
		}
	}
	all := v.where(func(*planguard.QueryResult) bool { return true })
	timings, _ := timingRows(all)
	var b strings.Builder
	for _, s := range []section{
		{"Inconclusive", v.unjudgedRows(planguard.Inconclusive)},
		{"Skipped", v.unjudgedRows(planguard.Skipped)},
		{"Tables that could not be filled", v.tableRows()},
		{"Findings in migrations", v.migrationFindingRows(false)},
		{"Findings that fail nothing", findings},
		{"History", v.historyRows(v.with(planguard.Passed, planguard.New, planguard.Inconclusive))},
		{"Locked queries that are gone", textRows(v.Gone)},
		{"Time (evidence only)", timings},
		{"Notes", slices.Concat(textRows(v.Notes), v.migrationNoteRows(), notes, textRows(v.Found))},
	} {
		if len(s.rows) > 0 {
			b.WriteString(folded(s.title+" ("+number(len(s.rows))+")", bullets(s.rows, sectionRoom)))
		}
	}
	return b.String()
}

func (v *view) markdownClosing() string {
	s := "Coverage: " + v.coverage() + "."
	switch {
	case v.Updated != "":
		s += " Updated " + code(v.Updated) + "."
	case v.acceptable():
		s += "\n\nIf this is intended, run " + code(v.Accept) + " and commit the lock."
	}
	return s + "\n"
}
