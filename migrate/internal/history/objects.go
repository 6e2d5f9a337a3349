package history

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

// Targets names the objects that a statement creates or changes, and reports
// whether it only adds something, renames a table or changes rows.
func Targets(statement string) (names []string, adds bool) {
	tree := sqltext.Tree(statement)
	if tree == nil {
		return query.Words(statement), false
	}
	switch node := tree.GetNode().(type) {
	case *ast.Node_CommentStmt, *ast.Node_VariableSetStmt, *ast.Node_VacuumStmt, *ast.Node_TransactionStmt:
		return nil, false
	case *ast.Node_DoStmt, *ast.Node_DropStmt, *ast.Node_GrantStmt:
		return identifiers(statement), false
	case *ast.Node_CreateFunctionStmt:
		return []string{sqltext.LastName(node.CreateFunctionStmt.GetFuncname())}, false
	case *ast.Node_AlterFunctionStmt:
		return []string{sqltext.LastName(node.AlterFunctionStmt.GetFunc().GetObjname())}, false
	case *ast.Node_IndexStmt:
		return []string{node.IndexStmt.GetRelation().GetRelname(), node.IndexStmt.GetIdxname()}, true
	case *ast.Node_AlterTableStmt:
		adds = !slices.ContainsFunc(node.AlterTableStmt.GetCmds(), func(cmd *ast.Node) bool {
			return cmd.GetAlterTableCmd().GetSubtype() != ast.AlterTableType_AT_AddColumn
		})
	case *ast.Node_RenameStmt:
		adds = node.RenameStmt.GetRenameType() == ast.ObjectType_OBJECT_TABLE
	case *ast.Node_InsertStmt, *ast.Node_UpdateStmt, *ast.Node_DeleteStmt:
		adds = true
	}
	if relations := sqltext.Find[*ast.RangeVar](tree); len(relations) > 0 {
		names = []string{relations[0].GetRelname()}
	}
	return names, adds
}

// identifiers returns a statement's words, without those that SQL reserves.
func identifiers(statement string) []string {
	return slices.DeleteFunc(query.Words(statement), func(word string) bool {
		return word == strings.ToLower(word) && sqltext.Ident(word) != word ||
			slices.Contains([]string{"drop", "index", "if", "view", "function", "cascade", "begin", "alter", "set", "by", "update", "delete", "insert"}, word)
	})
}

// Objects lists everything that the migration creates or changes.
func (m *Migration) Objects() []string {
	var names []string
	for _, statement := range m.Statements() {
		own, _ := Targets(statement.Text)
		names = append(names, own...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
