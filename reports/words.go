package reports

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
)

// count writes a number with its noun: "1 query", "2 queries".
func count[N int | int64](n N, noun string) string {
	if n != 1 {
		if stem, ok := strings.CutSuffix(noun, "y"); ok {
			noun = stem + "ie"
		}
		noun += "s"
	}
	return number(n) + " " + noun
}

// number is [plan.Number] for any type of figure.
func number[N int | int64 | float64](n N) string { return plan.Number(float64(n)) }

// growth is the rounded form of [plan.Growth], for tables: "5 → 74 (14.8×)",
// "50 → 60 (+20%)", or one number when there is no difference.
func growth[N int64 | float64](before, after N) string {
	if number(before) == number(after) {
		return number(after)
	}
	s := number(before) + " → " + number(after)
	switch ratio := float64(after) / float64(before); {
	case before == 0:
		return s
	case ratio >= 2:
		return s + " (" + number(math.Round(ratio*10)/10) + "×)"
	case ratio < 0.01 || math.Abs(ratio-1) < 0.01:
		return s
	default:
		return fmt.Sprintf("%s (%+.0f%%)", s, (ratio-1)*100)
	}
}

// work names the figure by which two measurements compare, and gives it: pages,
// or the estimated cost where a side has none counted. Either may be nil.
func work(before, after *measure.Measurement) (label, text string) {
	switch {
	case after == nil:
		return "", ""
	case after.TimedOut:
		return "pages", "timed out"
	case before == nil || before.TimedOut:
		before = after
	}
	if counted(before) && counted(after) {
		return "pages", growth(before.Pages, after.Pages)
	}
	return "cost", growth(before.Cost, after.Cost)
}

// join joins the parts that are not empty.
func join(sep string, parts ...string) string {
	var kept []string
	for _, p := range parts {
		if p != "" {
			kept = append(kept, p)
		}
	}
	return strings.Join(kept, sep)
}

// tally writes "3 failed", or nothing for none.
func tally(n int, word string) string {
	if n == 0 {
		return ""
	}
	return number(n) + " " + word
}

// some is count, but writes nothing for none.
func some(n int, noun string) string {
	if n == 0 {
		return ""
	}
	return count(n, noun)
}

// header says what was checked, and on what.
func (v *view) header() string {
	locked := 0
	for i := range v.Migrations {
		if v.Migrations[i].Status == planguard.Locked {
			locked++
		}
	}
	migrations := some(len(v.Migrations), "migration")
	if locked > 0 {
		migrations = count(locked, "migration") + " locked, " + number(len(v.Migrations)-locked) + " new"
	}
	if locked > 0 && v.Since != nil {
		migrations = count(locked, "migration") + " at " + v.Since.Ref + ", " + number(len(v.Migrations)-locked) + " new"
	}
	noun := "query"
	if v.Server == "" && len(v.Migrations) == 0 {
		noun = "plan"
	}
	return join(" · ", v.Server, count(len(v.Queries), noun), migrations)
}

// totals counts the outcomes, worst first: "1 failed, 18 passed".
func (v *view) totals() string {
	migrations := 0
	for i := range v.Migrations {
		if v.failsItself(&v.Migrations[i]) {
			migrations++
		}
	}
	failedMigrations := ""
	if migrations > 0 {
		failedMigrations = count(migrations, "migration") + " failed"
	}
	return cmp.Or(join(", ",
		some(len(v.Problems)+v.Count(planguard.Errored), "error"),
		failedMigrations,
		tally(v.Count(planguard.Failed), "failed"),
		tally(len(v.accepted()), "accepted"),
		tally(v.Count(planguard.Passed)-len(v.accepted()), "passed"),
		tally(v.Count(planguard.New), "new"),
		tally(v.Count(planguard.Inconclusive), "inconclusive"),
		tally(v.Count(planguard.Skipped), "skipped"),
	), "Nothing was checked")
}

func (v *view) coverage() string {
	c := v.Coverage()
	calls := ""
	if c.CallSites > 0 {
		calls = "; " + number(c.CallSitesChecked) + " of " + count(c.CallSites, "call site") + " in Go"
	}
	return fmt.Sprintf("%s executed, %s estimated only, %s inconclusive, %s%s",
		number(c.Executed), number(c.Estimated), number(c.Inconclusive),
		join(", ", number(c.Skipped)+" skipped", tally(c.Errors, "did not run")), calls)
}

// migrationName is the name of a migration's file, without its folder.
func (v *view) migrationName(version int64) string {
	if m := v.migration[version]; m != nil && m.File != "" {
		return path.Base(m.File)
	}
	return "migration " + strconv.FormatInt(version, 10)
}

// culprit names what a blame points at, in few words.
func (v *view) culprit(b judge.Blame) string {
	switch b.Cause {
	case judge.CauseQuery:
		return "an edit to the query"
	case judge.CauseData:
		return "a change of seeds or statistics"
	case judge.CauseEnvironment:
		return "a change of server or row generator"
	}
	return cmp.Or(textfile.Place(b.File, b.Line), v.migrationName(b.Version))
}

