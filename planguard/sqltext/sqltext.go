package sqltext

import (
	"errors"
	"strings"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Parse returns the syntax tree of each statement in sql. It refuses what
// [CheckDepth] refuses.
func Parse(sql string) ([]*ast.Node, error) {
	if err := CheckDepth(sql); err != nil {
		return nil, err
	}
	tree, err := oliphant.Parse(sql)
	if err != nil {
		return nil, err
	}
	nodes := make([]*ast.Node, len(tree.GetStmts()))
	for i, stmt := range tree.GetStmts() {
		nodes[i] = stmt.GetStmt()
	}
	return nodes, nil
}

// ParseExpr returns the syntax tree of one expression.
func ParseExpr(expr string) (*ast.Node, error) {
	nodes, err := Parse("SELECT " + expr)
	if err != nil {
		return nil, err
	}
	targets := nodes[0].GetSelectStmt().GetTargetList()
	if len(nodes) != 1 || len(targets) != 1 {
		return nil, errors.New("not a single expression")
	}
	return targets[0].GetResTarget().GetVal(), nil
}

// Deparse writes a statement's tree as SQL.
func Deparse(stmt *ast.Node) (string, error) {
	return oliphant.Deparse(&ast.ParseResult{Stmts: []*ast.RawStmt{{Stmt: stmt}}})
}

// DeparseExpr writes an expression's tree as SQL.
func DeparseExpr(expr *ast.Node) (string, error) {
	sql, err := Deparse(&ast.Node{Node: &ast.Node_SelectStmt{SelectStmt: &ast.SelectStmt{
		TargetList: []*ast.Node{oliphant.MakeResTargetNodeWithVal(expr, 0)},
		Op:         ast.SetOperation_SETOP_NONE,
	}}})
	return strings.TrimPrefix(sql, "SELECT "), err
}

// Walk calls visit on root and every message below it, parents first and
// fields in their declared order. It skips what lies below a message for which
// visit returns false.
func Walk(root proto.Message, visit func(proto.Message) bool) {
	m := root.ProtoReflect()
	if !m.IsValid() || !visit(root) {
		return
	}
	if _, wrapper := root.(*ast.Node); wrapper {
		if field := m.WhichOneof(m.Descriptor().Oneofs().Get(0)); field != nil {
			Walk(m.Get(field).Message().Interface(), visit)
		}
		return
	}
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if field.Kind() != protoreflect.MessageKind || !m.Has(field) {
			continue
		}
		if !field.IsList() {
			Walk(m.Get(field).Message().Interface(), visit)
			continue
		}
		list := m.Get(field).List()
		for j := range list.Len() {
			Walk(list.Get(j).Message().Interface(), visit)
		}
	}
}
