package query

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planguard/planguard/planguard/textfile"
)

// Files expands files, folders and globs into a sorted list of files, each
// once. A file that is named outright is always taken. Folders are searched to
// any depth for *.sql, leaving out hidden entries and goose migrations. A path
// that gives no file is an error.
func Files(paths []string) ([]string, error) {
	byAbsolute := map[string]string{}
	for _, p := range paths {
		files, err := expand(filepath.Clean(p))
		if err != nil {
			return nil, err
		}
		if len(files) == 0 {
			return nil, fmt.Errorf("%s: no query files found", p)
		}
		for _, file := range files {
			abs, err := filepath.Abs(file)
			if err != nil {
				return nil, err
			}
			if _, seen := byAbsolute[abs]; !seen {
				byAbsolute[abs] = file
			}
		}
	}
	return slices.Sorted(maps.Values(byAbsolute)), nil
}

func expand(p string) ([]string, error) {
	s := search{seen: map[string]bool{}}
	info, err := os.Stat(p)
	switch {
	case err == nil && !info.IsDir():
		return []string{p}, nil
	case err == nil:
		err = s.folder(p)
	case strings.ContainsAny(p, "*?[{"):
		err = s.glob(p)
	case errors.Is(err, fs.ErrNotExist):
		err = &fs.PathError{Op: "open", Path: p, Err: fs.ErrNotExist}
	}
	return s.files, err
}

// search collects the query files under one path.
type search struct {
	files []string
	seen  map[string]bool // folders by their real path, as links may form a loop
}

func (s *search) glob(p string) error {
	// What exists is no pattern, though its name may look like one.
	base := filepath.Dir(p)
	for !isFolder(base) && base != filepath.Dir(base) {
		base = filepath.Dir(base)
	}
	pattern, err := filepath.Rel(base, p)
	if err != nil {
		return err
	}
	pattern = filepath.ToSlash(pattern)
	matches, err := doublestar.Glob(os.DirFS(base), pattern,
		doublestar.WithNoHidden(), doublestar.WithNoFollow(), doublestar.WithFailOnIOErrors())
	if err != nil {
		return fmt.Errorf("%s: %w", p, err)
	}
	anyExtension := path.Ext(pattern) == "" || path.Ext(pattern) == ".*"
	for _, match := range matches {
		switch file := filepath.Join(base, match); {
		case isFolder(file):
			if err := s.folder(file); err != nil {
				return err
			}
		case (IsSQL(file) || !anyExtension) && !IsMigration(file):
			s.files = append(s.files, file)
		}
	}
	return nil
}

func (s *search) folder(dir string) error {
	resolved, err := filepath.EvalSymlinks(dir)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if err != nil || s.seen[resolved] {
		return err
	}
	s.seen[resolved] = true
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		switch file := filepath.Join(dir, entry.Name()); {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 && isFolder(file):
			if err := s.folder(file); err != nil {
				return err
			}
		case IsSQL(file) && !IsMigration(file):
			s.files = append(s.files, file)
		}
	}
	return nil
}

func isFolder(p string) bool {
	info, err := os.Stat(p)
	return err == nil && info.IsDir()
}

// IsSQL reports whether the file's name ends in .sql, in any case.
func IsSQL(file string) bool { return strings.EqualFold(filepath.Ext(file), ".sql") }

// IsMigration reports whether the file is a goose SQL migration: its name
// starts with a version, and it has a "+goose" annotation.
func IsMigration(file string) bool {
	version, _, found := strings.Cut(filepath.Base(file), "_")
	if !found || version == "" || strings.Trim(version, "0123456789") != "" || !IsSQL(file) {
		return false
	}
	text, _ := textfile.Read(file) // whoever goes on to use the file reports why it is unreadable
	for line := range strings.Lines(text) {
		if comment, ok := strings.CutPrefix(strings.TrimSpace(line), "--"); ok && strings.HasPrefix(strings.ToLower(strings.TrimSpace(comment)), "+goose") {
			return true
		}
	}
	return false
}
