package watch

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/cespare/xxhash/v2"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/planguard/textfile"
)

// scanner tells which of a project's inputs have really changed.
type scanner struct {
	Config
	// config and configErr are what Load gave at the last scan.
	config    migrate.Config
	configErr error
	lock      string
	// layout is a digest of where the inputs were found.
	layout string
	files  map[string]file
	// settled is when the last check stopped reading files. It is zero during one.
	settled time.Time
}

type file struct {
	size     int64
	modified time.Time
	hash     uint64
	// hashed is when the content was read.
	hashed time.Time
}

// clockGrain is the coarsest step of a file system's timestamps. A file that was
// hashed within it of being written may be written again with no trace but its content.
const clockGrain = 2 * time.Second

func (s *scanner) checking() { s.settled = time.Time{} }

func (s *scanner) checked() { s.settled = time.Now() }

// scan returns the inputs that changed since the last scan, and passes each
// folder that matters to watch before it reads that folder.
func (s *scanner) scan(watch func(dir string)) []string {
	watch(textfile.Absolute(s.Dir, "."))
	roots, layout := s.roots()
	files := map[string]file{}
	for _, root := range roots {
		root = textfile.Absolute(s.Dir, root)
		// A branch switch may remove a folder and bring it back, which only those above it see.
		for dir := filepath.Dir(root); ; dir = filepath.Dir(dir) {
			if watch(dir); !strings.HasPrefix(dir, textfile.Absolute(s.Dir, ".")+string(filepath.Separator)) {
				break
			}
		}
		s.walk(root, watch, files)
	}

	if s.config.Located != nil {
		s.config.Located.Go.Walk(s.Dir, func(path string, folder bool) {
			if folder {
				watch(path)
			} else {
				s.add(path, files)
			}
		})
	}

	var changed []string
	for path, now := range files {
		was, known := s.files[path]
		// A check may have read a version that has since been taken back.
		touched := !now.modified.Equal(was.modified) && (s.settled.IsZero() || now.modified.Before(s.settled))
		if !known || now.hash != was.hash || touched {
			changed = append(changed, textfile.Relative(s.Dir, path))
		}
	}
	for path := range s.files {
		if _, present := files[path]; !present {
			changed = append(changed, textfile.Relative(s.Dir, path))
		}
	}
	if len(changed) == 0 && layout != s.layout {
		changed = []string{"the project's layout"}
	}
	s.files, s.layout = files, layout
	slices.Sort(changed)
	return changed
}

// without drops the lock from a list of changes, on condition.
func (s *scanner) without(changed []string, condition bool) []string {
	return slices.DeleteFunc(slices.Clone(changed), func(path string) bool { return condition && path == s.lock })
}

// roots returns the files and folders that a check reads, and a digest of how they were found.
func (s *scanner) roots() (roots []string, digest string) {
	roots = slices.Clone(s.Files)
	if s.config, s.configErr = s.Load(); s.configErr != nil {
		return roots, s.configErr.Error()
	}
	s.lock = textfile.Relative(s.Dir, textfile.Absolute(s.Dir, cmp.Or(s.config.Lock, lock.DefaultName)))
	layout, err := s.config.Layout()
	if err != nil {
		return append(roots, s.lock), err.Error()
	}
	// The check need not search the project again.
	s.config.Located = &layout
	roots = append(roots, s.lock, layout.Migrations, layout.Seeds, s.config.Setup, s.config.Stats, ".env")
	for _, path := range layout.Queries {
		if _, err := os.Stat(textfile.Absolute(s.Dir, path)); err != nil && strings.ContainsAny(path, "*?[{") {
			path, _ = doublestar.SplitPattern(path)
		}
		roots = append(roots, path)
	}
	return slices.DeleteFunc(roots, func(root string) bool { return root == "" }), textfile.Hash(layout)
}

// walk adds a file, or the SQL and Go files under a folder. What cannot be read
// counts as absent; the check says what is wrong with it.
func (s *scanner) walk(root string, watch func(dir string), files map[string]file) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		s.add(root, files)
		return
	}
	start := root + string(filepath.Separator) // so that a link to a folder is followed
	_ = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fs.SkipDir
		case path != start && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
			watch(filepath.Clean(path))
		case strings.EqualFold(filepath.Ext(path), ".sql") || goMigration(path):
			s.add(path, files)
		}
		return nil
	})
}

// goMigration tells Go migrations from the code that sqlc generates beside queries.
func goMigration(path string) bool {
	name := filepath.Base(path)
	return filepath.Ext(name) == ".go" && '0' <= name[0] && name[0] <= '9'
}

func (s *scanner) add(path string, files map[string]file) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	f := s.files[path]
	if f.size != info.Size() || !f.modified.Equal(info.ModTime()) || f.hashed.Sub(f.modified) < clockGrain {
		f = file{size: info.Size(), modified: info.ModTime(), hashed: time.Now()}
		content, err := os.Open(path)
		if err != nil {
			return
		}
		defer content.Close()
		hash := xxhash.New()
		if _, err := content.WriteTo(hash); err != nil {
			return
		}
		f.hash = hash.Sum64()
	}
	files[path] = f
}