// blame writes "regressed by db/migrations/00090_cleanup.sql:3", and what became of it.
func (v *view) blame(b judge.Blame) string {
	s := "regressed by "
	if b.Broke {
		s = "broken by "
	}
	s += v.culprit(b)
	if len(b.Contributors) > 0 {
		var names []string
		for _, version := range b.Contributors {
			names = append(names, v.migrationName(version))
		}
		s += ", on top of " + strings.Join(names, ", ")
	}
	switch {
	case b.HealedBy != 0:
		s += ", healed by " + v.migrationName(b.HealedBy)
	case b.Accepted:
		s += join(": ", ", accepted in the lock", b.Reason)
	}
	return s
}

// outcome says what a migration did to the queries, and adds its note.
func (v *view) outcome(m *planguard.Migration) string {
	var regressed, broken, healed, accepted int
	for _, b := range v.blamed[m.Version] {
		switch {
		case b.HealedBy != 0:
			healed++
		case b.Accepted:
			accepted++
		case b.Broke:
			broken++
		default:
			regressed++
		}
	}
	queries := func(n int, what string) string {
		if n == 0 {
			return ""
		}
		return count(n, "query") + " " + what
	}
	worse := queries(regressed+accepted, "regressed")
	switch {
	case accepted > 0 && regressed > 0:
		worse += " (" + number(accepted) + " accepted)"
	case accepted > 0:
		worse += " (accepted)"
	}
	return join(", ",
		worse, queries(broken, "broken"), queries(healed, "worse until a later migration"),
		queries(v.healed[m.Version], "healed"), some(len(m.Findings), "finding"), m.Note)
}

// terminated ends a statement with a semicolon, ready to paste, unless it was cut short.
func terminated(sql string) string {
	sql = strings.TrimSpace(sql)
	if last := sql[strings.LastIndexByte(sql, '\n')+1:]; sql == "" || strings.ContainsAny(last, ";…") {
		return sql
	}
	return sql + ";"
}

func fix(s planguard.Suggestion) string {
	switch {
	case s.SQL == "":
		return s.Reason
	case s.Restores != "":
		return "keep that index, or: " + terminated(s.SQL)
	}
	return terminated(s.SQL)
}

func proof(s planguard.Suggestion) string {
	switch p := s.Proof; {
	case p == nil:
		return ""
	case p.Unit == "cost":
		return "estimated cost " + growth(p.Before, p.After) + " with a hypothetical index"
	default:
		return p.Unit + " " + growth(p.Before, p.After) + " with the index built"
	}
}

func change(c plan.Change) string {
	return cmp.Or(c.Before, "none") + " → " + cmp.Or(c.After, "none")
}

func estimate(e *judge.Pair) string {
	if e == nil || e.After == nil {
		return ""
	}
	return "estimated cost " + growth(cmp.Or(e.Before, e.After).Cost, e.After.Cost)
}

func timing(t *measure.Timing) string {
	ms := func(f float64) string { return strconv.FormatFloat(f, 'f', 3, 64) }
	return fmt.Sprintf("%s: %s → %s ms (medians of %s, noise %.0f%%)", t.Verdict, ms(t.Before), ms(t.After), count(t.Runs, "run"), t.Noise*100)
}

func values(vs []query.Value) string {
	var parts []string
	for _, v := range vs {
		name, text := v.Name, "NULL"
		if _, err := strconv.Atoi(name); err == nil {
			name = "$" + name
		}
		if v.Text != nil {
			text = "'" + strings.ReplaceAll(clip(*v.Text, 80), "'", "''") + "'"
		}
		parts = append(parts, name+" = "+text)
	}
	return strings.Join(parts, ", ")
}

// reasons puts a query's reasons in one sentence.
func reasons(q *planguard.QueryResult) string {
	var parts []string
	for _, r := range q.Reasons {
		parts = append(parts, join(" ", r.Label, r.Text))
	}
	return strings.Join(parts, "; ")
}

// problem writes an error after its place, unless it starts with that already.
func problem(p planguard.Problem) string {
	if p.File != "" && strings.HasPrefix(p.Message, p.File+":") {
		return p.Message
	}
	return join(": ", textfile.Place(p.File, p.Line), p.Message)
}

// verdict says in one sentence why a query has its status.
func (v *view) verdict(q *planguard.QueryResult) string {
	var culprits []string
	for _, b := range open(q) {
		culprits = append(culprits, v.blame(b))
	}
	why := reasons(q)
	if i := slices.IndexFunc(q.Findings, v.fails); why == "" && i >= 0 {
		why = q.Findings[i].Message
	}
	return join(": ", strings.Join(culprits, "; "), why)
}

// figure is a query's pages before and after, or its cost, labelled as such.
func figure(q *planguard.QueryResult) string {
	label, text := work(q.Before, q.After)
	if label == "cost" {
		return "cost " + text
	}
	return text
}

// capital starts one of our own sentences with a capital letter.
func capital(s string) string {
	if s == "" {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

// remedy introduces a suggestion whose SQL is shown apart.
func remedy(s planguard.Suggestion) string {
	if s.Restores != "" {
		return "keep " + s.Restores + ", or build it again"
	}
	return strings.TrimSuffix(s.Reason, ".")
}
