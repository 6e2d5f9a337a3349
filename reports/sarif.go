package reports

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/owenrumney/go-sarif/v2/sarif"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/rules"
)

// The SARIF rules for verdicts, which stand beside those for findings.
const (
	ruleRegression   = "plan-regression"
	ruleBroken       = "broken-query"
	ruleError        = "check-error"
	ruleInconclusive = "inconclusive"
)

// fingerprintKey names our fingerprint. GitHub's upload adds its own,
// primaryLocationLineHash, and warns of each result that has another.
const fingerprintKey = "planguard/v1"

// maxDescription is GitHub's limit on a rule's descriptions.
const maxDescription = 1024

func verdictRules() []rules.Rule {
	return []rules.Rule{{
		ID: ruleRegression, Severity: judge.High, Title: "A query's plan got worse",
		Help: "The query does more work than its locked plan did: it reads more pages, spills to disk, or times out.",
		Fix:  "Undo the change or add the suggested index. If the new plan is intended, accept it with --update.",
	}, {
		ID: ruleBroken, Severity: judge.High, Title: "A query no longer runs",
		Help: "The query ran before this change, and the server now rejects it.",
		Fix:  "Change the query together with the schema, or keep what it needs.",
	}, {
		ID: ruleError, Severity: judge.High, Title: "Something could not be checked",
		Help: "A file could not be read, or a migration or a query could not be run.",
		Fix:  "Correct what the message names.",
	}, {
		ID: ruleInconclusive, Severity: judge.Low, Title: "A query could not be judged",
		Help: "The query ran, but its plan says nothing about production, as on an empty table. It neither passes nor fails.",
		Fix:  "Give its tables rows, or its parameters values that find some.",
	}}
}

type sarifReport struct {
	*view
	run     *sarif.Run
	sources *sources
	// seen counts the uses of each fingerprint, to tell equal results apart.
	seen map[string]int
}

func writeSARIF(w *bufio.Writer, v *view) error {
	log, err := sarif.New(sarif.Version210)
	if err != nil {
		return err
	}
	s := &sarifReport{view: v, sources: newSources(v), seen: map[string]int{}}
	s.run = sarif.NewRunWithInformationURI("planguard", "https://github.com/planguard/planguard").WithColumnKind("utf16CodeUnits")
	if v.Version != "" {
		s.run.Tool.Driver.WithVersion(v.Version)
	}
	for _, r := range slices.Concat(verdictRules(), rules.All()) {
		s.rule(r)
	}
	for i := range v.Queries {
		s.query(&v.Queries[i])
	}
	for i := range v.Migrations {
		for _, f := range located(&v.Migrations[i]) {
			s.add(f.Rule, s.level(f), []row{{text: f.Message}, {label: "accepted", text: f.Accepted}, {label: "fix", text: f.Fix}}, s.sources.locate(f.File, f.Line), s.sources.uri(f.File))
		}
	}
	s.problems()
	log.AddRun(s.run)
	return encodeJSON(w, log)
}

func (s *sarifReport) rule(r rules.Rule) {
	level := map[judge.Severity]string{judge.Low: "note", judge.Medium: "warning", judge.High: "warning"}[r.Severity]
	if slices.Contains([]string{ruleRegression, ruleBroken, ruleError}, r.ID) {
		level = "error"
	}
	title := cmp.Or(r.Title, r.ID)
	help := cmp.Or(r.Help, title)
	s.run.AddRule(r.ID).
		WithDescription(clip(title, maxDescription)).
		WithFullDescription(sarif.NewMultiformatMessageString(clip(help, maxDescription))).
		WithTextHelp(join("\n\n", help, r.Fix)).
		WithDefaultConfiguration(sarif.NewReportingConfiguration().WithLevel(cmp.Or(level, "warning"))).
		WithProperties(sarif.Properties{"tags": []string{"performance", "postgresql"}})
}

// level is "error" only for a finding that fails the run.
func (s *sarifReport) level(f judge.Finding) string {
	switch {
	case s.fails(f):
		return "error"
	case f.Accepted == "" && f.Severity.Reaches(judge.Medium):
		return "warning"
	}
	return "note"
}

