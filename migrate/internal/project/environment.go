package project

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
)

// Environment describes what a base is measured under, given the server's major
// version and settings and the seed files that the base holds.
func (p *Project) Environment(major int, settings map[string]string, loaded []string) lock.Environment {
	var data []string
	for i, seed := range slices.Concat(p.Setup, p.Seeds) {
		if i < len(p.Setup) || slices.Contains(loaded, seed.File) {
			data = append(data, withoutComments(seed.SQL))
		}
	}
	tables := p.Rows.Tables
	if len(tables) == 0 {
		tables = nil
	}
	return lock.Environment{
		Postgres: major, Generator: populate.Version, Settings: settings,
		Data: textfile.Hash(data, p.Rows.Rows, tables), Stats: p.StatsHash,
	}
}

// withoutComments drops blank lines and lines of comment. A seed is not scanned
// into tokens, since it may be large and hold COPY data.
func withoutComments(sql string) string {
	var code strings.Builder
	for line := range strings.Lines(sql) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--") {
			code.WriteString(line + "\n")
		}
	}
	return code.String()
}

// Drift is how a run's circumstances differ from those of the lock.
type Drift struct {
	// Server covers the version, settings and row generator; Data the seeds,
	// setup file and table settings; Stats production's statistics.
	Server, Data, Stats bool
	// Notes say so to the user.
	Notes []string
}

// Drift compares the environment of a run along a route with the lock's.
func (p *Project) Drift(r Route, env lock.Environment) Drift {
	if !r.Locked {
		return Drift{}
	}
	was := cmp.Or(p.Lock.Environment, &env)
	d := Drift{Server: !was.Comparable(env), Data: was.Data != env.Data, Stats: was.Stats != env.Stats}
	note := func(format string, args ...any) { d.Notes = append(d.Notes, fmt.Sprintf(format, args...)) }
	const fresh = "so the new migrations are judged against a fresh base"
	switch written := p.WorkingLock().Environment; {
	case written != nil && written.Comparable(env): // only the release's lock may be of another server
	case was.Postgres != env.Postgres:
		note("The lock was made on PostgreSQL %d, %s.", was.Postgres, fresh)
	case was.Generator != env.Generator:
		note("The lock was made with another version of the row generator, %s.", fresh)
	case d.Server:
		note("The lock was made under other planner settings or another collation, %s.", fresh)
	}
	if d.Data {
		note("The seeds, setup or table settings have changed since the lock.")
	}
	if slices.ContainsFunc(p.Probes, func(probe *query.Probe) bool {
		return p.Lock.Queries[probe.ID] != nil && p.Lock.Queries[probe.ID].Origin == judge.Live
	}) {
		note("Some of the lock's figures come from a live database, %s.", fresh)
	}
	if was.Stats != "" && env.Stats == "" {
		note("The lock holds estimates from production statistics, which are not checked without --stats.")
	}
	for _, c := range r.Edited {
		if c.Now == nil {
			note("The locked migration %s was removed.", c.Was.File)
		} else {
			note("The locked migration %s was edited; a database that has run it will not run it again.", c.Now.Name)
		}
	}
	return d
}

// WriteLock accepts a result, and the route's base, into the lock.
func (p *Project) WriteLock(ctx context.Context, r Route, env lock.Environment, result *planguard.Result) error {
	if err := lock.Refuse(result); err != nil {
		return err
	}
	if was := p.Lock.Environment; was != nil && (len(r.Changed) > 0 || !was.Comparable(env) || was.Data != env.Data) {
		for _, id := range slices.Sorted(maps.Keys(p.Lock.Queries)) {
			inRun := func(q planguard.QueryResult) bool { return q.ID == id }
			if p.Lock.Queries[id].Origin == judge.Scratch && !slices.Contains(result.Gone, id) && !slices.ContainsFunc(result.Queries, inRun) {
				return fmt.Errorf("the lock was not written: the server, the data or a locked migration has changed, and %s would keep figures from before; update all queries", id)
			}
		}
	}
	migrations := make([]lock.Migration, len(r.Base))
	for i, m := range r.Base {
		migrations[i] = locked(m)
	}
	err := lock.Update(ctx, p.LockPath, func(f *lock.File) {
		f.Rename(p.Moved)
		f.Advance(env, migrations)
		f.Accept(result)
	})
	if err == nil {
		result.Updated = textfile.Relative(p.Dir, p.LockPath)
	}
	return err
}
