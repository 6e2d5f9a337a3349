package planguard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/advice"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// provenShare is the most that may be left of a query's work for an index to have helped.
const provenShare = 0.9

// prove measures each subject with the indexes suggested for it: really built
// on a scratch database, and hypothetical on a live one.
func (d *Database) prove(ctx context.Context, subjects []Subject) ([]string, error) {
	subjects = slices.DeleteFunc(slices.Clone(subjects), func(s Subject) bool { return len(trials(s.Result.Advice)) == 0 })
	hypopg := ""
	if !d.opts.Scratch && len(subjects) > 0 {
		found, err := pg.Rows[struct{ Schema string }](ctx, d.Conn(),
			`SELECT extnamespace::regnamespace AS schema FROM pg_extension WHERE extname = 'hypopg'`)
		if err != nil {
			return nil, err
		} else if len(found) == 0 {
			return []string{"The advice is not proved: on a live database --prove needs HypoPG (CREATE EXTENSION hypopg)."}, nil
		}
		hypopg = found[0].Schema
	}

	for _, s := range subjects {
		indexes := trials(s.Result.Advice)
		tasks := make([]Task, len(indexes))
		for i := range indexes {
			tasks[i] = s.with(indexes[i:i+1], hypopg)
		}
		outcomes, err := d.Measure(ctx, tasks)
		if err != nil {
			return nil, err
		}
		// The indexes for the arms of an OR help only together.
		if len(indexes) > 1 && !slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Err != nil || helps(proof(s.Measured, o.Measurement)) }) {
			together, err := d.Measure(ctx, []Task{s.with(indexes, hypopg)})
			if err != nil {
				return nil, err
			}
			outcomes = slices.Repeat(together, len(indexes))
		}
		var kept []advice.Suggestion
		for _, suggestion := range s.Result.Advice {
			if suggestion.SQL == "" || d.weigh(&suggestion, s.Result, outcomes[slices.Index(indexes, suggestion.Trial())]) {
				kept = append(kept, suggestion)
			}
		}
		s.Result.Advice = kept
	}
	return nil, nil
}

func trials(suggestions []advice.Suggestion) []string {
	var indexes []string
	for _, s := range suggestions {
		if s.SQL != "" {
			indexes = append(indexes, s.Trial())
		}
	}
	return indexes
}

// with returns the task that measures the subject with more indexes, which are
// hypothetical if the schema of HypoPG is given.
func (s Subject) with(indexes []string, hypopg string) Task {
	task := Task{Probe: s.Probe, Last: s.Measured}
	calls := make([]string, len(indexes))
	for i, index := range indexes {
		if hypopg == "" {
			calls[i] = "EXECUTE " + sqltext.Literal(index)
		} else {
			calls[i] = hypopg + ".hypopg_create_index(" + sqltext.Literal(index) + ")"
		}
	}
	if hypopg == "" {
		task.Prelude = "DO " + sqltext.Literal("BEGIN "+strings.Join(calls, "; ")+"; END")
	} else {
		task.Prelude, task.Epilogue, task.Estimate = "SELECT "+strings.Join(calls, ", "), "SELECT "+hypopg+".hypopg_reset()", true
	}
	return task
}

func proof(without, with *Measurement) advice.Proof {
	if without.Executed && with.Executed {
		return advice.Proof{Unit: "pages", Before: float64(without.Pages), After: float64(with.Pages)}
	}
	return advice.Proof{Unit: "cost", Before: without.Cost, After: with.Cost}
}

func helps(p advice.Proof) bool { return p.After <= p.Before*provenShare }

// weigh records a suggestion's proof, and reports whether the suggestion stands.
func (d *Database) weigh(suggestion *advice.Suggestion, r *QueryResult, with Outcome) bool {
	live := !d.opts.Scratch
	switch {
	case live && with.Err != nil:
		r.Notes = append(r.Notes, fmt.Sprintf("HypoPG cannot try %s: %s", suggestion.SQL, with.Err.Message))
		return true
	case with.Err != nil:
		r.Notes = append(r.Notes, fmt.Sprintf("withdrawn: %s cannot be built: %s", suggestion.SQL, with.Err.Message))
		return false
	}
	switch proof := proof(r.After, with.Measurement); {
	case helps(proof):
		suggestion.Proved, suggestion.Proof = true, &proof
	case r.Before != nil && r.Before.Order != nil && with.Measurement.Order != nil && (r.After.Order == nil || r.After.Order.Keys < with.Measurement.Order.Keys):
		suggestion.Proved = true // the planner can do without the sort again
	case live && len(r.After.hiddenScans()) > 0:
		r.Notes = append(r.Notes, "HypoPG cannot try "+suggestion.SQL+", since the scan happens "+hidden)
	default:
		r.Notes = append(r.Notes, fmt.Sprintf("withdrawn: %s does not help (%s %s)", suggestion.SQL, proof.Unit, growth(proof.Before, proof.After)))
		return false
	}
	return true
}
