package run

import (
	"context"
	"errors"
	"slices"

	"github.com/planguard/planguard/migrate/internal/blame"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/migrate/internal/walk"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/query"
)

// revisit takes the project's probes along another route. The walk is nil if the migrations cannot be applied in that order.
func revisit(ctx context.Context, builder *stage.Builder, p *project.Project, route project.Route, opts Options) (*walk.Walk, []planguard.Subject, error) {
	w, err := walk.Run(ctx, builder, route, walk.Tracks(p, route, true), opts.Exhaustive)
	if _, failed := errors.AsType[*stage.MigrationError](err); failed || err == nil && w.Failure != nil {
		return nil, nil, ctx.Err()
	} else if err != nil {
		return nil, nil, err
	}
	return w, blame.Subjects(p, w, driftOf(builder, p, w), opts.Policy.Limits), nil
}

func driftOf(builder *stage.Builder, p *project.Project, w *walk.Walk) project.Drift {
	base := w.Stages[0].Contents
	return p.Drift(w.Route, p.Environment(builder.Major(), base.Settings, base.Loaded))
}

// mostSuspects is how many locked migrations are tried as culprits. Each takes a database of its own.
const mostSuspects = 4

// blameLocked looks for the culprits of the queries that are worse or broken at
// the base though nothing locked has changed. A merge does that: one branch
// locks a query, and the other a migration that it never met. Each suspect is
// applied last, and a query that is fine until then takes that walk's evidence.
func blameLocked(ctx context.Context, builder *stage.Builder, p *project.Project, w *walk.Walk, subjects []planguard.Subject, opts Options) error {
	drift := driftOf(builder, p, w)
	suspects := map[*query.Probe][]*history.Migration{}
	at := map[*query.Probe]*planguard.Subject{}
	for i := range subjects {
		at[subjects[i].Probe] = &subjects[i]
	}
	few := *p
	few.Probes = nil
	for _, t := range w.Tracks {
		if t.Baseline != nil && t.Baseline.Origin == judge.Scratch && t.Baseline.Hash == t.Probe.Hash && unexplained(at[t.Probe].Evidence, drift.Server, opts.Policy) {
			few.Probes, suspects[t.Probe] = append(few.Probes, t.Probe), blame.LockedSuspects(t, w.Route.Base, opts.Policy.Limits)
		}
	}
	for range mostSuspects {
		if few.Probes = slices.DeleteFunc(few.Probes, func(probe *query.Probe) bool { return len(suspects[probe]) == 0 }); len(few.Probes) == 0 {
			break
		}
		suspect := suspects[few.Probes[0]][0]
		var again []planguard.Subject
		var err error
		for _, route := range w.Route.Without(suspect) {
			if _, again, err = revisit(ctx, builder, &few, route, opts); err != nil {
				return err
			} else if again != nil {
				break
			}
		}
		for i, probe := range few.Probes {
			suspects[probe] = slices.DeleteFunc(suspects[probe], func(m *history.Migration) bool { return m == suspect })
			if again != nil && blamesStep(again[i].Evidence, opts.Policy) {
				*at[probe], suspects[probe] = again[i], nil
			}
		}
	}
	return nil
}

// unexplained reports whether a locked query is worse or broken at the base, where nothing is known to have changed.
func unexplained(e judge.Evidence, otherServer bool, policy judge.Policy) bool {
	first := e.Measured.Events[0]
	if first.Cause != judge.CauseEnvironment || e.Unfinished {
		return false
	}
	v := judge.Decide(e, policy)
	return v.Rebased && !otherServer || v.Status == judge.Errored && first.Outcome.Err != nil ||
		v.Status == judge.Failed && slices.ContainsFunc(v.Culprits, func(c judge.Culprit) bool { return c.Event == first && c.HealedBy == nil })
}

// blamesStep reports whether a query fails, and was fine at the base.
func blamesStep(e judge.Evidence, policy judge.Policy) bool {
	v := judge.Decide(e, policy)
	return v.Status == judge.Failed && v.States[0] == judge.StateOK
}
