package sqltext

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"
)

// Token is a piece of SQL text. Start and End are byte offsets.
type Token struct {
	Kind       ast.Token
	Text       string
	Start, End int
	Keyword    bool
}

// scan splits sql into tokens, comments included.
func scan(sql string) ([]Token, error) {
	result, err := oliphant.Scan(sql)
	if err != nil {
		return nil, err
	}
	tokens := make([]Token, len(result.GetTokens()))
	for i, t := range result.GetTokens() {
		start, end := int(t.GetStart()), int(t.GetEnd())
		tokens[i] = Token{
			Kind: t.GetToken(), Text: sql[start:end], Start: start, End: end,
			Keyword: t.GetKeywordKind() != ast.KeywordKind_NO_KEYWORD,
		}
	}
	return tokens, nil
}

// Code returns the tokens of sql without its comments. It fails on a malformed token.
func Code(sql string) ([]Token, error) {
	tokens, err := scan(sql)
	return slices.DeleteFunc(tokens, Token.Comment), err
}

// Comment reports whether the token is a comment.
func (t Token) Comment() bool {
	return t.Kind == ast.Token_SQL_COMMENT || t.Kind == ast.Token_C_COMMENT
}

// Word returns the name that an identifier or keyword stands for, folded and
// cut short as the server does it, and "" for any other token.
func (t Token) Word() string {
	switch {
	case !t.Keyword && t.Kind != ast.Token_IDENT:
		return ""
	case strings.HasPrefix(t.Text, `"`):
		return truncate(strings.ReplaceAll(t.Text[1:len(t.Text)-1], `""`, `"`))
	}
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, truncate(t.Text))
}

// truncate cuts a name to the 63 bytes that the server keeps.
func truncate(name string) string {
	const limit = 63
	if len(name) <= limit {
		return name
	}
	return strings.ToValidUTF8(name[:limit], "")
}

// Names returns the runs of letters, digits and underscores in a text, in its strings and comments too.
// The text need not be SQL: it may be a plan, or a function in any language.
func Names(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
