package reports

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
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
	Text      string `json:"text"`
	Open      bool   `json:"open,omitempty"`
	Column    int    `json:"column"`
	Line      int    `json:"line,omitempty"`
	Lines     int    `json:"lines,omitempty"`
	Statement string `json:"statement,omitempty"`
}

type htmlFix struct {
	Text  string `json:"text,omitempty"`
	SQL   string `json:"sql,omitempty"`
	Proof string `json:"proof,omitempty"`
}

// An htmlPoint holds from its column up to the next point's.
type htmlPoint struct {
	Column int         `json:"column"`
	State  judge.State `json:"state"`
	// Work is the pages, or the cost of an estimate; Label writes it out.
	Work  float64   `json:"work,omitempty"`
	Label string    `json:"label,omitempty"`
	Rows  []htmlRow `json:"rows,omitempty"`
	htmlPair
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
	for i := range v.Queries {
		d.Queries = append(d.Queries, d.query(&v.Queries[i]))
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
	d.Columns = []htmlColumn{{Name: "base"}}
	for i := range d.Migrations {
		m := &d.Migrations[i]
		if m.Step {
			d.Columns = append(d.Columns, htmlColumn{
				Name: oneLine(d.migrationName(m.Version)), File: oneLine(m.File), Status: m.Status,
				Outcome: oneLine(d.outcome(m)), SQL: source(m.SQL), Rows: htmlRows(d.findingRows(m.Findings, true)),
			})
		}
		d.columnOf[m.Version] = len(d.Columns) - 1
	}
	d.Columns[0].Outcome = "the database after " + count(len(d.Migrations)-len(d.Columns)+1, "migration")
}

func (d *htmlData) query(q *planguard.QueryResult) htmlQuery {
	h := htmlQuery{
		Name: oneLine(q.Name), Place: oneLine(textfile.Place(q.File, q.Line)), Status: q.Status, Figure: figure(q), SQL: source(q.SQL),
		Eventful: !passing(q) || changed(q) || len(q.Blame)+len(q.Findings) > 0,
		Rows:     htmlRows(d.facts(q)),
		Verdict:  d.pair(q.Before, q.After, q.Changes),
		Points:   d.points(q),
	}
	if e := q.Production; e != nil {
		h.Production = new(d.pair(e.Before, e.After, e.Changes))
	}
	for _, b := range q.Blame {
		h.Blame = append(h.Blame, htmlBlame{
			Text: oneLine(capital(d.blame(b))), Open: b.Open(), Column: d.columnOf[b.Version],
			Line: b.Line, Lines: lineCount(b.Statement), Statement: statement(b),
		})
	}
	for _, s := range q.Advice {
		h.Fixes = append(h.Fixes, htmlFix{Clean(remedy(s)), Clean(terminated(s.SQL)), oneLine(capital(proof(s)))})
	}
	return h
}

// points compares each point of a query's timeline with the last plan before it.
func (d *htmlData) points(q *planguard.QueryResult) []htmlPoint {
	points, last := []htmlPoint{}, (*measure.Measurement)(nil)
	add := func(column int, p planguard.Point) {
		h, m := htmlPoint{Column: column, State: p.State}, p.Measurement
		var changes []plan.Change
		if m == nil {
			h.Rows = htmlRows([]row{{label: "error", text: cmp.Or(p.Error, reasons(q))}})
		} else {
			if last != nil && last != m {
				changes = plan.Diff(last.Plan, m.Plan)
			}
			h.Rows = htmlRows(append(workRows(last, m), changeRows(changes)...))
			h.Work, h.Label = cell(m)
		}
		h.htmlPair = d.pair(last, m, changes)
		points = append(slices.DeleteFunc(points, func(p htmlPoint) bool { return p.Column == column }), h)
		last = cmp.Or(m, last)
	}
	switch {
	case len(d.Migrations) > 0 && !d.comparing():
		for _, p := range q.Timeline {
			if p.Version == 0 {
				last = q.Before
			}
			add(d.columnOf[p.Version], p)
		}
	case q.After != nil || q.Status == planguard.Failed:
		if q.Before != nil {
			add(0, planguard.Point{State: judge.StateOK, Measurement: q.Before})
		}
		state := judge.StateOK
		if q.After == nil {
			state = judge.StateBroken
		} else if q.Status == planguard.Failed {
			state = judge.StateWorse
		}
		add(1, planguard.Point{State: state, Measurement: q.After})
	}
	return points
}

// cell returns the figure that colours a cell of the heat map, and its text.
func cell(m *measure.Measurement) (float64, string) {
	switch {
	case m.TimedOut:
		return m.Cost, "timeout"
	case !m.Executed:
		return m.Cost, "~" + number(m.Cost)
	}
	return float64(m.Pages), number(m.Pages)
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
			n.Figures = join(" · ", count(int64(b.Rows()), "row"), tally(int(b.Removed()), "discarded"), loops(b.ActualLoops), count(b.Pages(), "page"))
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
