package migrate

import (
	"fmt"
	"slices"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/planguard"
)

// route is the order in which a check meets the migrations.
type route struct {
	// base is applied to the empty database; the queries are checked after it
	// and after each of the steps.
	base, steps []*history.Migration
	// locked is set when the base is what the lock has accepted, so that the
	// lock's entries apply.
	locked bool
	// edited lists the locked migrations that were edited or removed since, and
	// changed those of them that now do something else.
	edited, changed []change
	// early is set when the route stops short of the last migration.
	early bool
}

// change is a locked migration that is no longer what it was. Now is nil if it was removed.
type change struct {
	was lock.Migration
	now *history.Migration
}

// route puts the locked migrations first and the others after them, as
// production would meet them.
func (p *project) route() (route, error) {
	accepted := map[int64]lock.Migration{}
	for _, m := range p.lock.Migrations {
		accepted[m.Version] = m
	}
	for _, probe := range p.probes {
		if b := p.lock.Queries[probe.ID]; b != nil && len(b.Unchecked) > 0 && planguard.NewQueryResult(p.Dir, probe).Status == "" {
			for _, version := range b.Unchecked {
				delete(accepted, version)
			}
		}
	}

	r := route{locked: len(accepted) > 0}
	present := map[int64]*history.Migration{}
	for _, m := range p.history.Migrations {
		present[m.Version] = m
		if _, ok := accepted[m.Version]; ok || p.Update {
			r.base = append(r.base, m)
		} else {
			r.steps = append(r.steps, m)
		}
	}
	for _, was := range p.lock.Migrations {
		if _, ok := accepted[was.Version]; ok && (present[was.Version] == nil || present[was.Version].Hash != was.Hash) {
			c := change{was, present[was.Version]}
			if r.edited = append(r.edited, c); c.now == nil || c.now.UpHash() != was.Up {
				r.changed = append(r.changed, c)
			}
		}
	}
	if p.To == 0 {
		return r, nil
	}

	all := slices.Concat(r.base, r.steps)
	end := 1 + slices.Index(all, present[p.To])
	r.early = end < len(all)
	switch {
	case end == 0:
		return r, fmt.Errorf("--to %d: no migration has that version", p.To)
	case p.Update:
		r.base = all[:end]
	case end < len(r.base):
		// The lock describes a later schema, so each migration is judged against the one before.
		r = route{steps: all[:end], early: true}
	default:
		r.steps = all[len(r.base):end]
	}
	return r, nil
}

// note says what is unusual about a migration on the route.
func (r route) note(m *history.Migration) string {
	switch {
	case slices.ContainsFunc(r.edited, func(c change) bool { return c.now == m }):
		return "edited since it was locked"
	case len(r.base) > 0 && m.Version < r.base[len(r.base)-1].Version && !slices.Contains(r.base, m):
		return "out of order: older than a locked migration"
	}
	return ""
}
