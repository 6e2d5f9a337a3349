package query

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// Hash identifies a statement by its tokens. Comments, white space, line ends,
// a final semicolon and the case of keywords and unquoted names do not count.
func Hash(sql string) string {
	h := sha256.New()
	var data []byte // holds semicolons until something follows them
	for t := range sqltext.Tokens(sql) {
		if t.Comment() {
			continue
		}
		text := strings.ReplaceAll(t.Text, "\r\n", "\n")
		if word := t.Word(); word != "" && text[0] != '"' {
			text = word
		}
		data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
		if text != ";" {
			h.Write(data)
			data = data[:0]
		}
	}
	return hex.EncodeToString(h.Sum(nil)[:12])
}

// maxBodies is how many dollar-quoted bodies, one inside the other, are read as SQL.
const maxBodies = 8

// Words returns the identifiers and keywords in sql, folded as the server folds
// them, in order and with repeats. It looks inside dollar-quoted bodies, and
// errs towards too many words where those are not SQL.
func Words(sql string) []string { return appendWords(nil, sql, maxBodies) }

func appendWords(words []string, sql string, bodies int) []string {
	for t := range sqltext.Tokens(sql) {
		body, quoted := t.Body()
		switch word := t.Word(); {
		case word != "":
			words = append(words, word)
		case quoted && bodies > 0:
			words = appendWords(words, body, bodies-1)
		case quoted || t.Kind == sqltext.Unclosed:
			words = append(words, strings.FieldsFunc(strings.ToLower(t.Text), func(r rune) bool {
				return r == '$' || r < utf8.RuneSelf && !wordByte(byte(r))
			})...)
		}
	}
	return words
}

// Bind writes values[n-1] in place of each $n, as a constant cast to its type.
// With no values it returns sql as it is.
func Bind(sql string, values []Value) (string, error) {
	if len(values) == 0 {
		return sql, nil
	}
	var b strings.Builder
	done := 0
	for t := range sqltext.Tokens(sql) {
		if t.Kind != ast.Token_PARAM {
			continue
		}
		n, _ := strconv.Atoi(t.Text[1:])
		if n < 1 || n > len(values) {
			return "", fmt.Errorf("no value for %s", t.Text)
		}
		constant, err := values[n-1].constant()
		if err != nil {
			return "", err
		}
		b.WriteString(sql[done:t.Start])
		b.WriteString(constant)
		done = t.End
	}
	return b.String() + sql[done:], nil
}

func (v Value) constant() (string, error) {
	literal := "NULL"
	if v.Text != nil {
		if strings.ContainsRune(*v.Text, 0) {
			return "", fmt.Errorf("the value of %s holds a NUL byte, which PostgreSQL text cannot", v.Name)
		}
		literal = sqltext.Literal(*v.Text)
	}
	if v.Type == "" {
		return "(" + literal + ")", nil
	}
	if !isTypeName(v.Type) {
		return "", fmt.Errorf("the type of %s, %q, is not a type's name", v.Name, v.Type)
	}
	return "(" + literal + "::" + v.Type + ")", nil
}

// isTypeName reports whether text stays inside the cast that it is written
// into. Types come back from the lock, which anyone can edit.
func isTypeName(text string) bool {
	if !strings.ContainsAny(text, "'\"();$/-\x00") {
		return true
	}
	depth := 0
	for t := range sqltext.Tokens(text) {
		switch {
		case t.Text == "(":
			depth++
		case t.Text == ")" && depth > 0:
			depth--
		case t.Word() == "" && t.Kind != ast.Token_ICONST && strings.Trim(t.Text, ".,[]") != "" && t.Text != "-":
			return false
		}
	}
	return depth == 0
}
