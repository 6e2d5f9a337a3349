package sqltext

import (
	"errors"
	"iter"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"github.com/sqlc-dev/oliphant/parser"
)

// The kinds that [Tokens] gives to text that the scanner rejects.
const (
	// Junk is a malformed token, such as 12ab or "".
	Junk ast.Token = -1 - iota
	// Unclosed is a quote or comment that is never closed. It runs to the end
	// of the text.
	Unclosed
)

// Text is scanned a window at a time, which bounds the memory that a large
// script needs. The scanner starts afresh after each fault, at a cost that grows
// with the window, so there the window is small.
const (
	window      = 64 << 10
	smallWindow = 256
	// unsure is how many tokens at a window's end are scanned again, since the
	// cut may have broken one into pieces.
	unsure = 3
)

// Tokens yields the tokens of sql, comments included. Unlike [Code] it takes
// any text, and does no more work than the caller asks for.
func Tokens(sql string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		text := defuse(sql)
		for from, size := 0, window; from < len(text); {
			to := min(from+size, len(text))
			tokens, next := scanToFault(text[from:to])
			faulty := from+next < to
			if to < len(text) && !faulty && len(tokens) > 0 {
				sure := max(len(tokens)-unsure, 0)
				tokens, next = tokens[:sure], tokens[sure].Start
			}
			for _, t := range tokens {
				t.Start, t.End = t.Start+from, t.End+from
				t.Text = sql[t.Start:t.End]
				if !yield(t) {
					return
				}
			}
			switch from += next; {
			case faulty:
				size = smallWindow
			case next == 0:
				size *= 2
			default:
				size = min(2*size, window)
			}
		}
	}
}

// defuse overwrites the bytes at which the scanner would stop without saying
// where: a NUL, and numeric escapes, which may spell invalid characters. No
// offset changes.
func defuse(sql string) string {
	if !strings.ContainsAny(sql, "\\\x00") {
		return sql
	}
	text := []byte(sql)
	for i, c := range text {
		switch {
		case c == 0:
			text[i] = 1
		case i > 0 && text[i-1] == '\\' && strings.IndexByte("xuU01234567", c) >= 0:
			text[i] = 'z'
		}
	}
	return string(text)
}

// scanToFault returns the tokens of text up to and including the first faulty
// one, and the offset at which to go on.
func scanToFault(text string) ([]Token, int) {
	tokens, err := scan(text)
	if err == nil {
		return tokens, len(text)
	}
	bad := Token{Kind: Junk, End: len(text)}
	var fault *parser.Error
	if errors.As(err, &fault) {
		_, near, _ := strings.Cut(fault.Message, ` at or near "`)
		bad.Start = min(byteOffset(text, fault.Cursorpos), len(text)-1)
		if strings.HasPrefix(fault.Message, "unterminated") {
			bad.Kind = Unclosed
		} else {
			bad.End = min(bad.Start+max(len(near)-1, 1), len(text))
		}
	}
	if tokens, err = scan(text[:bad.Start]); err != nil {
		bad.Start = 0
	}
	return append(tokens, bad), bad.End
}

// byteOffset converts the scanner's position, which counts characters from 1.
func byteOffset(text string, position int) int {
	for offset := range text {
		if position--; position <= 0 {
			return offset
		}
	}
	return len(text)
}

// Body returns the text between the delimiters of a dollar-quoted string, and
// false for any other token.
func (t Token) Body() (string, bool) {
	if t.Kind != ast.Token_SCONST || t.Text[0] != '$' {
		return "", false
	}
	tag := strings.IndexByte(t.Text[1:], '$') + 2
	return t.Text[tag : len(t.Text)-tag], true
}
