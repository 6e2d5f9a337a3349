// Package cache keeps copies of stopped clusters, or data alone, one file each.
//
// An entry is written under a temporary name and renamed, and never changes
// afterwards, so any number of runs share a cache without locks. Every byte is
// checked as it is unpacked.
package cache

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	entrySuffix   = ".cluster"
	partialSuffix = ".partial"
	// A writer touches its file all the time; one this quiet was killed.
	abandonedAfter = time.Minute
)

// ErrDamaged reports an entry that is not what was written.
var ErrDamaged = errors.New("the cached cluster is damaged")

// Cache is a folder of entries, the least recently used of which are removed
// to keep it within its bounds.
type Cache struct {
	Dir        string
	MaxBytes   int64
	MaxEntries int
}

func (c Cache) path(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(c.Dir, fmt.Sprintf("%x%s", sum[:16], entrySuffix))
}

// Put stores meta and the tree at dir, less the folders in skip, which are
// relative to dir and slash-separated. If dir is "", it stores meta alone.
func (c Cache) Put(ctx context.Context, key, dir string, meta []byte, skip ...string) (err error) {
	var root *os.Root
	contents := &index{}
	if dir != "" {
		if root, err = os.OpenRoot(dir); err != nil {
			return err
		}
		defer root.Close()
		if contents, err = list(root, skip); err != nil {
			return err
		}
	}
	if contents.Bytes > c.MaxBytes {
		return fmt.Errorf("its %d MiB exceed the cache's limit of %d MiB", contents.Bytes>>20, c.MaxBytes>>20)
	}
	contents.Name = filepath.Base(c.path(key))
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(c.Dir, "*"+partialSuffix)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(contents.pack(ctx, root, meta, f), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), c.path(key)); err != nil {
		return err
	}
	c.touch(key)
	c.trim()
	return nil
}

// Get unpacks an entry into the empty folder dir, unless that is "", calling own on each file and
// folder that it creates. It returns false when there is no such entry. A
// damaged one is removed, and reported as [ErrDamaged].
func (c Cache) Get(ctx context.Context, key, dir string, own func(*os.File) error) (meta []byte, ok bool, err error) {
	defer func() {
		if errors.Is(err, ErrDamaged) {
			c.Drop(key)
		}
	}()
	f, err := os.Open(c.path(key))
	if err != nil {
		return nil, false, nil // an entry that cannot be opened is as good as none
	}
	defer f.Close()
	contents, err := readIndex(f)
	if err != nil || contents.Name != filepath.Base(f.Name()) {
		return nil, false, ErrDamaged
	}
	if meta, err = contents.readMeta(f); err != nil {
		return nil, false, err
	}
	if dir != "" {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return nil, false, err
		}
		defer root.Close()
		if err := contents.unpack(ctx, f, root, own); err != nil {
			return nil, false, err
		}
	}
	c.touch(key)
	c.trim()
	return meta, true, nil
}

// Drop removes an entry.
func (c Cache) Drop(key string) { _ = os.Remove(c.path(key)) }

func (c Cache) touch(key string) { _ = os.Chtimes(c.path(key), time.Time{}, time.Now()) }

func (c Cache) trim() {
	found, _ := os.ReadDir(c.Dir)
	var entries []fs.FileInfo
	for _, e := range found {
		info, err := e.Info()
		switch suffix := filepath.Ext(e.Name()); {
		case err != nil:
		case suffix == entrySuffix:
			entries = append(entries, info)
		case suffix == partialSuffix && time.Since(info.ModTime()) > abandonedAfter:
			_ = os.Remove(filepath.Join(c.Dir, e.Name()))
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for i, info := range entries {
		if total += info.Size(); i >= c.MaxEntries || total > c.MaxBytes {
			_ = os.Remove(filepath.Join(c.Dir, info.Name()))
		}
	}
}
