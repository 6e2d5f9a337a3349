package recording

import (
	"go/ast"
	"go/token"
	"slices"
	"strconv"
	"strings"

	pg "github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// vocabulary tells the literals that a project spells out from the values that
// a driver has written into a statement. Never having varied is not enough: a
// test may send only one value.
type vocabulary struct {
	// phrases holds the literals in the pieces of SQL in Go strings, and indexed those in the migrations' indexes.
	phrases, indexed map[string]bool
	// constants holds the values of Go constants by their names, as SQL writes them.
	constants map[string][]string
	named     map[*ast.FuncDecl]map[string]bool
}

// maxPiece is the length of the longest Go string that is taken for SQL.
const maxPiece = 64 << 10

// phrase identifies the literal tokens[i]. Any but a string means little by itself, so it has what precedes it.
func phrase(tokens []sqltext.Token, i int) string {
	if isString(tokens[i]) {
		return tokens[i].Text
	}
	from := max(i-2, 0)
	if i > 0 && tokens[i-1].Keyword {
		from = i - 1
	}
	var words []string
	for _, t := range tokens[from : i+1] {
		words = append(words, strings.ToLower(strings.Trim(t.Text, `"`)))
	}
	return strings.Join(words, " ")
}

func isString(t sqltext.Token) bool {
	return t.Kind == pg.Token_SCONST || t.Kind == pg.Token_USCONST || t.Kind == pg.Token_BCONST || t.Kind == pg.Token_XCONST
}

func isNumber(t sqltext.Token) bool { return t.Kind == pg.Token_ICONST || t.Kind == pg.Token_FCONST }

// learn adds the literals in a piece of SQL to phrases.
func learn(phrases map[string]bool, piece string) {
	if len(piece) > maxPiece || !strings.ContainsAny(piece, "='0123456789") {
		return
	}
	tokens := slices.DeleteFunc(slices.Collect(sqltext.Tokens(piece)), sqltext.Token.Comment)
	for i, t := range tokens {
		if isString(t) || isNumber(t) || t.Kind == pg.Token_NULL_P || t.Kind == pg.Token_TRUE_P || t.Kind == pg.Token_FALSE_P {
			phrases[phrase(tokens, i)] = true
		}
	}
}

func (v *vocabulary) learnGo(file *ast.File) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.GenDecl:
			for _, spec := range n.Specs {
				if values, ok := spec.(*ast.ValueSpec); ok && n.Tok == token.CONST {
					for i, value := range values.Values[:min(len(values.Values), len(values.Names))] {
						if conversion, ok := value.(*ast.CallExpr); ok && len(conversion.Args) == 1 {
							value = conversion.Args[0]
						}
						if literal, ok := value.(*ast.BasicLit); ok {
							v.constants[values.Names[i].Name] = append(v.constants[values.Names[i].Name], asSQL(literal))
						}
					}
				}
			}
			return n.Tok != token.IMPORT
		case *ast.BasicLit:
			if text, err := strconv.Unquote(n.Value); err == nil {
				learn(v.phrases, text)
			}
		}
		return true
	})
}

func asSQL(literal *ast.BasicLit) string {
	if text, err := strconv.Unquote(literal.Value); err == nil {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strings.ReplaceAll(literal.Value, "_", "")
}

// in returns the strings in a function and the constants that it names. Its
// bare numbers are too common to stand for anything but a limit.
func (v *vocabulary) in(f *ast.FuncDecl) map[string]bool {
	if v.named[f] == nil {
		found := map[string]bool{}
		ast.Inspect(f, func(node ast.Node) bool {
			switch n := node.(type) {
			case *ast.BasicLit:
				if n.Kind == token.STRING {
					found[asSQL(n)] = true
				} else {
					found["limit "+asSQL(n)] = true
				}
			case *ast.Ident:
				for _, value := range v.constants[n.Name] {
					found[value] = true
				}
			}
			return true
		})
		v.named[f] = found
	}
	return v.named[f]
}

// spells reports whether the literal tokens[i] of a statement is in the code.
func (v *vocabulary) spells(from caller, tokens []sqltext.Token, i int, r role) bool {
	key := phrase(tokens, i)
	byMapper := key == "limit 1" || key == "select 1"
	return byMapper || v.phrases[key] || v.indexed[key] && r != assigned ||
		slices.ContainsFunc(from.bodies, func(f *ast.FuncDecl) bool { return v.in(f)[key] || v.in(f)[tokens[i].Text] })
}
