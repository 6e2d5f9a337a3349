package reports

import (
	"encoding/json"
	"slices"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/textfile"
)

// How much of one migration's or query's SQL the page holds.
const (
	maxSourceLines = 2_000
	maxSourceChars = 100_000
)

// htmlData is what the page's script draws. All of its text is clean. It grows
// with the number of changes, not with queries × migrations.
type htmlData struct {
	Columns []htmlColumn `json:"columns"`
	Queries []htmlQuery  `json:"queries"`
	// Plans holds each distinct tree once. The first stands for none.
	Plans [][]htmlNode `json:"plans"`
	// Base is the column that the check starts from. Those before it are history.
	Base int `json:"base"`

	*view    `json:"-"`
	columnOf map[int64]int
	planOf   map[string]int
}

type htmlColumn struct {
	Name    string           `json:"name"`
	File    string           `json:"file,omitempty"`
	Status  planguard.Status `json:"status,omitempty"`
	Outcome string           `json:"outcome,omitempty"`
	SQL     string           `json:"sql,omitempty"`
	Rows    []htmlRow        `json:"rows,omitempty"`
}

type htmlQuery struct {
	ID         string           `json:"id"`
	Name       string           `json:"name"`
	Place      string           `json:"place"`
	Status     planguard.Status `json:"status"`
	Figure     string           `json:"figure"`
	Eventful   bool             `json:"eventful,omitempty"`
	SQL        string           `json:"sql,omitempty"`
	Blame      []htmlBlame      `json:"blame,omitempty"`
	Rows       []htmlRow        `json:"rows,omitempty"`
	Fixes      []htmlFix        `json:"fixes,omitempty"`
	Verdict    htmlPair         `json:"verdict"`
	Production *htmlPair        `json:"production,omitempty"`
	Points     []htmlPoint      `json:"points"`
}

type htmlBlame struct {
	Text string `json:"text"`
	Open bool   `json:"open,omitempty"`
	// Current is set for harm that is under review: open, or accepted since the base.
	Current   bool   `json:"current,omitempty"`
	Column    int    `json:"column"`
	Line      int    `json:"line,omitempty"`
	Lines     int    `json:"lines,omitempty"`
	Statement string `json:"statement,omitempty"`
	Effect    string `json:"effect,omitempty"`
}

type htmlFix struct {
	Text  string `json:"text,omitempty"`
	SQL   string `json:"sql,omitempty"`
	Proof string `json:"proof,omitempty"`
}

// An htmlPair is two of the Plans, with the nodes to mark in each.
type htmlPair struct {
	Before  int   `json:"before"`
	After   int   `json:"after"`
	Removed []int `json:"removed,omitempty"`
	Added   []int `json:"added,omitempty"`
}

type htmlNode struct {
	Depth   int      `json:"depth"`
	Label   string   `json:"label"`
	Details []string `json:"details,omitempty"`
	Figures string   `json:"figures"`
	// Own is the node's own part of the work.
	Own float64 `json:"own,omitempty"`
}

func newHTMLData(v *view) *htmlData {
	d := &htmlData{view: v, Queries: []htmlQuery{}, Plans: [][]htmlNode{{}}, columnOf: map[int64]int{}, planOf: map[string]int{}}
	d.addColumns()
	for _, q := range slices.Concat(v.failures(), v.accepted(), v.where(func(q *planguard.QueryResult) bool { return q.Status != planguard.Failed && !q.Accepted })) {
		d.Queries = append(d.Queries, d.query(q))
	}
	return d
}

func source(sql string) string { return clip(clipLines(Clean(sql), maxSourceLines), maxSourceChars) }

// addColumns makes the base and the steps, or two sides for a run without migrations.
func (d *htmlData) addColumns() {
	switch {
	case d.comparing():
		d.Columns = []htmlColumn{{Name: "before"}, {Name: "after"}}
		return
	case len(d.Migrations) == 0:
		d.Columns = []htmlColumn{{Name: "locked"}, {Name: "now"}}
		return
	}
	var past, steps []*planguard.Migration
	for i := range d.Migrations {
		if m := &d.Migrations[i]; m.Past {
			past = append(past, m)
		} else if m.Step {
			steps = append(steps, m)
		}
	}
	base := htmlColumn{Name: "base", Outcome: "the database after " + count(len(d.Migrations)-len(steps), "migration")}
	if len(past) > 0 {
		d.Columns = []htmlColumn{{Name: "empty", Outcome: "the database before any migration"}}
		d.addSteps(past)
		base.Outcome += ", built anew with the lock's rows and values; it is compared with the lock, not with the history"
	}
	// A run that only writes the lock has no point at the base.
	if d.Base = len(d.Columns); len(past) == 0 || len(steps) > 0 || len(d.where(traced)) > 0 {
		d.Columns = append(d.Columns, base)
	}
	d.addSteps(steps)
}

