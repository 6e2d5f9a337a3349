package sqltext

import (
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
	var (
		statements []Statement
		s          splitter
		line       = 1
		counted    int
	)
	for t := range Tokens(sql) {
		if t.Comment() {
			continue
		}
		switch s.next(t) {
		case opens:
			line += strings.Count(sql[counted:t.Start], "\n")
			counted = t.Start
			statements = append(statements, Statement{Text: t.Text, Line: line, Start: t.Start})
		case continues:
			last := &statements[len(statements)-1]
			last.Text = sql[last.Start:t.End]
		}
	}
	return statements
}

// SplitTokens is [Split] for text that is already scanned. It returns each
// statement's tokens, without comments.
func SplitTokens(tokens []Token) [][]Token {
	var (
		statements [][]Token
		s          splitter
	)
	for _, t := range tokens {
		if t.Comment() {
			continue
		}
		switch s.next(t) {
		case opens:
			statements = append(statements, []Token{t})
		case continues:
			last := &statements[len(statements)-1]
			*last = append(*last, t)
		}
	}
	return statements
}

// role is what a token does to the statement under way.
type role int

const (
	opens role = iota
	continues
	separates
)

// splitter follows a script token by token. Its zero value stands between
// statements.
type splitter struct {
	started         bool
	first, previous ast.Token
	parens, bodies  int
}

func (s *splitter) next(t Token) role {
	switch {
	case t.Text == ";" && s.parens == 0 && s.bodies == 0:
		*s = splitter{}
		return separates
	case t.Text == "(":
		s.parens++
	case t.Text == ")" && s.parens > 0:
		s.parens--
	case t.Kind == ast.Token_ATOMIC && s.previous == ast.Token_BEGIN_P && s.first == ast.Token_CREATE && s.parens == 0:
		s.bodies++
	case t.Kind == ast.Token_END_P && s.bodies > 0 && (s.previous == ast.Token_ASCII_59 || s.previous == ast.Token_ATOMIC):
		// The END of a CASE follows an expression, never a semicolon.
		s.bodies--
	}
	s.previous = t.Kind
	if s.started {
		return continues
	}
	s.started, s.first = true, t.Kind
	return opens
}
