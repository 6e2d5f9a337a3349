package reports

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
)

// A harm is the figure of a query that grew the most.
type harm struct {
	label         string
	before, after float64
}

func (h harm) ratio() float64 { return h.after / max(h.before, 1) }

func (h harm) String() string { return h.label + " " + growth(h.before, h.after) }

func rowsRead(m *measure.Measurement) (rows int64) {
	for _, a := range m.Tables {
		rows += a.RowsRead()
	}
	return rows
}

// counted reports whether the pages are known. A plan that was captured without BUFFERS has read rows, and shows none.
func counted(m *measure.Measurement) bool { return m.Executed && (m.Pages > 0 || rowsRead(m) == 0) }

// harmOf weighs pages and rows read, or the cost of a query that was not
// executed, and the cost under production's statistics. The query must have run.
func harmOf(q *planguard.QueryResult) harm {
	before, after := cmp.Or(q.Before, q.After), q.After
	harms := []harm{{"cost", before.Cost, after.Cost}}
	if counted(before) && counted(after) {
		harms = []harm{{"pages", float64(before.Pages), float64(after.Pages)}}
		if was, now := rowsRead(before), rowsRead(after); now > was {
			harms = append(harms, harm{labelRowsRead, float64(was), float64(now)})
		}
	}
	if e := q.Production; e != nil && e.Before != nil && e.After != nil && e.After.Cost > e.Before.Cost && len(e.Changes) > 0 {
		harms = append(harms, harm{"production cost", e.Before.Cost, e.After.Cost})
	}
	return slices.MaxFunc(harms, func(a, b harm) int { return cmp.Compare(a.ratio(), b.ratio()) })
}

// broken reports whether the server now refuses a query.
func broken(q *planguard.QueryResult) bool {
	return q.After == nil || slices.ContainsFunc(q.Reasons, func(r judge.Reason) bool { return r.Kind == judge.KindError })
}

// worstFirst sorts queries: the broken, those that time out, then the others by their harm.
func worstFirst(qs []*planguard.QueryResult) []*planguard.QueryResult {
	size := func(q *planguard.QueryResult) float64 {
		switch {
		case broken(q):
			return math.Inf(1)
		case q.After.TimedOut:
			return math.MaxFloat64
		}
		return harmOf(q).ratio()
	}
	pages := func(q *planguard.QueryResult) int64 { return cmp.Or(q.After, &measure.Measurement{}).Pages }
	slices.SortStableFunc(qs, func(a, b *planguard.QueryResult) int {
		return cmp.Or(cmp.Compare(size(b), size(a)), cmp.Compare(pages(b), pages(a)))
	})
	return qs
}

func (v *view) failures() []*planguard.QueryResult { return worstFirst(v.with(planguard.Failed)) }

// gravest says in a few words what is most wrong with a query, or how much its work changed.
func gravest(q *planguard.QueryResult) string {
	const most = 90
	switch {
	case broken(q):
		i := slices.IndexFunc(q.Reasons, func(r judge.Reason) bool { return r.Kind == judge.KindError })
		if i < 0 {
			return "does not run"
		}
		// The server's message follows its place in the query's file.
		text := q.Reasons[i].Text
		if place, message, ok := strings.Cut(text, ": "); ok && strings.HasPrefix(place, q.File) {
			text = message
		}
		return "does not run: " + clip(text, most)
	case q.After.TimedOut:
		return "timed out"
	}
	// A query can fail on no more work: by a lost order, other rows or a finding.
	switch h := harmOf(q); {
	case q.Status == planguard.Failed && h.ratio() <= 1.1 && len(q.Reasons) > 0:
		return clip(join(" ", q.Reasons[0].Label, q.Reasons[0].Text), most)
	case h.label == labelRowsRead:
		return fmt.Sprintf("%s %s → %s, pages %s → %s", h.label, number(h.before), number(h.after), number(q.Before.Pages), number(q.After.Pages))
	default:
		return h.String()
	}
}

// shortFigure is a query's figure, or the rows that it reads if it failed on no more pages.
func shortFigure(q *planguard.QueryResult) string {
	if q.Status == planguard.Failed && !broken(q) && q.Before != nil && q.After.Pages <= q.Before.Pages {
		if h := harmOf(q); h.label == labelRowsRead {
			return number(h.before) + " → " + number(h.after) + " rows"
		}
	}
	return figure(q)
}

// A cause is one culprit statement, with the failed queries that it harmed.
type cause struct {
	judge.Blame
	queries int
}

// causes lists the migrations' statements that the run failed by, that of the worst failure first.
func (v *view) causes() []cause {
	var causes []cause
	for _, q := range v.failures() {
		for _, b := range open(q) {
			if b.Statement == "" {
				continue
			}
			i := slices.IndexFunc(causes, func(c cause) bool { return c.Version == b.Version && c.Line == b.Line })
			if i < 0 {
				i, causes = len(causes), append(causes, cause{Blame: b})
			}
			causes[i].queries++
			causes[i].Effect = cmp.Or(causes[i].Effect, b.Effect)
		}
	}
	return causes
}

// shortCulprit is culprit without the migration's folder.
func (v *view) shortCulprit(b judge.Blame) string {
	if b.File != "" {
		b.File = path.Base(b.File)
	}
	return v.culprit(b)
}

// briefStatement puts a culprit statement on one short line.
func briefStatement(b judge.Blame) string { return clip(oneLine(statement(b)), 100) }

// changers returns the migrations since the base that changed a query's plan, or its work by much.
func changers(q *planguard.QueryResult) []int64 {
	var versions []int64
	var last *measure.Measurement
	for i := range q.Timeline {
		p := &q.Timeline[i]
		if p.Past || p.Measurement == nil {
			continue
		}
		if p.Version != 0 && (p.Grew || p.Gained || last != nil && replanned(last, p.Measurement)) {
			versions = append(versions, p.Version)
		}
		last = p.Measurement
	}
	return versions
}

// replanned reports whether a plan has another shape or another index.
func replanned(before, after *measure.Measurement) bool {
	return before.Shape != after.Shape ||
		slices.ContainsFunc(plan.Diff(before.Plan, after.Plan), func(c plan.Change) bool { return c.Kind == plan.AccessChanged })
}

// shifted reports whether migrations changed a query's work by much, and left it changed.
func shifted(q *planguard.QueryResult) bool {
	return q.Before != nil && q.After != nil && q.Before.Pages != q.After.Pages && len(changers(q)) > 0
}
