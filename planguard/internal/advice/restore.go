package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/sqltext"
)

// restoreRemoved suggests the removed indexes that the query misses and that can still
// be built.
func (ad *adviser) restoreRemoved() {
	for _, removed := range ad.in.Removed {
		t := ad.labelled(removed.Table)
		old, ok := t.parseIndex(removed.Definition)
		if !ok || !t.acceptsIndex() || !t.has(old.columns()...) || !ad.mayMissIndex(t) {
			continue
		}
		if slices.ContainsFunc(ad.indexesOf(t), func(ix index) bool { return ix.replaces(old) }) {
			continue
		}
		reason := fmt.Sprintf("the locked plan used %s, which was dropped or redefined", removed.Name)
		if old.spec.Unique {
			// It may have been dropped to allow duplicates, so UNIQUE is not restored.
			reason += "; it was UNIQUE, which the query does not need"
		}
		old.spec.Unique = false
		ad.propose(t, old, Suggestion{SQL: t.statement(bodyOf(removed.Definition)), Reason: reason, Restores: removed.Name})
	}
}

// mayMissIndex reports whether the query may be slower because the table lost an index.
func (ad *adviser) mayMissIndex(t target) bool {
	label := t.String()
	return ad.in.Regressed ||
		slices.ContainsFunc(ad.in.Hidden, func(h HiddenScan) bool { return h.Table == label }) ||
		slices.ContainsFunc(ad.breakdown.Accesses, func(a *breakdown.Access) bool {
			return a.Label == label && (a.Sequential || ad.wasteful(a))
		})
}

// columns returns all the columns that an index's definition names.
func (ix index) columns() []string {
	columns, _ := columnsOf(ix.spec.Tree)
	for _, k := range ix.keys {
		if k.Column != "" {
			columns = append(columns, k.Column)
		}
	}
	return append(columns, ix.spec.Include...)
}

// replaces reports whether the index does all that an old one did.
func (ix index) replaces(old index) bool {
	// Covers wants the same predicate, but IS NOT NULL may stand for a comparison.
	if len(ix.where) == len(old.where) && ix.holdsAllRows(old.where) {
		old.spec.Predicate = ix.spec.Predicate
	}
	return ix.spec.Covers(old.spec)
}

// bodyOf returns what follows the table's name in a CREATE INDEX statement,
// without the default method and what only a unique index has.
func bodyOf(definition string) string {
	tokens := slices.Collect(sqltext.Tokens(definition))
	i := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Kind == ast.Token_USING || t.Text == "(" })
	if tokens[i].Kind == ast.Token_USING && tokens[i+1].Word() == "btree" {
		i += 2
	}
	body := definition[tokens[i].Start:]
	for j := i + 1; j+2 < len(tokens); j++ {
		if tokens[j].Word() == "nulls" && tokens[j+1].Kind == ast.Token_NOT {
			body = definition[tokens[i].Start:tokens[j-1].End] + definition[tokens[j+2].End:]
		}
	}
	return strings.TrimRight(body, "; \n")
}