func (s *sarifReport) query(q *planguard.QueryResult) {
	// add places a result in the migration, if one is named: a pull request shows
	// only the results on lines that it changes.
	add := func(rule, level string, rows []row, file string, line int) {
		at := s.sources.locate(q.File, q.Line)
		identity := []string{s.sources.uri(q.File), q.Name}
		if file == "" {
			s.add(rule, level, rows, at, identity...)
			return
		}
		s.add(rule, level, rows, s.sources.locate(file, line), append(identity, s.sources.uri(file))...).
			AddRelatedLocation(at.WithId(1).WithMessage(sarif.NewTextMessage(sarifText(oneLine(q.Name)))))
	}
	story := slices.Concat(reasonRows(q.Reasons), changeRows(q.Changes), evidenceRows(q, false), adviceRows(q, false))
	switch q.Status {
	case planguard.Errored:
		add(ruleError, "error", []row{{text: join(": ", q.Name+" could not be checked", reasons(q))}}, "", 0)
	case planguard.Inconclusive:
		add(ruleInconclusive, "note", []row{{text: join(": ", q.Name+" is inconclusive", reasons(q))}}, "", 0)
	case planguard.Failed:
		blames := open(q)
		for _, b := range blames {
			rule := ruleRegression
			if b.Broke {
				rule = ruleBroken
			}
			add(rule, "error", slices.Concat([]row{{text: q.Name + " was " + s.blame(b)}, {text: b.Effect}}, story, s.fellows(q, b)), b.File, b.Line)
		}
		byFinding := slices.ContainsFunc(q.Findings, s.fails) && len(reasonRows(q.Reasons)) == 0
		if len(blames) == 0 && !byFinding {
			add(ruleRegression, "error", append([]row{{text: q.Name + " failed"}}, story...), "", 0)
		}
	}
	for _, b := range acceptedBlame(q) {
		add(ruleRegression, "note", append([]row{{text: q.Name + " was " + s.blame(b)}}, story...), b.File, b.Line)
	}
	for _, f := range q.Findings {
		fixes := adviceRows(q, false)
		if len(fixes) == 0 || len(q.Findings) > 1 {
			fixes = append([]row{{label: "fix", text: f.Fix}}, fixes...)
		}
		add(f.Rule, s.level(f), append([]row{{text: q.Name + ": " + f.Message}, {label: "accepted", text: f.Accepted}}, fixes...), f.File, f.Line)
	}
}

// fellows names the other queries that a statement harmed. Code scanning may show
// the results of one rule on one line as a single alert.
func (s *sarifReport) fellows(q *planguard.QueryResult, b judge.Blame) []row {
	var names []string
	for _, other := range s.with(planguard.Failed) {
		if other != q && slices.ContainsFunc(open(other), func(o judge.Blame) bool { return o.File == b.File && o.Line == b.Line }) {
			names = append(names, other.Name)
		}
	}
	if b.File == "" || len(names) == 0 {
		return nil
	}
	return []row{{label: "also harms", text: clip(oneLine(strings.Join(names, ", ")), maxDescription)}}
}

// problems makes a result of each error that has a place. Code scanning takes
// no result without one, so every error is also a notification.
func (s *sarifReport) problems() {
	invocation := s.run.AddInvocation(s.Status() != planguard.Errored)
	for _, p := range s.Problems {
		rows := []row{{text: cmp.Or(problem(p), "unknown error")}}
		invocation.AddTToolExecutionNotification(sarif.NewNotification().WithLevel("error").WithMessage(sarifMessage(rows)))
		if p.File != "" {
			s.add(ruleError, "error", rows, s.sources.locate(p.File, p.Line), s.sources.uri(p.File))
		}
	}
}

// add makes a result. Its fingerprint comes from the rule and identity, so that
// an alert survives moved lines and changed figures.
func (s *sarifReport) add(rule, level string, rows []row, at *sarif.Location, identity ...string) *sarif.Result {
	// The library gives a result of an unregistered rule an index out of range.
	if _, err := s.run.GetRuleById(rule); err != nil {
		s.rule(rules.Rule{ID: rule})
	}
	sum := sha256.Sum256([]byte(rule + "\x00" + strings.Join(identity, "\x00")))
	hash := fmt.Sprintf("%x", sum[:16])
	s.seen[hash]++
	result := s.run.CreateResultForRule(rule).WithLevel(level).WithMessage(sarifMessage(rows))
	result.AddLocation(at)
	return result.WithPartialFingerPrints(map[string]any{fingerprintKey: fmt.Sprintf("%s:%d", hash, s.seen[hash])})
}

func sarifMessage(rows []row) *sarif.Message {
	var text, markdown []string
	for _, r := range rows {
		if r.text != "" {
			text = append(text, Clean(join(": ", r.label, r.text)))
			markdown = append(markdown, markdownRow(r))
		}
	}
	return sarif.NewTextMessage(sarifText(strings.Join(text, "\n"))).WithMarkdown(doubleBraces(strings.Join(markdown, "\n\n")))
}

// sarifText keeps a plain message from being read as holding placeholders or links.
func sarifText(s string) string {
	if strings.Contains(s, "](") {
		s = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace(s)
	}
	return doubleBraces(s)
}

func doubleBraces(s string) string { return strings.NewReplacer("{", "{{", "}", "}}").Replace(s) }
