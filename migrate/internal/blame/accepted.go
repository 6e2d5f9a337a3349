package blame

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/rules"
)

// accepted returns the working tree's entry for the query as it is now written, or nil.
func (b *blamer) accepted() *planguard.Baseline {
	entry := b.project.WorkingLock().Queries[b.track.Probe.ID]
	if entry == nil || entry.Origin != judge.Scratch || entry.Hash != b.track.Probe.Hash {
		return nil
	}
	return entry
}

// acceptance returns what the working tree's lock allows of the query, and marks the events that it has accepted.
func (b *blamer) acceptance() *judge.Acceptance {
	entry := b.accepted()
	if entry == nil {
		return nil
	}
	for e, st := range b.stages {
		e.Accepted = b.covers(entry, e, st)
	}
	a := &judge.Acceptance{Profile: entry.Profile, Production: entry.Production, Reason: entry.Accepted.Reason, Findings: entry.Accepted.Findings}
	for _, f := range b.project.WorkingLock().Findings {
		for _, m := range b.project.History.Migrations {
			if f.Rule == rules.ChangedResult && f.Up == m.UpHash() {
				a.ResultChanges = append(a.ResultChanges, m.File)
			}
		}
	}
	if b.project.Branch == nil && b.drift.Server {
		a.Profile, a.Production = nil, nil
	}
	return a
}

// earlier returns the query as the base has it, if that is how it was accepted.
func (b *blamer) earlier() planguard.Earlier {
	t := b.track
	if t.Baseline == nil || len(b.changed) > 0 || t.Baseline.Hash != t.Probe.Hash && t.Locked == nil {
		return planguard.Earlier{}
	}
	base := cmp.Or(t.Locked, t).Visits[0]
	return planguard.Earlier{Profile: base.Outcome.Profile, Catalog: base.Stage.Catalog, Edited: t.Locked != nil}
}

// acceptFindings marks those of a migration's findings that the lock has accepted.
func acceptFindings(p *project.Project, m *history.Migration, findings []judge.Finding) {
	for _, accepted := range p.WorkingLock().Findings {
		for i, f := range findings {
			if f.Rule == accepted.Rule && m.UpHash() == accepted.Up {
				findings[i].Accepted = accepted.Reason
			}
		}
	}
}

// covers reports whether the entry was written with the event's change in place.
func (b *blamer) covers(entry *planguard.Baseline, e *judge.Event, st *stage.Stage) bool {
	branch := b.project.Branch
	lists := func(m *history.Migration) bool {
		return slices.Contains(entry.Accepted.Migrations, m.UpHash()) || branch != nil && !slices.Contains(entry.Unchecked, m.Version) &&
			slices.ContainsFunc(branch.Migrations, func(l lock.Migration) bool { return l.Up == m.UpHash() })
	}
	if st.Kind != stage.Base && e.Cause != judge.CauseQuery {
		return lists(st.Migration())
	} else if branch == nil {
		return false // the entry is the baseline
	}

	release := b.project.Release.Lock
	if !reflect.DeepEqual(entry, release.Queries[b.track.Probe.ID]) {
		return true
	}
	// An update leaves an entry as it is if it finds nothing to change.
	switch e.Cause {
	case judge.CauseMigration:
		return !slices.ContainsFunc(b.changed, func(c project.Edit) bool {
			return c.Now != nil && !lists(c.Now) || c.Now == nil && slices.Contains(branch.Migrations, c.Was)
		})
	case judge.CauseData:
		return !reflect.DeepEqual(branch.Environment, release.Environment)
	}
	return false
}
