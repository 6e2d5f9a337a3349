package query

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

// MaxSize is the size of the largest query file, in bytes.
const MaxSize = 4 << 20

// Parse returns the queries in a file's text, in their order. A file with
// nothing but comments has none.
func Parse(file, text string) []Query {
	if len(text) > MaxSize {
		return []Query{FromFile(file, textfile.Errorf(file, 0, "larger than the limit of %d MiB for a query file", MaxSize>>20))}
	}
	text, err := textfile.Decode(file, strings.NewReader(text))
	if err != nil {
		return []Query{FromFile(file, err)}
	}
	src := newFileText(file, text)
	var queries []Query
	lines := map[string]int{}
	for _, sec := range src.sections() {
		q := src.query(sec)
		if first, taken := lines[q.Name]; taken {
			q.Skip = ""
			q.Err = textfile.Errorf(file, q.Line, "the name %s is already used on line %d", q.Name, first)
		} else {
			lines[q.Name] = q.Line
		}
		queries = append(append(queries, q), src.unnamed(q, sec)...)
	}
	return queries
}

// FromFile returns a query that stands for a whole file and is named after it:
// one that cannot be read, for the reason err, or one that holds a captured plan.
func FromFile(file string, err error) Query { return Query{Name: stem(file), File: file, Err: err} }

// FromSQL returns the query for one statement that stands in no query file, such
// as a lock's. Only its SQL, Params, Kind and Err are set.
func FromSQL(sql string) Query {
	var q Query
	tokens := slices.Collect(sqltext.Tokens(sql))
	if statements := sqltext.SplitTokens(tokens); len(statements) > 0 {
		q.Err = newFileText("", sql).statement(&q, section{tokens: tokens}, statements)
	} else {
		q.Err = errors.New("there is no statement")
	}
	return q
}

func stem(file string) string {
	return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
}

// fileText is a query file's text.
type fileText struct {
	file, text string
	newlines   []int // their offsets
}

func newFileText(file, text string) *fileText {
	src := &fileText{file: file, text: text}
	for i := range len(text) {
		if text[i] == '\n' {
			src.newlines = append(src.newlines, i)
		}
	}
	return src
}

func (src *fileText) line(offset int) int {
	before, _ := slices.BinarySearch(src.newlines, offset)
	return before + 1
}

func (src *fileText) errorf(at sqltext.Token, format string, args ...any) error {
	return textfile.Errorf(src.file, src.line(at.Start), format, args...)
}

func (src *fileText) query(sec section) Query {
	q := Query{Name: stem(src.file), File: src.file}
	statements := sqltext.SplitTokens(sec.tokens)
	if len(statements) > 0 {
		q.SQLLine = src.line(statements[0][0].Start)
		q.Line = q.SQLLine
	}
	if sec.header != nil {
		q.Line = src.line(sec.tokens[0].Start)
		if q.Name = sec.header.name; q.Name == "" {
			q.Name = stem(src.file)
		}
	}

	fault := src.statement(&q, sec, statements)
	var err error
	q.Options, err = src.options(sec, q.Params, fault == nil)
	switch {
	case err != nil:
		q.Skip, q.Err = "", err
	case q.Skip == "":
		q.Err = fault
	}
	return q
}

// unnamed returns, as skipped, the statements that follow q under a name in sqlc's style.
func (src *fileText) unnamed(q Query, sec section) []Query {
	statements := sqltext.SplitTokens(sec.tokens)
	if sec.header == nil || !sec.header.suffix || q.Err != nil || len(statements) < 2 {
		return nil
	}
	var extra []Query
	for i, code := range statements[1:] {
		line := src.line(code[0].Start)
		e := Query{Name: q.Name + "." + strconv.Itoa(i+2), File: q.File, Line: line, SQLLine: line, SQL: src.text[code[0].Start:code[len(code)-1].End]}
		e.Skip = `sqlc leaves out a statement that has no "-- name:" comment of its own`
		extra = append(extra, e)
	}
	return extra
}

// invisible reports a character that looks like a space or like nothing, and
// that the server would take as part of a name. They come with pasted text.
func (src *fileText) invisible(tokens []sqltext.Token) error {
	for _, t := range tokens {
		if t.Kind != ast.Token_IDENT && t.Kind != sqltext.Junk || t.Text[0] == '"' {
			continue
		}
		for _, r := range t.Text {
			if unicode.IsSpace(r) || r == '\u200B' || r == '\uFEFF' {
				return src.errorf(t, "this line has the invisible character %U; replace it with a plain space", r)
			}
		}
	}
	return nil
}

// statement fills in the query's SQL, parameters and kind.
func (src *fileText) statement(q *Query, sec section, statements [][]sqltext.Token) error {
	if sec.header != nil && (sec.header.name == "" || strings.ContainsAny(sec.header.name, " \t\n")) {
		return src.errorf(sec.tokens[0], `a query's name is one word, as in "-- name: GetUser :one"`)
	}
	if len(statements) == 0 {
		return src.errorf(sec.tokens[0], "no statement follows the name %s", q.Name)
	}
	code, last := statements[0], statements[len(statements)-1]
	end := last[len(last)-1]
	if end.Kind == sqltext.Unclosed {
		return src.errorf(end, "a quote or comment opens here and is never closed")
	}
	if err := src.invisible(sec.tokens); err != nil {
		return err
	}
	if len(statements) > 1 && (sec.header == nil || !sec.header.suffix) {
		switch {
		case !slices.ContainsFunc(statements, func(s []sqltext.Token) bool { return !isUtility(s[0]) }):
			q.SQL, q.Kind = src.text[code[0].Start:end.End], Utility
			return nil
		case sec.header != nil:
			return src.errorf(statements[1][0], `a second statement under the name %s; give it a "-- name:" comment of its own`, q.Name)
		}
		return src.errorf(statements[1][0], `several statements with no name; put a "-- name: X" comment above each`)
	}

	sql, params, err := src.rewrite(code)
	if err != nil {
		return err
	}
	kind, err := classify(sql, code)
	if err != nil {
		return src.errorf(code[0], "%w", err)
	}
	q.SQL, q.Params, q.Kind = sql, params, kind
	return nil
}
