package planguard

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"path/filepath"

	"github.com/planguard/planguard/planguard/query"
)

// Probe is one case of one query: the unit that is measured, judged and locked.
type Probe struct {
	query.Query
	// ID is the query's key in the lock.
	ID string
	// Given holds the user's parameter values by name.
	Given map[string]*string
	// Hash changes with the query's tokens, role, settings and given values.
	Hash string
}

// Selection says which queries to check, and how.
type Selection struct {
	// Dir is the folder that Paths and reported files are relative to.
	Dir string
	// Root is the folder that IDs are relative to: the lock's.
	Root  string
	Paths []string
	// Whole is set when Paths stand for all of the project's queries, so that a
	// deleted file is missed even if it was listed by name.
	Whole bool
	// Defaults apply to every query.
	Defaults query.Options
	// PerQuery holds options by a query's name, ID or file. Comments in the
	// query's file win over them.
	PerQuery map[string]query.Options
}

// Probes expands queries into their cases, with the selection's options applied.
func (s Selection) Probes(queries []query.Query) []*Probe {
	var probes []*Probe
	for _, q := range queries {
		id := s.ID(q.File, q.Name)
		q = q.WithDefaults(s.options(q.File, q.Name))
		cases := q.Cases
		if len(cases) == 0 {
			cases = []query.Case{{}}
		}
		for _, c := range cases {
			p := &Probe{Query: q, ID: id, Given: c.Values}
			if c.Name != "" {
				p.Name += "/" + c.Name
				p.ID += "/" + c.Name
			}
			p.checkGiven()
			p.Hash = Digest(query.Hash(p.SQL), p.Role, nonEmpty(p.Settings), nonEmpty(p.Given))
			probes = append(probes, p)
		}
	}
	return probes
}

func (s Selection) options(file, name string) query.Options {
	return s.Defaults.Merge(s.PerQuery[file]).Merge(s.PerQuery[name]).Merge(s.PerQuery[s.ID(file, name)])
}

// ID returns the lock's key for the named query in a file.
func (s Selection) ID(file, name string) string {
	return Relative(s.Root, Absolute(s.Dir, file)) + "#" + name
}

// Absolute resolves a path, which may use forward slashes, against dir.
func Absolute(dir, path string) string {
	path = filepath.FromSlash(path)
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// Relative spells path relative to dir, with forward slashes.
func Relative(dir, path string) string {
	if rel, err := filepath.Rel(Absolute("", dir), Absolute("", path)); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

// Digest returns a short hash of its arguments' JSON forms.
func Digest(parts ...any) string {
	h := sha256.New()
	_ = json.NewEncoder(h).Encode(parts) // callers pass plain data, and a hash takes any bytes
	return hex.EncodeToString(h.Sum(nil)[:12])
}

// nonEmpty makes an empty map and a nil one hash alike.
func nonEmpty[V any](m map[string]V) map[string]V {
	if len(m) == 0 {
		return nil
	}
	return m
}
