package migrate

import (
	"context"

	"github.com/planguard/planguard/planguard"
)

// timeSteps times, on request, the queries that a step may have changed: on the
// base and at the journey's end by turns.
func (s *Session) timeSteps(ctx context.Context, p *project, j journey, tracks []*track, results []*planguard.QueryResult, result *planguard.Result) (err error) {
	if p.Timing == 0 {
		return nil
	}
	var before, after planguard.Side
	var timed []*planguard.QueryResult
	for i, t := range tracks {
		first := t
		if t.locked != nil {
			first = t.locked
		}
		if base := first.visits[0].Measurement; base != nil && results[i].After != nil && (len(t.visits) > 1 || first != t) {
			before.Tasks = append(before.Tasks, planguard.Task{Probe: first.Probe, Last: base})
			after.Tasks = append(after.Tasks, planguard.Task{Probe: t.Probe, Last: t.last})
			timed = append(timed, results[i])
		}
	}
	base := j.stages[0]
	if len(timed) == 0 || base.snapshot == nil && base != j.end() {
		result.Notes = append(result.Notes, "Nothing was timed: no change since the lock reaches a locked query.")
		return nil
	}
	if after.Database, err = s.bench.open(ctx, p, j.end()); err != nil {
		return err
	}
	if before.Database = after.Database; base != j.end() {
		if before.Database, err = p.open(ctx, base, base.snapshot.Config()); err != nil {
			return err
		}
		defer before.Database.Close()
	}
	if err := planguard.Time(ctx, before, after, p.Timing, timed); err != nil {
		s.bench.release(ctx, base) // a write on it may not have been cleaned up after
		return err
	}
	return nil
}
