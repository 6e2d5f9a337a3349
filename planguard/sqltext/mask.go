package sqltext

import (
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
)

// MaskConstants replaces each literal in expr by a question mark, and leaves
// the rest as it is. It takes SQL or an expression as EXPLAIN prints it.
//
// What only looks like a literal stays: the number of a SubPlan or InitPlan, a
// type's length or precision, and the word after IS or IS NOT.
func MaskConstants(expr string) string {
	return ReplaceConstants(expr, func(Token) string { return "?" })
}

// Disguise is [MaskConstants] with a [StandIn] for each constant.
func Disguise(expr string) string { return ReplaceConstants(expr, StandIn) }

// StandIn returns what can be parsed in a constant's place, and shows whether
// a pattern starts with a wildcard. NULL, true and false stay.
func StandIn(constant Token) string {
	switch {
	case constant.Keyword:
		return constant.Text
	case strings.HasPrefix(constant.Text, "'%") || strings.HasPrefix(constant.Text, "'_"):
		return "'%…'"
	}
	return "'…'"
}

// Disguised reports whether a text holds a stand-in of [Disguise].
func Disguised(text string) bool {
	return strings.Contains(text, "'…'") || strings.Contains(text, "'%…'")
}

// WithoutComments returns sql with a space for each comment.
func WithoutComments(sql string) string {
	var b strings.Builder
	done := 0
	for t := range Tokens(sql) {
		if t.Comment() || t.Kind == Unclosed && t.Text[0] == '/' {
			b.WriteString(sql[done:t.Start] + " ")
			done = t.End
		}
	}
	return strings.TrimSpace(b.String() + sql[done:])
}

// ReplaceConstants is [MaskConstants] with a replacement of the caller's choice.
func ReplaceConstants(expr string, with func(literal Token) string) string {
	var (
		b                strings.Builder
		done             int
		previous, before Token
		inModifier       bool
	)
	for t := range Tokens(expr) {
		if t.Comment() {
			continue
		}
		literal := false
		switch t.Kind {
		case ast.Token_SCONST, ast.Token_USCONST, ast.Token_BCONST, ast.Token_XCONST, ast.Token_FCONST:
			literal = true
		case Unclosed:
			literal = t.Text[0] != '"' && t.Text[0] != '/'
		case ast.Token_ICONST:
			literal = !inModifier && previous.Text != "SubPlan" && previous.Text != "InitPlan"
		case ast.Token_TRUE_P, ast.Token_FALSE_P, ast.Token_NULL_P:
			tested := previous.Kind == ast.Token_IS || previous.Kind == ast.Token_NOT && before.Kind == ast.Token_IS
			literal = !tested && previous.Text != "."
		case ast.Token_ASCII_40:
			inModifier = before.Kind == ast.Token_TYPECAST || takesModifier(previous)
		case ast.Token_ASCII_41:
			inModifier = false
		}
		if literal {
			b.WriteString(expr[done:t.Start])
			b.WriteString(with(t))
			done = t.End
		}
		before, previous = previous, t
	}
	return b.String() + expr[done:]
}

func takesModifier(t Token) bool {
	switch t.Kind {
	case ast.Token_VARYING, ast.Token_VARCHAR, ast.Token_CHARACTER, ast.Token_CHAR_P, ast.Token_BIT,
		ast.Token_NUMERIC, ast.Token_DECIMAL_P, ast.Token_TIMESTAMP, ast.Token_TIME, ast.Token_INTERVAL:
		return true
	}
	return false
}
