package walk

import (
	"cmp"
	"context"

	"github.com/planguard/planguard/planguard/measure"
)

// Time times the queries that a step or an edit may have changed, on the base and
// at the walk's end by turns. It reports whether there were any.
func (w *Walk) Time(ctx context.Context, runs int) (timed bool, err error) {
	var before, after measure.Side
	var tracks []*Track
	for _, t := range w.Tracks {
		first := cmp.Or(t.Locked, t)
		if base := first.Visits[0].Outcome.Profile; base != nil && t.Latest().Outcome.Err == nil && (len(t.Visits) > 1 || first != t) {
			before.Tasks, after.Tasks = append(before.Tasks, measure.Task{Probe: first.Probe, Last: base}), append(after.Tasks, t.Task())
			tracks = append(tracks, t)
		}
	}
	if len(tracks) == 0 {
		return false, nil
	}
	if w.Stages[0] != w.End() {
		if err := w.builder.Snapshot(ctx, w.Stages[0]); err != nil {
			return false, err
		}
	}
	if after.Database, err = w.builder.Open(ctx, w.End()); err != nil {
		return false, err
	}
	if before.Database = after.Database; w.Stages[0] != w.End() {
		if before.Database, err = w.builder.OpenBeside(ctx, w.Stages[0]); before.Database == nil {
			return false, err
		}
		defer before.Database.Close()
	}
	timings, err := measure.Time(ctx, before, after, runs)
	for i, timing := range timings {
		tracks[i].Timing = timing
	}
	return true, err
}
