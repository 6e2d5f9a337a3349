package advice

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// key is one key of an index. Its SQL is as it stands in CREATE INDEX, so most
// expressions are in brackets.
type key pg.KeySpec

func (k key) String() string {
	s := k.SQL
	if k.Collation != "" {
		s += " COLLATE " + sqltext.Ident(k.Collation)
	}
	if k.OpClass != "" {
		s += " " + k.OpClass
	}
	switch {
	case k.Descending && k.ReversedNulls:
		s += " DESC NULLS LAST"
	case k.Descending:
		s += " DESC"
	case k.ReversedNulls:
		s += " NULLS FIRST"
	}
	return s
}

func (k key) same(other key) bool { return k.SQL == other.SQL && k.Collation == other.Collation }

// servesPrefix reports whether the key can serve a prefix LIKE under any locale.
func (k key) servesPrefix() bool {
	return strings.HasSuffix(k.OpClass, "_pattern_ops") || k.Collation == "C" || k.Collation == "POSIX"
}

// index is an existing, removed or suggested index.
type index struct {
	method string
	keys   []key
	where  []condition
	spec   pg.IndexSpec // of an index that was read from its definition
}

// parseIndex reads a CREATE INDEX statement on the table. It spells the keys
// as [target.key] spells a plan's expressions, so that the two can be compared.
func (t target) parseIndex(definition string) (index, bool) {
	spec, ok := pg.ParseIndex(definition)
	ix := index{method: spec.Method, spec: spec}
	for i, param := range spec.Tree.GetIndexParams() {
		if expr := param.GetIndexElem().GetExpr(); expr != nil {
			k := t.key(expr)
			spec.Keys[i].SQL, spec.Keys[i].Column = k.SQL, k.Column
		}
		ix.keys = append(ix.keys, key(spec.Keys[i]))
	}
	for _, cond := range sqltext.Operands(spec.Tree.GetWhereClause(), ast.BoolExprType_AND_EXPR) {
		ix.where = append(ix.where, t.condition(cond))
	}
	return ix, ok
}

// validIndexes returns the usable indexes of the table or of one of its partitions.
func (t target) validIndexes(table *pg.Table) []index {
	if table == nil {
		return nil
	}
	var all []index
	for _, existing := range table.Indexes {
		if ix, ok := t.parseIndex(existing.Definition); ok && existing.Valid {
			all = append(all, ix)
		}
	}
	return all
}

// indexesOf returns a table's valid indexes and those suggested so far.
func (ad *adviser) indexesOf(t target) []index {
	all, known := ad.indexes[t.String()]
	if !known {
		all = t.validIndexes(t.table)
		ad.indexes[t.String()] = all
	}
	return all
}

// propose suggests an index, which later needs then count as existing.
func (ad *adviser) propose(t target, ix index, s Suggestion) {
	ad.indexes[t.String()] = append(ad.indexesOf(t), ix)
	ad.add(s)
}

// body returns what follows the table's name in CREATE INDEX.
func (ix index) body() string {
	keys := make([]string, len(ix.keys))
	for i, k := range ix.keys {
		keys[i] = k.String()
	}
	body := "(" + strings.Join(keys, ", ") + ")"
	if ix.method != "btree" {
		body = "USING " + ix.method + " " + body
	}
	joiner := " WHERE "
	for _, cond := range ix.where {
		body, joiner = body+joiner+cond.sql, " AND "
	}
	return body
}

func hasCondition(conds []condition, sql string) bool {
	return slices.ContainsFunc(conds, func(c condition) bool { return c.sql == sql })
}

// holdsAllRows reports whether rows that meet the conditions are all in the index.
func (ix index) holdsAllRows(conds []condition) bool {
	return !slices.ContainsFunc(ix.where, func(cond condition) bool {
		notNull := cond.role == flag && strings.HasSuffix(cond.sql, " IS NOT NULL")
		return !slices.ContainsFunc(conds, func(c condition) bool {
			// A comparison is never true of NULL.
			return c.sql == cond.sql || notNull && c.key.SQL == cond.key.SQL && c.role != flag
		})
	})
}

// meets reports whether the index would serve a scan as well as the index that
// the scan needs.
func (ix index) meets(n need) bool {
	if !ix.holdsAllRows(n.conds) {
		return false
	}
	if n.search != nil {
		return slices.ContainsFunc(ix.keys, func(k key) bool { return ix.searches(k, *n.search) })
	}
	if ix.method != "btree" && (ix.method != "hash" || len(n.order) > 0 || n.bound != nil) {
		return false
	}
	if n.predicateRequired && slices.ContainsFunc(n.where, func(c condition) bool {
		return !hasCondition(ix.where, c.sql) && !slices.ContainsFunc(ix.keys, c.key.same)
	}) {
		return false
	}

	keys := ix.keys
	equated := func(k key) bool {
		return slices.ContainsFunc(n.equal, func(c condition) bool { return c.key.same(k) }) ||
			slices.ContainsFunc(n.where, func(c condition) bool { return c.role == equality && c.key.same(k) })
	}
	for len(keys) > 0 && equated(keys[0]) {
		keys = keys[1:]
	}
	if ix.spec.Unique && len(keys) == 0 {
		return true
	}
	leading := ix.keys[:len(ix.keys)-len(keys)]
	for _, c := range n.equal {
		if !slices.ContainsFunc(leading, c.key.same) && !hasCondition(ix.where, c.sql) {
			return false
		}
	}
	if !startsWith(keys, n.order) {
		return false
	}
	keys = keys[len(n.order):]
	switch {
	case n.bound == nil:
		return true
	case len(keys) == 0 || keys[0].SQL != n.bound.SQL:
		return false
	case n.bound.OpClass != "":
		return keys[0].servesPrefix()
	}
	return keys[0].same(*n.bound) && keys[0].OpClass == ""
}

// startsWith reports whether keys give an order, read forwards or backwards.
func startsWith(keys, order []key) bool {
	if len(keys) < len(order) {
		return false
	}
	for i, want := range order {
		k := keys[i]
		if !k.same(want) || k.OpClass != "" || k.ReversedNulls != want.ReversedNulls ||
			(k.Descending == want.Descending) != (keys[0].Descending == order[0].Descending) {
			return false
		}
	}
	return true
}

// searches reports whether a key of the index serves a search.
func (ix index) searches(k key, c condition) bool {
	switch {
	case k.SQL != c.key.SQL || !oneOf(ix.method, "gin gist spgist"):
		return false
	case c.key.OpClass == trigrams:
		return strings.HasSuffix(k.OpClass, "_trgm_ops")
	case k.OpClass == "jsonb_path_ops":
		return !oneOf(c.op, "? ?| ?&")
	}
	return true
}
