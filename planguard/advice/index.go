package advice

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// key is one key of an index.
type key struct {
	sql       string // as it stands in CREATE INDEX, without options
	column    string // "" for an expression
	collation string
	opclass   string // "" for the type's default
	desc      bool
	// oddNulls is set for ASC NULLS FIRST and DESC NULLS LAST.
	oddNulls bool
}

func (k key) sorted(dir ast.SortByDir, nulls ast.SortByNulls) key {
	k.desc = dir == ast.SortByDir_SORTBY_DESC
	k.oddNulls = nulls == ast.SortByNulls_SORTBY_NULLS_FIRST && !k.desc || nulls == ast.SortByNulls_SORTBY_NULLS_LAST && k.desc
	return k
}

func (k key) String() string {
	s := k.sql
	if k.collation != "" {
		s += " COLLATE " + sqltext.Ident(k.collation)
	}
	if k.opclass != "" {
		s += " " + k.opclass
	}
	switch {
	case k.desc && k.oddNulls:
		s += " DESC NULLS LAST"
	case k.desc:
		s += " DESC"
	case k.oddNulls:
		s += " NULLS FIRST"
	}
	return s
}

func (k key) same(other key) bool { return k.sql == other.sql && k.collation == other.collation }

// patterns reports whether the key can serve a prefix LIKE under any locale.
func (k key) patterns() bool {
	return strings.HasSuffix(k.opclass, "_pattern_ops") || k.collation == "C" || k.collation == "POSIX"
}

// index is an existing, removed or suggested index.
type index struct {
	method  string
	unique  bool
	keys    []key
	include []string
	where   []term
	columns []string // all that it mentions
}

// parseIndex reads a CREATE INDEX statement on the table.
func (t target) parseIndex(definition string) (index, bool) {
	statements, err := sqltext.Parse(definition)
	if err != nil || len(statements) != 1 || statements[0].GetIndexStmt() == nil {
		return index{}, false
	}
	stmt := statements[0].GetIndexStmt()
	ix := index{method: stmt.GetAccessMethod(), unique: stmt.GetUnique()}
	ix.columns, _ = columnsOf(statements[0])
	for _, param := range stmt.GetIndexParams() {
		elem := param.GetIndexElem()
		k := key{column: elem.GetName(), sql: sqltext.Ident(elem.GetName())}
		if k.column == "" {
			k = t.key(elem.GetExpr())
		} else {
			ix.columns = append(ix.columns, k.column)
		}
		k.collation, k.opclass = lastName(elem.GetCollation()), lastName(elem.GetOpclass())
		ix.keys = append(ix.keys, k.sorted(elem.GetOrdering(), elem.GetNullsOrdering()))
	}
	for _, param := range stmt.GetIndexIncludingParams() {
		ix.include = append(ix.include, param.GetIndexElem().GetName())
	}
	ix.columns = append(ix.columns, ix.include...)
	for _, cond := range split(stmt.GetWhereClause(), ast.BoolExprType_AND_EXPR) {
		ix.where = append(ix.where, t.term(cond))
	}
	return ix, true
}

// valid returns the usable indexes of the table or of one of its partitions.
func (t target) valid(table *pg.Table) []index {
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
		all = t.valid(t.table)
		ad.indexes[t.String()] = all
	}
	return all
}

// propose suggests an index, which later needs then count as existing.
func (ad *adviser) propose(t target, ix index, s Suggestion) {
	ad.indexes[t.String()] = append(ad.indexesOf(t), ix)
	ad.add(s)
}

// spec returns what follows the table's name in CREATE INDEX.
func (ix index) spec() string {
	keys := make([]string, len(ix.keys))
	for i, k := range ix.keys {
		keys[i] = k.String()
	}
	spec := "(" + strings.Join(keys, ", ") + ")"
	if ix.method != "btree" {
		spec = "USING " + ix.method + " " + spec
	}
	for i, cond := range ix.where {
		if i == 0 {
			spec += " WHERE " + cond.sql
		} else {
			spec += " AND " + cond.sql
		}
	}
	return spec
}

func hasTerm(terms []term, sql string) bool {
	return slices.ContainsFunc(terms, func(tm term) bool { return tm.sql == sql })
}

// applies reports whether rows that meet the terms are all in the index.
func (ix index) applies(terms []term) bool {
	return !slices.ContainsFunc(ix.where, func(cond term) bool {
		notNull := cond.role == flag && strings.HasSuffix(cond.sql, " IS NOT NULL")
		return !slices.ContainsFunc(terms, func(tm term) bool {
			// A comparison is never true of NULL.
			return tm.sql == cond.sql || notNull && tm.key.sql == cond.key.sql && tm.role != flag
		})
	})
}

// meets reports whether the index would serve a scan as well as the index that
// the scan needs.
func (ix index) meets(n need) bool {
	if !ix.applies(n.terms) {
		return false
	}
	if n.search != nil {
		return slices.ContainsFunc(ix.keys, func(k key) bool { return ix.searches(k, *n.search) })
	}
	if ix.method != "btree" && (ix.method != "hash" || len(n.order) > 0 || n.bound != nil) {
		return false
	}
	if n.exact && slices.ContainsFunc(n.where, func(tm term) bool {
		return !hasTerm(ix.where, tm.sql) && !slices.ContainsFunc(ix.keys, tm.key.same)
	}) {
		return false
	}

	keys := ix.keys
	pinned := func(k key) bool {
		return slices.ContainsFunc(n.equal, func(tm term) bool { return tm.key.same(k) }) ||
			slices.ContainsFunc(n.where, func(tm term) bool { return tm.role == equality && tm.key.same(k) })
	}
	for len(keys) > 0 && pinned(keys[0]) {
		keys = keys[1:]
	}
	if ix.unique && len(keys) == 0 {
		return true
	}
	leading := ix.keys[:len(ix.keys)-len(keys)]
	for _, tm := range n.equal {
		if !slices.ContainsFunc(leading, tm.key.same) && !hasTerm(ix.where, tm.sql) {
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
	case len(keys) == 0 || keys[0].sql != n.bound.sql:
		return false
	case n.bound.opclass != "":
		return keys[0].patterns()
	}
	return keys[0].same(*n.bound) && keys[0].opclass == ""
}

// startsWith reports whether keys give an order, read forwards or backwards.
func startsWith(keys, order []key) bool {
	if len(keys) < len(order) {
		return false
	}
	for i, want := range order {
		k := keys[i]
		if !k.same(want) || k.opclass != "" || k.oddNulls != want.oddNulls ||
			(k.desc == want.desc) != (keys[0].desc == order[0].desc) {
			return false
		}
	}
	return true
}

// searches reports whether a key of the index serves a search.
func (ix index) searches(k key, tm term) bool {
	switch {
	case k.sql != tm.key.sql || !oneOf(ix.method, "gin gist spgist"):
		return false
	case tm.key.opclass == trigrams:
		return strings.HasSuffix(k.opclass, "_trgm_ops")
	case k.opclass == "jsonb_path_ops":
		return !oneOf(tm.op, "? ?| ?&")
	}
	return true
}
