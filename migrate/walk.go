package migrate

import (
	"context"
	"errors"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
)

// track follows one query along a route.
type track struct {
	*planguard.Probe
	// baseline is the lock's entry, if it applies to the route.
	baseline *planguard.Baseline
	// locked follows the query's locked text, if that differs, until the new text runs.
	locked *track
	// last is the measurement whose values are kept.
	last *planguard.Measurement
	// visits holds an outcome for each stage at which the query was measured.
	visits   []visit
	findings []rules.Finding
}

type visit struct {
	stage *stage
	planguard.Outcome
	// production is the estimate under production's statistics.
	production planguard.Outcome
}

// resume takes up the track where the lock left it. The locked values are used
// again only if the rows that they came from are made the same way.
func (t *track) resume(sameRows bool) {
	resumed := t
	if b := t.baseline; b.Hash != t.Hash {
		queries := query.Parse(t.File, b.SQL)
		if len(queries) != 1 || queries[0].Err != nil {
			return
		}
		old := &planguard.Probe{Query: queries[0], ID: t.ID, Hash: b.Hash}
		old.Name, old.Role, old.Settings = t.Name, b.Role, b.Settings
		t.locked = &track{Probe: old}
		resumed = t.locked
	}
	if sameRows {
		resumed.last = &t.baseline.Measurement
	}
}

// ran reports whether the query has been measured without an error.
func (t *track) ran() bool {
	for _, v := range t.visits {
		if v.Err == nil {
			return true
		}
	}
	return false
}

func (t *track) latest() visit { return t.visits[len(t.visits)-1] }

// journey is how far a walk came.
type journey struct {
	stages []*stage
	// failure is the step that could not be applied, if any.
	failure *migrationError
}

func (j journey) end() *stage { return j.stages[len(j.stages)-1] }

// walk measures the tracks at the route's base, and after each step that may reach them.
func (s *Session) walk(ctx context.Context, p *project, r route, tracks []*track) (journey, error) {
	var j journey
	arrive := func(st *stage, err error) error {
		if err != nil {
			return err
		}
		j.stages = append(j.stages, st)
		return s.visit(ctx, p, st, tracks)
	}
	if err := arrive(s.base(ctx, p, r.base)); err != nil {
		return j, err
	}
	for i, m := range r.steps {
		p.Progress(m.Name, i, len(r.steps))
		err := arrive(s.toward(ctx, p, j.end(), m))
		if err == nil && j.end().kind == isRefresh {
			err = arrive(s.toward(ctx, p, j.end(), m))
		}
		// In a history, each migration was deployed on its own.
		if err == nil && !r.locked {
			err = s.reviewStatistics(ctx, p, j.end(), tracks, j.end().unanalyzed)
		}
		if err == nil && j.end().seedsDue {
			err = arrive(s.seeded(ctx, p, j.end()))
		}
		if failure, ok := errors.AsType[*migrationError](err); ok && ctx.Err() == nil && failure.migration == m {
			j.failure = failure
			return j, nil
		} else if err != nil {
			return j, err
		}
	}
	s.bench.discard(ctx, j.end().next)
	j.end().next = nil
	if !r.locked {
		return j, nil
	}
	return j, s.reviewStatistics(ctx, p, j.end(), tracks, stillUnanalyzed(j.stages))
}

// visit measures, at one stage, the tracks whose outcome it may have changed.
func (s *Session) visit(ctx context.Context, p *project, st *stage, tracks []*track) error {
	var due []*track
	var tasks []planguard.Task
	add := func(t *track) {
		// A timeout is too dear to repeat at every step, but the last must settle it.
		final := t.last != nil && t.last.TimedOut && st.migration() == p.history.Migrations[len(p.history.Migrations)-1]
		if len(t.visits) == 0 || p.Exhaustive || final || st.effect.reaches(t.Probe, t.latest().Outcome) {
			due, tasks = append(due, t), append(tasks, planguard.Task{Probe: t.Probe, Last: t.last})
		}
	}
	for _, t := range tracks {
		if t.locked != nil && !t.ran() {
			add(t.locked)
		}
		add(t)
	}
	outcomes, err := s.measure(ctx, p, st, tasks)
	if err != nil {
		return err
	}
	for i, t := range due {
		t.visits = append(t.visits, visit{stage: st, Outcome: outcomes[i]})
		if m := outcomes[i].Measurement; m != nil {
			t.last = m
		}
	}
	return s.estimateProduction(ctx, p, st, due)
}

// measure runs tasks at a stage. The stage is not even opened if it knows all their outcomes.
func (s *Session) measure(ctx context.Context, p *project, st *stage, tasks []planguard.Task) ([]planguard.Outcome, error) {
	if outcomes, known := st.memo.RecallAll(tasks); known {
		return outcomes, nil
	}
	db, err := s.bench.open(ctx, p, st)
	if err != nil {
		return nil, err
	}
	return db.Measure(ctx, tasks)
}
