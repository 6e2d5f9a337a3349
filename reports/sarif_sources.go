package reports

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"github.com/owenrumney/go-sarif/v2/sarif"

	"github.com/planguard/planguard/planguard/textfile"
)

// sources turns a Result's paths into locations in the repository.
type sources struct {
	dir, root string
	uris      map[string]string
	widths    map[string][]int
}

func newSources(v *view) *sources {
	dir, _ := filepath.Abs(cmp.Or(v.Dir, "."))
	dir = resolved(dir)
	return &sources{dir: dir, root: repositoryRoot(dir), uris: map[string]string{}, widths: map[string][]int{}}
}

// repositoryRoot returns the nearest folder from dir upwards that holds .git,
// which in a worktree is a file. Outside a repository, it returns dir.
func repositoryRoot(dir string) string {
	for at := dir; ; at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			return at
		}
		if at == filepath.Dir(at) {
			return dir
		}
	}
}

// resolved follows symbolic links, as code scanning does not.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func (s *sources) path(file string) string {
	if file = filepath.FromSlash(file); filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(s.dir, file)
}

// uri is relative to the repository's root, or absolute for a file outside it.
func (s *sources) uri(file string) string {
	if _, ok := s.uris[file]; !ok {
		path := resolved(s.path(file))
		u := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
		if rel, err := filepath.Rel(s.root, path); err == nil && filepath.IsLocal(rel) {
			u = url.URL{Path: filepath.ToSlash(rel)}
		}
		s.uris[file] = u.String()
	}
	return s.uris[file]
}

// width returns the length of a line in UTF-16 units, or 0 if it cannot be read.
func (s *sources) width(file string, line int) int {
	widths, ok := s.widths[file]
	if !ok {
		// A pipe, such as /dev/stdin, cannot be read a second time.
		if info, err := os.Stat(s.path(file)); err == nil && info.Mode().IsRegular() {
			text, _ := textfile.Read(s.path(file))
			for l := range strings.SplitSeq(text, "\n") {
				widths = append(widths, len(utf16.Encode([]rune(l))))
			}
		}
		s.widths[file] = widths
	}
	if line > len(widths) {
		return 0
	}
	return widths[line-1]
}

// locate covers one whole line. A longer region would hide the result from a
// pull request that does not change all of it.
func (s *sources) locate(file string, line int) *sarif.Location {
	line = max(line, 1)
	return sarif.NewLocationWithPhysicalLocation(sarif.NewPhysicalLocation().
		WithArtifactLocation(sarif.NewSimpleArtifactLocation(s.uri(file))).
		WithRegion(sarif.NewSimpleRegion(line, line).WithStartColumn(1).WithEndColumn(s.width(file, line) + 1)))
}
