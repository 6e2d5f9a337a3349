package reports

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
)

// An htmlPoint holds from its column up to the next point's.
type htmlPoint struct {
	Column int         `json:"column"`
	State  judge.State `json:"state"`
	// Mark says what happened in this very column: a state that began, "grew", "gained" or "replanned".
	Mark string `json:"mark,omitempty"`
	// Work is the pages, or the cost of an estimate; Label writes it out.
	Work  float64 `json:"work,omitempty"`
	Label string  `json:"label,omitempty"`
	// Rows compare it with the column before, and Summary does so in a line if
	// there is anything to tell. Steady describes it in the columns that follow.
	Rows    []htmlRow `json:"rows,omitempty"`
	Summary string    `json:"summary,omitempty"`
	Steady  []htmlRow `json:"steady,omitempty"`
	htmlPair
}

// traced reports whether a query has a timeline from the base on.
func traced(q *planguard.QueryResult) bool {
	return slices.ContainsFunc(q.Timeline, func(p planguard.Point) bool { return !p.Past })
}

func (d *htmlData) pointColumn(p *planguard.Point) int {
	if column, ok := d.columnOf[p.Version]; ok {
		return column
	} else if p.Past {
		return 0
	}
	return d.Base
}

// blamedColumn returns the column in which a culprit's harm shows.
func (d *htmlData) blamedColumn(q *planguard.QueryResult, b judge.Blame) int {
	// An edit to a locked migration does its harm at the base, not in the history.
	inHistory := b.Accepted && slices.ContainsFunc(q.Timeline, func(p planguard.Point) bool { return p.Version == b.Version && harmful(p.State) })
	if column, ok := d.columnOf[b.Version]; ok && (column > d.Base || inHistory) {
		return column
	}
	for i := range q.Timeline {
		p := &q.Timeline[i]
		explained := p.Version != 0 && slices.ContainsFunc(q.Blame, func(b judge.Blame) bool { return b.Version == p.Version })
		if harmful(p.State) && !p.Past && !explained {
			return d.pointColumn(p)
		}
	}
	if len(d.Migrations) == 0 || d.comparing() {
		return 1
	}
	return d.Base
}

func harmful(s judge.State) bool { return s == judge.StateWorse || s == judge.StateBroken }

// points compares each point of a query's timeline with the one before it. The
// base starts afresh, and is compared with the lock.
func (d *htmlData) points(q *planguard.QueryResult) []htmlPoint {
	if len(d.Migrations) == 0 || d.comparing() {
		return d.sides(q)
	}
	points := []htmlPoint{}
	var last planguard.Point
	// endHistory keeps its last figures out of the columns that follow it.
	endHistory := func(column int) {
		if last.Past && column > d.Base {
			last = planguard.Point{}
			points = append(points, htmlPoint{Column: d.Base, State: judge.StateInvalid})
		}
	}
	for i := range q.Timeline {
		p := &q.Timeline[i]
		column := d.pointColumn(p)
		if endHistory(column); column == d.Base {
			last = planguard.Point{Measurement: p.Locked}
		}
		blamed := slices.ContainsFunc(q.Blame, func(b judge.Blame) bool { return d.blamedColumn(q, b) == column })
		points, last = append(points, d.point(column, &last, p, blamed)), *p
	}
	endHistory(len(d.Columns))
	return points
}

// sides makes the two points of a run that replays no migrations.
func (d *htmlData) sides(q *planguard.QueryResult) []htmlPoint {
	points := []htmlPoint{}
	before := planguard.Point{State: judge.StateOK, Measurement: q.Before}
	after := planguard.Point{State: judge.StateOK, Measurement: q.After}
	switch {
	case q.After == nil && q.Status != planguard.Failed:
		return points
	case q.After == nil:
		after.State = judge.StateBroken
	case q.Status == planguard.Failed:
		after.State = judge.StateWorse
	}
	if q.Before != nil {
		points = append(points, d.point(0, &planguard.Point{}, &before, false))
	}
	return append(points, d.point(1, &before, &after, false))
}

// point compares p with last. It is blamed if a culprit of the query's acted there.
func (d *htmlData) point(column int, last, p *planguard.Point, blamed bool) htmlPoint {
	h, before, m := htmlPoint{Column: column, State: p.State}, last.Measurement, p.Measurement
	var changes []plan.Change
	if before != nil && m != nil && before != m {
		changes = plan.Diff(before.Plan, m.Plan)
	}
	h.htmlPair = d.pair(before, m, changes)
	switch {
	case harmful(p.State) && (p.State != last.State || blamed), p.State == judge.StateHealed:
		h.Mark = string(p.State)
	case p.Grew:
		h.Mark = "grew"
	case p.Gained:
		h.Mark = "gained"
	case before != nil && m != nil && before.Shape != m.Shape:
		h.Mark = "replanned"
	}
	if m == nil {
		h.Rows = htmlRows([]row{{label: "error", text: p.Error}})
		if h.Steady = h.Rows; h.Mark != "" {
			h.Summary = clip(oneLine(p.Error), maxProse)
		}
		return h
	}

	var used []row
	if len(m.Values) > 0 {
		used = []row{{label: labelValues, text: values(m.Values)}}
	}
	h.Work, h.Label = cell(m)
	h.Rows = htmlRows(slices.Concat(comparisonRows(p.Reasons, before, m), changeRows(changes), noteRows(p.Notes), used))
	h.Steady = htmlRows(append(workRows(nil, m), used...))
	if _, was := cell(cmp.Or(before, m)); h.Mark != "" || was != h.Label || before == nil && p.Version != 0 {
		label, figures := work(before, m)
		parts := []string{label + " " + figures}
		if len(changes) > 0 {
			parts = append(parts, changes[0].Subject+": "+change(changes[0]))
		} else if len(p.Notes) > 0 {
			// A note may start with the same figures.
			_, why, _ := strings.Cut(p.Notes[0], ": ")
			parts = append(parts, cmp.Or(why, p.Notes[0]))
		}
		h.Summary = clip(oneLine(strings.Join(parts, " · ")), maxProse)
	}
	return h
}

// cell returns the figure that colours a cell of the heat map, and its text.
func cell(m *measure.Measurement) (float64, string) {
	switch {
	case m.TimedOut:
		return m.Cost, "timeout"
	case !counted(m):
		return m.Cost, "~" + number(m.Cost)
	}
	return float64(m.Pages), number(m.Pages)
}
