package pg

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// clockKeywords read the clock without being functions.
var clockKeywords = []string{"current_timestamp", "current_date", "current_time", "localtimestamp", "localtime"}

// clockLiterals holds what the words stand for that date and time types read as the present.
var clockLiterals = map[string]string{
	"now":       OwnSchema + ".now()",
	"today":     OwnSchema + ".current_date()",
	"tomorrow":  "(" + OwnSchema + ".current_date() + 1)",
	"yesterday": "(" + OwnSchema + ".current_date() - 1)",
}

// NamesPresent reports whether a text, with or without quotes, is one that date and time types read from the clock.
func NamesPresent(text string) bool { return clockLiteral(text) != "" }

func clockLiteral(text string) string {
	return clockLiterals[strings.ToLower(strings.Trim(text, "' "))]
}

// Pin returns sql with the stand-ins in place of whatever still reads the real
// clock or draws by chance: keywords such as CURRENT_DATE, literals such as
// 'today'::date, the originals of the stand-ins, and TABLESAMPLE without a seed.
// That goes for the body of a function or DO block too. Other quoted text stays
// as it is, and every line where it was. On a database that has no stand-ins, Pin
// changes nothing.
//
// It is for what planguard runs itself. A migration is never pinned.
func (c Clock) Pin(sql string) string {
	code, err := sqltext.Code(sql)
	if err != nil || c.Now.IsZero() {
		return sql
	}
	var b strings.Builder
	done := 0
	for i := range code {
		if e := c.edit(tokenCursor{code, i}); e.text != "" && e.start >= done {
			b.WriteString(sql[done:e.start])
			b.WriteString(strings.Repeat("\n", max(strings.Count(sql[e.start:e.end], "\n")-strings.Count(e.text, "\n"), 0)))
			b.WriteString(e.text)
			done = e.end
		}
	}
	return b.String() + sql[done:]
}

// edit puts text in place of the bytes from start to end.
type edit struct {
	start, end int
	text       string
}

// tokenCursor is a place among tokens.
type tokenCursor struct {
	tokens []sqltext.Token
	i      int
}

// at returns the token at that distance, or an empty one past either end.
func (c tokenCursor) at(offset int) sqltext.Token {
	if j := c.i + offset; j >= 0 && j < len(c.tokens) {
		return c.tokens[j]
	}
	return sqltext.Token{}
}

// closing returns the distance to the parenthesis that closes the one at offset.
func (c tokenCursor) closing(offset int) int {
	for depth := 0; c.at(offset).Text != ""; offset++ {
		switch c.at(offset).Text {
		case "(":
			depth++
		case ")":
			if depth--; depth == 0 {
				return offset
			}
		}
	}
	return offset
}

// edit returns what Pin makes of one token. Its text is empty if the token stays.
func (c Clock) edit(here tokenCursor) edit {
	t, first := here.at(0), here.tokens[0].Word()
	word, called := t.Word(), here.at(1).Text == "("
	if body, ok := t.Body(); ok && (first == "do" || first == "create" && here.at(-1).Kind == ast.Token_AS) {
		tag := t.Text[:(len(t.Text)-len(body))/2]
		// The semicolon keeps the body's own statements from having bodies, which bounds the depth.
		return edit{t.Start, t.End, tag + c.Pin(";" + body)[1:] + tag}
	}
	switch {
	case t.Kind == ast.Token_SCONST:
		return pinLiteral(here)
	case t.Kind == ast.Token_TABLESAMPLE:
		return pinSample(here)
	case t.Keyword && slices.Contains(clockKeywords, word):
		before := here.at(-1)
		// PL/pgSQL lets a variable have such a name.
		variable := here.at(1).Text == ":=" || before.Text == ";" || slices.Contains([]string{"declare", "begin", "into"}, before.Word())
		if variable || before.Text == "." || before.Kind == ast.Token_AS {
			return edit{}
		}
		if !called {
			word += "()"
		}
		return edit{t.Start, t.End, OwnSchema + "." + word}
	case called:
		name, from := word, 0
		if here.at(-1).Text == "." {
			name, from = here.at(-2).Word()+"."+word, -2
		}
		if before := here.at(from - 1); c.Originals[name] && before.Text != "." && before.Kind != ast.Token_FUNCTION && before.Kind != ast.Token_AS {
			return edit{here.at(from).Start, t.End, OwnSchema + "." + word}
		}
	}
	return edit{}
}

// pinLiteral replaces a word such as 'today' whose type is written beside it.
// Without that it may be mere text.
func pinLiteral(here tokenCursor) edit {
	t := here.at(0)
	value := clockLiteral(t.Text)
	isTime := func(offset int) bool {
		return slices.Contains([]string{"date", "timestamp", "timestamptz", "time", "timetz"}, here.at(offset).Word())
	}
	cast := here.at(1).Text == "::" || here.at(1).Kind == ast.Token_AS && here.at(-2).Kind == ast.Token_CAST
	switch {
	case value == "":
		return edit{}
	case cast && isTime(2):
		return edit{t.Start, t.End, value}
	case here.at(-1).Kind == ast.Token_ZONE && isTime(-4):
		return edit{here.at(-4).Start, t.End, "CAST(" + value + " AS " + here.at(-4).Text + " " + here.at(-3).Text + " TIME ZONE)"}
	case isTime(-1) && here.at(-2).Text != ".":
		return edit{here.at(-1).Start, t.End, "CAST(" + value + " AS " + here.at(-1).Text + ")"}
	}
	return edit{}
}

// pinSample gives a seed to the sampling methods that take one.
func pinSample(here tokenCursor) edit {
	if method := here.at(1).Word(); method != "system" && method != "bernoulli" {
		return edit{}
	}
	last := here.closing(2)
	if end := here.at(last); end.Text == ")" && here.at(last+1).Kind != ast.Token_REPEATABLE {
		return edit{end.End, end.End, " REPEATABLE (0)"}
	}
	return edit{}
}
