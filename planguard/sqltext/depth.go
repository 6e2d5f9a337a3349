package sqltext

import (
	"fmt"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
)

// maxDepth is how deeply a statement may nest. Each bracket, CASE, join, set
// operation and operator in a chain is a level; the items of a list, and conditions
// joined by AND or OR, are not.
const maxDepth = 2000

// maxRereads is how many tokens the parser may have to read again. It
// backtracks over "((SELECT" and over the functions that have two syntaxes, so
// each such level doubles its work. The limit allows a dozen of them, one
// inside the other.
const maxRereads = 1 << 20

// ErrTooDeep is returned for SQL that nests too deeply to parse.
var ErrTooDeep = fmt.Errorf("the statement nests too deeply: the limit is %d levels, or about 12 of ((SELECT, SUBSTRING, OVERLAY and JSON_OBJECT", maxDepth)

// CheckDepth returns [ErrTooDeep] as soon as sql passes a limit on nesting. The
// parser and all that walks its trees are recursive, and a stack overflow
// cannot be recovered from.
func CheckDepth(sql string) error {
	if len(sql) <= maxDepth && strings.Count(sql, "(") <= 12 {
		return nil
	}
	// A level's operators end with their list item; its joins and set
	// operations reach across commas.
	type level struct{ outer, joins, operators, betweens, reads int }
	var (
		open            []level
		now             = level{reads: 1}
		previous        ast.Token
		parens, rereads int
	)
	for t := range Tokens(sql) {
		if t.Comment() {
			continue
		}
		depth := now.outer + now.joins + now.operators
		if rereads += now.reads - 1; depth > maxDepth || rereads > maxRereads {
			return ErrTooDeep
		}
		switch t.Kind {
		case ast.Token_ASCII_40, ast.Token_ASCII_91, ast.Token_CASE, ast.Token_ATOMIC:
			open = append(open, now)
			now = level{outer: depth + 1, reads: now.reads}
			if previous == ast.Token_SUBSTRING || previous == ast.Token_OVERLAY || previous == ast.Token_JSON_OBJECT {
				now.reads *= 2
			}
		case ast.Token_SELECT, ast.Token_VALUES, ast.Token_TABLE, ast.Token_WITH:
			now.reads *= max(parens, 1)
		case ast.Token_ASCII_41, ast.Token_ASCII_93, ast.Token_END_P:
			if n := len(open) - 1; n >= 0 {
				now, open = open[n], open[:n]
			}
		case ast.Token_ASCII_59:
			now.joins, now.operators = 0, 0
			if len(open) == 0 {
				rereads = 0
			}
		case ast.Token_ASCII_44, ast.Token_OR, ast.Token_WHEN:
			now.operators, now.betweens = 0, 0
		case ast.Token_AND:
			if now.betweens > 0 {
				now.betweens--
			} else {
				now.operators = 0
			}
		case ast.Token_UNION, ast.Token_INTERSECT, ast.Token_EXCEPT, ast.Token_JOIN:
			now.joins, now.operators = now.joins+1, 0
		case ast.Token_Op, ast.Token_TYPECAST, ast.Token_LESS_EQUALS, ast.Token_GREATER_EQUALS, ast.Token_NOT_EQUALS,
			ast.Token_ASCII_37, ast.Token_ASCII_42, ast.Token_ASCII_43, ast.Token_ASCII_45, ast.Token_ASCII_47,
			ast.Token_ASCII_60, ast.Token_ASCII_61, ast.Token_ASCII_62, ast.Token_ASCII_94,
			ast.Token_NOT, ast.Token_IS, ast.Token_ISNULL, ast.Token_NOTNULL, ast.Token_IN_P, ast.Token_LIKE,
			ast.Token_ILIKE, ast.Token_SIMILAR, ast.Token_COLLATE, ast.Token_AT, ast.Token_OPERATOR:
			now.operators++
		case ast.Token_BETWEEN:
			// Its own AND must not end the chain.
			now.operators++
			now.betweens++
		}
		if previous, parens = t.Kind, parens+1; t.Kind != ast.Token_ASCII_40 {
			parens = 0
		}
	}
	return nil
}
