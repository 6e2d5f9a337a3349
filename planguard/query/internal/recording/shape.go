package recording

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// shape is a statement without its comments, with its values set apart.
type shape []piece

// piece is a token, or a value.
type piece struct {
	// text is empty for a value that is a parameter. No recorded value gets further than [newShape].
	text string
	// word is what tells a token from others, whatever its case and quotes. A value has none.
	word string
	// spaced is set if there was space before it.
	spaced bool
	// param is the parameter that was sent here, if any, and cast what a new one needs after it.
	param, cast string
}

func (p piece) isValue() bool { return p.word == "" }
func (p piece) isParam() bool { return p.text == "" }
func (p piece) isName() bool  { return p.word != strings.ToUpper(p.word) }

// newShape keeps the literals for which spelt is true.
func newShape(sql string, statement *ast.Node, spelt func(tokens []sqltext.Token, i int, r role) bool) shape {
	tokens, _ := sqltext.Code(sql) // it has been parsed
	l := findLiterals(statement)
	var s shape
	for i := 0; i < len(tokens); i++ {
		first := tokens[i]
		p := piece{text: first.Text, word: first.Text, spaced: i > 0 && tokens[i-1].End < first.Start}
		at := first.Start
		if literal, ok := l.typed[at]; ok {
			for at = literal; i+1 < len(tokens) && tokens[i].Start < at; {
				i++
			}
			p.cast = "::" + sql[first.Start:tokens[i-1].End]
		}
		r, constant := l.roles[at]
		if constant && first.Text == "-" && i+1 < len(tokens) && isNumber(tokens[i+1]) {
			i++
		}
		t := tokens[i]
		null := constant && t.Kind == ast.Token_NULL_P
		boolean := constant && (t.Kind == ast.Token_TRUE_P || t.Kind == ast.Token_FALSE_P)
		// Where a model is written out whole, even NULL and FALSE are the test's data.
		inlined := !l.bound && (r == inserted || r == assigned && !spelt(tokens, i, r))
		switch {
		case t.Kind == ast.Token_PARAM:
			p = piece{spaced: p.spaced, param: t.Text}
		case null && (inlined || i > 1 && tokens[i-2].Kind == ast.Token_IN_P):
			// An ORM sends IN (NULL) for an empty list.
			p.text, p.word = "", ""
		case r != syntax && (isString(t) || isNumber(t) || boolean):
			p.text, p.word = sql[first.Start:t.End], ""
			if p.cast == "" && (i+1 == len(tokens) || tokens[i+1].Kind != ast.Token_TYPECAST) {
				p.cast = castFor(t, r)
			}
			if inlined || !boolean && !spelt(tokens, i, r) {
				p.text = ""
			} else if r == free || r == untyped {
				p.word = p.text // another key or unit makes another statement
			}
		case t.Word() != "":
			p.text, p.word = sql[first.Start:t.End], t.Word()
		default:
			p.text = sql[first.Start:t.End]
		}
		s = append(s, p)
	}
	return s.folded()
}

// castFor gives a parameter the type of the literal that it replaces, where nothing else would.
func castFor(t sqltext.Token, r role) string {
	switch {
	case r == compared || r == assigned || r == inserted:
		return ""
	case t.Kind == ast.Token_ICONST:
		return "::integer"
	case t.Kind == ast.Token_FCONST:
		return "::numeric"
	case r == untyped:
		return "::text"
	}
	return ""
}

// key is the same for the shapes that differ only in their values, and in
// whether one value is compared or a list, since an ORM chooses by its length.
func (s shape) key() string {
	words := make([]string, len(s))
	for i, p := range s {
		words[i] = p.word
	}
	return strings.ReplaceAll(strings.Join(words, "\x00"), "\x00in\x00(\x00\x00)", "\x00=\x00")
}

func (s shape) values() (values []*piece) {
	for i := range s {
		if s[i].isValue() {
			values = append(values, &s[i])
		}
	}
	return values
}

// merged returns the shape that stands for two with one key, whichever came first.
func (s shape) merged(other shape) shape {
	theirs := other.values()
	for i, mine := range s.values() {
		cast := max(mine.cast, theirs[i].cast)
		if mine.text != theirs[i].text {
			mine.text, theirs[i].text = "", ""
		}
		if mine.param != theirs[i].param {
			mine.param, theirs[i].param = "", ""
		}
		mine.cast, theirs[i].cast = cast, cast
	}
	if cmp.Or(len(other)-len(s), strings.Compare(s.sql(), other.sql())) > 0 {
		return other
	}
	return s
}

// clauses start a line, so that a change to one shows as such in a diff.
var clauses = []string{"from", "where", "set", "values", "group", "having", "order", "limit", "returning", "union"}

func (s shape) sql() string {
	var b strings.Builder
	numbers, depth := map[string]int{}, 0
	for i, p := range s {
		switch {
		case i == 0:
		case depth == 0 && slices.Contains(clauses, strings.ToLower(p.text)) && !slices.Contains([]string{"delete", "distinct", "."}, s[i-1].word):
			b.WriteByte('\n')
		case p.spaced || p.isParam() && s[i-1].isName() || s[i-1].isParam() && p.isName():
			b.WriteByte(' ')
		}
		depth += nesting(p)
		if !p.isParam() {
			b.WriteString(p.text)
			continue
		}
		name := cmp.Or(p.param, strconv.Itoa(i))
		if numbers[name] == 0 {
			numbers[name] = len(numbers) + 1
		}
		b.WriteString("$" + strconv.Itoa(numbers[name]) + p.cast)
	}
	return b.String()
}
