package gosource

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// standIn takes a hole's place while a text is scanned as SQL.
const standIn = "planguardhole"

// gap is one hole in a text.
type gap struct {
	*symbol
	numeric bool
}

// render turns the holes that stand for values into named parameters: numbers,
// and whatever is written between quotes. It returns the symbols of the other
// holes, with which the text is a fragment.
func (r *reader) render(s string) (sql string, missing []*symbol) {
	if whole(s) {
		return s, nil
	}
	var (
		gaps  []gap
		b     strings.Builder
		names []string
		named = map[*symbol]string{}
	)
	parameter := func(s *symbol) string {
		if named[s] == "" {
			name := strings.ToLower(strings.NewReplacer("-", "_", "=", "_").Replace(word(s.name)))
			if name == "" || name[0] <= '9' || slices.Contains(names, name) {
				name = "value" + strconv.Itoa(len(names)+1)
			}
			named[s], names = name, append(names, name)
		}
		return " @" + named[s]
	}
	for s != "" {
		before, mark, sym, after := r.cutHole(s)
		if s = after; sym == nil {
			b.WriteString(before)
		} else if strings.HasSuffix(before, "$") && (mark == numberHole || sym.typ.expr == nil) {
			b.WriteString(before[:len(before)-1] + parameter(sym))
		} else {
			b.WriteString(before + standIn)
			gaps = append(gaps, gap{sym, mark == numberHole})
		}
	}
	if s = b.String(); strings.Count(s, standIn) != len(gaps) {
		return "", r.symbols[:1]
	}

	var previous sqltext.Token
	sql = replaceTokens(s, func(t sqltext.Token) string {
		before, own := previous, gaps[:strings.Count(t.Text, standIn)]
		if gaps = gaps[len(own):]; t.Comment() {
			return strings.ReplaceAll(t.Text, standIn, "")
		}
		switch previous = t; {
		case len(own) == 0:
		case t.Kind == ast.Token_SCONST && t.Text[0] == '\'':
			interval := before.Word() == "interval" || strings.HasPrefix(strings.ToLower(s[t.End:]), "::interval")
			return quoted(t.Text, own, interval, parameter)
		case t.Text == standIn && (before.Word() == "limit" || before.Word() == "offset" || own[0].numeric && takesValue(before)):
			return parameter(own[0].symbol)
		default:
			for _, g := range own {
				missing = append(missing, g.symbol)
			}
		}
		return t.Text
	})
	return sql, missing
}

// quoted rewrites a string constant that has holes.
func quoted(constant string, gaps []gap, interval bool, parameter func(*symbol) string) string {
	switch {
	case interval && constant == "'"+standIn+"'":
		return "'1 day'"
	case interval:
		return strings.ReplaceAll(constant, standIn, "1")
	}
	var parts []string
	for i, part := range strings.Split(constant[1:len(constant)-1], standIn) {
		if part != "" {
			parts = append(parts, "'"+part+"'")
		}
		if i < len(gaps) {
			parts = append(parts, parameter(gaps[i].symbol))
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return "(" + strings.Join(parts, " || ") + ")"
}

func replaceTokens(sql string, replace func(sqltext.Token) string) string {
	var b strings.Builder
	done := 0
	for t := range sqltext.Tokens(sql) {
		b.WriteString(sql[done:t.Start])
		b.WriteString(replace(t))
		done = t.End
	}
	return b.String() + sql[done:]
}

// takesValue reports whether what follows the token is an operand.
func takesValue(t sqltext.Token) bool {
	switch t.Word() {
	case "":
		return t.Text != "" && strings.Trim(t.Text, "([,=<>!+-*/%|&~@") == ""
	case "limit", "offset", "first", "next", "in", "like", "ilike", "between", "and", "or", "not", "select", "where", "when", "then", "else", "values":
		return true
	}
	return false
}

// plainNames undoes what is special in a text for sqlx's named parameters: "::" for a colon, and dots in a name.
func plainNames(sql string) string {
	var last sqltext.Token
	inName := false
	return replaceTokens(strings.ReplaceAll(sql, "::::", "::"), func(t sqltext.Token) string {
		inName = t.Start == last.End && (last.Text == ":" || inName) && (t.Word() != "" || t.Text == ".")
		if last = t; inName && t.Text == "." {
			return "_"
		}
		return t.Text
	})
}

// numberMarks numbers a statement's question marks, and reports whether it has
// any. Where PostgreSQL reads them all as operators of jsonb, it has none.
func numberMarks(sql string) (string, bool) {
	if !strings.Contains(sql, "?") {
		return sql, false
	}
	var previous sqltext.Token
	n, numbered := 0, false
	replaced := replaceTokens(sql, func(t sqltext.Token) string {
		before := previous
		if !t.Comment() {
			previous = t
		}
		numbered = numbered || t.Kind == ast.Token_PARAM
		if t.Kind != ast.Token_Op || !strings.Contains(t.Text, "?") || t.Text == "@?" || t.Text[0] == '?' && !takesValue(before) {
			return t.Text
		}
		// The scanner joins a mark to the operators around it.
		parts := strings.Split(t.Text, "?")
		for i := 1; i < len(parts); i++ {
			n++
			parts[i] = "$" + strconv.Itoa(n) + parts[i]
		}
		switch joined := strings.Join(parts, ""); {
		case before.Word() == "in" || before.Word() == "values":
			return "(" + joined + ")"
		case before.End == t.Start && before.Word() != "":
			return " " + joined
		default:
			return joined
		}
	})
	if n == 0 || numbered {
		return sql, false
	}
	return replaced, true
}
