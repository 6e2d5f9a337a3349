package reports

import (
	"bufio"
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/textfile"
)

// How much a report that is not verbose shows of what fails nothing.
const (
	briefRows    = 10 // lines of a section
	briefNames   = 8  // names on a line
	briefFlagged = 5  // passing queries with their findings
	briefSteps   = 6  // uneventful migrations in a row
)

// textReport is the report for a terminal or a log.
type textReport struct {
	printer
	// told holds the queries whose whole account has been written.
	told map[*planguard.QueryResult]bool
	// abridged is set once something was left for --verbose.
	abridged bool
}

func writeText(w *bufio.Writer, v *view) error {
	newTextReport(printer{v, w, v.Color}).write()
	return nil
}

func newTextReport(p printer) *textReport {
	return &textReport{printer: p, told: map[*planguard.QueryResult]bool{}}
}

func (t *textReport) write() {
	v := t.view
	if v.Server == "" && len(v.Queries) == 0 && len(v.Problems) > 0 {
		// Nothing was started, so there is nothing to count.
		for _, problem := range v.Problems {
			t.line(t.paint(bad, "error: ") + Clean(problem.String()))
		}
		return
	}
	t.line(t.paint(loud, v.header()))
	for _, found := range v.Found {
		t.line(t.paint(quiet, found))
	}
	t.steps()
	t.queries(v.failures())
	t.section("Failed migrations", bad, v.migrationFindingRows(true))
	t.section("Errors", bad, v.problemRows())
	t.queries(v.with(planguard.Errored))
	t.queries(v.accepted())
	if v.Verbose || v.comparing() {
		t.passing()
	}
	t.unjudged("Inconclusive", planguard.Inconclusive)
	t.unjudged("Skipped", planguard.Skipped)
	// The history is never cut short: it is what --all asks for.
	t.section("History", loud, v.historyRows(t.untold()))
	t.section("Tables that could not be filled", warn, t.brief(v.tableRows()))
	t.section("Findings in migrations", warn, t.brief(v.migrationFindingRows(false)))
	t.findings()
	t.notes()
	t.section("Locked queries that are gone", loud, t.brief(textRows(v.Gone)))
	t.estimates()
	t.timings()
	t.closing()
}

// passing gives the account of each query that did not fail. Between two
// servers, those that are the same on both are only counted.
func (t *textReport) passing() {
	all := t.where(func(q *planguard.QueryResult) bool { return passing(q) && !q.Accepted })
	shown := slices.DeleteFunc(slices.Clone(all), func(q *planguard.QueryResult) bool {
		return t.Command == "compare" && !t.Verbose && q.Before != nil && len(q.Changes) == 0 && q.Before.Pages == q.After.Pages
	})
	t.queries(shown)
	if same := len(all) - len(shown); same > 0 {
		t.line()
		t.line(count(same, "query") + " with the same plan and pages on both")
	}
}

// steps writes a line for each migration after which the queries were checked,
// and for any other about which there is something to say.
func (t *textReport) steps() {
	type step struct {
		mark, name, outcome string
		tone                tone
	}
	var steps []step
	width := 0
	for i := range t.Migrations {
		m := &t.Migrations[i]
		s := step{"ok", t.migrationName(m.Version), t.outcome(m), good}
		switch {
		case m.Status == planguard.Errored:
			s.mark, s.tone = "ERR", bad
		case m.Status == planguard.Failed:
			s.mark, s.tone = "FAIL", bad
		case !m.Step && s.outcome == "":
			continue
		case !m.Step:
			s.mark, s.tone = "base", quiet
		case len(t.blamed[m.Version]) > 0:
			s.mark, s.tone = "warn", warn
		}
		if s.outcome != "" {
			width = max(width, utf8.RuneCountInString(s.name))
		}
		steps = append(steps, s)
	}
	if len(steps) > 0 {
		t.line()
	}
	for len(steps) > 0 {
		s, run := steps[0], 0
		for run < len(steps) && steps[run].tone == good && steps[run].outcome == "" {
			run++
		}
		if run > briefSteps && !t.Verbose {
			s.name += " … " + steps[run-1].name + " (" + count(run, "migration") + ")"
			steps = steps[run-1:]
		}
		steps = steps[1:]
		t.line(indent, t.paint(s.tone, s.mark), pad(s.mark, 6), oneLine(s.name), pad(s.name, max(width, 22)), indent, oneLine(s.outcome))
	}
}

func (t *textReport) title(name, where string, status planguard.Status) {
	t.line()
	if where == name {
		where = ""
	}
	mark := ""
	switch {
	case status == planguard.Errored:
		mark = t.paint(bad, "error")
	case status != planguard.Failed:
		mark = t.paint(quiet, string(status))
	}
	t.line(join(indent, t.paint(loud, name), t.paint(quiet, where), mark))
}

// queries writes the whole account of each query.
func (t *textReport) queries(qs []*planguard.QueryResult) {
	for _, q := range qs {
		t.told[q] = true
		t.title(q.Name, textfile.Place(q.File, q.Line), shownStatus(q))
		t.blames(q)
		rows := t.account(q, t.Verbose)
		if t.comparing() && q.Before != nil && q.After != nil && !changed(q) {
			rows = append(rows, row{label: "plan", text: "unchanged"})
		}
		t.rows(rows)
	}
}

