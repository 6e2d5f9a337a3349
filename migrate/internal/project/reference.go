package project

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
)

// judgeAgainst makes the release what the project is judged against. Lock becomes
// what an update would have written there, with figures only where its own lock has them.
func (p *Project) judgeAgainst(r *Release) {
	p.Release, p.Branch, p.Lock = r, p.Lock, lock.New()
	p.Lock.Environment, p.Lock.Source = r.Lock.Environment, p.Branch.Source
	r.backlog = unlisted(r.Lock, r.History, r.Probes)

	for _, m := range r.History.Migrations {
		p.Lock.Migrations = append(p.Lock.Migrations, locked(m))
	}
	// Git may not hold all: a migration can be generated, compiled in, or in a submodule.
	for _, was := range r.Lock.Migrations {
		is := func(m *history.Migration) bool { return m.Version == was.Version && m.UpHash() == was.Up }
		if !slices.ContainsFunc(r.History.Migrations, func(m *history.Migration) bool { return m.Version == was.Version }) &&
			slices.ContainsFunc(p.History.Migrations, is) {
			p.Lock.Migrations = append(p.Lock.Migrations, was)
		}
	}
	slices.SortFunc(p.Lock.Migrations, func(a, b lock.Migration) int { return cmp.Compare(a.Version, b.Version) })

	for _, probe := range p.Probes {
		if b := r.Lock.Queries[probe.ID]; b != nil && b.Origin == judge.Scratch {
			p.Lock.Queries[probe.ID] = new(*b)
		}
	}
	for _, probe := range r.Probes {
		b := r.Lock.Queries[probe.ID]
		switch {
		case !probe.Runs():
			delete(p.Lock.Queries, probe.ID)
		case b != nil && b.Origin == judge.Scratch && query.Hash(b.SQL) == query.Hash(probe.SQL):
			// The entry also knows the role and the settings that the config file gave then.
			p.Lock.Queries[probe.ID] = new(*b)
		default:
			p.Lock.Queries[probe.ID] = planguard.NewBaseline(probe, judge.Scratch)
		}
	}
	for _, b := range p.Lock.Queries {
		b.Unchecked, b.Profile, b.Production = nil, slices.Clone(b.Profile), slices.Clone(b.Production)
	}
	p.Moved = p.trace()
	r.Lock.Rename(p.Moved)
	p.findConstants()
}

// WorkingLock returns the working tree's lock.
func (p *Project) WorkingLock() *lock.File { return cmp.Or(p.Branch, p.Lock) }

// trace gives the lock's entries of moved and renamed queries their present IDs, and returns the former ones.
func (p *Project) trace() map[string]string {
	former := map[string]string{}
	for id, b := range p.Lock.Queries {
		former[id] = b.SQL
	}
	moved := p.Selection.Trace(p.Probes, former)
	p.Lock.Rename(moved)
	return moved
}

// locked describes a migration as a lock lists it.
func locked(m *history.Migration) lock.Migration {
	return lock.Migration{Version: m.Version, File: m.Name, Hash: m.Hash, Up: m.UpHash(), Objects: strings.Join(m.Objects(), " ")}
}

// Deployed returns the queries that production is taken to run: those of the
// release, or else the locked ones. A query that has since been moved or
// renamed has its present ID.
func (p *Project) Deployed() []*query.Probe {
	var deployed []*query.Probe
	if p.Release == nil {
		for _, id := range slices.Sorted(maps.Keys(p.Lock.Queries)) {
			if b := p.Lock.Queries[id]; b.Origin != judge.Captured {
				deployed = append(deployed, p.LockedProbe(id))
			}
		}
	} else {
		present := map[string]string{}
		for now, was := range p.Moved {
			present[was] = now
		}
		for _, probe := range p.Release.Probes {
			probe = new(*probe)
			probe.ID = cmp.Or(present[probe.ID], probe.ID)
			deployed = append(deployed, probe)
		}
	}
	return slices.DeleteFunc(deployed, func(probe *query.Probe) bool { return !probe.Runs() })
}

// LockedProbe returns the query of one of the lock's entries, as it was when it was locked.
func (p *Project) LockedProbe(id string) *query.Probe {
	b, q := p.Lock.Queries[id], query.FromSQL(p.Lock.Queries[id].SQL)
	q.File, _ = p.Selection.Covers(id)
	q.Name, q.Role, q.Settings = id[strings.LastIndexByte(id, '#')+1:], b.Role, b.Settings
	return &query.Probe{Query: q, ID: id, Hash: b.Hash, Given: b.Given}
}

// backlog is what a lock does not list.
type backlog struct {
	migrations int
	probes     []*query.Probe
}

func unlisted(f *lock.File, h *history.History, probes []*query.Probe) (b backlog) {
	for _, m := range h.Migrations {
		if !slices.ContainsFunc(f.Migrations, func(was lock.Migration) bool { return was.Version == m.Version }) {
			b.migrations++
		}
	}
	for _, probe := range probes {
		if was := f.Queries[probe.ID]; probe.Runs() && (was == nil || query.Hash(was.SQL) != query.Hash(probe.SQL)) {
			b.probes = append(b.probes, probe)
		}
	}
	return b
}

// words counts what an update would add, and is empty if that is nothing. An
// update leaves out the queries in Go code that the server refuses, so those count only if they ran.
func (b backlog) words(ran map[string]bool) string {
	queries := 0
	for _, probe := range b.probes {
		if probe.Call == nil || ran[probe.ID] {
			queries++
		}
	}
	var parts []string
	count := func(n int, one, many string) {
		if n == 1 {
			parts = append(parts, "1 "+one)
		} else if n > 1 {
			parts = append(parts, plan.Number(float64(n))+" "+many)
		}
	}
	count(b.migrations, "migration", "migrations")
	count(queries, "query", "queries")
	return strings.Join(parts, " and ")
}

// Missed says what the release holds that its lock had not caught up with, until the branch's lock has.
func (p *Project) Missed(subjects []planguard.Subject) []string {
	r := p.Release
	if r == nil || r.Lock.Source == nil || p.config.Update {
		return nil
	}
	ran, runs := map[string]bool{}, map[string]bool{}
	for _, s := range subjects {
		if events := s.Evidence.Measured.Events; len(events) > 0 {
			ran[cmp.Or(s.Was, s.Probe.ID)] = s.Earlier.Profile != nil
			runs[s.Probe.ID] = events[len(events)-1].Outcome.Profile != nil
		}
	}
	lacking := r.backlog.words(ran)
	if lacking == "" || unlisted(p.Branch, p.History, p.Probes).words(runs) == "" {
		return nil
	}
	return []string{fmt.Sprintf("The lock at %s is behind by %s, as after an accept or a merge without an update. "+
		"This branch is still checked in full. To catch up, run planguard migrate-and-check --update and commit the lock.", r.Ref, lacking)}
}
