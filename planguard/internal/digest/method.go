package digest

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// orderDependent lists the functions whose result depends on how the plan
// orders rows that tie.
var orderDependent = []string{"row_number", "ntile", "lag", "lead", "first_value", "last_value", "nth_value", "any_value"}

// Method says how a query's rows can be fingerprinted.
type Method struct {
	// Possible is false when which rows come back is left to the plan, or when
	// they tell of the server rather than of the data.
	Possible bool
	// Loosely is set when the query aggregates values in no set order.
	Loosely bool
	// Twice is set when it calls a volatile function, so that it must run twice
	// for [Steady] to find the columns that vary.
	Twice bool
	// Candidates is a query that counts the rows which the LIMIT chooses among,
	// up to one more than it takes. It is empty if there is no LIMIT.
	Candidates string
}

// For works out the method for a statement whose values are in place.
func For(sql string, cat *pg.Catalog) Method {
	m := Method{Possible: true}
	tree := sqltext.Tree(sql)
	top := tree.GetSelectStmt()
	if top == nil {
		return Method{}
	}
	m.inspect(tree, top, cat, map[*pg.Table]bool{})
	if top.GetLimitCount() == nil || top.GetLimitOption() == ast.LimitOption_LIMIT_OPTION_WITH_TIES || !m.Possible {
		return m
	}
	if len(top.GetSortClause()) > 0 {
		top.LimitOption = ast.LimitOption_LIMIT_OPTION_WITH_TIES
	} else {
		top.LimitCount = oliphant.MakeAExprNode(ast.A_Expr_Kind_AEXPR_OP,
			[]*ast.Node{oliphant.MakeStrNode("+")}, top.GetLimitCount(), oliphant.MakeAConstIntNode(1, 0), 0)
	}
	// WITH TIES takes neither a bare expression nor the NULL that means no limit.
	top.LimitCount = &ast.Node{Node: &ast.Node_CoalesceExpr{CoalesceExpr: &ast.CoalesceExpr{
		Args: []*ast.Node{top.GetLimitCount(), oliphant.MakeAConstIntNode(1<<31-1, 0)},
	}}}
	text, err := sqltext.Deparse(tree)
	if err != nil {
		return Method{}
	}
	m.Candidates = "SELECT count(*) FROM (" + text + ") candidates"
	return m
}

// inspect looks through a statement, and through the views that it reads.
func (m *Method) inspect(node *ast.Node, top *ast.SelectStmt, cat *pg.Catalog, seen map[*pg.Table]bool) {
	sqltext.Walk(node, func(message proto.Message) bool {
		switch n := message.(type) {
		case *ast.SubLink:
			m.Loosely = m.Loosely || n.GetSubLinkType() == ast.SubLinkType_ARRAY_SUBLINK
		case *ast.SelectStmt:
			distinctOn := len(n.GetDistinctClause()) > 0 && n.GetDistinctClause()[0].GetNode() != nil
			if distinctOn || n != top && n.GetLimitCount() != nil || !zero(n.GetLimitOffset()) {
				m.Possible = false
			}
		case *ast.RangeTableSample:
			m.Possible = false
		case *ast.JsonArrayAgg, *ast.JsonObjectAgg:
			m.Loosely = true
		case *ast.FuncCall:
			name := sqltext.LastName(n.GetFuncname())
			function := cat.Volatility(name)
			m.Loosely = m.Loosely || strings.Contains(name, "agg") && len(n.GetAggOrder()) == 0
			m.Twice = m.Twice || function.Volatile
			m.Possible = m.Possible && !function.Environmental && !slices.Contains(orderDependent, name)
		case *ast.ColumnRef:
			name := sqltext.LastName(n.GetFields())
			m.Possible = m.Possible && !slices.Contains([]string{"ctid", "xmin", "xmax", "tableoid"}, name)
		case *ast.RangeVar:
			m.Possible = m.Possible && !strings.HasPrefix(n.GetRelname(), "pg_")
			if view := cat.Find(n.GetSchemaname(), n.GetRelname()); view != nil && view.Definition != "" && !seen[view] {
				seen[view] = true
				if nodes, err := sqltext.Parse(view.Definition); err == nil {
					m.inspect(nodes[0], top, cat, seen)
				}
			}
		}
		return m.Possible
	})
}

// zero reports whether an OFFSET is absent or a constant 0.
func zero(offset *ast.Node) bool {
	if offset == nil {
		return true
	}
	text, err := sqltext.DeparseExpr(offset)
	return err == nil && strings.Trim(strings.Split(text, "::")[0], "(')") == "0"
}
