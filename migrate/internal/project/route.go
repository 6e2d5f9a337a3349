package project

import (
	"fmt"
	"slices"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/migrate/internal/history"
)

// Route is the order in which a check meets the migrations.
type Route struct {
	// Base is applied to the empty database; the queries are checked after it
	// and after each of the Steps.
	Base, Steps []*history.Migration
	// Locked is set when the base is what the lock has accepted, so that the
	// lock's entries apply.
	Locked bool
	// Edited lists the locked migrations that were edited or removed since, and
	// Changed those of them that now do something else.
	Edited, Changed []Edit
	// Early is set when the route stops short of the last migration.
	Early bool
}

// Edit is a locked migration that is no longer what it was. Now is nil if it was removed.
type Edit struct {
	Was lock.Migration
	Now *history.Migration
}

// Route puts the locked migrations first and the others after them, as
// production would meet them. With update, all belong to the base. If to is not
// 0, the route stops at that version.
func (p *Project) Route(update bool, to int64) (Route, error) {
	listed := p.renumbered()
	accepted := map[int64]lock.Migration{}
	for _, m := range listed {
		accepted[m.Version] = m
	}
	for _, probe := range p.Probes {
		if b := p.Lock.Queries[probe.ID]; b != nil && len(b.Unchecked) > 0 && probe.Runs() {
			for _, version := range b.Unchecked {
				delete(accepted, version)
			}
		}
	}

	r := Route{Locked: len(accepted) > 0}
	present := map[int64]*history.Migration{}
	for _, m := range p.History.Migrations {
		present[m.Version] = m
		if _, ok := accepted[m.Version]; ok || update {
			r.Base = append(r.Base, m)
		} else {
			r.Steps = append(r.Steps, m)
		}
	}
	for _, was := range listed {
		if _, ok := accepted[was.Version]; ok && (present[was.Version] == nil || !present[was.Version].Is(was.Hash, was.Up)) {
			c := Edit{was, present[was.Version]}
			if r.Edited = append(r.Edited, c); c.Now == nil || c.Now.UpHash() != was.Up {
				r.Changed = append(r.Changed, c)
			}
		}
	}
	if to == 0 {
		return r, nil
	}

	all := slices.Concat(r.Base, r.Steps)
	end := 1 + slices.Index(all, present[to])
	r.Early = end < len(all)
	switch {
	case end == 0:
		return r, fmt.Errorf("--to %d: no migration has that version", to)
	case update:
		r.Base = all[:end]
	case end < len(r.Base):
		// The lock describes a later schema, so each migration is judged against the one before.
		r = Route{Steps: all[:end], Early: true}
	default:
		r.Steps = all[len(r.Base):end]
	}
	return r, nil
}

// renumbered returns the locked migrations, each under the version that it has
// now. A rebase or goose fix changes versions and nothing else.
func (p *Project) renumbered() []lock.Migration {
	listed := slices.Clone(p.Lock.Migrations)
	for i, was := range listed {
		same := func(m *history.Migration) bool { return m.Is(was.Hash, was.Up) }
		if slices.ContainsFunc(p.History.Migrations, func(m *history.Migration) bool { return m.Version == was.Version && same(m) }) {
			continue
		}
		for _, m := range p.History.Migrations {
			if m.Text != "" && same(m) && !slices.ContainsFunc(listed, func(l lock.Migration) bool { return l.Version == m.Version && m.Is(l.Hash, l.Up) }) {
				listed[i] = locked(m)
				break
			}
		}
	}
	return listed
}

// Without returns routes on which one of the base's migrations is a step: first
// the one that applies it last of all, and then one that keeps the order.
func (r Route) Without(m *history.Migration) []Route {
	at := slices.Index(r.Base, m)
	last, inOrder := r, r
	last.Base, last.Steps = slices.Concat(r.Base[:at], r.Base[at+1:]), slices.Concat(r.Base[at:at+1], r.Steps)
	inOrder.Base, inOrder.Steps = r.Base[:at:at], slices.Concat(r.Base[at:], r.Steps)
	return []Route{last, inOrder}
}

// Note says what is unusual about a migration on the route.
func (r Route) Note(m *history.Migration) string {
	switch {
	case slices.ContainsFunc(r.Edited, func(c Edit) bool { return c.Now == m }):
		return "edited since it was locked"
	case len(r.Base) > 0 && m.Version < r.Base[len(r.Base)-1].Version && !slices.Contains(r.Base, m):
		return "out of order: older than a locked migration"
	}
	return ""
}
