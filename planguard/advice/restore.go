package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/sqltext"
)

// restore suggests the removed indexes that the query misses and that can still
// be built.
func (ad *adviser) restore() {
	for _, removed := range ad.Removed {
		t := ad.labelled(removed.Table)
		old, ok := t.parseIndex(removed.Definition)
		if !ok || !t.ours() || !t.has(old.columns...) || !ad.misses(t) {
			continue
		}
		if slices.ContainsFunc(ad.indexesOf(t), func(ix index) bool { return ix.replaces(old) }) {
			continue
		}
		reason := fmt.Sprintf("the locked plan used %s, which was dropped or redefined", removed.Name)
		if old.unique {
			// Duplicates may be the very reason that it went.
			reason += "; it was UNIQUE, which the query does not need"
		}
		old.unique = false
		ad.propose(t, old, Suggestion{SQL: t.statement(specOf(removed.Definition)), Reason: reason, Restores: removed.Name})
	}
}

// misses reports whether the query may be the worse for a table's lost index.
func (ad *adviser) misses(t target) bool {
	label := t.String()
	return ad.Regressed ||
		slices.ContainsFunc(ad.Hidden, func(h HiddenScan) bool { return h.Table == label }) ||
		slices.ContainsFunc(ad.breakdown.Accesses, func(a *breakdown.Access) bool {
			return a.Label == label && (a.Sequential || ad.wasteful(a))
		})
}

// replaces reports whether the index does all that an old one did.
func (ix index) replaces(old index) bool {
	if ix.method != old.method || len(ix.keys) < len(old.keys) || len(ix.where) != len(old.where) || !ix.applies(old.where) {
		return false
	}
	for i, k := range old.keys {
		if k.desc = k.desc != old.keys[0].desc != ix.keys[0].desc; k != ix.keys[i] {
			return false
		}
	}
	return !slices.ContainsFunc(old.include, func(column string) bool {
		return !slices.Contains(ix.include, column) && !slices.ContainsFunc(ix.keys, func(k key) bool { return k.column == column })
	})
}

// specOf returns what follows the table's name in a CREATE INDEX statement,
// without the default method and what only a unique index has.
func specOf(definition string) string {
	tokens := slices.Collect(sqltext.Tokens(definition))
	i := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Kind == ast.Token_USING || t.Text == "(" })
	if tokens[i].Kind == ast.Token_USING && tokens[i+1].Word() == "btree" {
		i += 2
	}
	spec := definition[tokens[i].Start:]
	for j := i + 1; j+2 < len(tokens); j++ {
		if tokens[j].Word() == "nulls" && tokens[j+1].Kind == ast.Token_NOT {
			spec = definition[tokens[i].Start:tokens[j-1].End] + definition[tokens[j+2].End:]
		}
	}
	return strings.TrimRight(spec, "; \n")
}
