package reports

import (
	"bufio"
	"cmp"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/textfile"
)

// Marker is the first line of every Markdown report. It lets a bot find its
// own comment again.
const Marker = "<!-- planguard check -->"

// A budget bounds a report.
type budget struct {
	// The room in bytes for the whole, and for one list. The details get what the rest leaves.
	whole, section int
	// How many queries of one kind have a line in a table, and how many have details.
	lines, details int
}

// budget keeps a comment to what a reviewer reads. Even a verbose one must fit
// GitHub's limit of 65,536 characters.
func (v *view) budget() budget {
	if v.Verbose || v.comparing() {
		return budget{whole: 60_000, section: 2_500, lines: 100, details: len(v.Queries)}
	}
	return budget{whole: 20_000, section: 1_500, lines: 15, details: 10}
}

// The room, in bytes, for the errors and for a table.
const (
	errorsRoom = 8_000
	tableRoom  = 6_000
)

// What one query's details may hold, and how many culprit statements are quoted above them.
const (
	maxDiffLines = 24
	maxCauses    = 5
	maxCulprits  = 3
	maxRowLines  = 6
	maxFileLines = 30
	maxFixes     = 3
)

func writeMarkdown(w *bufio.Writer, v *view) error {
	failed := v.failures()
	others := worstFirst(v.where(v.listedAsChanged))
	head := Marker + "\n### " + v.markdownVerdict() + "\n\n" + prose(v.header()) + "\n\n" +
		v.markdownErrors() + v.markdownTable(failed) + v.markdownCauses() + v.markdownFailedMigrations() + v.markdownAccepted()
	rest, foot := v.markdownTable(others), v.markdownFindings()+v.markdownSections()+v.markdownClosing()+v.markdownAcceptedMarker()

	head += v.markdownAccounts(append(failed, v.accepted()...), v.budget().whole-len(head+rest+foot))
	rest += v.markdownAccounts(others, v.budget().whole-len(head+rest+foot))
	if rest != "" && v.Status() != planguard.Passed && !v.comparing() {
		summary := "Changed, and passed (" + number(len(others)) + ")"
		if h := harmOf(others[0]); h.ratio() >= 2 {
			summary += ", at most: " + h.String()
		}
		rest = folded(summary, rest)
	} else if rest != "" && !v.comparing() {
		rest = "**Changed, and passed**\n\n" + rest
	}
	_, err := w.WriteString(head + rest + foot)
	return err
}

// listedAsChanged reports whether a query that passed is shown all the same.
func (v *view) listedAsChanged(q *planguard.QueryResult) bool {
	return passing(q) && !q.Accepted && q.After != nil && (changed(q) || v.comparing() || shifted(q))
}

// markdownAccounts gives the details of the first queries, as far as there is room.
func (v *view) markdownAccounts(qs []*planguard.QueryResult, room int) string {
	return fit(v.budget().details, room, len(qs), func(i int) string { return v.markdownDetails(qs[i]) }, func(from int) string {
		s := "No details are shown for " + number(len(qs)-from) + " more"
		if !v.Verbose {
			s += "; `--verbose` has room for more, and `--format html` for all"
		}
		return s + ".\n\n"
	})
}

// fit joins the first of n items, up to limit and while they have room. rest sums up the others.
func fit(limit, room, n int, item func(i int) string, rest func(from int) string) string {
	const restRoom = 200
	var b strings.Builder
	for i := range n {
		s := item(i)
		if i == limit || b.Len()+len(s) > room-restRoom {
			return b.String() + rest(i)
		}
		b.WriteString(s)
	}
	return b.String()
}

