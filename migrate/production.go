package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/planguard/planguard/migrate/internal/stats"
	"github.com/planguard/planguard/planguard"
)

// bindStatistics gives a newly built stage its model of production: that of the
// file at the base, and after that its parent's, followed through the step.
func (w *workbench) bindStatistics(ctx context.Context, p *project, st *stage) error {
	if p.stats == nil {
		return nil
	}
	db, err := w.open(ctx, p, st)
	if err != nil {
		return err
	}
	if st.parent == nil {
		st.model, err = stats.Bind(ctx, db.Conn(), st.catalog, p.stats)
	} else {
		if st.model = st.parent.model.Clone(); st.remade {
			err = st.model.Rebind(ctx, db.Conn(), st.catalog)
		}
		if err == nil {
			err = st.model.Follow(ctx, db.Conn(), st.catalog)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", p.relative(p.Stats), err)
	}
	st.model.Lacking = slices.DeleteFunc(st.model.Lacking, func(table string) bool { return table == p.history.Table() })
	return nil
}

// estimateProduction plans the queries that were just measured once more, with
// production's statistics and sizes in place of the scratch database's.
func (s *Session) estimateProduction(ctx context.Context, p *project, st *stage, tracks []*track) error {
	tracks = slices.DeleteFunc(slices.Clone(tracks), func(t *track) bool { return t.latest().Err != nil })
	if st.model == nil || len(tracks) == 0 {
		return nil
	}
	tasks := make([]planguard.Task, len(tracks))
	used := map[string]bool{}
	for i, t := range tracks {
		tasks[i] = planguard.Task{Probe: t.Probe, Last: t.last, Estimate: true, Fit: st.typical}
		for _, name := range t.latest().Relations {
			used[name] = true
		}
	}
	outcomes, known := st.memo.RecallAll(tasks)
	if !known {
		db, err := s.bench.open(ctx, p, st)
		if err != nil {
			return err
		}
		var tables []uint32
		for _, t := range st.catalog.Tables {
			if used[t.Name] {
				tables = append(tables, t.OID)
			}
		}
		err = st.model.With(ctx, db.Conn(), s.bench.server.DataDir(), func() (err error) {
			outcomes, err = db.Measure(ctx, tasks)
			return err
		}, tables...)
		if err != nil {
			return fmt.Errorf("plan with production's statistics: %w", err)
		}
	}
	for i, t := range tracks {
		t.visits[len(t.visits)-1].production = outcomes[i]
	}
	return nil
}

// typical returns a value for a parameter that fits production's statistics.
func (st *stage) typical(uses []planguard.Use, param int) (string, bool) {
	u := uses[param]
	if u.Table == nil || u.Wrapped {
		return "", false
	}
	boundedBelow := slices.ContainsFunc(uses, func(other planguard.Use) bool {
		return other.How == planguard.Range && !other.Upper && other.Table == u.Table && other.Column == u.Column
	})
	var how stats.Use
	switch {
	case u.How == planguard.Equality:
		how = stats.Equal
	case u.How != planguard.Range:
		return "", false
	case !u.Upper:
		how = stats.Lower
	case boundedBelow:
		how = stats.Upper
	default:
		how = stats.Below
	}
	return st.model.Typical(u.Table.OID, u.Column, how)
}

// inProduction returns the track of a query's estimates under production's statistics.
func (t *track) inProduction() *track {
	if t == nil {
		return nil
	}
	estimates := &track{Probe: t.Probe, baseline: t.baseline, locked: t.locked.inProduction()}
	for _, v := range t.visits {
		if v.production.Measurement != nil {
			estimates.visits = append(estimates.visits, visit{stage: v.stage, Outcome: v.production})
		}
	}
	return estimates
}

// judgeProduction judges those estimates as the measurements were judged. A
// query fails if either is worse.
func (tr trial) judgeProduction(t *track, r *planguard.QueryResult) {
	last := t.latest().production
	if last.Err != nil {
		r.Notes = append(r.Notes, "it cannot be planned with production's statistics: SQLSTATE "+last.Err.Code)
	}
	if last.Measurement == nil {
		return
	}
	var reference *planguard.Measurement
	if t.baseline != nil {
		reference = t.baseline.Production
	}
	var estimated planguard.QueryResult
	if !tr.Update {
		t = t.inProduction()
		tr.sameData = tr.sameData && (tr.lock.Environment == nil || tr.lock.Environment.Stats == tr.statsHash)
		reference = tr.tell(t, reference, tr.chapters(t), &estimated).reference
	}
	estimated.Assess(reference, last.Measurement, tr.Policy())
	r.Production = &planguard.Estimates{Before: estimated.Before, After: estimated.After, Changes: estimated.Changes}
	if estimated.Status == planguard.Failed && r.Status != planguard.Errored {
		r.Fail(planguard.Reason{Label: "cost", Text: "its plan is worse under production's statistics"})
		addBlame(r, slices.DeleteFunc(estimated.Blame, func(b planguard.Blame) bool { return !b.Open() }))
	}
}
