package sqltext

import (
	"errors"
	"reflect"
	"strings"
	"sync"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"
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

// Tree returns the syntax tree of one statement. It is nil for any other text, and the getters of a nil tree return zero values.
func Tree(statement string) *ast.Node {
	if trees, _ := Parse(statement); len(trees) == 1 {
		return trees[0]
	}
	return nil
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
	walk(reflect.ValueOf(root), visit)
}

// walk goes through the generated structs, which is several times as fast as through their descriptors.
func walk(v reflect.Value, visit func(proto.Message) bool) {
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			walk(v.Index(i), visit)
		}
	case reflect.Interface:
		walk(v.Elem(), visit)
	case reflect.Pointer:
		if v.IsNil() {
			return
		}
		// What is no message holds one choice of a oneof.
		if message, ok := v.Interface().(proto.Message); ok && !visit(message) {
			return
		}
		for _, i := range branchesOf(v.Type().Elem()) {
			walk(v.Elem().Field(i), visit)
		}
	}
}

// branches holds what [branchesOf] has returned.
var branches sync.Map

// branchesOf returns the numbers of a struct's fields that may lead to messages.
func branchesOf(t reflect.Type) (fields []int) {
	if known, ok := branches.Load(t); ok {
		return known.([]int)
	}
	for i := range t.NumField() {
		f := t.Field(i)
		if kind := f.Type.Kind(); f.IsExported() && (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice && f.Type.Elem().Kind() == reflect.Pointer) {
			fields = append(fields, i)
		}
	}
	branches.Store(t, fields)
	return fields
}
