// Package lock reads, merges and writes planguard.lock: the accepted state of
// every query, and the migrations and environment that it was measured under.
//
// The file is JSON, laid out to be read in a diff and merged by git (layout.go).
// It holds no timings, dates, machine names or values from rows. format2.go and
// work.go say how an entry is written, successor.go when it changes, and merge.go
// how a conflict is resolved. format1.go reads the first release's files.
package lock

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/textfile"
)

// DefaultName is the lock's file name unless the user gives another.
const DefaultName = "planguard.lock"

// Version is the version of the format that this package writes.
const Version = 2

// File is the content of a lock.
type File struct {
	// Environment is nil in a lock that only `planguard check` has written.
	Environment *Environment
	Migrations  []Migration
	// Queries holds the entries from a scratch database and of captured plans, and
	// Live those from a live one. The keys are a path relative to the lock, "#" and a name.
	Queries, Live map[string]*planguard.Baseline
	// Findings are those of migrations that were accepted.
	Findings []Finding
	// Source names the file that was read, if one was.
	Source []textfile.Input

	// unsteady is set once the environment has changed, so that no figures from before may stay.
	unsteady bool
}

// Environment is what, beside migrations and queries, shaped the measurements
// on a scratch database.
type Environment struct {
	// Postgres is the server's major version.
	Postgres int `json:"postgres"`
	// Generator is the version of planguard's row generator.
	Generator int `json:"generator"`
	// Settings holds the server's planner settings that are not at their
	// defaults, and the database's collation.
	Settings map[string]string `json:"settings,omitempty"`
	// Data is a hash of the setup file, seeds and table settings, and Stats one
	// of the production statistics.
	Data  string `json:"data"`
	Stats string `json:"stats,omitempty"`
}

// Comparable reports whether the same data would be measured alike in both.
func (e Environment) Comparable(other Environment) bool {
	return e.Postgres == other.Postgres && e.Generator == other.Generator && maps.Equal(e.Settings, other.Settings)
}

// Migration is a migration that the lock has accepted.
type Migration struct {
	Version int64  `json:"version,omitempty"`
	File    string `json:"file"` // its name, without the folder
	Hash    string `json:"hash"`
	// Up is a hash of what the migration does, which an edit may leave as it was.
	Up string `json:"up"`
	// Objects names what its statements create or change. When several locked
	// migrations are edited, it tells which of them held a lost index.
	Objects string `json:"objects,omitempty"`
}

func byVersion(a, b Migration) int {
	return cmp.Or(cmp.Compare(a.Version, b.Version), cmp.Compare(a.File, b.File))
}

// Finding is a migration's finding that was accepted.
type Finding struct {
	Migration string `json:"migration"` // the file's name
	Up        string `json:"up"`        // as in [Migration]
	Rule      string `json:"rule"`
	Reason    string `json:"reason"`
}

// Refuse returns an error for a result that no update may write, because some of its queries do not run.
func Refuse(r *planguard.Result) error {
	const most = 5
	names := r.Unrunnable()
	if len(names) == 0 {
		return nil
	} else if len(names) > most {
		names = append(names[:most], fmt.Sprintf("%d more", len(names)-most))
	}
	return fmt.Errorf("the lock was not written, since what does not run cannot be accepted: %s; mend each, give it values that the server takes, or put \"-- planguard: skip\" below its name (for a recorded query, skip it under overrides in planguard.yaml)", strings.Join(names, ", "))
}

// New returns an empty lock.
func New() *File {
	return &File{Queries: map[string]*planguard.Baseline{}, Live: map[string]*planguard.Baseline{}}
}

// part returns the entries among which those of an origin belong.
func (f *File) part(origin judge.Origin) map[string]*planguard.Baseline {
	if origin == judge.Live {
		return f.Live
	}
	return f.Queries
}

// Baselines returns an entry for each ID: that of the origin, where there are two.
func (f *File) Baselines(origin judge.Origin) map[string]*planguard.Baseline {
	all := map[string]*planguard.Baseline{}
	for _, part := range []map[string]*planguard.Baseline{f.Live, f.Queries, f.part(origin)} {
		maps.Copy(all, part)
	}
	return all
}

// Accept stores the result's baselines and drops the queries that are gone or
// skipped. Every other entry is kept, and so is any that another command wrote.
func (f *File) Accept(r *planguard.Result) {
	drop := func(id string) {
		for _, part := range []map[string]*planguard.Baseline{f.Queries, f.Live} {
			if b := part[id]; b != nil && (b.Origin == judge.Scratch) != (r.Command == "check") {
				delete(part, id)
			}
		}
	}
	for i := range r.Queries {
		switch q := &r.Queries[i]; {
		case q.Baseline != nil:
			part := f.part(q.Baseline.Origin)
			part[q.ID] = successor(cmp.Or(part[q.ID], part[q.Was]), q, !f.unsteady)
			drop(q.Was)
		case q.Status == planguard.Skipped:
			drop(q.ID)
		}
	}
	for _, id := range r.Gone {
		drop(id)
	}
}

// Rename moves entries to other IDs. It is given their former IDs by the new ones.
func (f *File) Rename(moved map[string]string) {
	for now, was := range moved {
		if b := f.Queries[was]; b != nil {
			f.Queries[now] = b
			delete(f.Queries, was)
		}
	}
}

// Advance records the environment and migrations of a run; call it before
// [File.Accept]. An entry that the run does not replace has never been checked
// against the newly listed migrations, and is marked so.
func (f *File) Advance(env Environment, migrations []Migration) {
	known := map[int64]bool{}
	for _, m := range f.Migrations {
		known[m.Version] = true
	}
	f.unsteady = f.Environment == nil || !f.Environment.Comparable(env) || f.Environment.Data != env.Data || f.Environment.Stats != env.Stats
	f.Environment = &env
	f.Migrations = slices.SortedFunc(slices.Values(migrations), byVersion)
	f.Findings = slices.DeleteFunc(f.Findings, func(accepted Finding) bool {
		return !slices.ContainsFunc(migrations, func(m Migration) bool { return m.Up == accepted.Up })
	})
	for _, b := range f.Queries {
		for _, m := range f.Migrations {
			if b.Origin == judge.Scratch && !known[m.Version] {
				b.Unchecked = append(b.Unchecked, m.Version)
			}
		}
	}
}
