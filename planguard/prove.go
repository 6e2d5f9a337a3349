package planguard

import (
	"context"
	"fmt"

	"github.com/planguard/planguard/planguard/advice"
	"github.com/planguard/planguard/planguard/catalog"
	"github.com/planguard/planguard/planguard/sqltext"
)

// provenShare is the most that may be left of a query's work for an index to have helped.
const provenShare = 0.9

// prove measures each subject with each index suggested for it: really built
// on a scratch database, and hypothetical on a live one.
func (d *Database) prove(ctx context.Context, subjects []Subject) ([]string, error) {
	var tasks []Task
	for _, s := range subjects {
		for _, suggestion := range s.Result.Advice {
			if suggestion.SQL != "" {
				tasks = append(tasks, Task{Probe: s.Probe, Last: s.Measured, Prelude: suggestion.Trial()})
			}
		}
	}
	if len(tasks) == 0 {
		return nil, nil
	}
	if d.opts.Scratch == nil {
		hypopg, err := catalog.Rows[struct{ Schema string }](ctx, d.Conn(),
			`SELECT extnamespace::regnamespace AS schema FROM pg_extension WHERE extname = 'hypopg'`)
		if err != nil {
			return nil, err
		}
		if len(hypopg) == 0 {
			return []string{"The advice is not proved: on a live database --prove needs HypoPG (CREATE EXTENSION hypopg)."}, nil
		}
		for i, task := range tasks {
			tasks[i].Estimate = true
			tasks[i].Prelude = "SELECT " + hypopg[0].Schema + ".hypopg_create_index(" + sqltext.Literal(task.Prelude) + ")"
			tasks[i].Epilogue = "SELECT " + hypopg[0].Schema + ".hypopg_reset()"
		}
	}
	outcomes, err := d.Measure(ctx, tasks)
	if err != nil {
		return nil, err
	}
	for _, s := range subjects {
		var kept []advice.Suggestion
		for _, suggestion := range s.Result.Advice {
			if suggestion.SQL != "" {
				o := outcomes[0]
				outcomes = outcomes[1:]
				if !d.weigh(&suggestion, s.Result, o) {
					continue
				}
			}
			kept = append(kept, suggestion)
		}
		s.Result.Advice = kept
	}
	return nil, nil
}

// weigh records a suggestion's proof, and reports whether the suggestion stands.
func (d *Database) weigh(suggestion *advice.Suggestion, r *QueryResult, with Outcome) bool {
	live := d.opts.Scratch == nil
	switch {
	case live && with.Err != nil:
		r.Notes = append(r.Notes, fmt.Sprintf("HypoPG cannot try %s: %s", suggestion.SQL, with.Err.Message))
		return true
	case with.Err != nil:
		r.Notes = append(r.Notes, fmt.Sprintf("withdrawn: %s cannot be built: %s", suggestion.SQL, with.Err.Message))
		return false
	}
	proof := advice.Proof{Unit: "cost", Before: r.After.Cost, After: with.Measurement.Cost}
	if r.After.Executed && with.Measurement.Executed {
		proof = advice.Proof{Unit: "pages", Before: float64(r.After.Pages), After: float64(with.Measurement.Pages)}
	}
	switch {
	case proof.After <= proof.Before*provenShare:
		suggestion.Proved, suggestion.Proof = true, &proof
	case live && len(r.After.hiddenScans()) > 0:
		r.Notes = append(r.Notes, "HypoPG cannot try "+suggestion.SQL+", since the scan happens "+hidden)
	default:
		r.Notes = append(r.Notes, fmt.Sprintf("withdrawn: %s does not help (%s %s)", suggestion.SQL, proof.Unit, growth(proof.Before, proof.After)))
		return false
	}
	return true
}
