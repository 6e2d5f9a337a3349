package layout

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/planguard/planguard/planguard/textfile"
)

// entry is one item of an sqlc config, with its paths relative to the project.
type entry struct {
	config   string
	postgres bool
	schema   []string
	queries  []string
	goose    []string // the goose folders in schema, the longest history first
}

// sqlcConfig is the part of sqlc's config that says where files are. JSON is
// read as the YAML that it also is.
type sqlcConfig struct {
	Packages []sqlcEntry `yaml:"packages"` // version 1
	SQL      []sqlcEntry `yaml:"sql"`      // version 2
}

type sqlcEntry struct {
	Engine  string    `yaml:"engine"`
	Schema  sqlcPaths `yaml:"schema"`
	Queries sqlcPaths `yaml:"queries"`
}

// sqlcPaths is one path or a list of them.
type sqlcPaths []string

func (s *sqlcPaths) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*s = sqlcPaths{node.Value}
		return nil
	}
	if node.Decode((*[]string)(s)) != nil {
		return fmt.Errorf("line %d: expected a path or a list of paths", node.Line)
	}
	return nil
}

func (p *project) readConfig(file string) ([]entry, error) {
	text, err := textfile.Read(p.absolute(file))
	if err != nil {
		return nil, err
	}
	var config sqlcConfig
	if err := yaml.Unmarshal([]byte(text), &config); err != nil {
		return nil, configError(file, err)
	}
	resolve := func(written []string) (paths []string) {
		for _, w := range written {
			if w = strings.TrimSpace(w); w != "" {
				paths = append(paths, p.relative(path.Dir(file), w))
			}
		}
		return paths
	}
	var entries []entry
	for _, item := range slices.Concat(config.Packages, config.SQL) {
		e := entry{
			config:   file,
			postgres: item.Engine == "" || strings.HasPrefix(strings.ToLower(strings.TrimSpace(item.Engine)), "postgres"),
			schema:   resolve(item.Schema),
			queries:  p.queryPaths(resolve(item.Queries)),
		}
		e.goose = p.gooseFolders(e.schema)
		entries = append(entries, e)
	}
	return entries, nil
}

// configError moves the line from the YAML reader's message to the usual place.
func configError(file string, err error) error {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	var mismatch *yaml.TypeError
	if errors.As(err, &mismatch) {
		cause, _, _ = strings.Cut(mismatch.Errors[0], " into ")
		cause = strings.Replace(cause, "cannot unmarshal", "unexpected", 1)
	}
	line := 0
	if _, err := fmt.Sscanf(cause, "line %d:", &line); err == nil {
		_, cause, _ = strings.Cut(cause, ": ")
	}
	return textfile.Errorf(file, line, "not a valid sqlc config: %s", cause)
}

// gooseFolders returns the goose folders that a schema lists: by name, by a
// glob or by their files.
func (p *project) gooseFolders(schema []string) []string {
	var folders []string
	for _, s := range schema {
		switch {
		case p.isFolder(s):
			folders = union(folders, s)
		case !strings.ContainsAny(path.Dir(s), "*?[{") && strings.ContainsAny(path.Base(s)[:1], "*[0123456789"):
			folders = union(folders, path.Dir(s))
		}
		for _, folder := range p.gooseDirs {
			whole, _ := doublestar.Match(s, folder)
			files, _ := doublestar.Match(s, path.Join(folder, "1_a.sql"))
			if whole || files {
				folders = union(folders, folder)
			}
		}
	}
	size := map[string]int{}
	folders = slices.DeleteFunc(folders, func(dir string) bool {
		entries := p.list(dir)
		size[dir] = len(entries)
		return !slices.Contains(p.gooseDirs, dir) && !p.isGoose(dir, entries)
	})
	slices.SortStableFunc(folders, func(a, b string) int { return size[b] - size[a] })
	return folders
}

// commonFolder returns the deepest folder that holds the entry's config and files.
func (e entry) commonFolder() string {
	scope := path.Dir(e.config)
	for _, file := range slices.Concat(e.schema, e.queries) {
		scope = ancestor(scope, file)
	}
	return scope
}
