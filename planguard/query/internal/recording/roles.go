package recording

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard/sqltext"
)

// role is what a literal does in its statement.
type role int

const (
	// free is any other, such as a function's argument or a JSON key.
	free role = iota
	// syntax cannot be a parameter: ORDER BY 1, varchar(20).
	syntax
	// compared, assigned and inserted take their type from a column.
	compared
	assigned
	inserted
	// untyped is an argument of a function that takes any type.
	untyped
)

// literals describes those of one statement, by their offsets.
type literals struct {
	roles map[int]role
	// typed maps the start of a type that comes first, as in DATE '2030-01-01', to its literal.
	typed map[int]int
	// bound is set if the statement has parameters, and so its driver does not write values into the text.
	bound bool
}

func findLiterals(statement *ast.Node) literals {
	l := literals{roles: map[int]role{}, typed: map[int]int{}}
	sqltext.Walk(statement, func(m proto.Message) bool {
		switch n := m.(type) {
		case *ast.ParamRef:
			l.bound = true
		case *ast.A_Const:
			if at := int(n.GetLocation()); l.roles[at] == free {
				l.roles[at] = free
			}
		case *ast.TypeName:
			l.mark(syntax, n.GetTypmods()...)
		case *ast.TypeCast:
			if value := n.GetArg().GetAConst(); value != nil {
				if start := n.GetTypeName().GetLocation(); start >= 0 && start < value.GetLocation() {
					l.typed[int(start)] = int(value.GetLocation())
				}
			}
		case *ast.SortBy:
			l.markPositions(n.GetNode())
		case *ast.SelectStmt:
			l.markPositions(slices.Concat(n.GetGroupClause(), n.GetDistinctClause())...)
			l.mark(compared, n.GetLimitCount(), n.GetLimitOffset())
			// bun sends the rows of a bulk update with casts.
			for _, row := range n.GetValuesLists() {
				l.mark(inserted, slices.DeleteFunc(slices.Clone(row.GetList().GetItems()), func(item *ast.Node) bool { return item.GetTypeCast() == nil })...)
			}
		case *ast.InsertStmt:
			l.mark(inserted, n.GetSelectStmt().GetSelectStmt().GetValuesLists()...)
			l.mark(assigned, n.GetOnConflictClause().GetTargetList()...)
		case *ast.UpdateStmt:
			l.mark(assigned, n.GetTargetList()...)
		case *ast.A_Expr:
			l.markOperands(n)
		case *ast.FuncCall:
			name := sqltext.LastName(n.GetFuncname())
			if strings.Contains(name, "_build_") || slices.Contains([]string{"concat", "concat_ws", "format", "to_json", "to_jsonb"}, name) {
				l.mark(untyped, n.GetArgs()...)
			}
		}
		return true
	})
	return l
}

func (l literals) mark(r role, nodes ...*ast.Node) {
	for _, node := range nodes {
		node = sqltext.Uncast(node)
		if value := node.GetAConst(); value != nil {
			l.roles[int(value.GetLocation())] = r
		} else if target := node.GetResTarget(); target != nil {
			l.mark(r, target.GetVal())
		} else {
			l.mark(r, slices.Concat(node.GetList().GetItems(), node.GetRowExpr().GetArgs())...)
		}
	}
}

// markPositions marks the numbers that stand for a column of the result.
func (l literals) markPositions(nodes ...*ast.Node) {
	for _, node := range nodes {
		if node.GetAConst().GetIval() != nil {
			l.mark(syntax, node)
		}
	}
}

func (l literals) markOperands(e *ast.A_Expr) {
	left, right := e.GetLexpr().GetAConst(), e.GetRexpr().GetAConst()
	isBit := func(c *ast.A_Const) bool { return c.GetIval() != nil && uint32(c.GetIval().GetIval()) <= 1 }
	switch {
	case isBit(left) && isBit(right): // a builder's 1=1 or 1=0
		l.mark(syntax, e.GetLexpr(), e.GetRexpr())
	case left != nil && right != nil, slices.Contains([]string{"->", "->>", "#>", "#>>"}, sqltext.LastName(e.GetName())):
	default:
		l.mark(compared, e.GetLexpr(), e.GetRexpr())
	}
}
