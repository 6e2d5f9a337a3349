package layout

import (
	"path"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/query"
)

// Split moves the paths of Go code from Queries to Go.
func (l Layout) Split(dir string) Layout {
	if len(l.Go.Paths) == 0 {
		l.Queries, l.Go = query.SplitPaths(dir, l.Queries)
	}
	return l
}

func (l Layout) lacksQueries() bool { return len(l.Queries)+len(l.Go.Paths) == 0 }

// findCode adds the project's Go code to a layout, apart from the folders that
// have migrations of their own.
func (p *project) findCode(l *Layout) {
	if len(p.goDirs) == 0 {
		return
	}
	l.Go = query.GoFiles{Paths: []string{"./..."}, Unasked: len(l.Queries) > 0}
	if !l.Go.Unasked {
		l.notef("queries: ./... (the SQL in Go code)")
	}
	mine := p.relative(".", l.Migrations)
	if l.Migrations == "" || !slices.Contains(p.gooseDirs, mine) {
		return
	}
	var others []string
	for _, db := range p.databases {
		shared := ancestor(mine, db.migrations)
		if shared == mine || shared == db.migrations {
			continue
		}
		branch, _, _ := strings.Cut(strings.TrimPrefix(db.migrations, shared+"/"), "/")
		if branch = path.Join(shared, branch); slices.ContainsFunc(p.goDirs, func(dir string) bool { return within(branch, dir) }) {
			others = union(others, branch)
		}
	}
	for _, dir := range others {
		l.Go.Paths = append(l.Go.Paths, "!"+dir+"/...")
	}
	if len(others) > 0 {
		l.notef("left out: the Go code in %s (nearer to other migrations)", abbreviate(others))
	}
}

// findRecordings adds the recorded files that no other database's migrations are nearer to.
func (p *project) findRecordings(l *Layout) {
	var folders []string
	for _, db := range p.databases {
		folders = append(folders, db.migrations)
	}
	mine := p.relative(".", l.Migrations)
	for _, file := range p.recordings {
		if near := nearest(folders, file); !slices.Contains(folders, mine) || len(near) == 0 || slices.Contains(near, mine) {
			l.Queries = append(slices.Clip(l.Queries), file)
			l.notef("queries: %s (recorded)", file)
		}
	}
}
