package blame

import (
	"cmp"
	"slices"

	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/migrate/internal/walk"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
)

// history lays out what happened to the query since its baseline, taking each
// visit's outcome with of. If its text changed, the locked text goes through the
// migrations until the new one can take over, so that the edit is an event of its own.
func (b *blamer) history(baseline measure.Profile, otherData bool, of func(walk.Visit) measure.Outcome) judge.History {
	t := b.track
	h := judge.History{Baseline: baseline, Replayed: true}
	add := func(v walk.Visit) *judge.Event {
		st := v.Stage
		e := &judge.Event{Cause: b.cause(st, otherData), Outcome: of(v), NewRows: st.Parent != nil && st.Remade, Refresh: st.Kind == stage.Refresh}
		if m := st.Migration(); st.Parent != nil && m != nil {
			e.Version, e.Migration = m.Version, m.Name
		}
		h.Events, b.stages[e] = append(h.Events, e), st
		return e
	}
	ran := func(v walk.Visit) bool { return of(v).Profile != nil }

	visits, edited := t.Visits, t.Baseline != nil && t.Baseline.Hash != t.Probe.Hash
	if first := slices.IndexFunc(visits, ran); edited && first >= 0 {
		edit, bothRan := visits[first], false
		if t.Locked != nil {
			for _, v := range t.Locked.Visits {
				if ran(v) {
					add(v).OldText, bothRan = true, v.Stage == edit.Stage
				}
			}
		}
		e := add(edit)
		e.Cause, e.Refresh, visits = judge.CauseQuery, false, visits[first+1:]
		// If the migration that the edit was made for also took its index away, it is the migration's doing.
		if before := cmp.Or(t.Baseline.Profile.First(), h.Events[0].Outcome.Profile.First()); !bothRan && b.tookIndex(edit.Stage, before) {
			e.Cause = judge.CauseMigration
		}
	}
	for _, v := range visits {
		if ran(v) || of(v).Err != nil {
			add(v)
		}
	}
	if t.Baseline == nil {
		return h
	}

	first := h.Events[0]
	atBase := b.stages[first].Parent == nil && (first.OldText || !edited)
	if b.project.Release != nil && (baseline == nil || len(b.changed) == 0 && !otherData) {
		// The base is the release itself, whatever its lock says.
		if h.Baseline = nil; atBase {
			h.Baseline = first.Outcome.Profile
		}
		return h
	}

	h.Ran = !edited && len(b.changed) > 0
	h.SameRows = h.Ran && !b.drift.Server && !otherData && t.Baseline.SameValues(first.Outcome.Profile.First())
	h.Foreign = (b.drift.Server || t.Baseline.Origin != judge.Scratch || b.stages[first].Contents.Clock.Moves()) && b.stages[first].Parent == nil
	switch {
	case baseline == nil:
	case !h.Foreign:
		// The base stands in for the entry, unless it is worse by more than other rows can make it.
		h.Foreign, h.Edited = atBase, len(b.changed) > 0 || otherData || otherSchema(baseline, first.Outcome.Profile, b.stages[first].Catalog)
		// An update keeps figures that differ by less than the default limits.
		if atBase && !h.Edited && !judge.Compare(baseline, first.Outcome.Profile, judge.DefaultLimits()).Worse {
			h.Baseline = first.Outcome.Profile
		}
	case len(b.changed) > 0:
		clues := cluesOf(t.Probe, baseline[0], first.Outcome.Profile.First(), nil, b.limits)
		h.Edited = len(involved(b.changed, clues.objects)) > 0
	}
	return h
}

// otherSchema reports whether a query's work differs from its entry's in a way
// that generated rows cannot account for. Those follow the constants of all
// queries, and so may change though nothing that is locked has.
func otherSchema(locked, now measure.Profile, cat *pg.Catalog) bool {
	if now == nil || !locked[0].Generated() || locked[0].Executed != now[0].Executed {
		return true
	}
	for _, m := range locked {
		for range m.RemovedIndexes(cat) {
			return true
		}
	}
	return slices.ContainsFunc(now[0].Tables, func(a measure.Access) bool {
		was := locked[0].Access(a.Table)
		return a.Planned && !was.Planned || a.HiddenRows > 0 && was.HiddenRows == 0
	})
}

// cause says what a stage changed: at the base, since the lock was written.
func (b *blamer) cause(st *stage.Stage, otherData bool) judge.Cause {
	switch {
	case st.Kind == stage.Step, st.Kind == stage.Base && len(b.changed) > 0:
		return judge.CauseMigration
	case st.Kind != stage.Base || otherData:
		return judge.CauseData
	}
	return judge.CauseEnvironment
}

// tookIndex reports whether a stage's migrations removed an index that the locked plan used.
func (b *blamer) tookIndex(st *stage.Stage, locked *measure.Measurement) bool {
	if st.Kind == stage.Base && len(b.changed) > 0 {
		for _, removed := range locked.RemovedIndexes(st.Catalog) {
			// One that is still there under its name has only had a column renamed.
			if _, index := st.Catalog.Index(removed.Name); index == nil {
				return true
			}
		}
	}
	return slices.ContainsFunc(st.Lost, func(lost judge.DroppedIndex) bool {
		return slices.ContainsFunc(locked.Access(lost.Table).Indexes, func(used measure.Index) bool { return used.Name == lost.Index.Name })
	})
}
