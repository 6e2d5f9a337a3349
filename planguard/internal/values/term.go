package values

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

type kind int

const (
	kindOther    kind = iota // SQL that is passed on but not looked into
	kindUnknown              // cannot be evaluated on one row, or not repeatably
	kindTally                // count(*), row_number(): an unknown small number
	kindConstant             // text is its value
	kindColumn               // name is a column of table
	kindParam
	kindExists  // block has a row
	kindElement // one of the rows that format, a FROM item, expands args into
	kindAnd
	kindOr
	kindNot
	kindIsNull
	kindOperator // name is the operator
	kindAny      // args[0] name ANY (args[1])
	kindCall     // name is the function
	kindCast     // name is the type
	kindCase     // args are condition, result, ..., and last the ELSE result
	kindRow
	kindArray
)

// term is an expression whose names have been resolved to base tables.
type term struct {
	kind kind
	name string
	args []*term
	// A term's SQL is format, with argument n at %[n]s. Until that is needed it
	// may be node, with the argument at $n.
	format string
	node   *ast.Node

	text  *string
	table *table
	param *param
	block *block
}

func unknown(args ...*term) *term { return &term{kind: kindUnknown, args: args} }

// sqlf builds a term from SQL with a %s for each argument.
func sqlf(format string, args ...*term) *term { return &term{format: format, args: args} }

// verbatim protects SQL text that becomes part of a format.
func verbatim(sql string) string { return strings.ReplaceAll(sql, "%", "%%") }

func constant(text *string) *term {
	if text == nil {
		return &term{kind: kindConstant, format: "NULL"}
	}
	return &term{kind: kindConstant, text: text, format: verbatim(sqltext.Literal(*text))}
}

func operator(name string, left, right *term) *term {
	return &term{kind: kindOperator, name: name, args: []*term{left, right}, format: "%s " + verbatim(name) + " %s"}
}

func not(t *term) *term { return &term{kind: kindNot, args: []*term{t}, format: "NOT %s"} }

func isNull(t *term) *term { return &term{kind: kindIsNull, args: []*term{t}, format: "%s IS NULL"} }

func and(args ...*term) *term { return junction(kindAnd, " AND ", args) }

func or(args ...*term) *term { return junction(kindOr, " OR ", args) }

func junction(k kind, word string, args []*term) *term {
	if len(args) == 1 {
		return args[0]
	}
	return &term{kind: k, args: args, format: holes(len(args), word)}
}

func holes(n int, separator string) string {
	return strings.Join(slices.Repeat([]string{"%s"}, n), separator)
}

func exists(b *block) *term { return &term{kind: kindExists, block: b} }

func cast(t *term, to *pg.Type) *term {
	if to == nil {
		return t
	}
	return &term{kind: kindCast, name: to.Name, args: []*term{t}, format: "%s::" + verbatim(to.SQL)}
}

// layout returns the term's format, or "" if it cannot be written.
func (t *term) layout() string {
	if t.node == nil {
		return t.format
	}
	sql, err := sqltext.DeparseExpr(t.node)
	t.node = nil
	if err != nil {
		return ""
	}
	tokens, err := sqltext.Scan(sql)
	if err != nil {
		return ""
	}
	done := 0
	for _, token := range tokens {
		if token.Kind == ast.Token_PARAM {
			t.format += verbatim(sql[done:token.Start]) + "%[" + token.Text[1:] + "]s"
			done = token.End
		}
	}
	t.format += verbatim(sql[done:])
	return t.format
}

// bare returns t without its casts.
func (t *term) bare() *term {
	for t.kind == kindCast {
		t = t.args[0]
	}
	return t
}

// find returns the first term in t, t included, that matches, or nil. It looks
// into subqueries too.
func (t *term) find(match func(*term) bool) *term {
	if match(t) {
		return t
	}
	for _, arg := range t.args {
		if found := arg.find(match); found != nil {
			return found
		}
	}
	if t.block != nil {
		for _, c := range t.block.conds {
			if found := c.test.find(match); found != nil {
				return found
			}
		}
	}
	return nil
}

func (t *term) first(k kind) *term { return t.find(func(t *term) bool { return t.kind == k }) }

func (t *term) has(k kind) bool { return t.first(k) != nil }

// fixed reports whether t has the same known value on every row and in every run.
func (t *term) fixed() bool { return t.rowless() && !t.has(kindParam) }

// rowless reports whether t is made only of constants and parameters.
func (t *term) rowless() bool {
	return t.find(func(t *term) bool {
		return t.kind == kindColumn || t.kind == kindExists || t.kind == kindUnknown || t.kind == kindTally
	}) == nil
}

func (t *term) params() (params []*param) {
	t.find(func(t *term) bool {
		if t.param != nil {
			params = union(params, t.param)
		}
		return false
	})
	return params
}

func (t *term) tables() (tables []*table) {
	t.find(func(t *term) bool {
		if t.table != nil {
			tables = union(tables, t.table)
		}
		return false
	})
	return tables
}

// replace returns a copy of t in which swap has replaced the terms for which
// it does not return nil.
func (t *term) replace(swap func(*term) *term) *term {
	if swapped := swap(t); swapped != nil {
		return swapped
	}
	c := *t
	c.args = make([]*term, len(t.args))
	for i, arg := range t.args {
		c.args[i] = arg.replace(swap)
	}
	return &c
}

// integer returns a term for a whole number.
func integer(n int) *term {
	text := strconv.Itoa(n)
	return &term{kind: kindConstant, text: &text, format: text}
}

// union appends the items that set lacks.
func union[T comparable](set []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}
