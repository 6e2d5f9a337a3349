// Package pin takes the clock and chance out of SQL that runs on a scratch
// database, so that a run gives the same result on any day.
//
// [Rewrite] redirects calls such as now(), gen_random_uuid() and pg_sleep() to
// stand-ins that [Schema] creates. Each stand-in has the name, type and
// volatility of the original, so the planner treats it alike.
package pin

import (
	_ "embed"
	"slices"
	"strings"
	"time"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// SchemaName is the schema that holds the stand-ins.
const SchemaName = "_planguard"

// Now returns the instant at which the clock stands. Generated dates lie around it.
func Now() time.Time { return time.Date(2026, time.January, 15, 12, 0, 0, 0, time.UTC) }

//go:embed schema.sql
var schemaSQL string

// Schema returns the script that creates the stand-ins.
func Schema() string {
	return strings.ReplaceAll(schemaSQL, "{now}", Now().Format(time.RFC3339))
}

// Rewrite redirects the calls in sql, inside dollar-quoted bodies too. Every
// line stays where it was. Text that does not scan is returned as it is.
func Rewrite(sql string) string { return rewrite(sql, maxBodies) }

// maxBodies is how many dollar-quoted bodies, one inside the other, are rewritten.
const maxBodies = 8

func rewrite(sql string, bodies int) string {
	tokens, err := sqltext.Code(sql)
	if err != nil {
		return sql
	}
	var b strings.Builder
	done := 0
	for i, t := range tokens {
		start, text := replacement(tokens, i)
		if body, ok := t.Body(); ok && bodies > 0 {
			tag := t.Text[:(len(t.Text)-len(body))/2]
			start, text = t.Start, tag+rewrite(body, bodies-1)+tag
		}
		if text != "" {
			b.WriteString(sql[done:start])
			b.WriteString(strings.Repeat("\n", strings.Count(sql[start:t.Start], "\n")))
			b.WriteString(text)
			done = t.End
		}
	}
	return b.String() + sql[done:]
}

// Restore hides the stand-ins in text that came back from the server.
func Restore(text string) string {
	if !strings.Contains(text, SchemaName) {
		return text
	}
	var pairs []string
	for _, word := range []string{"current_timestamp", "current_date", "current_time", "localtimestamp", "localtime"} {
		for _, quote := range []string{"", `"`, `\"`} {
			pairs = append(pairs, SchemaName+"."+quote+word+quote+"()", strings.ToUpper(word))
		}
	}
	return strings.NewReplacer(append(pairs, SchemaName+".", "")...).Replace(text)
}

// replacement returns the text that takes the place of tokens[i], from the
// byte at start on, or "" when the token stays.
func replacement(tokens []sqltext.Token, i int) (start int, text string) {
	t := tokens[i]
	at := func(offset int) sqltext.Token {
		if j := i + offset; j >= 0 && j < len(tokens) {
			return tokens[j]
		}
		return sqltext.Token{}
	}
	called := at(1).Text == "("
	switch word := t.Word(); word {
	case "current_timestamp", "current_date", "current_time", "localtimestamp", "localtime":
		// PL/pgSQL lets a variable have such a name.
		variable := at(1).Text == ":=" || at(-1).Text == ";" || slices.Contains([]string{"declare", "begin", "into"}, at(-1).Word())
		if !t.Keyword || variable || at(-1).Text == "." || at(-1).Kind == ast.Token_AS {
			break
		}
		if called {
			return t.Start, SchemaName + "." + word
		}
		return t.Start, SchemaName + "." + word + "()"
	case "now", "transaction_timestamp", "statement_timestamp", "gen_random_uuid", "uuid_generate_v4", "uuidv4", "uuidv7":
		if at(2).Text != ")" {
			break
		}
		fallthrough
	case "pg_sleep", "pg_sleep_for":
		first := 0 // of the function's name
		if at(-1).Text == "." {
			// Extensions put their functions in whichever schema the user likes.
			if at(-2).Word() != "pg_catalog" && word != "uuid_generate_v4" && word != "gen_random_uuid" || at(-2).Word() == "" {
				break
			}
			first = -2
		}
		if before := at(first - 1); called && before.Text != "." && before.Kind != ast.Token_FUNCTION && before.Kind != ast.Token_EXISTS {
			return at(first).Start, SchemaName + "." + word
		}
	}
	return 0, ""
}
