package synth

import (
	"encoding/csv"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard/sqltext"
)

// hints are what the conditions on a column suggest about its values. They
// need not be right, since the server tests whatever is made from them.
type hints struct {
	texts     []string // constants written in quotes
	numbers   []string // constants written without
	patterns  []string // regular expressions
	members   []member // of a JSON document
	compared  bool     // with another column
	remainder bool     // of a division is taken
}

// member is a place in a JSON document that a condition looks at.
type member struct {
	path   []string
	cast   string   // the type it is converted to
	values []string // what it is compared with
	typeOf bool     // values are names of JSON types
}

// addHints passes the hints in an atom to the fields that it reads.
func (g *generator) addHints(a *atom, tree *ast.Node) {
	found := findHints(tree)
	for _, f := range a.fields {
		f.mentioned = true
		f.hints.add(found)
		f.hints.compared = f.hints.compared || len(a.fields) > 1
	}
}

func (h *hints) add(more hints) {
	h.texts = appendNew(h.texts, more.texts...)
	h.numbers = appendNew(h.numbers, more.numbers...)
	h.patterns = appendNew(h.patterns, more.patterns...)
	h.members = append(h.members, more.members...)
	h.remainder = h.remainder || more.remainder
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func findHints(tree *ast.Node) hints {
	var h hints
	var cast string
	var typeOf bool
	sqltext.Walk(tree, func(m proto.Message) bool {
		switch m := m.(type) {
		case *ast.A_Const:
			switch {
			case m.GetSval() != nil:
				h.texts = append(h.texts, m.GetSval().GetSval())
			case m.GetIval() != nil:
				h.numbers = append(h.numbers, strconv.Itoa(int(m.GetIval().GetIval())))
			case m.GetFval() != nil:
				h.numbers = append(h.numbers, m.GetFval().GetFval())
			}
		case *ast.TypeName:
			return false
		case *ast.TypeCast:
			if text, ok := constant(m.GetArg()); ok && len(m.GetTypeName().GetArrayBounds()) > 0 {
				h.texts = append(h.texts, arrayItems(text)...)
			} else if !ok && len(jsonPath(m.GetArg())) > 0 {
				cast = sqltext.LastName(m.GetTypeName().GetNames())
			}
		case *ast.FuncCall:
			function := sqltext.LastName(m.GetFuncname())
			typeOf = typeOf || strings.HasSuffix(function, "_typeof")
			if function == "regexp_like" && len(m.GetArgs()) > 1 {
				h.patterns = append(h.patterns, findHints(m.GetArgs()[1]).texts...)
				return false
			}
		case *ast.A_Expr:
			return h.operator(m)
		}
		return true
	})
	for i := range h.members {
		h.members[i].cast, h.members[i].typeOf = cast, typeOf
		h.members[i].values = slices.Concat(h.texts, h.numbers)
	}
	return h
}

// operator takes the hints from an operator that gives its right side a
// meaning, and reports whether the operands are still to be looked at.
func (h *hints) operator(e *ast.A_Expr) bool {
	right := func() []string { return findHints(e.GetRexpr()).texts }
	switch sqltext.LastName(e.GetName()) {
	case "~", "~*":
		for _, text := range right() {
			if sqltext.LastName(e.GetRexpr().GetFuncCall().GetFuncname()) == "similar_to_escape" {
				text = strings.NewReplacer("%", ".*", "_", ".", ".", `\.`).Replace(text)
			}
			h.patterns = append(h.patterns, text)
		}
	case "~~", "~~*":
		for _, text := range right() {
			h.patterns = append(h.patterns, likePattern(text))
		}
	case "?", "?&", "?|":
		for _, key := range right() {
			if !strings.HasPrefix(key, "{") {
				h.members = append(h.members, member{path: append(jsonPath(e.GetLexpr()), key)})
			}
		}
	case "->", "->>", "#>", "#>>":
		if path := jsonPath(&ast.Node{Node: &ast.Node_AExpr{AExpr: e}}); len(path) > 0 {
			h.members = append(h.members, member{path: path})
		}
	case "%":
		h.remainder = true
		return true
	default:
		return true
	}
	return false
}

// jsonPath returns the keys that a chain of JSON operators follows.
func jsonPath(node *ast.Node) []string {
	e := node.GetAExpr()
	key, ok := constant(e.GetRexpr())
	switch op := sqltext.LastName(e.GetName()); {
	case ok && (op == "->" || op == "->>"):
		return append(jsonPath(e.GetLexpr()), key)
	case ok && (op == "#>" || op == "#>>"):
		return append(jsonPath(e.GetLexpr()), arrayItems(key)...)
	}
	return nil
}

// constant returns the text of a quoted constant, with or without casts.
func constant(node *ast.Node) (string, bool) {
	text := sqltext.Uncast(node).GetAConst().GetSval()
	return text.GetSval(), text != nil
}

// arrayItems returns the items of a plain array literal, or nothing.
func arrayItems(literal string) []string {
	items, _ := csv.NewReader(strings.NewReader(strings.Trim(literal, "{}"))).Read()
	return items
}
