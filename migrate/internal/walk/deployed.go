package walk

import (
	"context"
	"slices"

	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/planguard/query"
)

// An Observer is called at each stage of a walk, after the tracks were measured there.
type Observer func(ctx context.Context, w *Walk, st *stage.Stage) error

// Beside returns a walk along the same route for other queries, which the caller takes to each
// stage with [Walk.Visit]. All holds a track for each probe: one of w's, if that is of the same query.
func (w *Walk) Beside(probes []*query.Probe) (beside *Walk, all []*Track) {
	beside = &Walk{Route: w.Route, builder: w.builder, exhaustive: w.exhaustive}
	for _, probe := range probes {
		t := &Track{Probe: probe}
		if i := slices.IndexFunc(w.Tracks, func(own *Track) bool { return own.Probe.ID == probe.ID }); i >= 0 {
			if own := w.Tracks[i]; own.Probe.Hash == probe.Hash {
				all = append(all, own)
				continue
			} else if own.Locked != nil && own.Locked.Probe.Hash == probe.Hash {
				t.last = own.Locked.last
			}
		}
		beside.Tracks, all = append(beside.Tracks, t), append(all, t)
	}
	return beside, all
}

// Visit takes a walk to its next stage.
func (w *Walk) Visit(ctx context.Context, st *stage.Stage) error {
	w.Stages = append(w.Stages, st)
	return w.visit(ctx, st)
}

// At returns what held for the query at a stage of its walk: its last visit there or before.
func (t *Track) At(st *stage.Stage) Visit {
	for ; st != nil; st = st.Parent {
		if i := slices.IndexFunc(t.Visits, func(v Visit) bool { return v.Stage == st }); i >= 0 {
			return t.Visits[i]
		}
	}
	return Visit{}
}
