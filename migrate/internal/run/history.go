package run

import (
	"context"

	"github.com/planguard/planguard/migrate/internal/blame"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/rollout"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/migrate/internal/walk"
	"github.com/planguard/planguard/planguard"
)

// checkHistory walks through the locked migrations for --all, and judges each against the one before.
func checkHistory(ctx context.Context, builder *stage.Builder, p *project.Project, locked []*history.Migration, opts Options) (*planguard.Result, error) {
	route := project.Route{Steps: locked, Early: true}
	observer := rollout.New(builder, p, opts.Policy.Limits)
	w, err := walk.Run(ctx, builder, route, walk.Tracks(p, route, false), opts.Exhaustive, observer.Visit)
	if err != nil {
		return nil, err
	} else if w.Failure != nil {
		return nil, w.Failure
	}
	if err := observer.Finish(ctx); err != nil {
		return nil, err
	}
	policy := opts.Policy
	policy.Update, policy.FailOn, policy.FailOnNew = false, "", ""
	past := &planguard.Result{Notes: observer.Notes, Migrations: blame.Migrations(p, w, nil, policy)}
	return past, past.Conclude(ctx, planguard.Review{Dir: p.Dir, Policy: policy, Private: len(p.Seeds) > 0}, blame.Subjects(p, w, project.Drift{}, policy.Limits))
}

// prependHistory puts the history before what the result holds. The lock has
// accepted it, so it is shown and fails nothing.
func prependHistory(result, past *planguard.Result) {
	result.Notes = append(result.Notes, past.Notes...)
	for i, m := range past.Migrations {
		now := &result.Migrations[i]
		now.Step, now.Past, now.Findings = true, true, m.Findings
	}
	for i := range result.Queries {
		q, was := &result.Queries[i], &past.Queries[i]
		for j := range was.Blame {
			was.Blame[j].Accepted = true
		}
		// The base stays a point of its own. Its rows and values are not those that the history ended with.
		for j := range was.Timeline {
			was.Timeline[j].Past = true
		}
		q.Blame, q.Timeline = append(was.Blame, q.Blame...), append(was.Timeline, q.Timeline...)
	}
}
