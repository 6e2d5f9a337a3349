package sqltext

import (
	"iter"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
)

// Statement is one statement of a script.
type Statement struct {
	Text  string // from its first token to its last: no comments around it, no semicolon
	Line  int    // on which Text starts, from 1
	Start int    // the byte offset of Text
}

// Split cuts a script at the semicolons that end its statements, which those
// inside parentheses or BEGIN ATOMIC do not. It takes any text: a quote that is
// never closed makes the rest of the script part of its statement.
func Split(sql string) []Statement {
	var statements []Statement
	line, counted := 1, 0
	for t, first := range statementTokens(Tokens(sql)) {
		if first {
			line += strings.Count(sql[counted:t.Start], "\n")
			counted = t.Start
			statements = append(statements, Statement{Line: line, Start: t.Start})
		}
		statements[len(statements)-1].Text = sql[counted:t.End]
	}
	return statements
}

// SplitTokens is [Split] for text that is already scanned. It returns each
// statement's tokens, without comments.
func SplitTokens(tokens []Token) [][]Token {
	var statements [][]Token
	for t, first := range statementTokens(slices.Values(tokens)) {
		if first {
			statements = append(statements, nil)
		}
		last := len(statements) - 1
		statements[last] = append(statements[last], t)
	}
	return statements
}

// statementTokens drops comments and the semicolons between statements, and
// yields each other token with whether it is the first of its statement.
func statementTokens(tokens iter.Seq[Token]) iter.Seq2[Token, bool] {
	return func(yield func(Token, bool) bool) {
		var (
			started           bool
			command, previous ast.Token
			parens, bodies    int
		)
		for t := range tokens {
			switch {
			case t.Comment():
				continue
			case t.Text == ";" && parens == 0 && bodies == 0:
				started, previous = false, t.Kind
				continue
			case t.Text == "(":
				parens++
			case t.Text == ")" && parens > 0:
				parens--
			case t.Kind == ast.Token_ATOMIC && previous == ast.Token_BEGIN_P && command == ast.Token_CREATE && parens == 0:
				bodies++
			case t.Kind == ast.Token_END_P && bodies > 0 && (previous == ast.Token_ASCII_59 || previous == ast.Token_ATOMIC):
				// The END of a CASE follows an expression, never a semicolon.
				bodies--
			}
			if !started {
				command = t.Kind
			}
			if !yield(t, !started) {
				return
			}
			started, previous = true, t.Kind
		}
	}
}
