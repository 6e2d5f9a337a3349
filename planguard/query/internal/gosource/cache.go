package gosource

import (
	"bytes"
	"go/token"
	"maps"
)

// Cache lets a [Read] reuse the syntax of the files that are as they were, and
// the whole result if all are. The zero value is empty. It is not safe for concurrent use.
type Cache struct {
	dir  string
	tree *tree
	code Code
	// selected holds the files that code is for.
	selected map[string]bool
}

// current reports whether the last result still holds for a tree that was just read.
func (c *Cache) current(t *tree, selected map[string]bool) bool {
	last := c.tree
	// The packages outside the roots are read only as they are needed, so nothing is known of them yet.
	if last == nil || len(last.folders) != len(t.folders) || !maps.Equal(last.modules, t.modules) || !maps.Equal(c.selected, selected) {
		return false
	}
	for i, f := range t.files {
		if !bytes.Equal(f.src, last.files[i].src) || f.err != nil {
			return false
		}
	}
	for path, was := range last.embeds {
		if readEmbedded(path) != was {
			return false
		}
	}
	return true
}

// lend gives a new tree the syntax that the last one has of the same text.
func (c *Cache) lend(t *tree) {
	if c.tree == nil {
		return
	}
	t.fset = c.tree.fset
	now := map[string]*file{}
	for _, f := range t.files {
		now[f.path] = f
	}
	kept := map[*token.File]bool{}
	for _, was := range c.tree.files {
		if f := now[was.path]; f != nil && was.syntax != nil && bytes.Equal(f.src, was.src) {
			f.syntax, kept[t.fset.File(was.syntax.Pos())] = was.syntax, true
			f.declare()
		}
	}
	for f := range t.fset.Iterate {
		if !kept[f] {
			defer t.fset.RemoveFile(f)
		}
	}
}
