package pg

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// IndexSpec is what a CREATE INDEX statement says, apart from the names of the
// index and its table. Unlike an [Index], it can describe one that is gone.
type IndexSpec struct {
	Method    string // "btree", "gin", ...
	Unique    bool
	Keys      []KeySpec
	Include   []string
	Predicate []string // the conditions that WHERE joins with AND
	// Tree is the parsed statement, without its names and UNIQUE.
	Tree *ast.IndexStmt

	text string // Tree as SQL
}

// KeySpec is one key of an [IndexSpec].
type KeySpec struct {
	SQL        string // the quoted column or the expression, without options
	Column     string // "" for an expression
	Collation  string // "" for the column's own
	OpClass    string // "" for the type's default
	Descending bool
	// ReversedNulls is set for ASC NULLS FIRST and DESC NULLS LAST.
	ReversedNulls bool
}

// ParseIndex reads one CREATE INDEX statement. It reports false for anything else.
func ParseIndex(definition string) (IndexSpec, bool) {
	tree := sqltext.Tree(definition)
	stmt := tree.GetIndexStmt()
	if stmt == nil {
		return IndexSpec{}, false
	}
	spec := IndexSpec{Method: stmt.GetAccessMethod(), Unique: stmt.GetUnique(), Tree: stmt}
	stmt.Idxname, stmt.Relation = "", &ast.RangeVar{Relname: "t", Inh: true}
	stmt.Unique, stmt.Concurrent, stmt.IfNotExists = false, false, false
	var err error
	if spec.text, err = sqltext.Deparse(tree); err != nil {
		spec.text = definition // then it equals only itself
	}
	deparse := func(expr *ast.Node) string {
		sql, _ := sqltext.DeparseExpr(expr) // "" if it cannot be written
		return sql
	}
	for _, param := range stmt.GetIndexParams() {
		elem := param.GetIndexElem()
		key := KeySpec{
			SQL: sqltext.Ident(elem.GetName()), Column: elem.GetName(),
			Collation: sqltext.LastName(elem.GetCollation()), OpClass: sqltext.LastName(elem.GetOpclass()),
		}
		if key.Column == "" {
			key.SQL = deparse(elem.GetExpr())
		}
		spec.Keys = append(spec.Keys, key.Sorted(elem.GetOrdering(), elem.GetNullsOrdering()))
	}
	for _, param := range stmt.GetIndexIncludingParams() {
		spec.Include = append(spec.Include, param.GetIndexElem().GetName())
	}
	for _, cond := range sqltext.Operands(stmt.GetWhereClause(), ast.BoolExprType_AND_EXPR) {
		spec.Predicate = append(spec.Predicate, deparse(cond))
	}
	return spec, true
}

// Sorted returns the key with the direction and the place of NULLs that an
// index or an ORDER BY gives it.
func (k KeySpec) Sorted(dir ast.SortByDir, nulls ast.SortByNulls) KeySpec {
	k.Descending = dir == ast.SortByDir_SORTBY_DESC
	k.ReversedNulls = nulls == ast.SortByNulls_SORTBY_NULLS_FIRST && !k.Descending ||
		nulls == ast.SortByNulls_SORTBY_NULLS_LAST && k.Descending
	return k
}

// Equal reports whether two results of [ParseIndex] are the same index, under
// any name and on any table. Storage parameters must agree. UNIQUE need not,
// since a query searches the index in the same way.
func (s IndexSpec) Equal(other IndexSpec) bool { return s.text != "" && s.text == other.text }

// Covers reports whether the index does for a query all that old did: it has
// the same method and predicate, starts with old's keys, read forwards or
// backwards, and holds the columns that old included.
func (s IndexSpec) Covers(old IndexSpec) bool {
	if !s.SameLead(old) || len(s.Keys) < len(old.Keys) ||
		!slices.Equal(slices.Sorted(slices.Values(s.Predicate)), slices.Sorted(slices.Values(old.Predicate))) {
		return false
	}
	backwards := s.Keys[0].Descending != old.Keys[0].Descending
	for i, key := range old.Keys {
		if key.Descending = key.Descending != backwards; key != s.Keys[i] {
			return false
		}
	}
	return !slices.ContainsFunc(old.Include, func(column string) bool {
		return !slices.Contains(s.Include, column) && !slices.ContainsFunc(s.Keys, func(k KeySpec) bool { return k.Column == column })
	})
}

// SameLead reports whether two indexes have the same method and start with the
// same column or expression, whatever its options and their predicates.
func (s IndexSpec) SameLead(other IndexSpec) bool {
	return s.Method == other.Method && len(s.Keys) > 0 && len(other.Keys) > 0 && s.Keys[0].SQL == other.Keys[0].SQL
}

// Replaces reports whether the table still has an index, or a valid one that
// starts with the same key and holds at least the same rows.
func (t *Table) Replaces(was Index) bool {
	return slices.ContainsFunc(t.Indexes, func(now Index) bool {
		return now.OID == was.OID || now.Valid && now.Method == was.Method && now.Keys[0].Expression == was.Keys[0].Expression &&
			(now.Predicate == "" || now.Predicate == was.Predicate)
	})
}

// KeyedBy reports whether the index is unique, and all of its keys are among the columns.
func (i Index) KeyedBy(columns ...string) bool {
	return i.Unique && !slices.ContainsFunc(i.Keys, func(k Key) bool { return !slices.Contains(columns, k.Column) })
}

// UniqueBy reports whether an index lets no two of the table's rows agree on all the columns.
func (t *Table) UniqueBy(columns ...string) bool {
	return t != nil && slices.ContainsFunc(t.Indexes, func(index Index) bool { return index.Valid && index.Predicate == "" && index.KeyedBy(columns...) })
}
