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

// sqlcMatches returns what a path of sqlc's config stands for. To sqlc, ** is no more than *.
func (p *project) sqlcMatches(pattern string) []string {
	if _, err := os.Stat(p.absolute(pattern)); err == nil {
		return []string{pattern}
	}
	base, rest := doublestar.SplitPattern(strings.ReplaceAll(pattern, "**", "*"))
	matches, _ := doublestar.Glob(os.DirFS(p.absolute(base)), rest, doublestar.WithNoHidden()) // a bad pattern matches nothing
	for i, match := range matches {
		matches[i] = path.Join(base, match)
	}
	slices.Sort(matches)
	return matches
}

// sqlcFiles returns the files that sqlc reads for a path: it looks into a folder, but no deeper.
func (p *project) sqlcFiles(pattern string) []string {
	var files []string
	for _, match := range p.sqlcMatches(pattern) {
		if !p.isFolder(match) {
			files = append(files, match)
		}
		for _, e := range p.list(match) {
			if !e.IsDir() && !hidden(e.Name()) {
				files = append(files, path.Join(match, e.Name()))
			}
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return !query.IsSQL(file) || strings.HasSuffix(file, ".down.sql") })
}

// queryPaths turns sqlc's paths into those that give planguard the same files.
// As in sqlc, a glob or folder that holds nothing is no error, unless all are so.
func (p *project) queryPaths(written []string) []string {
	var paths []string
	for _, w := range written {
		glob := strings.ContainsAny(w, "*?[") && !p.isFolder(w)
		if (glob || p.isFolder(w)) && len(p.sqlcFiles(w)) == 0 {
			continue
		}
		matches, pattern := p.sqlcMatches(w), strings.ReplaceAll(w, "**", "*")
		if !slices.ContainsFunc(matches, p.isFolder) {
			paths = append(paths, pattern)
			continue
		}
		// A glob stays one, so that a config which copies it takes in later files too.
		for _, match := range matches {
			switch {
			case len(p.sqlcFiles(match)) == 0:
			case !glob:
				paths = append(paths, p.withoutSubfolders(match))
			case p.isFolder(match):
				paths = union(paths, pattern+"/*.sql")
			case strings.HasSuffix(pattern, "*"):
				paths = union(paths, pattern+".sql")
			default:
				paths = append(paths, match)
			}
		}
	}
	if len(paths) == 0 {
		return written
	}
	return paths
}

// OtherSchemas returns what sqlc's config lists as schema beside a folder of
// migrations: the files of each other path. It reads the configs in and just
// below that folder's ancestors, so it needs no search of the project.
func OtherSchemas(dir, migrations string) [][]string {
	p := &project{root: dir}
	migrations = p.relative(".", migrations)
	var listed []string
	for folder := migrations; filepath.IsLocal(folder); folder = path.Dir(folder) {
		configs, _ := doublestar.Glob(os.DirFS(p.absolute(folder)), "{,*/}sqlc.{yaml,yml,json}") // the pattern is valid
		for _, config := range configs {
			entries, _ := p.readConfig(path.Join(folder, config)) // the search for queries reports a faulty config
			for _, e := range entries {
				if e.postgres && slices.Contains(e.goose, migrations) {
					listed = union(listed, e.schema...)
				}
			}
		}
		if folder == "." {
			break
		}
	}
	var schemas [][]string
	for _, pattern := range listed {
		files := slices.DeleteFunc(p.sqlcFiles(pattern), func(file string) bool {
			return path.Dir(file) == migrations && query.IsMigration(p.absolute(file))
		})
		if len(files) > 0 {
			schemas = append(schemas, files)
		}
	}
	return schemas
}