func (t *textReport) section(title string, tone tone, rows []row) {
	if len(rows) > 0 {
		t.line()
		t.line(t.paint(tone, title))
		t.rows(rows)
	}
}

// brief keeps a section short.
func (t *textReport) brief(rows []row) []row {
	if t.Verbose || len(rows) <= briefRows+1 {
		return rows
	}
	t.abridged = true
	return append(rows[:briefRows:briefRows], row{text: "… " + count(len(rows)-briefRows, "more line")})
}

func (t *textReport) names(qs []*planguard.QueryResult) string {
	limit := briefNames
	if t.Verbose {
		limit = len(qs)
	}
	t.abridged = t.abridged || len(qs) > limit
	return names(qs, limit)
}

// untold returns the queries that have had no account of their own.
func (t *textReport) untold() []*planguard.QueryResult {
	return t.where(func(q *planguard.QueryResult) bool { return !t.told[q] })
}

func (t *textReport) unjudged(title string, status planguard.Status) {
	if t.Verbose || t.comparing() && status == planguard.Inconclusive {
		t.queries(t.with(status))
		return
	}
	var rows []row
	for _, g := range t.groups(status) {
		rows = append(rows, row{text: join(": ", t.names(g.queries), g.reason)})
	}
	t.section(title+" ("+number(t.Count(status))+")", warn, t.brief(rows))
}

// findings shows the worst findings on queries that did not fail, and counts
// the others. Beside a failure it only counts them, to keep the failure in sight.
func (t *textReport) findings() {
	qs := slices.DeleteFunc(t.flagged(), func(q *planguard.QueryResult) bool { return t.told[q] })
	shown := min(len(qs), briefFlagged)
	if t.Status() != planguard.Passed && len(qs) > 2 {
		shown = 0
	}
	for _, q := range qs[:shown] {
		t.title(q.Name, textfile.Place(q.File, q.Line), q.Status)
		t.rows(slices.Concat(t.findingRows(t.news(q.Findings), len(q.Advice) == 0), adviceRows(q, false)))
	}
	byRule := map[string][]*planguard.QueryResult{}
	for _, q := range qs[shown:] {
		t.abridged = true
		for _, f := range t.news(q.Findings) {
			if have := byRule[f.Rule]; len(have) == 0 || have[len(have)-1] != q {
				byRule[f.Rule] = append(have, q)
			}
		}
	}
	var rows []row
	for _, rule := range slices.Sorted(maps.Keys(byRule)) {
		rows = append(rows, row{label: rule, text: names(byRule[rule], 3)})
	}
	t.section("Other findings, which fail nothing", loud, rows)
}

func (t *textReport) notes() {
	var ofQueries []row
	for _, q := range t.untold() {
		notes := q.Notes
		if len(notes) == 0 && len(q.Changes) > 0 {
			notes = []string{q.Changes[0].Subject + ": " + change(q.Changes[0])}
		}
		for _, note := range notes {
			ofQueries = append(ofQueries, row{label: q.Name, text: note})
		}
	}
	t.section("Notes", loud, append(textRows(t.Notes), t.brief(ofQueries)...))
}

func (t *textReport) estimates() {
	var rows []row
	same := 0
	for _, q := range t.untold() {
		switch e := q.Production; {
		case e == nil || e.After == nil:
		case len(e.Changes) > 0:
			rows = append(rows, row{label: q.Name, text: production(q)})
		default:
			same++
		}
	}
	rows = t.brief(rows)
	if same > 0 {
		rows = append(rows, row{text: count(same, "query") + " with no change of plan"})
	}
	t.section("Under production statistics (estimates, not executed)", loud, rows)
}

func (t *textReport) timings() {
	rows, noise := timingRows(t.untold())
	rows = t.brief(rows)
	if noise > 0 {
		rows = append(rows, row{text: count(noise, "query") + " within the noise"})
	}
	t.section("Time (evidence only; it fails nothing)", loud, rows)
}

func (t *textReport) closing() {
	t.line()
	coverage := "Coverage: " + t.coverage() + "."
	if old := t.oldFindings(); old != "" {
		coverage, t.abridged = coverage+" "+old, true
	}
	if t.abridged {
		coverage += " --verbose shows everything."
	}
	t.line(t.paint(quiet, coverage))
	verdict := bad
	if t.Status() == planguard.Passed {
		verdict = good
	}
	next := ""
	switch {
	case t.Updated != "":
		next = "Updated " + t.Updated + "."
	case t.acceptable():
		next = "To accept: " + t.Accept
	}
	t.line(join(" ", t.paint(verdict, t.totals()+"."), oneLine(next)))
}

// names lists up to limit queries and counts the rest.
func names(qs []*planguard.QueryResult, limit int) string {
	var list []string
	for _, q := range qs[:min(len(qs), limit)] {
		list = append(list, oneLine(cmp.Or(q.Name, q.ID)))
	}
	return join(" and ", strings.Join(list, ", "), tally(len(qs)-len(list), "more"))
}
