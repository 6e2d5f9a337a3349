// Package lock reads, merges and writes planguard.lock: the accepted state of
// every query, and the migrations and environment that it was measured under.
//
// The file is sorted, indented JSON. It holds no timings, dates or machine
// names, so the same inputs give the same bytes.
package lock

import (
	"cmp"
	"maps"
	"slices"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/textfile"
)

// DefaultName is the lock's file name unless the user gives another.
const DefaultName = "planguard.lock"

// Version is the version of the format that this package writes.
const Version = 1

// File is the content of a lock.
type File struct {
	// Environment is nil in a lock that only `planguard check` has written.
	Environment *Environment
	Migrations  []Migration
	// Queries are keyed by path relative to the lock, "#" and name.
	Queries map[string]*planguard.Baseline
	// Source names the file that was read, if one was.
	Source []textfile.Input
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
	Version int64  `json:"version"`
	File    string `json:"file"` // its name, without the folder
	Hash    string `json:"hash"`
	// Up is a hash of what the migration does, which an edit may leave as it was.
	Up string `json:"up"`
	// Objects names what its statements create or change. When several locked
	// migrations are edited, it tells which of them held a lost index.
	Objects string `json:"objects,omitempty"`
}

// New returns an empty lock.
func New() *File {
	return &File{Migrations: []Migration{}, Queries: map[string]*planguard.Baseline{}}
}

// Accept stores the result's baselines and drops the queries that are gone or
// skipped. Every other entry is kept.
func (f *File) Accept(r *planguard.Result) {
	for i := range r.Queries {
		if q := &r.Queries[i]; q.Baseline != nil {
			f.Queries[q.ID] = q.Baseline
		} else if q.Status == planguard.Skipped {
			delete(f.Queries, q.ID)
		}
	}
	for _, id := range r.Gone {
		delete(f.Queries, id)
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
	f.Environment = &env
	f.Migrations = slices.SortedFunc(slices.Values(migrations), func(a, b Migration) int { return cmp.Compare(a.Version, b.Version) })
	for _, b := range f.Queries {
		for _, m := range f.Migrations {
			if b.Origin == judge.Scratch && !known[m.Version] {
				b.Unchecked = append(b.Unchecked, m.Version)
			}
		}
	}
}