func (d *htmlData) addSteps(steps []*planguard.Migration) {
	for _, m := range steps {
		d.columnOf[m.Version] = len(d.Columns)
		d.Columns = append(d.Columns, htmlColumn{
			Name: oneLine(d.migrationName(m.Version)), File: oneLine(m.File), Status: m.Status,
			Outcome: oneLine(d.outcome(m)), SQL: source(m.SQL), Rows: htmlRows(d.findingRows(m.Findings, true)),
		})
	}
}

func (d *htmlData) query(q *planguard.QueryResult) htmlQuery {
	h := htmlQuery{
		ID: oneLine(q.ID), Name: oneLine(q.Name), Place: oneLine(textfile.Place(q.File, q.Line)), Status: shownStatus(q), Figure: shortFigure(q), SQL: source(q.SQL),
		Rows:    htmlRows(d.facts(q)),
		Verdict: d.pair(q.Before, q.After, q.Changes),
		Points:  d.points(q),
	}
	h.Eventful = !passing(q) || changed(q) || len(q.Blame)+len(d.news(q.Findings)) > 0 ||
		slices.ContainsFunc(h.Points, func(p htmlPoint) bool { return p.Mark != "" })
	if e := q.Production; e != nil {
		h.Production = new(d.pair(e.Before, e.After, e.Changes))
	}
	for _, b := range q.Blame {
		h.Blame = append(h.Blame, htmlBlame{
			Text: oneLine(capital(d.blame(b))), Open: b.Open(), Current: b.Open() || q.Accepted && b.HealedBy == 0 && d.blamedColumn(q, b) >= d.Base,
			Column: d.blamedColumn(q, b),
			Line:   b.Line, Lines: lineCount(b.Statement), Statement: statement(b), Effect: oneLine(capital(b.Effect)),
		})
	}
	for _, s := range q.Advice {
		h.Fixes = append(h.Fixes, htmlFix{Clean(remedy(s)), Clean(terminated(s.SQL)), oneLine(capital(proof(s)))})
	}
	return h
}

// pair marks the nodes that only one side has, and those that a change is about.
func (d *htmlData) pair(before, after *measure.Measurement, changes []plan.Change) htmlPair {
	b := tree(after)
	p := htmlPair{After: d.plan(after, b)}
	if before == after {
		p.Before = p.After
		return p
	}
	a := tree(before)
	p.Before = d.plan(before, a)
	if len(a) == 0 || len(b) == 0 {
		return p
	}
	named := map[*plan.Node]bool{}
	for _, c := range changes {
		for _, n := range slices.Concat(c.BeforeNodes, c.AfterNodes, []*plan.Node{c.BeforeNode, c.AfterNode}) {
			named[n] = true
		}
	}
	for _, e := range align(a, b) {
		if e.before >= 0 && (e.after < 0 || named[a[e.before].Node]) {
			p.Removed = append(p.Removed, e.before)
		}
		if e.after >= 0 && (e.before < 0 || named[b[e.after].Node]) {
			p.Added = append(p.Added, e.after)
		}
	}
	return p
}

// plan returns a tree's place in Plans.
func (d *htmlData) plan(m *measure.Measurement, branches []branch) int {
	if len(branches) == 0 {
		return 0
	}
	var nodes []htmlNode
	for _, b := range branches {
		n := htmlNode{Depth: b.depth, Label: oneLine(b.label)}
		for _, detail := range b.Details() {
			n.Details = append(n.Details, clip(oneLine(detail), maxProse))
		}
		switch {
		case !m.Executed:
			n.Figures = "about " + count(int64(b.PlanRows), "row") + " · cost " + number(b.TotalCost)
		case !b.Executed():
			n.Figures = "never executed"
		default:
			n.Figures = join(" · ", count(int64(b.Rows()), "row"), tally(int(b.Removed()), "discarded"), loops(b.ActualLoops))
			if m.Plan.Pages() > 0 { // otherwise it was captured without BUFFERS
				n.Figures += " · " + count(b.Pages(), "page")
			}
			n.Own = float64(b.OwnPages())
		}
		nodes = append(nodes, n)
	}
	key, _ := json.Marshal(nodes)
	at, ok := d.planOf[string(key)]
	if !ok {
		at = len(d.Plans)
		d.planOf[string(key)], d.Plans = at, append(d.Plans, nodes)
	}
	return at
}

func loops(n float64) string {
	if n <= 1 {
		return ""
	}
	return number(n) + " loops"
}
