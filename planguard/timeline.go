package planguard

import (
	"cmp"
	"slices"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
)

// Point is a query's state after one migration. It compares with the point
// before it, except at the base, where it compares with Locked.
type Point struct {
	// Version is the migration's; 0 stands for the base.
	Version int64
	// Past is set for the history that comes before the base. Version 0 is then the empty database.
	Past  bool
	State judge.State
	// Measurement is nil when the query did not run; Error then says why.
	Measurement *measure.Measurement
	Error       string
	// Locked is the baseline's measurement. It is set only at the base.
	Locked *measure.Measurement

	// Grew is set when the work grew past the limits here, whether or not that
	// counts as worse, and Gained when it fell by as much.
	Grew, Gained bool
	// Reasons say how the query got worse here. Notes explain any other difference.
	Reasons []judge.Reason
	Notes   []string
}

// timeline returns the query's state at the base, and after each migration that changed its state or figures.
func (c *conclusion) timeline() []Point {
	history := c.subject.Evidence.Measured
	if !history.Replayed || len(c.verdict.States) == 0 {
		return nil
	}
	t := tracer{limits: c.review.Policy.Limits, set: c.tracedSet()}
	if history.Events[0].Version == 0 && !history.Foreign {
		t.before = history.Baseline
	}
	for i, state := range c.verdict.States {
		t.take(history.Events[i], state)
	}
	t.flush()
	return t.points
}

// tracedSet returns the set of values that shows the query's harm, if it has met any.
func (c *conclusion) tracedSet() measure.Set {
	m := c.verdict.Decisive.After
	if c.verdict.Status != Failed && len(c.verdict.Culprits) > 0 {
		m = cmp.Or(c.verdict.Culprits[0].After, m)
	}
	return cmp.Or(m, &measure.Measurement{}).Set
}

// tracer turns events into points, one for all the events of a migration.
type tracer struct {
	limits judge.Limits
	set    measure.Set
	points []Point

	// open is the point being made. before and after are the profiles around it.
	open          *Point
	before, after measure.Profile
	// remade is the profile on rows that were generated anew for the next migration.
	remade measure.Profile
}

func (t *tracer) pick(p measure.Profile) *measure.Measurement {
	return cmp.Or(p.With(t.set), p.First())
}

func (t *tracer) take(e *judge.Event, state judge.State) {
	if e.Refresh {
		// It bears the version of the migration before, whose doing it is not.
		t.flush()
		t.remade = e.Outcome.Profile
		return
	}
	if t.open != nil && t.open.Version != e.Version {
		t.flush()
	}
	if t.open == nil {
		t.open = &Point{Version: e.Version}
	}
	p := t.open
	if p.State != judge.StateHealed || state != judge.StateOK {
		p.State = state
	}
	t.after, p.Measurement, p.Error = e.Outcome.Profile, t.pick(e.Outcome.Profile), ""
	if e.Outcome.Err != nil {
		p.Error = e.Outcome.Err.Message
	}
	switch {
	case t.before == nil || t.after == nil:
	case e.Cause == judge.CauseQuery:
		p.Notes = append(p.Notes, "the query's edited text takes over here")
	case e.Cause == judge.CauseData && e.Version != 0:
		p.Notes = append(p.Notes, "seeds were loaded after this migration")
	}
}

// flush completes the open point, and keeps it if it differs from the last.
func (t *tracer) flush() {
	p := t.open
	if p == nil {
		return
	}
	if p.Version == 0 {
		p.Locked = t.pick(t.before)
	}
	if t.before != nil && t.after != nil {
		t.explain(p)
	}
	if len(t.points) == 0 || p.Grew || p.Gained || !alike(&t.points[len(t.points)-1], p) {
		t.points = append(t.points, *p)
	}
	t.open, t.before, t.remade = nil, t.after, nil
}

// explain says what a point's figures owe to its migration, and what to anything else.
func (t *tracer) explain(p *Point) {
	before, now := t.before, p.Measurement
	if t.remade != nil {
		before = t.remade
		work, _ := judge.Grew(t.pick(before), now, t.limits)
		p.Notes = append(p.Notes, "the rows were generated anew for this migration; on those, "+work.Unit+" "+plan.Number(work.Before)+" → "+plan.Number(work.After))
	}
	was := t.pick(before)
	if !sameValues(t.pick(t.before), now) {
		p.Notes = append(p.Notes, "it was measured with other values than before")
	}
	_, p.Grew = judge.Grew(was, now, t.limits)
	_, p.Gained = judge.Grew(now, was, t.limits)

	step := judge.Compare(before, t.after, t.limits)
	harmed := p.State == judge.StateWorse || p.State == judge.StateBroken
	switch {
	case step.Worse && harmed && step.After == now:
		p.Reasons = step.Reasons
	case step.Worse && harmed:
		for _, r := range step.Reasons {
			p.Notes = append(p.Notes, "with other values: "+r.Label+" "+r.Text)
		}
	case p.Grew && !harmed && !step.Inconclusive && len(p.Notes)+len(step.Notes) == 0:
		p.Notes = append(p.Notes, "it is no worse than its baseline")
	default:
		p.Notes = append(p.Notes, step.Notes...)
	}
}

func sameValues(a, b *measure.Measurement) bool {
	return slices.EqualFunc(a.Values, b.Values, func(x, y query.Value) bool {
		return x.Text == y.Text || x.Text != nil && y.Text != nil && *x.Text == *y.Text
	})
}

func alike(a, b *Point) bool {
	x, y := a.Measurement, b.Measurement
	if x == nil || y == nil {
		return a.State == b.State && x == y && a.Error == b.Error
	}
	sameReading := func(x, y measure.Access) bool {
		return x.RowsRead() == y.RowsRead() && slices.EqualFunc(x.Indexes, y.Indexes, func(x, y measure.Index) bool { return x.Name == y.Name })
	}
	return (a.State == b.State || a.State == judge.StateHealed && b.State == judge.StateOK) && len(b.Reasons) == 0 &&
		x.Shape == y.Shape && x.Pages == y.Pages && x.Cost == y.Cost && x.Rows == y.Rows && slices.EqualFunc(x.Tables, y.Tables, sameReading)
}
