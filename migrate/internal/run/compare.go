package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/migrate/internal/walk"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
)

// Side is one server of a comparison, with the project as it is to run there.
type Side struct {
	Project *project.Project
	Server  scratch.Config

	builder stage.Builder
	route   project.Route
	walk    *walk.Walk
}

// Compare fills in the result of compare. The base's measurements are the
// baselines, and the change of server is each query's one event.
func Compare(ctx context.Context, base, target Side, opts Options, result *planguard.Result) error {
	defer base.builder.Close()
	defer target.builder.Close()
	group, building := errgroup.WithContext(ctx)
	group.Go(func() error { return base.build(building, opts) })
	group.Go(func() error { return target.build(building, opts) })
	err := group.Wait()
	if err == nil {
		err = compare(ctx, &base, &target, opts, result)
	}
	if err != nil {
		return target.builder.Abandon(ctx, err)
	}
	return nil
}

// build applies every migration, as when a lock is made.
func (s *Side) build(ctx context.Context, opts Options) (err error) {
	if s.route, err = s.Project.Route(true, opts.To); err != nil {
		return err
	}
	s.route.Locked = false
	if err := s.builder.Start(ctx, s.Project, s.Server, opts.Measure); err != nil {
		return err
	}
	if _, err := walk.Run(ctx, &s.builder, s.route, nil, false); err != nil {
		return fmt.Errorf("on %s: %w", s.builder.Server(), err)
	}
	return nil
}

func compare(ctx context.Context, base, target *Side, opts Options, result *planguard.Result) (err error) {
	p := target.Project
	result.Server = base.builder.Server() + " → " + target.builder.Server()
	result.Found, result.Notes = p.Layout.Found, p.Unused()
	before, after := walk.Tracks(base.Project, base.route, false), walk.Tracks(p, target.route, false)
	if len(before) != len(after) {
		return errors.New("the queries changed while they were being read")
	}
	if base.walk, err = walk.Run(ctx, &base.builder, base.route, before, false); err != nil {
		return err
	}
	for i, t := range after {
		t.Adopt(before[i])
	}
	if target.walk, err = walk.Run(ctx, &target.builder, target.route, after, false); err != nil {
		return err
	}
	if err := compareServers(ctx, base, target, opts.Timing, result); err != nil {
		return err
	}

	opts.Policy.Update, opts.Policy.CheckRows = false, true
	opts.Policy.Limits.IgnoreCost = base.builder.Major() != target.builder.Major()
	subjects := make([]planguard.Subject, len(p.Probes))
	for i, probe := range p.Probes {
		if subjects[i].Probe = probe; probe.Runs() {
			was, now := before[0].Latest(), after[0].Latest()
			e := judge.Evidence{Origin: judge.Scratch, Catalog: now.Stage.Catalog, Measured: moved(was.Outcome, now.Outcome)}
			if was.Production.Profile != nil && now.Production.Profile != nil {
				e.Production = moved(was.Production, now.Production)
			}
			subjects[i].Evidence, subjects[i].Timing = e, after[0].Timing
			before, after = before[1:], after[1:]
		}
	}
	if err := conclude(ctx, &target.builder, p, target.walk, subjects, opts, result); err != nil {
		return err
	}
	result.Complete(p.Selection, nil)
	return nil
}

// moved is the history of a query that went from one server to another.
func moved(was, now measure.Outcome) judge.History {
	ran := was.Err == nil
	return judge.History{Baseline: was.Profile, Ran: ran, SameRows: ran, Events: []*judge.Event{{Cause: judge.CauseEnvironment, Outcome: now}}}
}

// compareServers notes where the two servers' statistics differ, and times the queries on both.
func compareServers(ctx context.Context, base, target *Side, runs int, result *planguard.Result) (err error) {
	var sides [2]measure.Side
	var hashes [2]map[string]string
	for i, s := range []*Side{base, target} {
		if sides[i].Database, err = s.builder.Open(ctx, s.walk.End()); err != nil {
			return err
		}
		if hashes[i], err = statistics(ctx, sides[i].Database); err != nil {
			return err
		}
		for _, t := range s.walk.Tracks {
			sides[i].Tasks = append(sides[i].Tasks, t.Task())
		}
	}
	maps.DeleteFunc(hashes[0], func(column, hash string) bool { return hashes[1][column] == hash })
	if columns := slices.Sorted(maps.Keys(hashes[0])); len(columns) > 0 {
		result.Notes = append(result.Notes, "The servers' statistics of the same rows differ for "+strings.Join(columns, ", ")+"; that may explain a changed plan.")
	}
	if runs == 0 {
		return nil
	}
	timings, err := measure.Time(ctx, sides[0], sides[1], runs)
	for i, timing := range timings {
		target.walk.Tracks[i].Timing = timing
	}
	return err
}

// statistics returns a hash of each column's statistics, by table and column.
func statistics(ctx context.Context, db *measure.Database) (map[string]string, error) {
	rows, err := pg.Rows[struct{ Name, Hash string }](ctx, db.Conn(), `
		SELECT tablename || '.' || attname AS name,
		       md5(concat_ws('|', null_frac, n_distinct, most_common_vals, most_common_freqs, histogram_bounds, round(correlation::numeric, 3))) AS hash
		FROM pg_stats WHERE schemaname NOT IN ('pg_catalog', 'information_schema') ORDER BY schemaname, inherited`)
	hashes := map[string]string{}
	for _, r := range rows {
		hashes[r.Name] += r.Hash
	}
	return hashes, err
}
