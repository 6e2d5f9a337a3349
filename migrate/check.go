package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/textfile"
)

// check fills in the result. An error ends it early.
func (s *Session) check(ctx context.Context, p *project, result *planguard.Result) error {
	result.Found, result.Notes = p.layout.Found, p.notes()
	r, err := p.route()
	if err != nil {
		return err
	}
	if err := s.start(ctx, p); err != nil {
		return err
	}
	result.Server = s.describe()
	s.last, s.walked = p, map[string]bool{}

	queries := make([]planguard.QueryResult, len(p.probes))
	var past *retrospect
	if p.All && len(r.base) > 0 {
		if past, err = s.lookBack(ctx, p, r); err != nil {
			return p.failed(err, r, result)
		}
	}
	tracks, results := p.tracks(r, queries)
	j, err := s.walk(ctx, p, r, tracks)
	if err != nil {
		return p.failed(err, r, result)
	}

	env := s.environment(p, j.stages[0])
	tr := p.trial(r, env, result)
	for i, t := range tracks {
		tr.judge(t, j, results[i])
	}
	if err := s.review(ctx, tr, j, tracks, results, result); err != nil {
		return err
	}
	if err := s.timeSteps(ctx, p, j, tracks, results, result); err != nil {
		return err
	}
	if model := j.end().model; model != nil {
		result.Notes = append(result.Notes, model.Notes()...)
	}
	result.Queries, result.Tables, result.Evidence = queries, tables(j.end()), p.evidence(j.stages[0])
	result.Migrations = tr.migrations(j, queries)
	result.Gone = p.selection.Gone(result, p.lock.Queries, func(s planguard.Source) bool { return s != planguard.SourceCaptured })
	result.Problems = append(result.Problems, p.leftovers(j, r)...)
	past.addTo(result)
	result.RequireVerdict()
	s.prune(ctx)

	if p.Update && len(result.Problems) == 0 {
		return p.accept(ctx, r, env, result)
	}
	return nil
}

func (s *Session) describe() string {
	kind := "scratch database"
	if s.bench.server.Private() {
		kind = "private server"
	}
	return "PostgreSQL " + s.bench.server.Version().Full + ", " + kind
}

// tracks starts a result for each probe, and a track for each that is to be measured.
func (p *project) tracks(r route, queries []planguard.QueryResult) (tracks []*track, results []*planguard.QueryResult) {
	for i, probe := range p.probes {
		if queries[i] = planguard.NewQueryResult(p.Dir, probe); queries[i].Status != "" {
			continue
		}
		baseline := p.lock.Queries[probe.ID]
		if !r.locked || baseline == nil || baseline.Source == planguard.SourceCaptured {
			baseline = nil
		}
		t := &track{Probe: probe, baseline: baseline}
		// What a lock holds must not depend on the lock before it.
		if baseline != nil && !p.Update {
			t.resume(baseline.Source == planguard.SourceScratch && p.lock.Environment != nil && p.lock.Environment.Generator == populate.Version)
		}
		tracks, results = append(tracks, t), append(results, &queries[i])
	}
	return tracks, results
}

// environment describes what the base was measured under.
func (s *Session) environment(p *project, base *stage) lock.Environment {
	var data []string
	for _, seed := range slices.Concat(p.setup, p.seeds) {
		if slices.Contains(base.Loaded, seed.File) || slices.Contains(p.setup, seed) {
			data = append(data, withoutComments(seed.SQL))
		}
	}
	tables := p.Tables
	if len(tables) == 0 {
		tables = nil
	}
	return lock.Environment{
		Postgres: s.bench.server.Version().Major, Generator: populate.Version, Settings: base.Settings,
		Data: planguard.Digest(data, p.Rows, tables), Stats: p.statsHash,
	}
}

// withoutComments drops blank lines and lines of comment. A seed is not scanned
// into tokens, since it may be large and hold COPY data.
func withoutComments(sql string) string {
	var code strings.Builder
	for line := range strings.Lines(sql) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--") {
			code.WriteString(line + "\n")
		}
	}
	return code.String()
}

