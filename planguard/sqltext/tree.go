package sqltext

import (
	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"
)

// Find returns every T in a tree, in the order of [Walk].
func Find[T proto.Message](root proto.Message) (found []T) {
	Walk(root, func(m proto.Message) bool {
		if part, ok := m.(T); ok {
			found = append(found, part)
		}
		return true
	})
	return found
}

// Operands returns the conditions that expr joins with op, which is AND or OR,
// however they are nested. Any other expression is its own only operand, and
// nil has none.
func Operands(expr *ast.Node, op ast.BoolExprType) []*ast.Node {
	if expr == nil {
		return nil
	}
	if expr.GetBoolExpr().GetBoolop() != op {
		return []*ast.Node{expr}
	}
	var parts []*ast.Node
	for _, arg := range expr.GetBoolExpr().GetArgs() {
		parts = append(parts, Operands(arg, op)...)
	}
	return parts
}

// Uncast returns expr without the casts around it.
func Uncast(expr *ast.Node) *ast.Node {
	for expr.GetTypeCast() != nil {
		expr = expr.GetTypeCast().GetArg()
	}
	return expr
}

// LastName returns the last part of the dotted name of a column, function,
// operator or type. It returns "" for no name, and for a star.
func LastName(parts []*ast.Node) string {
	if len(parts) == 0 {
		return ""
	}
	return parts[len(parts)-1].GetString_().GetSval()
}

// ColumnName returns the name of an unqualified column, and "" for a qualified
// one or nil.
func ColumnName(ref *ast.ColumnRef) string {
	if len(ref.GetFields()) != 1 {
		return ""
	}
	return LastName(ref.GetFields())
}

// TypeName returns a type's name as pg_type has it: "int4" for integer, and
// "_int4" for an array of them.
func TypeName(t *ast.TypeName) string {
	if len(t.GetArrayBounds()) > 0 {
		return "_" + LastName(t.GetNames())
	}
	return LastName(t.GetNames())
}
