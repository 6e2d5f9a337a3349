package planguard

import (
	"context"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
)

// planReadings replaces the outcome of each write that the role may not even
// explain by an estimate of its search for rows, which SELECT alone allows.
func planReadings(ctx context.Context, db *measure.Database, tasks []measure.Task, outcomes []measure.Outcome) error {
	var readings []measure.Task
	var positions []int
	for i, o := range outcomes {
		if o.Err == nil || o.Err.Code != pg.InsufficientPrivilege {
			continue
		}
		if reading := tasks[i].Reading(); reading != nil {
			readings, positions = append(readings, measure.Task{Probe: reading, Last: tasks[i].Last, Estimate: true}), append(positions, i)
		}
	}
	if len(readings) == 0 {
		return nil
	}
	estimates, err := db.Measure(ctx, readings)
	for i, o := range estimates {
		for _, m := range o.Profile {
			m.Estimated = "the role may not write, so only its search for rows is planned"
		}
		if o.Err == nil {
			outcomes[positions[i]] = o
		}
	}
	return err
}
