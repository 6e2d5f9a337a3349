package query

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// edit replaces a stretch of the file by text, or by a parameter's number.
type edit struct {
	start, end int
	text       string
	use        *use
}

// use is one mention of a parameter.
type use struct {
	Param
	key    string // the same for every mention of the parameter
	number int    // n for $n, else 0
}

// rewriter finds what the server would not take in a statement. It works on
// tokens because named parameters do not parse.
type rewriter struct {
	src      *fileText
	code     []sqltext.Token
	isName   []bool    // by token: it follows the @ or : of a parameter
	brackets []bracket // those that are open
	edits    []edit
	colons   bool  // a :name was found
	doubtful []int // the colons in "a[:n]", which is a slice unless the query has a :name
}

// rewrite returns the statement with its parameters numbered from $1 and
// sqlc's macros expanded. Every line stays where it was.
func (src *fileText) rewrite(code []sqltext.Token) (string, []Param, error) {
	r := &rewriter{src: src, code: code, isName: make([]bool, len(code))}
	for i := 0; i < len(code); i++ {
		var err error
		switch t := code[i]; {
		case t.Kind == ast.Token_PARAM:
			err = r.positional(t)
		case t.Kind == ast.Token_Op:
			i = r.atSign(i)
		case t.Text == ":":
			i = r.colon(i)
		case r.isMacro(i):
			i, err = r.macro(i)
		default:
			r.track(i)
		}
		if err != nil {
			return "", nil, err
		}
	}
	if r.colons {
		for _, i := range r.doubtful {
			r.named(code[i].Start, code[i+1].End, code[i+1], false)
		}
	}
	slices.SortStableFunc(r.edits, func(a, b edit) int { return a.start - b.start })
	params, numbers := r.number()
	return r.apply(numbers), params, nil
}

// at returns the token at i, or an empty one beyond either end.
func (r *rewriter) at(i int) sqltext.Token {
	if i < 0 || i >= len(r.code) {
		return sqltext.Token{}
	}
	return r.code[i]
}

// keyword reports whether the token at i is that keyword, and not the name of
// a parameter such as @end.
func (r *rewriter) keyword(i int, kind ast.Token) bool {
	return r.at(i).Kind == kind && !r.isName[i]
}

func (r *rewriter) positional(t sqltext.Token) error {
	n, _ := strconv.Atoi(t.Text[1:])
	if n < 1 {
		return r.src.errorf(t, "parameters are numbered from $1, not %s", t.Text)
	}
	name := strconv.Itoa(n)
	r.edits = append(r.edits, edit{start: t.Start, end: t.End, use: &use{Param: Param{Name: name}, key: name, number: n}})
	return nil
}

// named records a mention of the parameter that the token names.
func (r *rewriter) named(start, end int, name sqltext.Token, nullable bool) {
	u := &use{Param: Param{Name: name.Text, Nullable: nullable}, key: nameIn(name)}
	if name.Text[0] == '\'' || name.Text[0] == '"' {
		u.Name = u.key
	}
	r.edits = append(r.edits, edit{start: start, end: end, use: u})
}

// nameIn returns the name that a word or a plain string holds, else "".
func nameIn(t sqltext.Token) string {
	if t.Kind == ast.Token_SCONST && t.Text[0] == '\'' {
		return strings.ReplaceAll(t.Text[1:len(t.Text)-1], "''", "'")
	}
	return t.Word()
}

// atSign handles the operator at i and returns the last token that it used.
// The scanner joins the @ of "a=@id" to the operator before it.
func (r *rewriter) atSign(i int) int {
	t, name := r.code[i], r.at(i+1)
	if !strings.HasSuffix(t.Text, "@") || name.Word() == "" || slices.Contains([]string{"<@", "@@", "^@", "@-@"}, t.Text) {
		return i
	}
	// sqlc takes "@ id" for a parameter too. Between two operands it is an operator, as ltree's is.
	if name.Start != t.End && (t.Text == "@" && !r.operandDue(i) || r.at(i+2).Text == "(" || name.Kind == ast.Token_CASE) {
		return i
	}
	r.named(t.End-1, name.End, name, false)
	r.isName[i+1] = true
	return i + 1
}

// operandDue reports whether an operand must start at i.
func (r *rewriter) operandDue(i int) bool {
	before := r.at(i - 1)
	if before.Keyword && !r.isName[i-1] {
		return slices.Contains(strings.Fields("select distinct where having on and or not case when then else like ilike between by from limit offset returning zone"), before.Word())
	}
	return before.Kind == ast.Token_Op || before.Text != "" && strings.Trim(before.Text, "([,=<>!+-*/%^") == ""
}

