package planguard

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

	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/textfile"
)

// Load reads the queries under the selection's paths.
func (s Selection) Load() ([]*Probe, []Input, error) {
	paths := make([]string, len(s.Paths))
	for i, path := range s.Paths {
		paths[i] = Absolute(s.Dir, path)
	}
	files, err := query.Files(paths)
	if err != nil {
		return nil, nil, err
	}
	var queries []query.Query
	var inputs []Input
	for _, path := range files {
		file := Relative(s.Dir, path)
		if text, err := textfile.Read(path); err != nil {
			queries = append(queries, unreadable(file, err))
		} else {
			queries, inputs = append(queries, query.Parse(file, text)...), append(inputs, NewInput(file, text))
		}
	}
	if len(queries) == 0 {
		return nil, nil, fmt.Errorf("no queries in %s", strings.Join(s.Paths, ", "))
	}
	return s.Probes(queries), inputs, nil
}

// unreadable stands for a file from which no query could be read.
func unreadable(file string, err error) query.Query {
	return query.Query{Name: stem(file), File: file, Err: err}
}

// Gone lists the baselines that lie under the selection's paths, are of a kind
// that the run handles, and have no query in the result. Those of a file with
// an error are not among them: the error may hide them.
func (s Selection) Gone(r *Result, baselines map[string]*Baseline, handles func(Source) bool) []string {
	present, faulty := map[string]bool{}, map[string]bool{}
	for i := range r.Queries {
		q := &r.Queries[i]
		present[q.ID] = true
		if q.Status == Errored {
			faulty[Absolute(s.Dir, q.File)] = true
		}
	}
	var gone []string
	for id, b := range baselines {
		file := Absolute(s.Root, id[:max(strings.LastIndexByte(id, '#'), 0)])
		if !present[id] && !faulty[file] && handles(b.Source) && s.covers(file) {
			gone = append(gone, id)
		}
	}
	slices.Sort(gone)
	return gone
}

func (s Selection) covers(file string) bool {
	if _, err := os.Stat(file); s.Whole && errors.Is(err, fs.ErrNotExist) {
		return true
	}
	return slices.ContainsFunc(s.Paths, func(path string) bool {
		path = Absolute(s.Dir, path)
		for at := file; ; at = filepath.Dir(at) {
			if matched, _ := doublestar.PathMatch(path, at); matched || at == path {
				return true
			}
			if at == filepath.Dir(at) {
				return false
			}
		}
	})
}

// Unused lists the keys of PerQuery that name none of the probes.
func (s Selection) Unused(probes []*Probe) []string {
	unused := maps.Clone(s.PerQuery)
	for _, p := range probes {
		name, _, _ := strings.Cut(p.Name, "/")
		delete(unused, p.File)
		delete(unused, name)
		delete(unused, s.ID(p.File, name))
	}
	return slices.Sorted(maps.Keys(unused))
}

// checkGiven turns options that name an unknown parameter or rule into the probe's error.
func (p *Probe) checkGiven() {
	if p.Err != nil {
		return
	}
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(p.Given)) {
		if !slices.ContainsFunc(p.Params, func(param query.Param) bool { return param.Name == name }) {
			faults = append(faults, fmt.Errorf("a value is given for %q, which is not a parameter of %s", name, p.Name))
		}
	}
	for _, id := range p.Off {
		if _, ok := rules.Lookup(id); !ok {
			faults = append(faults, fmt.Errorf("there is no rule %q to turn off; see planguard rules", id))
		}
	}
	if err := errors.Join(faults...); err != nil {
		p.Err = &textfile.Error{File: p.File, Line: p.Line, Err: err}
	}
}

func stem(file string) string {
	return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
}
