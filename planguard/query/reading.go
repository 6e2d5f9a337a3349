package query

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard/sqltext"
)

// Reading returns a probe that finds the rows which p writes or locks, and needs
// no privilege but SELECT. It returns nil if p is no such statement.
func (p *Probe) Reading() *Probe {
	tree := sqltext.Tree(p.SQL)
	if tree == nil || p.Kind != Write {
		return nil
	}
	sqltext.Walk(tree, func(m proto.Message) bool {
		if node, ok := m.(*ast.Node); ok {
			if search := searchOf(node, node != tree); search != nil {
				search.LockingClause = nil
				node.Node = &ast.Node_SelectStmt{SelectStmt: search}
			}
		}
		return true
	})
	sql, err := sqltext.Deparse(tree)
	read := FromSQL(sql)
	if err != nil || read.Err != nil {
		return nil
	}
	// Parameters that only gave new values are gone, and the others are numbered anew.
	reading := *p
	reading.SQL, reading.Kind, reading.Params = read.SQL, read.Kind, nil
	for _, param := range read.Params {
		n, _ := strconv.Atoi(param.Name) // deparsed text has only numbered parameters
		reading.Params = append(reading.Params, p.Params[n-1])
	}
	return &reading
}

// searchOf returns the SELECT behind a statement, or nil if the node is no
// statement. A nested one keeps the columns that it returns.
func searchOf(node *ast.Node, nested bool) *ast.SelectStmt {
	table := func(r *ast.RangeVar) *ast.Node { return &ast.Node{Node: &ast.Node_RangeVar{RangeVar: r}} }
	search := &ast.SelectStmt{Op: ast.SetOperation_SETOP_NONE, LimitOption: ast.LimitOption_LIMIT_OPTION_DEFAULT}
	var returning *ast.ReturningClause
	switch n := node.GetNode().(type) {
	case *ast.Node_SelectStmt:
		return n.SelectStmt
	case *ast.Node_UpdateStmt:
		s := n.UpdateStmt
		search.WithClause, search.WhereClause, returning = s.GetWithClause(), s.GetWhereClause(), s.GetReturningClause()
		search.FromClause = slices.Insert(s.GetFromClause(), 0, table(s.GetRelation()))
		for _, target := range s.GetTargetList() {
			if value := target.GetResTarget().GetVal(); !nested && value.GetMultiAssignRef() == nil && len(sqltext.Find[*ast.SubLink](value)) > 0 {
				search.TargetList = append(search.TargetList, &ast.Node{Node: &ast.Node_ResTarget{ResTarget: &ast.ResTarget{Val: value}}})
			}
		}
	case *ast.Node_DeleteStmt:
		s := n.DeleteStmt
		search.WithClause, search.WhereClause, returning = s.GetWithClause(), s.GetWhereClause(), s.GetReturningClause()
		search.FromClause = slices.Insert(s.GetUsingClause(), 0, table(s.GetRelation()))
	case *ast.Node_MergeStmt:
		s := n.MergeStmt
		search.WithClause, search.WhereClause, returning = s.GetWithClause(), s.GetJoinCondition(), s.GetReturningClause()
		search.FromClause = []*ast.Node{table(s.GetRelation()), s.GetSourceRelation()}
	case *ast.Node_InsertStmt:
		s := n.InsertStmt
		search.WithClause, returning = s.GetWithClause(), s.GetReturningClause()
		if source := s.GetSelectStmt().GetSelectStmt(); nested && returning != nil {
			// One row of the table stands for those that are added.
			search.FromClause, search.LimitOption = []*ast.Node{table(s.GetRelation())}, ast.LimitOption_LIMIT_OPTION_COUNT
			search.LimitCount, _ = sqltext.ParseExpr("1")
		} else if source != nil && len(source.GetValuesLists()) == 0 {
			source.WithClause = cmp.Or(source.GetWithClause(), s.GetWithClause())
			return source
		}
	default:
		return nil
	}
	if nested {
		search.TargetList = returning.GetExprs()
	}
	return search
}