// trial compares the run's circumstances with the lock's, and notes what differs.
func (p *project) trial(r route, env lock.Environment, result *planguard.Result) trial {
	tr := trial{project: p, route: r, sameServer: true, sameData: true}
	was := p.lock.Environment
	if was == nil || !r.locked || p.Update {
		return tr
	}
	tr.sameServer, tr.sameData = was.Comparable(env), was.Data == env.Data
	note := func(format string, args ...any) { result.Notes = append(result.Notes, fmt.Sprintf(format, args...)) }
	const fresh = "so the new migrations are judged against a fresh base"
	switch {
	case was.Postgres != env.Postgres:
		note("The lock was made on PostgreSQL %d, %s.", was.Postgres, fresh)
	case was.Generator != env.Generator:
		note("The lock was made with another version of the row generator, %s.", fresh)
	case !tr.sameServer:
		note("The lock was made under other planner settings or another collation, %s.", fresh)
	}
	if !tr.sameData {
		note("The seeds, setup or table settings have changed since the lock.")
	}
	if slices.ContainsFunc(p.probes, func(probe *planguard.Probe) bool {
		return p.lock.Queries[probe.ID] != nil && p.lock.Queries[probe.ID].Source == planguard.SourceLive
	}) {
		note("Some of the lock's figures come from a live database, %s.", fresh)
	}
	if was.Stats != "" && env.Stats == "" {
		note("The lock holds estimates from production statistics, which are not checked without --stats.")
	}
	for _, c := range r.edited {
		if c.now == nil {
			note("The locked migration %s was removed.", c.was.File)
		} else {
			note("The locked migration %s was edited; a database that has run it will not run it again.", c.now.Name)
		}
	}
	return tr
}

// review adds findings and advice on the journey's last stage, and applies the policy.
func (s *Session) review(ctx context.Context, tr trial, j journey, tracks []*track, results []*planguard.QueryResult, result *planguard.Result) error {
	var subjects []planguard.Subject
	for i, t := range tracks {
		if r := results[i]; r.After != nil {
			subjects = append(subjects, planguard.Subject{Probe: t.Probe, Result: r, Measured: r.After})
		}
	}
	db, err := s.bench.open(ctx, tr.project, j.end())
	if err != nil {
		return err
	}
	notes, err := db.Review(ctx, subjects, tr.Policy())
	if err != nil {
		return err
	}
	result.Notes = slices.Concat(result.Notes, notes, bypassedPolicies(j.end().catalog, subjects))
	for _, subject := range subjects {
		r := subject.Result
		if r.Enforce(subject.Probe, tr.Policy()); tr.Update && r.Status != planguard.Errored {
			r.Baseline = planguard.NewBaseline(planguard.SourceScratch, subject.Probe, r.After)
			if r.Production != nil {
				r.Baseline.Production = r.Production.After.Stable()
			}
		}
	}
	return nil
}

// leftovers returns the errors of a journey that went on without them: a failed
// step, or seeds that never loaded.
func (p *project) leftovers(j journey, r route) []planguard.Problem {
	if j.failure != nil {
		return []planguard.Problem{p.problem(j.failure)}
	}
	var problems []planguard.Problem
	for _, seed := range p.seeds {
		if problem, waiting := j.end().Waiting[seed.File]; waiting && !r.early {
			problem.Message = "this seed loads after no migration: " + problem.Message
			problems = append(problems, problem)
		}
	}
	return problems
}

func (p *project) problem(failure *migrationError) planguard.Problem {
	problem := planguard.NewProblem(p.Dir, failure.err)
	if len(failure.seeds) > 0 {
		problem.Message += "\nIt ran on the rows of " + strings.Join(failure.seeds, ", ") + "."
	}
	return problem
}

// failed reports a migration of the base that cannot be applied. It returns any other error.
func (p *project) failed(err error, r route, result *planguard.Result) error {
	failure, ok := errors.AsType[*migrationError](err)
	if !ok || errors.Is(err, context.Canceled) {
		return err
	}
	for _, m := range r.base {
		entry := planguard.Migration{Version: m.Version, File: m.File, Status: planguard.Locked}
		if m == failure.migration {
			entry.Status, entry.Note = planguard.Errored, "it fails"
			result.Migrations = append(result.Migrations, entry)
			break
		}
		result.Migrations = append(result.Migrations, entry)
	}
	problem := p.problem(failure)
	return textfile.Errorf(problem.File, problem.Line, "%s", problem.Message)
}

// accept writes the result into the lock.
func (p *project) accept(ctx context.Context, r route, env lock.Environment, result *planguard.Result) error {
	if was := p.lock.Environment; was != nil && (len(r.changed) > 0 || !was.Comparable(env) || was.Data != env.Data) {
		for _, id := range slices.Sorted(maps.Keys(p.lock.Queries)) {
			inRun := func(q planguard.QueryResult) bool { return q.ID == id }
			if p.lock.Queries[id].Source == planguard.SourceScratch && !slices.Contains(result.Gone, id) && !slices.ContainsFunc(result.Queries, inRun) {
				return fmt.Errorf("the lock was not written: the server, the data or a locked migration has changed, and %s would keep figures from before; update all queries", id)
			}
		}
	}
	migrations := make([]lock.Migration, len(r.base))
	for i, m := range r.base {
		migrations[i] = lock.Migration{Version: m.Version, File: m.Name, Hash: m.Hash, Up: m.UpHash(), Objects: strings.Join(objects(m), " ")}
	}
	err := lock.Update(ctx, p.lockPath, func(f *lock.File) {
		f.Advance(env, migrations)
		f.Accept(result)
	})
	if err == nil {
		result.Updated = p.relative(p.lockPath)
	}
	return err
}
