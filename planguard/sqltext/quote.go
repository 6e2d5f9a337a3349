package sqltext

import (
	"strings"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"
)

// Ident joins the parts of a name with dots, quoting those that need it.
// Empty parts are left out.
func Ident(parts ...string) string {
	quoted := make([]string, 0, len(parts))
	for _, part := range parts {
		switch {
		case part == "":
		case bare(part):
			quoted = append(quoted, part)
		default:
			quoted = append(quoted, `"`+strings.ReplaceAll(part, `"`, `""`)+`"`)
		}
	}
	return strings.Join(quoted, ".")
}

func bare(name string) bool {
	for i, r := range name {
		if r != '_' && (r < 'a' || r > 'z') && (i == 0 || r < '0' || r > '9') {
			return false
		}
	}
	result, err := oliphant.Scan(name)
	return err == nil && result.GetTokens()[0].GetKeywordKind() <= ast.KeywordKind_UNRESERVED_KEYWORD
}

// Literal quotes text as a string constant that reads the same whatever
// standard_conforming_strings says.
func Literal(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// Null stands for NULL among values in PostgreSQL's text form, which cannot
// hold that byte.
const Null = "\x00"

// Element quotes a value as a part of an array, range or composite value.
func Element(text string) string {
	return `"` + strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), `"`, `\"`) + `"`
}

// Array writes items, which may be [Null], as an array in PostgreSQL's text form.
func Array(items []string) string {
	elements := make([]string, len(items))
	for i, item := range items {
		if elements[i] = "NULL"; item != Null {
			elements[i] = Element(item)
		}
	}
	return "{" + strings.Join(elements, ",") + "}"
}
