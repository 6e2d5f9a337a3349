package planguard

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
)

// checkLive gathers evidence about the probes on the user's own database, and concludes them.
func (cfg CheckConfig) checkLive(ctx context.Context, result *Result, probes []*query.Probe, moved map[string]string) error {
	db, err := measure.Open(ctx, cfg.Database, nil, cfg.Options)
	if err != nil {
		return err
	}
	defer db.Close()
	version, major := db.Version()
	result.Server = "PostgreSQL " + version + ", live database"
	settings, err := pg.PlannerSettings(ctx, db.Conn())
	if err != nil {
		return err
	}
	maps.Copy(result.Provenance.Settings, settings)

	subjects := make([]Subject, len(probes))
	var running []*Subject
	for i, p := range probes {
		if subjects[i].Probe, subjects[i].Was = p, moved[p.ID]; p.Runs() {
			running = append(running, &subjects[i])
		}
	}
	outcomes, err := measureLive(ctx, db, running)
	if err != nil {
		return err
	}
	var worse []*Subject
	lockedOn := 0
	for i, s := range running {
		b := cfg.Baselines[s.Probe.ID]
		s.Evidence = cfg.liveEvidence(db, s.Probe, b, outcomes[i])
		now := outcomes[i].Profile
		if b == nil || now == nil {
			continue
		}
		if !cfg.Policy.Update && judge.Compare(b.Profile, now, cfg.Policy.Limits).Worse && !now[0].TimedOut {
			worse, lockedOn = append(worse, s), max(lockedOn, b.Postgres)
		}
	}
	if outcomes, err = measureLive(ctx, db, worse); err != nil {
		return err
	}
	for i, s := range worse {
		s.Evidence.Repeat = outcomes[i].Profile.First()
	}
	if lockedOn != 0 && lockedOn != major {
		result.Notes = append(result.Notes, fmt.Sprintf("The queries were locked on PostgreSQL %d.", lockedOn))
	}
	return result.Conclude(ctx, Review{Dir: cfg.Selection.Dir, Policy: cfg.Policy, Database: db, Live: db, Prove: cfg.Prove, Private: true}, subjects)
}

// measureLive measures the subjects, with the values that they had if they were measured before.
func measureLive(ctx context.Context, db *measure.Database, subjects []*Subject) ([]measure.Outcome, error) {
	tasks := make([]measure.Task, len(subjects))
	for i, s := range subjects {
		tasks[i].Probe = s.Probe
		for _, e := range s.Evidence.Measured.Events {
			tasks[i].Last = e.Outcome.Profile
		}
	}
	outcomes, err := db.Measure(ctx, tasks)
	if err != nil {
		return nil, err
	}
	return outcomes, planReadings(ctx, db, tasks, outcomes)
}

// liveEvidence describes a query's outcome as one event since its baseline, which may be nil.
func (cfg CheckConfig) liveEvidence(db *measure.Database, p *query.Probe, b *Baseline, outcome measure.Outcome) judge.Evidence {
	event := &judge.Event{Outcome: outcome}
	e := judge.Evidence{Origin: judge.Live, Catalog: db.Catalog(), Measured: judge.History{Events: []*judge.Event{event}}}
	if b == nil {
		return e
	}
	e.Measured.Baseline, e.Measured.Ran = b.Profile, b.Origin != judge.Scratch && b.Hash == p.Hash
	resized := func(a measure.Access) bool {
		was := b.Profile[0].Access(a.Table).TableRows
		return was > 0 && float64(a.TableRows-was)*100 > float64(was)*cfg.Policy.Limits.Threshold
	}
	switch _, major := db.Version(); {
	case outcome.Err != nil:
	case b.Hash != p.Hash:
		event.Cause = judge.CauseQuery
	case slices.ContainsFunc(outcome.Profile[0].Tables, resized):
		event.Cause = judge.CauseData
	case b.Postgres != 0 && b.Postgres != major:
		event.Cause = judge.CauseEnvironment
	}
	return e
}
