package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
)

// Server is one side of a [Compare].
type Server struct {
	scratch.Config
	// Settings apply to every query on this side.
	Settings map[string]string
}

// side is one server of a comparison, with what was measured on it.
type side struct {
	session Session
	project *project
	stage   *stage
	queries []planguard.QueryResult
	tracks  []*track
	results []*planguard.QueryResult
}

// Compare runs the same migrations, rows and queries on two servers, and judges
// the target against the base: by plans, pages and results, and by costs only
// within one major version. It reads no baselines from the lock and writes none.
func Compare(ctx context.Context, cfg Config, base, target Server) *planguard.Result {
	result := &planguard.Result{Command: "compare", FailOn: cfg.FailOn}
	var a, b side
	defer a.session.Close()
	defer b.session.Close()

	group, building := errgroup.WithContext(ctx)
	group.Go(func() error { return a.build(building, cfg, base) })
	group.Go(func() error { return b.build(building, cfg, target) })
	err := group.Wait()
	if err == nil {
		err = compare(ctx, &a, &b, result)
	}
	if err != nil {
		result.Problems = append(result.Problems, b.session.abandon(ctx, cfg, err))
	}
	return result
}

func (s *side) build(ctx context.Context, cfg Config, server Server) (err error) {
	// Every migration belongs to the base, as when a lock is made.
	cfg.Update, cfg.Server = true, server.Config
	cfg.Defaults = cfg.Defaults.Merge(query.Options{Settings: server.Settings})
	if s.project, err = load(cfg); err != nil {
		return err
	}
	r, err := s.project.route()
	if err != nil {
		return err
	}
	if err := s.session.start(ctx, s.project); err != nil {
		return err
	}
	s.session.walked = map[string]bool{}
	s.queries = make([]planguard.QueryResult, len(s.project.probes))
	s.tracks, s.results = s.project.tracks(route{}, s.queries)
	if s.stage, err = s.session.base(ctx, s.project, r.base); err != nil {
		return fmt.Errorf("on %s: %w", s.session.describe(), err)
	}
	return nil
}

func compare(ctx context.Context, a, b *side, result *planguard.Result) error {
	result.Server = a.session.describe() + " → " + b.session.describe()
	result.Found, result.Notes = a.project.layout.Found, a.project.notes()
	if len(a.tracks) != len(b.tracks) {
		return errors.New("the queries changed while they were being read")
	}
	if err := a.session.visit(ctx, a.project, a.stage, a.tracks); err != nil {
		return err
	}
	for i, t := range b.tracks {
		t.last = a.tracks[i].last
	}
	if err := b.session.visit(ctx, b.project, b.stage, b.tracks); err != nil {
		return err
	}

	sameMajor := a.session.bench.server.Version().Major == b.session.bench.server.Version().Major
	policy := b.project.Policy()
	policy.Update, policy.IgnoreCost = false, !sameMajor
	var sides [2]planguard.Side
	var timed []*planguard.QueryResult
	for i, t := range b.tracks {
		if judgeSides(a.tracks[i], t, b.results[i], policy) {
			sides[0].Tasks = append(sides[0].Tasks, planguard.Task{Probe: a.tracks[i].Probe, Last: a.tracks[i].last})
			sides[1].Tasks = append(sides[1].Tasks, planguard.Task{Probe: t.Probe, Last: t.last})
			timed = append(timed, b.results[i])
		}
	}

	var hashes [2]map[string]string
	for i, s := range []*side{a, b} {
		db, err := s.session.bench.open(ctx, s.project, s.stage)
		if err == nil {
			hashes[i], err = statistics(ctx, db)
		}
		if err != nil {
			return err
		}
		sides[i].Database = db
	}
	maps.DeleteFunc(hashes[0], func(column, hash string) bool { return hashes[1][column] == hash })
	if columns := slices.Sorted(maps.Keys(hashes[0])); len(columns) > 0 {
		result.Notes = append(result.Notes, "The servers' statistics of the same rows differ for "+strings.Join(columns, ", ")+"; that may explain a changed plan.")
	}
	if b.project.Timing > 0 {
		if err := planguard.Time(ctx, sides[0], sides[1], b.project.Timing, timed); err != nil {
			return err
		}
	}
	result.Queries, result.Tables, result.Evidence = b.queries, tables(b.stage), b.project.evidence(b.stage)
	result.RequireVerdict()
	return nil
}

// judgeSides gives a query's verdict on the target, and reports whether it ran on both sides.
func judgeSides(base, target *track, r *planguard.QueryResult, policy planguard.Policy) bool {
	before, after := base.latest(), target.latest()
	switch {
	case before.Err != nil && after.Err != nil:
		r.Refuse(planguard.Errored, target.Probe, after.Err)
	case after.Err != nil:
		r.Refuse(planguard.Failed, target.Probe, after.Err)
	default:
		r.Assess(before.Measurement, after.Measurement, policy)
	}
	if before.Err == nil && after.Err == nil {
		same := after.Measurement
		if after.Revalued && after.Stale != nil {
			same = after.Stale
		}
		if difference := planguard.CompareResults(before.Measurement.Result, same.Result); difference != "" && target.Checks(rules.ChangedResult) {
			r.Fail(planguard.Reason{Label: "rows", Text: "its result differs: " + difference})
		}
		if x, y := before.production.Measurement, after.production.Measurement; x != nil && y != nil {
			r.Production = &planguard.Estimates{Before: x, After: y, Changes: plan.Diff(x.Plan, y.Plan)}
		}
	}
	if r.Status == planguard.Failed {
		r.Blame = []planguard.Blame{{Cause: planguard.CauseEnvironment, Broke: after.Err != nil}}
	}
	return before.Err == nil && after.Err == nil
}

// statistics returns a hash of each column's statistics, by table and column.
func statistics(ctx context.Context, db *planguard.Database) (map[string]string, error) {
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