// colon handles the colon at i and returns the last token that it used.
func (r *rewriter) colon(i int) int {
	t, name := r.code[i], r.at(i+1)
	if name.Start != t.End || nameIn(name) == "" || r.isMacro(i+1) || r.separates(i) {
		return i
	}
	r.isName[i+1] = true
	if r.inside() == subscript && r.at(i-1).Text == "[" && r.at(i+2).Text != ":" {
		r.doubtful = append(r.doubtful, i)
		return i + 1
	}
	r.colons = true
	r.named(t.Start, name.End, name, false)
	return i + 1
}

func (r *rewriter) isMacro(i int) bool {
	return r.at(i+1).Text == "." && r.at(i+3).Text == "(" && r.at(i).Word() == "sqlc"
}

// macro handles "sqlc.x(" at i and returns the last token that it used.
func (r *rewriter) macro(i int) (int, error) {
	first, macro, end := r.code[i], r.code[i+2].Word(), i+5
	switch macro {
	case "arg", "narg", "slice":
		name := r.at(i + 4)
		for ; name.Word() != "" && r.at(end).Text == "." && r.at(end+1).Word() != ""; end += 2 {
			name = sqltext.Token{Kind: ast.Token_IDENT, Text: sqltext.Ident(name.Word() + "." + r.at(end+1).Word())}
		}
		if nameIn(name) == "" || r.at(end).Text != ")" {
			return i, r.src.errorf(first, "sqlc.%s takes one name, as in sqlc.%[1]s(id)", macro)
		}
		if macro == "slice" {
			r.slice(i, end)
		}
		r.named(first.Start, r.code[end].End, name, macro == "narg")
	case "embed":
		table := r.at(i + 4).Text
		if r.at(i+4).Kind == ast.Token_SCONST {
			table = sqltext.Ident(nameIn(r.at(i + 4)))
		}
		for ; r.at(end).Text == "." && r.at(end+1).Word() != ""; end += 2 {
			table += "." + r.at(end+1).Text
		}
		if nameIn(r.at(i+4)) == "" || r.at(end).Text != ")" {
			return i, r.src.errorf(first, "sqlc.embed takes one table, as in sqlc.embed(users)")
		}
		r.edits = append(r.edits, edit{start: first.Start, end: r.code[end].End, text: table + ".*"})
	default:
		return i, nil
	}
	return end, nil
}

// slice turns the IN around the sqlc.slice from first to last into a
// comparison with an array.
func (r *rewriter) slice(first, last int) {
	in, wrapped := first-1, r.at(first-1).Text == "("
	if wrapped {
		in--
	}
	if !r.keyword(in, ast.Token_IN_P) || wrapped && r.at(last+1).Text == "," {
		return
	}
	e := edit{start: r.code[in].Start, end: r.code[first].Start, text: "= ANY("}
	if r.keyword(in-1, ast.Token_NOT) {
		e.start, e.text = r.code[in-1].Start, "<> ALL("
	}
	r.edits = append(r.edits, e)
	if !wrapped {
		r.edits = append(r.edits, edit{start: r.code[last].End, end: r.code[last].End, text: ")"})
	}
}

// number orders the parameters: the numbered ones first, with their gaps
// closed, then the named ones as they appear.
func (r *rewriter) number() ([]Param, map[string]int) {
	var numbered, named []*use
	for _, e := range r.edits {
		switch {
		case e.use == nil:
		case e.use.number > 0:
			numbered = append(numbered, e.use)
		default:
			named = append(named, e.use)
		}
	}
	slices.SortFunc(numbered, func(a, b *use) int { return a.number - b.number })
	var params []Param
	numbers := map[string]int{}
	for _, u := range append(numbered, named...) {
		if numbers[u.key] == 0 {
			params = append(params, u.Param)
			numbers[u.key] = len(params)
		}
		if u.Nullable {
			params[numbers[u.key]-1].Nullable = true
		}
	}
	return params, numbers
}

func (r *rewriter) apply(numbers map[string]int) string {
	var b strings.Builder
	text, done := r.src.text, r.code[0].Start
	// write keeps "LIMIT@n" from becoming the one word "LIMIT$1".
	write := func(s string) {
		if s != "" && b.Len() > 0 && wordByte(b.String()[b.Len()-1]) && wordByte(s[0]) {
			b.WriteByte(' ')
		}
		b.WriteString(s)
	}
	for _, e := range r.edits {
		write(text[done:e.start])
		if e.use != nil {
			e.text = "$" + strconv.Itoa(numbers[e.use.key])
		}
		write(e.text + strings.Repeat("\n", strings.Count(text[e.start:e.end], "\n")))
		done = e.end
	}
	write(text[done:r.code[len(r.code)-1].End])
	return b.String()
}

func wordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
