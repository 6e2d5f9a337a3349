package advice

import (
	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard/sqltext"
)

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
