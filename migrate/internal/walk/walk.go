// Package walk measures queries along a route: at its base, and again after each
// step that may have changed what they do. It gathers evidence and judges nothing.
package walk

import (
	"context"
	"errors"
	"slices"

	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/rules"
)

// Walk is how far a route was followed, and what the queries did on the way.
type Walk struct {
	Route  project.Route
	Tracks []*Track
	Stages []*stage.Stage
	// Failure is the step that could not be applied, if any.
	Failure *stage.MigrationError
	// Rollouts holds what an [Observer] has seen of each step, by its version.
	Rollouts map[int64]*rules.Rollout

	builder    *stage.Builder
	exhaustive bool
}

// Run walks the route. If exhaustive, it measures every query after every step.
// A step that fails ends the walk without an error; a base that fails is a [*stage.MigrationError].
func Run(ctx context.Context, builder *stage.Builder, r project.Route, tracks []*Track, exhaustive bool, observers ...Observer) (*Walk, error) {
	w := &Walk{Route: r, Tracks: tracks, builder: builder, exhaustive: exhaustive}
	for st, err := range builder.Along(ctx, r) {
		if err == nil {
			err = w.Visit(ctx, st)
		}
		for _, observe := range observers {
			if err == nil {
				err = observe(ctx, w, st)
			}
		}
		// With no lock the route is a history, in which each migration was deployed on its own.
		if err == nil && !r.Locked {
			w.noteUnanalyzed(st, st.Unanalyzed)
		}
		if failure, ok := errors.AsType[*stage.MigrationError](err); ok && ctx.Err() == nil && st != nil && failure.Migration == st.Migration() && len(w.Stages) > 0 {
			w.Failure = failure
			return w, nil
		} else if err != nil {
			return nil, err
		}
	}
	if r.Locked {
		w.noteUnanalyzed(w.End(), stillUnanalyzed(w.Stages))
	}
	return w, nil
}

// End returns the last stage that was reached.
func (w *Walk) End() *stage.Stage { return w.Stages[len(w.Stages)-1] }

// visit measures, at one stage, the tracks whose outcome it may have changed.
func (w *Walk) visit(ctx context.Context, st *stage.Stage) error {
	final := len(w.Route.Steps) > 0 && st.Migration() == w.Route.Steps[len(w.Route.Steps)-1]
	var due []*Track
	add := func(t *Track) {
		if st.Parent != nil {
			t.last = w.builder.Carry(st, t.last)
		}
		// A timeout is too dear to repeat at every step, but the last must settle it.
		if len(t.Visits) == 0 || w.exhaustive || final && slices.ContainsFunc(t.last, timedOut) || st.Affects(t.Probe, t.Latest().Outcome) {
			due = append(due, t)
		}
	}
	for _, t := range w.Tracks {
		if t.Locked != nil && !t.ran() {
			add(t.Locked)
		}
		add(t)
	}
	outcomes, err := w.builder.Measure(ctx, st, tasksOf(due))
	if err != nil {
		return err
	}
	var relations []string
	for i, t := range due {
		t.Visits = append(t.Visits, Visit{Stage: st, Outcome: outcomes[i]})
		if outcomes[i].Err != nil {
			continue
		}
		before := t.last
		t.last, relations = outcomes[i].Profile, append(relations, outcomes[i].Relations...)
		if before != nil && st.Parent != nil {
			if err := w.resistLures(ctx, st, t, before); err != nil {
				return err
			}
		}
	}

	due = slices.DeleteFunc(due, func(t *Track) bool { return t.Latest().Outcome.Err != nil })
	slices.Sort(relations)
	estimates, err := w.builder.Estimate(ctx, st, tasksOf(due), slices.Compact(relations))
	for i, estimate := range estimates {
		due[i].Visits[len(due[i].Visits)-1].Production = estimate
	}
	return err
}

func timedOut(m *measure.Measurement) bool { return m.TimedOut }

func tasksOf(tracks []*Track) []measure.Task {
	tasks := make([]measure.Task, len(tracks))
	for i, t := range tracks {
		tasks[i] = t.Task()
	}
	return tasks
}
