package textfile

import (
	"path/filepath"
)

// Absolute resolves a path, which may use forward slashes, against dir.
func Absolute(dir, path string) string {
	path = filepath.FromSlash(path)
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// Relative spells path relative to dir, with forward slashes. A relative path starts at dir.
func Relative(dir, path string) string {
	path = Absolute(dir, path)
	if rel, err := filepath.Rel(Absolute("", dir), path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}
