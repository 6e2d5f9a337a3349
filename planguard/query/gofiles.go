package query

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/query/internal/gosource"
	"github.com/planguard/planguard/planguard/textfile"
)

// GoFiles is the [Source] of the statements in Go code. It needs no build.
type GoFiles struct {
	// Paths are .go files and folders, which may end in "/...". Those that start
	// with "!" are left out.
	Paths []string
	// Unasked is set when the code was found beside .sql files that hold the
	// project's queries. Nothing that is wrong in it is then an error.
	Unasked bool
	// Cache, if set, spares a Read the work of the one before.
	Cache *GoCache
}

// GoCache is what [GoFiles] keeps between reads. The zero value is empty.
type GoCache = gosource.Cache

// SplitPaths tells the paths of Go code from the others. A folder stands for Go
// code if it has some, and no query files.
func SplitPaths(dir string, paths []string) (others []string, code GoFiles) {
	for _, path := range paths {
		absolute := textfile.Absolute(dir, path)
		inGo := strings.HasPrefix(path, "!") || filepath.Base(path) == "..." || isGo(path)
		if !inGo && isFolder(absolute) {
			files, _ := expand(absolute)
			inGo = len(files) == 0 && GoFiles{Paths: []string{path}}.Walk(dir, func(string, bool) {}) > 0
		}
		if inGo {
			code.Paths = append(code.Paths, path)
		} else {
			others = append(others, path)
		}
	}
	return others, code
}

// roots returns the absolute paths that are read, and those that are left out.
func (g GoFiles) roots(dir string) (included, excluded []string) {
	for _, path := range g.Paths {
		path, exclude := strings.CutPrefix(path, "!")
		if filepath.Base(path) == "..." {
			path = filepath.Dir(path)
		}
		if exclude {
			excluded = append(excluded, textfile.Absolute(dir, path))
		} else {
			included = append(included, textfile.Absolute(dir, path))
		}
	}
	return included, excluded
}

// selector returns a function that reports whether the paths take in a file.
func (g GoFiles) selector(dir string) func(absolute string) bool {
	included, excluded := g.roots(dir)
	return func(file string) bool {
		holds := func(root string) bool {
			return root == file || strings.HasPrefix(file, strings.TrimSuffix(root, string(filepath.Separator))+string(filepath.Separator))
		}
		return slices.ContainsFunc(included, holds) && !slices.ContainsFunc(excluded, holds)
	}
}

// Walk calls visit for each folder under the paths, and then for its Go files
// other than tests. It returns the number of files.
func (g GoFiles) Walk(dir string, visit func(absolute string, folder bool)) (files int) {
	included, _ := g.roots(dir)
	for _, root := range included {
		start := root
		if isFolder(root) {
			start += string(filepath.Separator) // so that a link is followed
		}
		_ = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil, entry.IsDir() && path != start && gosource.Ignored(entry.Name()):
				return fs.SkipDir
			case entry.IsDir():
				visit(filepath.Clean(path), true)
			case gosource.IsSource(entry.Name()):
				files++
				visit(path, false)
			}
			return nil
		})
	}
	return files
}

// Read returns a query for each variant of each statement, and a skipped one for each call that it cannot read.
func (g GoFiles) Read(dir string) ([]Query, []textfile.Input, error) {
	dir = textfile.Absolute(dir, ".")
	included, _ := g.roots(dir)
	if len(included) == 0 {
		return nil, nil, nil
	}
	// Constants and callers may be anywhere in the project.
	roots := []string{dir}
	for _, root := range included {
		info, err := os.Stat(root)
		if err != nil {
			return nil, nil, &fs.PathError{Op: "open", Path: root, Err: errors.Unwrap(err)}
		}
		if !info.IsDir() {
			root = filepath.Dir(root)
		}
		roots = append(roots, root)
	}
	code := gosource.Read(dir, roots, g.selector(dir), g.Cache)

	var queries []Query
	for _, fault := range code.Faults {
		q := FromFile(fault.File, fault)
		q.Line, q.Call = fault.Line, &Call{Func: q.Name, Name: q.Name, Unasked: g.Unasked}
		queries = append(queries, q)
	}
	for _, site := range code.Sites {
		queries = append(queries, g.queries(site)...)
	}
	for i := range queries {
		if q := &queries[i]; g.Unasked && q.Err != nil {
			q.Skip, q.Err = textfile.NewProblem(dir, q.Err).String(), nil
		}
	}
	return queries, code.Inputs, nil
}

// Admit returns the probes that a project is held to, given its lock's entries.
// It drops the statements in Go that a .sql file holds too. Unless the lock is to
// be updated, it also drops the code that nobody asked for if the lock has none
// of it, and says so in a note.
func Admit[Entry any](probes []*Probe, locked map[string]Entry, update bool) (admitted []*Probe, notes []string) {
	if !slices.ContainsFunc(probes, func(p *Probe) bool { return p.Call != nil }) {
		return probes, nil
	}
	inFiles := map[string]bool{}
	for _, p := range probes {
		if p.Call == nil && p.SQL != "" {
			inFiles[Hash(p.SQL)] = true
		}
	}
	held := update || len(locked) == 0 || slices.ContainsFunc(sortedKeys(locked), func(id string) bool { return isGo(fileOf(id)) })
	left := map[*Call]bool{}
	for _, p := range withoutRecorded(probes) {
		switch {
		case p.Call != nil && len(inFiles) > 0 && inFiles[Hash(p.SQL)]:
		case p.Call == nil || held || !p.Call.Unasked:
			admitted = append(admitted, p)
		case p.Runs():
			left[p.Call] = true
		}
	}
	if len(left) > 0 {
		notes = append(notes, fmt.Sprintf("The SQL in Go code is not checked, because the lock has none of it (call sites: %d). --update adds what runs.", len(left)))
	}
	return admitted, notes
}

func isGo(file string) bool { return filepath.Ext(file) == ".go" }

// fileOf returns the file in a query's ID.
func fileOf(id string) string { return id[:max(strings.LastIndexByte(id, '#'), 0)] }
