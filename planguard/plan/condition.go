package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// A condition is one of the parts that an expression joins with AND.
type condition struct {
	text string
	// outline is the text without constants and table names, which is the same
	// with and without VERBOSE and for any values.
	outline string
	// columns are those of the scanned table.
	columns []string
}

// conditions splits an expression of a node that scans alias. It works on tokens,
// since EXPLAIN prints things that are not SQL, such as "(InitPlan 1).col1".
func conditions(expr, alias string) []condition {
	if expr == "" {
		return nil
	}
	tokens, err := sqltext.Code(expr)
	if err != nil {
		return []condition{{text: expr, outline: expr}}
	}
	var all []condition
	for _, part := range splitAnd(tokens) {
		c := condition{text: expr[part[0].Start:part[len(part)-1].End]}
		c.outline, c.columns = outline(part, alias)
		all = append(all, c)
	}
	return all
}

// splitAnd splits "(a AND b)" in two, and leaves any other expression whole.
func splitAnd(tokens []sqltext.Token) [][]sqltext.Token {
	var parts [][]sqltext.Token
	depth, start := 0, 1
	for i, t := range tokens {
		switch {
		case t.Text == "(":
			depth++
		case t.Text == ")":
			depth--
		case t.Text == "AND" && depth == 1 && i > start:
			parts = append(parts, tokens[start:i])
			start = i + 1
		}
	}
	switch {
	case len(tokens) == 0:
		return nil
	case len(parts) == 0 || start >= len(tokens)-1:
		return [][]sqltext.Token{tokens}
	}
	return append(parts, tokens[start:len(tokens)-1])
}

// outline returns the outline and the columns of a [condition]. It relies on how
// the server prints expressions: keywords in capitals, names in lower case or
// quoted, and other tables' columns always qualified.
func outline(tokens []sqltext.Token, alias string) (text string, columns []string) {
	at := func(i int) string {
		if i < 0 || i >= len(tokens) {
			return ""
		}
		return tokens[i].Text
	}
	var b strings.Builder
	inType := false // after "::" or COLLATE, where names are not columns
	for i, t := range tokens {
		name := t.Word()
		isName := name != "" && (name == t.Text || t.Text[0] == '"')
		switch {
		case t.Text == "::" || t.Text == "COLLATE":
			inType = true
		case t.Text == "." || at(i+1) == "." && isName:
			continue
		case t.Kind == ast.Token_SCONST || t.Kind == ast.Token_ICONST || t.Kind == ast.Token_FCONST || t.Kind == ast.Token_PARAM:
			b.WriteString("? ")
			continue
		case !isName:
			// A modifier may split a type's name: timestamp(3) with time zone.
			inType = inType && (t.Text == "(" || t.Text == ")" && at(i-2) == "(")
		case inType || at(i+1) == "(" || at(i+1) == "FROM" || t.Text == "true" || t.Text == "false" || at(i+1) == "SubPlan":
		case at(i-1) != "." || i >= 2 && tokens[i-2].Word() == alias:
			columns = append(columns, name)
		}
		b.WriteString(t.Text + " ")
	}
	return b.String(), columns
}

// indexConditions returns the conditions that a scan hands to its indexes.
func (n *Node) indexConditions() []condition {
	var all []condition
	for _, scan := range n.indexScans() {
		all = append(all, conditions(scan.IndexCond, cmp.Or(n.Alias, n.Relation))...)
	}
	return all
}

func (n *Node) indexColumns() []string {
	var columns []string
	for _, c := range n.indexConditions() {
		columns = append(columns, c.columns...)
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}
