package reports

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"path"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

// A junitCase is named by file and query alone, never by a line or a figure, so
// that a CI server can follow it from run to run.
type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func writeJUnit(w *bufio.Writer, v *view) error {
	report := junitReport{Name: "planguard"}
	add := func(name string, cases []junitCase) {
		suite := junitSuite{Name: name, Cases: cases}
		for _, c := range cases {
			suite.add(c)
			report.add(c)
		}
		if len(cases) > 0 || len(report.Suites) == 0 {
			report.Suites = append(report.Suites, suite)
		}
	}
	var queries []junitCase
	for i := range v.Queries {
		queries = append(queries, v.junitQuery(&v.Queries[i]))
	}
	add("planguard queries", queries)
	migrations, others := v.junitMigrations()
	add("planguard migrations", migrations)
	add("planguard errors", junitProblems(others))

	_, _ = w.WriteString(xml.Header)
	enc := xml.NewEncoder(w)
	enc.Indent("", "  ")
	if err := enc.Encode(report); err != nil {
		return err
	}
	return w.WriteByte('\n')
}

func (n *junitCounts) add(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

// settle records a status. What was not judged is skipped, never passed.
func (c *junitCase) settle(status planguard.Status, message, text string) {
	outcome := &junitOutcome{oneLine(cmp.Or(message, string(status))), text}
	switch status {
	case planguard.Failed:
		c.Failure = outcome
	case planguard.Errored:
		c.Error = outcome
	case planguard.Inconclusive, planguard.Skipped:
		c.Skipped = &junitOutcome{Message: oneLine(join(": ", string(status), message))}
	default:
		c.Output = text
	}
}

func (v *view) junitQuery(q *planguard.QueryResult) junitCase {
	c := junitCase{Class: oneLine(q.File), Name: oneLine(q.Name), File: oneLine(q.File), Line: q.Line}
	c.settle(q.Status, v.verdict(q), v.plainly(func(p *printer) {
		p.blames(q)
		p.rows(v.account(q, true))
	}))
	return c
}

// junitMigrations returns the migrations' cases, and the problems that none of them tells.
func (v *view) junitMigrations() (cases []junitCase, others []planguard.Problem) {
	others = slices.Clone(v.Problems)
	for i := range v.Migrations {
		m := &v.Migrations[i]
		if !m.Step && m.Status != planguard.Failed && m.Status != planguard.Errored {
			continue
		}
		message, rows := v.outcome(m), v.findingRows(located(m), true)
		if m.Status == planguard.Errored {
			if at := slices.IndexFunc(others, func(p planguard.Problem) bool { return p.File == m.File }); at >= 0 {
				message = problem(others[at])
				others = slices.Delete(others, at, at+1)
			}
		}
		c := junitCase{Class: oneLine(path.Dir(m.File)), Name: oneLine(v.migrationName(m.Version)), File: oneLine(m.File)}
		c.settle(m.Status, message, v.plainly(func(p *printer) {
			if message != "" {
				p.rows([]row{{text: message}})
			}
			p.rows(rows)
		}))
		cases = append(cases, c)
	}
	return cases, others
}

// junitProblems makes one case of all the problems in a file.
func junitProblems(problems []planguard.Problem) []junitCase {
	var cases []junitCase
	index := map[string]int{}
	for _, p := range problems {
		text := Clean(problem(p))
		if at, ok := index[p.File]; ok {
			cases[at].Error.Text += "\n" + text
			continue
		}
		c := junitCase{Class: oneLine(cmp.Or(p.File, "planguard")), Name: "can be checked", File: oneLine(p.File), Line: p.Line}
		first, _, _ := strings.Cut(text, "\n")
		c.settle(planguard.Errored, first, text)
		index[p.File], cases = len(cases), append(cases, c)
	}
	return cases
}
