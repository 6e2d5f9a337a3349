package query

import "github.com/sqlc-dev/oliphant/ast"

// bracket says what a colon can mean inside a pair of brackets.
type bracket int

const (
	plain      bracket = iota // only a parameter
	array                     // ARRAY[...]: only a parameter, and an inner [ is another array
	subscript                 // a[1:n]
	jsonObject                // JSON_OBJECT(key:value)
)

// track follows the brackets past the token at i.
func (r *rewriter) track(i int) {
	previous := r.at(i - 1)
	switch r.code[i].Text {
	case "(":
		kind := plain
		if previous.Kind == ast.Token_JSON_OBJECT || previous.Kind == ast.Token_JSON_OBJECTAGG {
			kind = jsonObject
		}
		r.brackets = append(r.brackets, kind)
	case "[":
		kind := subscript
		if r.keyword(i-1, ast.Token_ARRAY) || r.inside() == array && (previous.Text == "[" || previous.Text == ",") {
			kind = array
		}
		r.brackets = append(r.brackets, kind)
	case ")", "]":
		r.brackets = r.brackets[:max(len(r.brackets)-1, 0)]
	}
}

func (r *rewriter) inside() bracket {
	if len(r.brackets) == 0 {
		return plain
	}
	return r.brackets[len(r.brackets)-1]
}

// separates reports whether the colon at i is PostgreSQL's own, between two
// operands.
func (r *rewriter) separates(i int) bool {
	if r.inside() != subscript && r.inside() != jsonObject {
		return false
	}
	previous := r.at(i - 1)
	if r.isName[i-1] {
		return true
	}
	switch previous.Kind {
	case ast.Token_CASE, ast.Token_WHEN, ast.Token_THEN, ast.Token_ELSE, ast.Token_AND, ast.Token_OR, ast.Token_NOT,
		ast.Token_BETWEEN, ast.Token_LIKE, ast.Token_ILIKE, ast.Token_FROM:
		return false
	case ast.Token_VALUE_P:
		return r.inside() == subscript
	case ast.Token_IDENT, ast.Token_PARAM, ast.Token_ICONST, ast.Token_FCONST, ast.Token_SCONST,
		ast.Token_ASCII_41, ast.Token_ASCII_93:
		return true
	}
	return previous.Keyword
}
