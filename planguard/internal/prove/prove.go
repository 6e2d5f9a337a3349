// Package prove tries suggested indexes, and withdraws those that do not help.
package prove

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/internal/advice"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/sqltext"
)

// ErrNoHypoPG says that a live database cannot try indexes.
var ErrNoHypoPG = errors.New("on a live database --prove needs HypoPG (CREATE EXTENSION hypopg)")

// Prover tries indexes on one database.
type Prover struct {
	db measure.Measurer
	// hypopg is the schema of HypoPG on a live database, where indexes are only
	// hypothetical. On a scratch one they are built in the query's transaction.
	hypopg string
	// private is set when no message may quote a row.
	private bool
}

// New returns a Prover, or [ErrNoHypoPG]. Live is nil for a scratch database.
func New(ctx context.Context, db measure.Measurer, live *measure.Database, private bool) (*Prover, error) {
	if live == nil {
		return &Prover{db: db, private: private}, nil
	}
	found, err := pg.Rows[struct{ Schema string }](ctx, live.Conn(), `SELECT extnamespace::regnamespace::text AS schema FROM pg_extension WHERE extname = 'hypopg'`)
	if err != nil || len(found) == 0 {
		return nil, cmp.Or(err, ErrNoHypoPG)
	}
	return &Prover{db, found[0].Schema, private}, nil
}

// Prove measures the task, whose last profile is without them, with the
// suggested indexes. It returns the suggestions that stand, and notes on the
// others. Before is what the query was judged against, or nil.
func (p *Prover) Prove(ctx context.Context, task measure.Task, suggestions []advice.Suggestion) (kept []advice.Suggestion, notes []string, err error) {
	var indexes []string
	var tasks []measure.Task
	for _, s := range suggestions {
		if s.SQL != "" {
			indexes, tasks = append(indexes, s.BlockingSQL()), append(tasks, p.with(task, s.BlockingSQL()))
		}
	}
	outcomes, err := p.db.Measure(ctx, tasks)
	if err != nil {
		return nil, nil, err
	}
	without := task.Last[0]
	// The indexes for the arms of an OR help only together.
	if len(indexes) > 1 && !slices.ContainsFunc(outcomes, func(o measure.Outcome) bool { return o.Err != nil || helps(without, o.Profile[0]) }) {
		together, err := p.db.Measure(ctx, []measure.Task{p.with(task, indexes...)})
		if err != nil {
			return nil, nil, err
		}
		outcomes = slices.Repeat(together, len(indexes))
	}
	for _, s := range suggestions {
		stands, note := true, ""
		if s.SQL != "" {
			stands, note = p.weigh(&s, without, outcomes[slices.Index(indexes, s.BlockingSQL())])
		}
		if stands {
			kept = append(kept, s)
		}
		if note != "" {
			notes = append(notes, note)
		}
	}
	return kept, notes, nil
}

// with returns the task with more indexes.
func (p *Prover) with(task measure.Task, indexes ...string) measure.Task {
	calls := make([]string, len(indexes))
	for i, index := range indexes {
		calls[i] = "EXECUTE " + sqltext.Literal(index)
		if p.hypopg != "" {
			calls[i] = p.hypopg + ".hypopg_create_index(" + sqltext.Literal(index) + ")"
		}
	}
	if p.hypopg == "" {
		task.Prelude = "DO " + sqltext.Literal("BEGIN "+strings.Join(calls, "; ")+"; END")
	} else {
		task.Prelude, task.Epilogue, task.Estimate = "SELECT "+strings.Join(calls, ", "), "SELECT "+p.hypopg+".hypopg_reset()", true
	}
	return task
}

// sorts reports whether a query sorts all that it finds before its LIMIT applies.
func sorts(m *measure.Measurement) bool {
	below := m.Plan.BelowLimit()
	return below != nil && below.Type == "Sort"
}

// helps reports whether the query is worse without an index, by the default threshold and any number of pages.
func helps(without, with *measure.Measurement) bool {
	_, worse := judge.Grew(with, without, judge.Limits{Threshold: judge.DefaultLimits().Threshold})
	return worse
}

// weigh records a suggestion's proof. It reports whether the suggestion stands, and what to say of it.
func (p *Prover) weigh(s *advice.Suggestion, without *measure.Measurement, tried measure.Outcome) (stands bool, note string) {
	live := p.hypopg != ""
	if p.private {
		tried.Err = tried.Err.Conceal()
	}
	switch {
	case live && tried.Err != nil:
		return true, fmt.Sprintf("HypoPG cannot try %s: %s", s.SQL, tried.Err.Message)
	case tried.Err != nil:
		return false, fmt.Sprintf("withdrawn: %s cannot be built: %s", s.SQL, tried.Err.Message)
	}
	with := tried.Profile[0]
	work, _ := judge.Grew(without, with, judge.Limits{})
	switch {
	case helps(without, with):
		s.Proved, s.Proof = true, &advice.Proof{Unit: work.Unit, Before: work.Before, After: work.After}
	case sorts(without) && !sorts(with):
		s.Proved = true // under a large LIMIT it reads as much, but need not sort
	case live && slices.ContainsFunc(without.Tables, func(a measure.Access) bool { return a.HiddenRows > 0 }):
		return true, "HypoPG cannot try " + s.SQL + ", since the scan happens inside a trigger, foreign-key check or function"
	default:
		return false, fmt.Sprintf("withdrawn: %s does not help (%s %s)", s.SQL, work.Unit, plan.Growth(work.Before, work.After))
	}
	return true, ""
}
