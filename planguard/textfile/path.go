package textfile

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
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

// Hash returns a short hash of its arguments' JSON forms. Locks store such
// hashes, so its result must never change.
func Hash(parts ...any) string {
	h := sha256.New()
	_ = json.NewEncoder(h).Encode(parts) // callers pass plain data, and a hash takes any bytes
	return hex.EncodeToString(h.Sum(nil)[:12])
}
