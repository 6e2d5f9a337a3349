package layout

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planguard/planguard/planguard/query"
)

// relative takes a path that the user wrote relative to the folder from, and
// makes it relative to the project, with forward slashes.
func (p *project) relative(from, written string) string {
	native := filepath.FromSlash(strings.ReplaceAll(written, `\`, "/"))
	if !filepath.IsAbs(native) {
		native = filepath.Join(p.absolute(from), native)
	}
	if rel, err := filepath.Rel(p.root, native); err == nil {
		native = rel
	}
	return filepath.ToSlash(native)
}

func (p *project) absolute(rel string) string {
	if filepath.IsAbs(rel) { // on another drive
		return rel
	}
	return filepath.Join(p.root, filepath.FromSlash(rel))
}

func (p *project) isFolder(rel string) bool {
	info, err := os.Stat(p.absolute(rel))
	return err == nil && info.IsDir()
}

// list returns a folder's entries, or none if it cannot be read.
func (p *project) list(dir string) []os.DirEntry {
	entries, _ := os.ReadDir(p.absolute(dir))
	return entries
}

// holdsSQL reports whether there is a .sql file at any depth in dir.
func (p *project) holdsSQL(dir string) bool {
	return slices.ContainsFunc(p.list(dir), func(e os.DirEntry) bool {
		return !hidden(e.Name()) && (query.IsSQL(e.Name()) || e.IsDir() && p.holdsSQL(path.Join(dir, e.Name())))
	})
}

// sibling returns the sibling of dir that has that name, in any case, and holds
// SQL; else "".
func (p *project) sibling(dir, name string) string {
	parent := path.Join(dir, "..")
	if dir == "." {
		parent = "." // the search stays inside the project
	}
	for _, e := range p.list(parent) {
		if sibling := path.Join(parent, e.Name()); strings.EqualFold(e.Name(), name) && sibling != dir && p.holdsSQL(sibling) {
			return sibling
		}
	}
	return ""
}

// withoutSubfolders returns a query path for the files in dir itself, without its subfolders.
func (p *project) withoutSubfolders(dir string) string {
	if slices.ContainsFunc(p.list(dir), func(e os.DirEntry) bool {
		return e.IsDir() && !hidden(e.Name()) && p.holdsSQL(path.Join(dir, e.Name()))
	}) {
		return path.Join(dir, "*.sql")
	}
	return dir
}

func hidden(name string) bool { return strings.HasPrefix(name, ".") }

// within reports whether file is dir or lies below it.
func within(dir, file string) bool {
	return dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}

// covers reports whether one of the query paths takes in the file or folder.
func covers(paths []string, file string) bool {
	return slices.ContainsFunc(paths, func(p string) bool {
		matched, _ := doublestar.Match(p, file)
		holds, _ := doublestar.Match(p, path.Join(file, "a.sql"))
		return matched || holds || within(p, file)
	})
}

// ancestor returns the deepest folder that holds both paths.
func ancestor(a, b string) string {
	for !within(a, b) && a != path.Dir(a) {
		a = path.Dir(a)
	}
	return a
}

// nearest returns the folders that share the longest start with a path.
func nearest(folders []string, to string) []string {
	var best []string
	longest := -1
	for _, folder := range folders {
		shared := len(strings.TrimPrefix(ancestor(folder, to), "."))
		if shared > longest {
			best, longest = nil, shared
		}
		if shared == longest {
			best = append(best, folder)
		}
	}
	return best
}

func without(paths, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return slices.Contains(unwanted, p) })
}

// union appends the paths that list lacks.
func union(list []string, paths ...string) []string {
	for _, p := range paths {
		if !slices.Contains(list, p) {
			list = append(list, p)
		}
	}
	return list
}