// bullets writes rows as a list that fits the room.
func bullets(rows []row, room int) string {
	if len(rows) == 0 {
		return ""
	}
	return fit(len(rows), room, len(rows), func(i int) string {
		// A fix that ends in a goose file is there to be copied.
		if advice, _, found := strings.Cut(rows[i].text, "\n-- +goose "); found && rows[i].label == "fix" {
			file := clip(clipLines(rows[i].text[len(advice)+1:], maxFileLines), 4*maxProse)
			return "- " + markdownRow(row{label: rows[i].label, text: advice}) + "\n\n" + fenced("sql", file)
		}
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
	return cells("Result", "Migration", "Query", "Work") + cells("---", "---", "---", "---") + fit(v.budget().lines, tableRoom, len(qs), func(i int) string {
		q := qs[i]
		return cells(markdownStatus(q), cmp.Or(v.markdownCulprits(q), "none"), code(q.Name), prose(gravest(q)))
	}, func(from int) string { return "\n… and " + number(len(qs)-from) + " more.\n" }) + "\n"
}

// markdownCauses quotes the culprit statements, since those are what a reviewer asks to have changed.
func (v *view) markdownCauses() string {
	causes := v.causes()
	if len(causes) == 0 {
		return ""
	}
	return fit(maxCauses, tableRoom, len(causes), func(i int) string {
		c := causes[i]
		return "- " + code(v.shortCulprit(c.Blame)) + ", " + count(c.queries, "query") + ": " +
			join("<br>", code(briefStatement(c.Blame)), prose(capital(c.Effect))) + "\n"
	}, func(from int) string { return "- … and " + count(len(causes)-from, "more statement") + "\n" }) + "\n"
}

func markdownStatus(q *planguard.QueryResult) string {
	switch {
	case q.Status == planguard.Failed:
		return "❌ failed"
	case q.Accepted:
		return "⚠️ accepted"
	case changed(q) || shifted(q):
		return "changed"
	}
	return string(q.Status)
}

// markdownCulprits names what failed a query, or else what changed it.
func (v *view) markdownCulprits(q *planguard.QueryResult) string {
	var names []string
	for _, b := range append(open(q), acceptedBlame(q)...) {
		name := v.shortCulprit(b)
		if b.Cause == judge.CauseMigration {
			name = code(name)
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		for _, version := range changers(q) {
			names = append(names, code(v.migrationName(version)))
		}
	}
	shown := names[:min(len(names), maxCulprits)]
	return join(" and ", strings.Join(shown, ", "), tally(len(names)-len(shown), "more"))
}

func (v *view) markdownFailedMigrations() string {
	rows := v.migrationFindingRows(true)
	if len(rows) == 0 {
		return ""
	}
	return "**Failed migrations**\n\n" + bullets(rows, 2*v.budget().section)
}

func (v *view) markdownDetails(q *planguard.QueryResult) string {
	var b strings.Builder
	blames := append(open(q), slices.DeleteFunc(slices.Clone(q.Blame), judge.Blame.Open)...)
	for _, blame := range blames[:min(len(blames), maxCulprits)] {
		b.WriteString(prose(capital(v.blame(blame))) + "\n\n")
		if sql := statement(blame); sql != "" {
			b.WriteString(fenced("sql", sql))
		}
		if blame.Effect != "" {
			b.WriteString(prose(capital(blame.Effect)) + ".\n\n")
		}
	}
	if len(blames) == 0 && len(changers(q)) > 0 {
		b.WriteString("Changed by " + v.markdownCulprits(q) + "\n\n")
	}
	b.WriteString(bullets(v.facts(q), 2*v.budget().section))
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
	var notes []row
	for _, q := range v.where(func(q *planguard.QueryResult) bool { return passing(q) && !v.listedAsChanged(q) }) {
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
		{"History", v.historyRows(slices.DeleteFunc(v.with(planguard.Passed, planguard.New, planguard.Inconclusive), isAccepted))},
		{"Locked queries that are gone", textRows(v.Gone)},
		{"Time (evidence only)", timings},
		{"Notes", slices.Concat(textRows(v.Notes), v.migrationNoteRows(), notes, textRows(v.Found))},
	} {
		if len(s.rows) > 0 {
			b.WriteString(folded(s.title+" ("+number(len(s.rows))+")", bullets(s.rows, v.budget().section)))
		}
	}
	return b.String()
}

func (v *view) markdownClosing() string {
	s := join(" ", "Coverage: "+v.coverage()+".", v.oldFindings())
	switch {
	case v.Updated != "":
		s += " Updated " + code(v.Updated) + "."
	case v.acceptable():
		s += "\n\nIf this is intended, run " + code(v.Accept) + " and commit the lock."
	}
	return s + "\n"
}
