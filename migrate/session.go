package migrate

import (
	"context"

	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/retext"
	"github.com/planguard/planguard/migrate/internal/run"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
)

// Check runs one whole check. Whatever goes wrong is reported in the Result,
// whose status is then [planguard.Errored].
func Check(ctx context.Context, cfg Config) *planguard.Result {
	var s Session
	return s.finish(s.Check(ctx, cfg))
}

// finish closes the session after its last check.
func (s *Session) finish(result *planguard.Result) *planguard.Result {
	if err := s.Close(); err != nil {
		result.Notes = append(result.Notes, "Cleaning up failed: "+err.Error())
	}
	return result
}

// Session runs checks on one server. Each gives the result of a fresh [Check],
// and redoes only what the files have made stale since the last. A Session is
// not safe for concurrent use.
type Session struct {
	builder  stage.Builder
	code     query.GoCache
	released project.ReleasedCode
}

// NewSession returns a Session that takes snapshots to resume from.
func NewSession() *Session { return &Session{builder: stage.Builder{Resumes: true}} }

// Check reads the project anew and checks it.
func (s *Session) Check(ctx context.Context, cfg Config) *planguard.Result {
	return s.check(ctx, cfg, nil)
}

func (s *Session) check(ctx context.Context, cfg Config, accept *project.Acceptance) *planguard.Result {
	opts := cfg.options()
	opts.Accept = accept
	result := planguard.NewResult("migrate-and-check", opts.Policy, opts.Measure)
	if found, err := cfg.Layout(); err == nil {
		found.Go.Cache, cfg.Located = &s.code, &found
	}
	p, err := cfg.load()
	if err == nil && !cfg.Update {
		err = p.ReadRelease(ctx, cfg.Since, &s.released)
	}
	if err == nil {
		err = run.Check(ctx, &s.builder, p, opts, result)
	}
	if err != nil {
		result.Problems = append(result.Problems, textfile.NewProblem(cfg.Dir, s.builder.Abandon(ctx, err)))
	}
	return withoutSecrets(result, p)
}

// withoutSecrets hides the values of the migrations' variables wherever they have
// got to in a result. The project is nil if it could not be read.
func withoutSecrets(result *planguard.Result, p *project.Project) *planguard.Result {
	if p == nil {
		return result
	}
	if secrets := p.Secrets(); secrets.Any() {
		return retext.Map(result, secrets.Hide)
	}
	return result
}

// Prepare uses idle time to take the snapshots that the next check may resume
// from. Cancelling it loses nothing but the snapshot in progress.
func (s *Session) Prepare(ctx context.Context) error { return s.builder.Prepare(ctx) }

// Close stops the server and removes its files. The Session can be used again.
func (s *Session) Close() error { return s.builder.Close() }
