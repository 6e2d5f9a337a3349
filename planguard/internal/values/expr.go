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
	kindCount                // count(*), row_number(): an unknown small number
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

// expr is an expression whose names have been resolved to base tables.
type expr struct {
	kind kind
	name string
	args []*expr
	// The SQL is format, with argument n at %[n]s. If node is set, format is yet to
	// be deparsed from it, and argument n is at $n.
	format string
	node   *ast.Node

	text  *string
	table *table
	param *param
	block *block
}

func unknown(args ...*expr) *expr { return &expr{kind: kindUnknown, args: args} }

// sqlf builds an expr from SQL with a %s for each argument.
func sqlf(format string, args ...*expr) *expr { return &expr{format: format, args: args} }

// escapeFormat protects SQL text that becomes part of a format.
func escapeFormat(sql string) string { return strings.ReplaceAll(sql, "%", "%%") }

func constant(text *string) *expr {
	if text == nil {
		return &expr{kind: kindConstant, format: "NULL"}
	}
	return &expr{kind: kindConstant, text: text, format: escapeFormat(sqltext.Literal(*text))}
}

func operator(name string, left, right *expr) *expr {
	return &expr{kind: kindOperator, name: name, args: []*expr{left, right}, format: "%s " + escapeFormat(name) + " %s"}
}

func not(e *expr) *expr { return &expr{kind: kindNot, args: []*expr{e}, format: "NOT %s"} }

func isNull(e *expr) *expr { return &expr{kind: kindIsNull, args: []*expr{e}, format: "%s IS NULL"} }

func and(args ...*expr) *expr { return junction(kindAnd, " AND ", args) }

func or(args ...*expr) *expr { return junction(kindOr, " OR ", args) }

func junction(k kind, word string, args []*expr) *expr {
	if len(args) == 1 {
		return args[0]
	}
	return &expr{kind: k, args: args, format: formatVerbs(len(args), word)}
}

func formatVerbs(n int, separator string) string {
	return strings.Join(slices.Repeat([]string{"%s"}, n), separator)
}

func exists(b *block) *expr { return &expr{kind: kindExists, block: b} }

func cast(e *expr, to *pg.Type) *expr {
	if to == nil {
		return e
	}
	return &expr{kind: kindCast, name: to.Name, args: []*expr{e}, format: "%s::" + escapeFormat(to.SQL)}
}

// sqlFormat returns the expr's format, or "" if it cannot be written.
func (e *expr) sqlFormat() string {
	if e.node == nil {
		return e.format
	}
	sql, err := sqltext.DeparseExpr(e.node)
	e.node = nil
	if err != nil {
		return ""
	}
	done := 0
	for token := range sqltext.Tokens(sql) {
		if token.Kind == ast.Token_PARAM {
			e.format += escapeFormat(sql[done:token.Start]) + "%[" + token.Text[1:] + "]s"
			done = token.End
		}
	}
	e.format += escapeFormat(sql[done:])
	return e.format
}

// uncast returns e without its casts.
func (e *expr) uncast() *expr {
	for e.kind == kindCast {
		e = e.args[0]
	}
	return e
}

// find returns the first expr in e, e included, that matches, or nil. It looks
// into subqueries too.
func (e *expr) find(match func(*expr) bool) *expr {
	if match(e) {
		return e
	}
	for _, arg := range e.args {
		if found := arg.find(match); found != nil {
			return found
		}
	}
	if e.block != nil {
		for _, c := range e.block.conds {
			if found := c.test.find(match); found != nil {
				return found
			}
		}
	}
	return nil
}

func (e *expr) first(k kind) *expr { return e.find(func(e *expr) bool { return e.kind == k }) }

func (e *expr) has(k kind) bool { return e.first(k) != nil }

// fixed reports whether e has the same known value on every row and in every run.
func (e *expr) fixed() bool { return e.rowless() && !e.has(kindParam) }

// rowless reports whether e is made only of constants and parameters.
func (e *expr) rowless() bool {
	return e.find(func(e *expr) bool {
		return e.kind == kindColumn || e.kind == kindExists || e.kind == kindUnknown || e.kind == kindCount
	}) == nil
}

func (e *expr) params() []*param { return collect(e, func(e *expr) *param { return e.param }) }

func (e *expr) tables() []*table { return collect(e, func(e *expr) *table { return e.table }) }

// collect returns what get finds in e and below it, each once.
func collect[T any](e *expr, get func(*expr) *T) (all []*T) {
	e.find(func(e *expr) bool {
		if item := get(e); item != nil {
			all = union(all, item)
		}
		return false
	})
	return all
}

// replace returns a copy of e in which swap has replaced the exprs for which
// it does not return nil.
func (e *expr) replace(swap func(*expr) *expr) *expr {
	if swapped := swap(e); swapped != nil {
		return swapped
	}
	c := *e
	c.args = make([]*expr, len(e.args))
	for i, arg := range e.args {
		c.args[i] = arg.replace(swap)
	}
	return &c
}

// integer returns an expr for a whole number.
func integer(n int) *expr {
	text := strconv.Itoa(n)
	return &expr{kind: kindConstant, text: &text, format: text}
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
