package layout

import (
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
)

// readers is how many folders are read at once.
const readers = 16

// search finds the project's sqlc configs and folders of SQL. It lists each
// folder once, and opens only files named like migrations.
func (p *project) search() {
	var (
		mu    sync.Mutex
		group errgroup.Group
		visit func(dir string)
	)
	group.SetLimit(readers)
	record := func(list *[]string, found string) {
		mu.Lock()
		defer mu.Unlock()
		*list = append(*list, found)
	}
	visit = func(dir string) {
		entries := p.list(dir)
		has := func(name string) bool {
			return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == name })
		}
		if dir != "." && has(".git") {
			return // another repository, or a second working tree of this one
		}
		for _, name := range []string{"sqlc.yaml", "sqlc.yml", "sqlc.json"} {
			if has(name) {
				record(&p.sqlcConfigs, path.Join(dir, name))
			}
		}
		if dir != "." && hidden(path.Base(dir)) {
			return // may hold configs, as .configs does, but otherwise caches
		}
		if has(query.RecordedName) {
			record(&p.recordings, path.Join(dir, query.RecordedName))
			entries = slices.DeleteFunc(slices.Clone(entries), func(e os.DirEntry) bool { return e.Name() == query.RecordedName })
		}
		isGoose := p.isGoose(dir, entries)
		if slices.ContainsFunc(entries, func(e os.DirEntry) bool {
			name := e.Name()
			return path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") && (!isGoose || name[0] > '9')
		}) {
			record(&p.goDirs, dir)
		}
		if isGoose {
			record(&p.gooseDirs, dir)
		} else if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() && query.IsSQL(e.Name()) }) {
			record(&p.sqlDirs, dir)
		}
		for _, e := range entries {
			if !e.IsDir() || skipped(e.Name()) {
				continue
			}
			if sub := path.Join(dir, e.Name()); !group.TryGo(func() error { visit(sub); return nil }) {
				visit(sub)
			}
		}
	}
	visit(".")
	_ = group.Wait() // no visit fails
	slices.Sort(p.sqlcConfigs)
	slices.Sort(p.gooseDirs)
	slices.Sort(p.sqlDirs)
	slices.Sort(p.recordings)
}

// skipped reports whether a folder of that name holds other people's code,
// fixtures or build output.
func skipped(name string) bool {
	switch name {
	case ".git", "node_modules", "vendor", "third_party", "bower_components", "site-packages", "venv", "__pycache__",
		"testdata", "fixtures", "__fixtures__", "dist", "target":
		return true
	}
	return false
}

// isGoose reports whether the folder holds a goose migration, in SQL or Go.
func (p *project) isGoose(dir string, entries []os.DirEntry) bool {
	// Another tool's history may have thousands of files.
	const enough = 10
	tried := 0
	for _, e := range entries {
		name := e.Name()
		if e.IsDir() || name[0] < '0' || name[0] > '9' || !strings.Contains(name, "_") {
			continue
		}
		switch file := p.absolute(path.Join(dir, name)); {
		case query.IsSQL(name):
			if query.IsMigration(file) {
				return true
			}
		case path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go"):
			if text, _ := textfile.Read(file); strings.Contains(text, "goose.Add") {
				return true
			}
		default:
			continue
		}
		if tried++; tried == enough {
			break
		}
	}
	return false
}

// hasNamedQueries reports whether a .sql file in dir has "-- name:" comments.
func (p *project) hasNamedQueries(dir string) bool {
	return slices.ContainsFunc(p.list(dir), func(e os.DirEntry) bool {
		if !query.IsSQL(e.Name()) || hidden(e.Name()) || e.Name() == query.RecordedName {
			return false
		}
		if info, err := e.Info(); err != nil || info.Size() > query.MaxSize {
			return false
		}
		text, _ := textfile.Read(p.absolute(path.Join(dir, e.Name())))
		return query.HasNames(text)
	})
}
