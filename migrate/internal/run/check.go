// Package run puts a whole check together: it walks a project's route, hands
// the evidence to the pipeline, and writes the lock.
package run

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/planguard/planguard/migrate/internal/blame"
	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/rollout"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/migrate/internal/walk"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/textfile"
)

// Options say how a project is checked. They are those of migrate.Config, with defaults applied.
type Options struct {
	Policy  judge.Policy
	Measure measure.Options
	Server  scratch.Config
	// Accept, if set, is written into the lock when the check is over.
	Accept *project.Acceptance

	All, Exhaustive, Prove bool
	To                     int64
	Timing                 int
}

// Check fills in the result of migrate-and-check. An error ends it early.
func Check(ctx context.Context, builder *stage.Builder, p *project.Project, opts Options, result *planguard.Result) error {
	result.Found, result.Notes = p.Layout.Found, p.Unused()
	route, err := p.Route(opts.Policy.Update, opts.To)
	if err != nil {
		return err
	}
	builder.SnapshotBase, builder.Exhaustive = opts.Timing > 0, opts.Exhaustive
	if err := builder.Start(ctx, p, opts.Server, opts.Measure); err != nil {
		return err
	}
	result.Server = builder.Server()
	if r := p.Release; r != nil {
		result.Since = &planguard.Since{Ref: r.Ref, Commit: r.Commit}
		if len(route.Changed) > 0 && route.Locked {
			if err := measureRelease(ctx, builder, p, opts); err != nil {
				return err
			}
		}
	}

	var past *planguard.Result
	if opts.All && len(route.Base) > 0 {
		past, err = checkHistory(ctx, builder, p, route.Base, opts)
	}
	var w *walk.Walk
	observer := rollout.New(builder, p, opts.Policy.Limits)
	if err == nil {
		w, err = walk.Run(ctx, builder, route, walk.Tracks(p, route, !opts.Policy.Update), opts.Exhaustive, observer.Visit)
	}
	if failure, ok := errors.AsType[*stage.MigrationError](err); ok && ctx.Err() == nil {
		result.Migrations = blame.FailedBase(route.Base, failure.Migration)
		problem := failure.Problem(p.Dir)
		return textfile.Errorf(problem.File, problem.Line, "%s", problem.Message)
	} else if err != nil {
		return err
	}
	if opts.Timing > 0 {
		if timed, err := w.Time(ctx, opts.Timing); err != nil {
			return err
		} else if !timed {
			result.Notes = append(result.Notes, "Nothing was timed: no change since the lock reaches a locked query.")
		}
	}

	base := w.Stages[0].Contents
	env := p.Environment(builder.Major(), base.Settings, base.Loaded)
	var drift project.Drift
	if !opts.Policy.Update {
		drift = p.Drift(route, env)
	}
	result.Notes = append(result.Notes, drift.Notes...)
	subjects := blame.Subjects(p, w, drift, opts.Policy.Limits)
	result.Notes = append(result.Notes, p.Missed(subjects)...)
	if err := reconsider(ctx, builder, p, w, subjects, opts, result); err != nil {
		return err
	}
	if err := conclude(ctx, builder, p, w, subjects, opts, result); err != nil {
		return err
	}
	if err := observer.Finish(ctx); err != nil {
		return err
	}
	result.Notes = append(result.Notes, observer.Notes...)
	result.Migrations = blame.Migrations(p, w, result.Queries, opts.Policy)
	result.Problems = append(result.Problems, leftovers(p, w)...)
	if past != nil {
		prependHistory(result, past)
	}
	result.Complete(p.Selection, p.WorkingLock().Queries, judge.Scratch)
	builder.Prune(ctx)

	switch {
	case len(result.Problems) > 0:
	case opts.Accept != nil:
		return p.Accept(ctx, *opts.Accept, route, env, result)
	case opts.Policy.Update:
		return p.WriteLock(ctx, route, env, result)
	}
	return nil
}

// reconsider gathers more evidence on the subjects of which the lock and the walk disagree.
func reconsider(ctx context.Context, builder *stage.Builder, p *project.Project, w *walk.Walk, subjects []planguard.Subject, opts Options, result *planguard.Result) error {
	switch {
	case opts.Policy.Update:
		return nil
	case p.Release == nil:
		return blameLocked(ctx, builder, p, w, subjects, opts)
	}
	notes, err := holdToLock(ctx, builder, p, subjects, opts)
	result.Notes = append(result.Notes, notes...)
	return err
}

// conclude concludes the subjects on a walk's last stage, and says what they ran on.
func conclude(ctx context.Context, builder *stage.Builder, p *project.Project, w *walk.Walk, subjects []planguard.Subject, opts Options, result *planguard.Result) error {
	end := w.End()
	review := planguard.Review{Dir: p.Dir, Policy: opts.Policy, Database: builder.At(end), Prove: opts.Prove, Private: len(p.Seeds) > 0}
	if err := result.Conclude(ctx, review, subjects); err != nil {
		return err
	}
	end.ToLock(p, result.Queries)
	result.Notes = slices.Concat(result.Notes, uncheckedPolicies(w), end.StatisticsNotes())
	for _, setup := range p.Setup {
		if problem, waiting := end.Contents.Waiting[setup.File]; waiting {
			result.Notes = append(result.Notes, "A file of sqlc's schema could not be applied; a setup file can take its place. "+problem.String())
		}
	}
	for _, t := range end.Contents.Rows.Tables() {
		result.Tables = append(result.Tables, planguard.Table{Name: t.Name, Rows: int64(t.Rows), Source: t.Source, Problem: t.Problem, Fix: t.Fix})
	}
	p.Record(&result.Provenance, w.Stages[0].Contents.Settings)
	return nil
}

// uncheckedPolicies says which tables' own policies some query ran without.
func uncheckedPolicies(w *walk.Walk) []string {
	var tables []string
	missing := "role"
	for _, track := range w.Tracks {
		if m := track.Latest().Outcome.Profile.First(); m != nil && m.Binding != nil && len(m.Binding.Unchecked) > 0 {
			if tables = append(tables, m.Binding.Unchecked...); len(track.Probe.Settings) == 0 {
				missing = "role and settings"
			}
		}
	}
	if len(tables) == 0 {
		return nil
	}
	slices.Sort(tables)
	return []string{"The row-level security of " + strings.Join(slices.Compact(tables), ", ") + " is not checked in full: " +
		"no role and settings were found for which the policies let every query through. Set " + missing + " in planguard.yaml."}
}

// leftovers returns the errors that a walk went on without: a failed step, or seeds that never loaded.
func leftovers(p *project.Project, w *walk.Walk) []planguard.Problem {
	if w.Failure != nil {
		return []planguard.Problem{w.Failure.Problem(p.Dir)}
	}
	var problems []planguard.Problem
	for _, seed := range p.Seeds {
		if problem, waiting := w.End().Contents.Waiting[seed.File]; waiting && !w.Route.Early {
			problem.Message = "this seed loads after no migration: " + problem.Message
			problems = append(problems, problem)
		}
	}
	return problems
}
