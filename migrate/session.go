package migrate

import (
	"context"
	"errors"
	"maps"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/planguard"
)

// Check runs one whole check. Whatever goes wrong is reported in the Result,
// whose status is then [planguard.Errored].
func Check(ctx context.Context, cfg Config) *planguard.Result {
	var s Session
	result := s.Check(ctx, cfg)
	if err := s.Close(); err != nil {
		result.Notes = append(result.Notes, "Cleaning up failed: "+err.Error())
	}
	return result
}

// Session runs checks on one server. Each gives the result of a fresh [Check],
// and redoes only what the files have made stale since the last. A Session is
// not safe for concurrent use.
type Session struct {
	bench workbench
	// serverKey and preferred are the configuration that the server was opened with.
	serverKey string
	preferred int
	// bases holds the first stage of each kept route, by its key.
	bases map[string]*stage
	// last is the last check's project, and walked the bases that it used.
	last   *project
	walked map[string]bool
}

// NewSession returns a Session that takes snapshots to resume from.
func NewSession() *Session { return &Session{bench: workbench{keeps: true}} }

// Check reads the project anew and checks it.
func (s *Session) Check(ctx context.Context, cfg Config) *planguard.Result {
	result := &planguard.Result{Command: "migrate-and-check", FailOn: cfg.FailOn}
	p, err := load(cfg)
	if err == nil {
		err = s.check(ctx, p, result)
	}
	if err != nil {
		result.Problems = append(result.Problems, s.abandon(ctx, cfg, err))
	}
	return result
}

// abandon gives up on whatever an error may have left half done, and words it.
func (s *Session) abandon(ctx context.Context, cfg Config, err error) planguard.Problem {
	s.bench.distrust(ctx)
	if ctx.Err() != nil {
		return planguard.NewProblem(cfg.Dir, ctx.Err())
	}
	if s.bench.server != nil {
		if explained := s.bench.server.Explain(err); explained.Error() != err.Error() {
			err = explained
			_ = s.Close() // the server has died; the next check starts another
		}
	}
	return planguard.NewProblem(planguard.Absolute(cfg.Dir, "."), err)
}

// start opens the server that the project asks for, unless it is open already.
func (s *Session) start(ctx context.Context, p *project) (err error) {
	config := p.Server
	if env := p.lock.Environment; env != nil && config.PreferMajor == 0 {
		config.PreferMajor = env.Postgres
	}
	key := planguard.Digest(config.URL, config.Postgres, config.CacheDir, config.NoCache)
	if server := s.bench.server; server != nil && key == s.serverKey &&
		(config.PreferMajor == s.preferred || config.PreferMajor == server.Version().Major) {
		return nil
	}
	if err := s.Close(); err != nil {
		return err
	}
	s.bench.server, err = scratch.Open(ctx, config)
	s.serverKey, s.preferred, s.bases = key, config.PreferMajor, map[string]*stage{}
	return err
}

// Close stops the server and removes its files. The Session can be used again.
func (s *Session) Close() error {
	s.bench.disconnect()
	server := s.bench.server
	*s = Session{bench: workbench{keeps: s.bench.keeps}}
	if server == nil {
		return nil
	}
	return server.Close()
}

// base returns the stage that the migrations make from nothing.
func (s *Session) base(ctx context.Context, p *project, migrations []*history.Migration) (*stage, error) {
	// A stage's sessions and memo depend on how queries are measured.
	key := planguard.Digest(p.baseKey(migrations), p.statsHash, p.Timeout, p.NoAnalyze, p.Jobs)
	s.walked[key] = true
	if st := s.bases[key]; st != nil {
		st.applied = migrations
		return st, nil
	}
	st := &stage{key: key, applied: migrations}
	if err := s.bench.build(ctx, p, st); err != nil {
		return nil, err
	}
	s.bases[key] = st
	return st, nil
}

// toward returns the stage that follows parent on the way to having m applied:
// the step itself, or a refresh before it.
func (s *Session) toward(ctx context.Context, p *project, parent *stage, m *history.Migration) (*stage, error) {
	st := parent.child(isStep, m.Key(), m)
	if kept := parent.next; kept.fits(p, st.key) {
		if kept.kind == isStep {
			kept.applied = st.applied
		} else {
			kept.applied = parent.applied
		}
		return kept, nil
	}
	// The base is dear to make, and a migration that was just edited will be again.
	if s.bench.keeps && parent.next != nil || parent.kind == isBase && (s.bench.keeps || p.Timing > 0) {
		if err := s.bench.keep(ctx, p, parent); err != nil {
			return nil, err
		}
	}
	if parent.kind == isRefresh {
		st.rejection = parent.rejection
	}
	err := s.attach(ctx, p, st)
	if errors.Is(err, errRejected) {
		if !parent.remade {
			st = &stage{kind: isRefresh, key: st.key, parent: parent, applied: parent.applied, rejection: st.rejection}
		}
		err = s.attach(ctx, p, st)
	}
	return st, err
}

// seeded returns the stage that has the seeds which parent made due.
func (s *Session) seeded(ctx context.Context, p *project, parent *stage) (*stage, error) {
	if parent.next != nil {
		parent.next.applied = parent.applied
		return parent.next, nil
	}
	st := parent.child(isSeeding, "seeds", nil)
	return st, s.attach(ctx, p, st)
}

// attach builds a stage in place of whatever followed its parent.
func (s *Session) attach(ctx context.Context, p *project, st *stage) error {
	s.bench.discard(ctx, st.parent.next)
	st.parent.next = nil
	if err := s.bench.build(ctx, p, st); err != nil {
		return err
	}
	st.parent.next = st
	return nil
}

// prune drops the stages and outcomes that the last check had no use for.
func (s *Session) prune(ctx context.Context) {
	maps.DeleteFunc(s.bases, func(key string, base *stage) bool {
		if !s.walked[key] {
			s.bench.discard(ctx, base)
		}
		for st := base; st != nil; st = st.next {
			st.memo.Forget()
		}
		return !s.walked[key]
	})
}

// Prepare uses idle time to take the snapshots that the next check may resume
// from, those of the latest steps first in line. Cancelling it loses nothing
// but the snapshot in progress.
func (s *Session) Prepare(ctx context.Context) error {
	if s.last == nil {
		return nil
	}
	s.bench.sweep(ctx)
	var err error
	if s.bench.at != nil {
		err = s.bench.keep(ctx, s.last, s.bench.at)
	}
	for _, base := range s.bases {
		var stages []*stage
		for st := base; st != nil; st = st.next {
			stages = append(stages, st)
		}
		if len(s.bench.snapshots) > 0 {
			room := max(int(snapshotBudget/max(s.bench.snapshots[0].snapshot.Bytes(), 1))/len(s.bases)-2, 1)
			stages = stages[max(len(stages)-room, 0):]
		}
		for _, st := range stages {
			if err == nil {
				err = s.bench.keep(ctx, s.last, st)
			}
		}
	}
	if err != nil {
		s.bench.distrust(ctx)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	return err
}
