// Package plansql reads the expressions in a plan as SQL.
package plansql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// Conjuncts parses the conditions that a plan's expression joins with AND.
func Conjuncts(cond string) []*ast.Node {
	if cond == "" {
		return nil
	}
	expr, err := sqltext.ParseExpr(AsSQL(cond))
	if err != nil {
		return nil
	}
	return sqltext.Operands(expr, ast.BoolExprType_AND_EXPR)
}

// SubplanCall is the function call that stands for a subquery that may depend on
// the row.
const SubplanCall = "_subplan"

// AsSQL replaces EXPLAIN's references to subqueries, which are not SQL. The
// result of an InitPlan is as good as a parameter.
func AsSQL(cond string) string {
	if !strings.Contains(cond, "Plan ") {
		return cond
	}
	tokens := slices.Collect(sqltext.Tokens(cond))
	at := func(i int) string {
		if i >= len(tokens) {
			return ""
		}
		return tokens[i].Text
	}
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
			with = SubplanCall + "()"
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
