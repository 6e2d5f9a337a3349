package advice

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard/sqltext"
)

// conjuncts parses the conditions that a plan's expression joins with AND.
func conjuncts(cond string) []*ast.Node {
	if cond == "" {
		return nil
	}
	expr, err := sqltext.ParseExpr(asSQL(cond))
	if err != nil {
		return nil
	}
	return sqltext.Operands(expr, ast.BoolExprType_AND_EXPR)
}

// subplanCall is the function call that stands for a subquery that may depend on
// the row.
const subplanCall = "_subplan"

// asSQL replaces EXPLAIN's references to subqueries, which are not SQL. The
// result of an InitPlan is as good as a parameter.
func asSQL(cond string) string {
	if !strings.Contains(cond, "Plan ") {
		return cond
	}
	tokens := slices.Collect(sqltext.Tokens(cond))
	at := func(i int) string { return textAt(tokens, i) }
	var b strings.Builder
	done := 0
	for i := 0; i < len(tokens); i++ {
		var with string
		last := i
		switch {
		case at(i) != "(":
			continue
		case at(i+1) == "InitPlan":
			with = "$0"
		case at(i+1) == "SubPlan" || at(i+2) == "SubPlan" || at(i+1) == "alternatives" && at(i+2) == ":",
			at(i+1) == "ANY" || at(i+1) == "ALL":
			with = subplanCall + "()"
		default:
			continue
		}
		for depth := 1; depth > 0 && last+1 < len(tokens); {
			switch last++; at(last) {
			case "(":
				depth++
			case ")":
				depth--
			}
		}
		if at(last+1) == "." && last+2 < len(tokens) {
			last += 2
		}
		b.WriteString(cond[done:tokens[i].Start] + "(" + with + ")")
		done, i = tokens[last].End, last
	}
	return b.String() + cond[done:]
}

func textAt(tokens []sqltext.Token, i int) string {
	if i < 0 || i >= len(tokens) {
		return ""
	}
	return tokens[i].Text
}

// columnName returns the name of an unqualified column, and "" for anything else.
func columnName(expr *ast.Node) string { return sqltext.ColumnName(expr.GetColumnRef()) }

// columnsOf returns the unqualified columns in a tree, and whether it has others.
func columnsOf(tree proto.Message) (own []string, others bool) {
	for _, ref := range sqltext.Find[*ast.ColumnRef](tree) {
		if name := sqltext.ColumnName(ref); name != "" {
			own = append(own, name)
		} else {
			others = true
		}
	}
	return own, others
}

// deparse writes an expression in one spelling, so that equal expressions from
// a plan and from an index compare equal. It returns "" if it cannot.
func deparse(expr *ast.Node) string {
	sql, _ := sqltext.DeparseExpr(expr)
	return sql
}
