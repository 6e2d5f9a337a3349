package query

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planguard/planguard/planguard/textfile"
)

// Probe is one case of one query: the unit that is measured, judged and locked.
type Probe struct {
	Query
	// ID is the query's key in the lock.
	ID string
	// Given holds the user's parameter values by name.
	Given map[string]*string
	// Hash changes with the query's tokens, role, settings and given values.
	Hash string
}

// Sum returns the probe's Hash, from its other fields.
func (p *Probe) Sum() string {
	return textfile.Hash(Hash(p.SQL), p.Role, nonEmpty(p.Settings), nonEmpty(p.Given))
}

// Skipped says why the probe is left out on purpose, or "" if it is not.
func (p *Probe) Skipped() string {
	if p.Skip == "" && p.Err == nil && p.Kind == Utility {
		return "a utility statement has no plan"
	}
	return p.Skip
}

// Runs reports whether the probe is to be measured.
func (p *Probe) Runs() bool { return p.Skipped() == "" && p.Err == nil }

// Selection says which queries to check, and how.
type Selection struct {
	// Dir is the folder that Paths and reported files are relative to.
	Dir string
	// Root is the folder that IDs are relative to: the lock's.
	Root  string
	Paths []string
	Go    GoFiles
	// Whole is set when Paths stand for all of the project's queries, so that a
	// deleted file is missed even if it was listed by name.
	Whole bool
	// Defaults apply to every query.
	Defaults Options
	// PerQuery holds options by a query's name, ID or file. Comments in the
	// query's file win over them.
	PerQuery map[string]Options
}

// Probes expands queries into their cases, with the selection's options applied.
// An option that names an unknown parameter, or a rule for which isRule is
// false, becomes the probe's Err.
func (s Selection) Probes(queries []Query, isRule func(id string) bool) []*Probe {
	var probes []*Probe
	for _, q := range queries {
		id := s.id(q.File, q.Name)
		base := s.options(q)
		base.Cases = q.ownValues(base.Cases)
		q = q.withDefaults(base)
		cases := q.Cases
		if len(cases) == 0 {
			cases = []Case{{}}
		}
		for _, c := range cases {
			p := &Probe{Query: q, ID: id, Given: c.Values}
			if c.Name != "" {
				p.Name += "/" + c.Name
				p.ID += "/" + c.Name
			}
			if p.Err == nil {
				p.Err = p.checkOptions(isRule)
			}
			p.Hash = p.Sum()
			probes = append(probes, p)
		}
	}
	return probes
}

// Probe returns the one probe of a query that is not run but only stands for a captured plan.
func (s Selection) Probe(q Query) *Probe {
	q.Options = s.options(q)
	return &Probe{Query: q, ID: s.id(q.File, q.Name)}
}

func (s Selection) options(q Query) Options {
	options := s.Defaults
	for _, key := range s.keys(q, q.Name) {
		options = options.Merge(s.PerQuery[key])
	}
	return options
}

// keys returns what PerQuery may call a query, the most general first.
func (s Selection) keys(q Query, name string) []string {
	names, keys := []string{name}, []string{q.File}
	if q.Call != nil {
		names = []string{q.Call.Func, q.Call.Name, name}
	}
	for _, name := range names {
		keys = append(keys, name, s.id(q.File, name))
	}
	return keys
}

func (s Selection) id(file, name string) string {
	return textfile.Relative(s.Root, textfile.Absolute(s.Dir, file)) + "#" + name
}

// nonEmpty makes an empty map and a nil one hash alike.
func nonEmpty[V any](m map[string]V) map[string]V {
	if len(m) == 0 {
		return nil
	}
	return m
}

func (p *Probe) checkOptions(isRule func(string) bool) error {
	var faults []error
	for _, name := range sortedKeys(p.Given) {
		if !slices.ContainsFunc(p.Params, func(param Param) bool { return param.Name == name }) {
			faults = append(faults, fmt.Errorf("a value is given for %q, which is not a parameter of %s", name, p.Name))
		}
	}
	for _, id := range p.Off {
		if !isRule(id) {
			faults = append(faults, fmt.Errorf("there is no rule %q to turn off; see planguard rules", id))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return &textfile.Error{File: p.File, Line: p.Line, Err: errors.Join(faults...)}
}

// Covers returns the file of the query with that ID, relative to Dir, and reports
// whether the selection would hold the query if it still existed.
func (s Selection) Covers(id string) (file string, covered bool) {
	absolute := textfile.Absolute(s.Root, fileOf(id))
	if isGo(absolute) {
		return textfile.Relative(s.Dir, absolute), s.Whole || s.Go.selector(s.Dir)(absolute)
	}
	_, err := os.Stat(absolute)
	covered = s.Whole && errors.Is(err, fs.ErrNotExist) || slices.ContainsFunc(s.Paths, func(path string) bool {
		path = textfile.Absolute(s.Dir, path)
		for at := absolute; ; at = filepath.Dir(at) {
			if matched, _ := doublestar.PathMatch(path, at); matched || at == path {
				return true
			}
			if at == filepath.Dir(at) {
				return false
			}
		}
	})
	return textfile.Relative(s.Dir, absolute), covered
}

// Unused lists the keys of PerQuery that name none of the probes.
func (s Selection) Unused(probes []*Probe) []string {
	unused := maps.Clone(s.PerQuery)
	for _, p := range probes {
		name, _, _ := strings.Cut(p.Name, "/")
		for _, key := range s.keys(p.Query, name) {
			delete(unused, key)
		}
	}
	return sortedKeys(unused)
}
