package rollout

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/migrate/internal/footprint"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// remedy is the safe way to do what a statement does: a sentence, and the statements, if any, that it introduces.
type remedy struct {
	advice string
	sql    []string
	// header holds the annotations that make a goose file of the statements.
	header string
}

const (
	ownFile       = "-- +goose Up"
	noTransaction = "-- +goose NO TRANSACTION\n" + ownFile
)

// fix words remedies as one. It is empty if there is nothing to add to the rule's general fix.
func fix(m *history.Migration, remedies ...remedy) string {
	var advice, sql []string
	header := ""
	for _, r := range remedies {
		if r.advice != "" && !slices.Contains(advice, r.advice) {
			advice = append(advice, r.advice)
		}
		if sql = append(sql, r.sql...); len(r.header) > len(header) {
			header = r.header
		}
	}
	text := strings.Join(advice, " ")
	// The statements would show the values of the migration's variables.
	if len(sql) == 0 || slices.Contains(sql, "") || m.Expands() {
		return text
	}
	if header != "" {
		text += "\n" + header
	}
	for _, statement := range sql {
		if strings.Contains(statement, ";") && header != "" {
			text += "\n-- +goose StatementBegin\n" + statement + ";\n-- +goose StatementEnd"
		} else {
			text += "\n" + statement + ";"
		}
	}
	return text
}

// rewritten returns a statement as SQL after an edit of a copy of it, or "" if it cannot be written.
func rewritten(tree *ast.Node, edit func(*ast.Node)) string {
	tree = proto.CloneOf(tree)
	edit(tree)
	sql, _ := sqltext.Deparse(tree)
	return sql
}

func tableSQL(name *ast.RangeVar) string {
	return sqltext.Ident(name.GetSchemaname(), name.GetRelname())
}

// unblock returns the way to do a statement's long work while queries go on.
func unblock(s footprint.Statement, work footprint.Work, cat *pg.Catalog) remedy {
	switch node := s.Tree().GetNode().(type) {
	case *ast.Node_IndexStmt:
		return indexConcurrently(s.Tree(), cat)
	case *ast.Node_AlterTableStmt:
		return alterInSteps(s.Tree(), work, cat)
	case *ast.Node_ReindexStmt:
		return remedy{"Rebuild it concurrently, in a file of its own.", []string{rewritten(s.Tree(), func(tree *ast.Node) {
			tree.GetReindexStmt().Params = append(node.ReindexStmt.GetParams(), &ast.Node{Node: &ast.Node_DefElem{DefElem: &ast.DefElem{Defname: "concurrently"}}})
		})}, noTransaction}
	case *ast.Node_RefreshMatViewStmt:
		return remedy{"Give the view a unique index, and refresh it concurrently in a file of its own.", []string{rewritten(s.Tree(), func(tree *ast.Node) {
			tree.GetRefreshMatViewStmt().Concurrent = true
		})}, ownFile}
	case *ast.Node_VacuumStmt, *ast.Node_ClusterStmt:
		return remedy{advice: "Leave this out of the migrations; pg_repack rewrites a table while queries go on."}
	}
	if slices.ContainsFunc(s.Locks, func(lock footprint.Lock) bool { return lock.Line == s.Line }) {
		return remedy{}
	}
	return remedy{"Move the work on the rows to a later file of its own, so that the lock is released before it starts.", []string{s.Text}, ownFile}
}

func indexConcurrently(tree *ast.Node, cat *pg.Catalog) remedy {
	index := tree.GetIndexStmt()
	table := cat.Find(index.GetRelation().GetSchemaname(), index.GetRelation().GetRelname())
	if table == nil || table.Kind != pg.Partitioned {
		return remedy{"Build the index concurrently, in a file of its own.", []string{rewritten(tree, func(tree *ast.Node) {
			tree.GetIndexStmt().Concurrent = true
		})}, noTransaction}
	}
	// The index of the whole takes over equal ones that the partitions have already.
	r := remedy{advice: "Index each partition concurrently first, in a file of its own; the table's index then only adopts those.", header: noTransaction}
	for _, part := range cat.Tables {
		if part.Kind == pg.Ordinary && cat.Root(part) == cat.Root(table) {
			r.sql = append(r.sql, rewritten(tree, func(tree *ast.Node) {
				own := tree.GetIndexStmt()
				own.Concurrent, own.IfNotExists, own.Idxname, own.Relation = true, false, "", &ast.RangeVar{Relname: part.Name, Inh: true}
				if !part.Visible {
					own.Relation.Schemaname = part.Schema
				}
			}))
		}
	}
	r.sql = append(r.sql, rewritten(tree, func(*ast.Node) {}))
	return r
}

// postpone returns the way to remove what a deployed query still needs.
func postpone(statement string) remedy {
	tree := sqltext.Tree(statement)
	if len(droppedIndexes(tree)) != 1 {
		return remedy{}
	}
	return remedy{"Keep the index until the new release is out, and drop it in a later one.", []string{dropConcurrently(tree)}, noTransaction}
}

func dropConcurrently(tree *ast.Node) string {
	return rewritten(tree, func(tree *ast.Node) {
		tree.GetDropStmt().Concurrent, tree.GetDropStmt().Behavior = true, ast.DropBehavior_DROP_RESTRICT
	})
}

// createFirst returns the way to replace an index without a gap.
func createFirst(drop, create footprint.Statement) remedy {
	dropped, index := droppedIndexes(drop.Tree()), create.Tree().GetIndexStmt()
	if len(dropped) != 1 || index == nil {
		return remedy{}
	}
	name := index.GetIdxname()
	if name == dropped[0] {
		name = objectName("new", name)
	}
	r := remedy{"Create the new index before you drop the old one.", []string{rewritten(create.Tree(), func(tree *ast.Node) {
		tree.GetIndexStmt().Concurrent, tree.GetIndexStmt().Idxname = true, name
	}), dropConcurrently(drop.Tree())}, noTransaction}
	if name != index.GetIdxname() {
		r.sql = append(r.sql, "ALTER INDEX "+sqltext.Ident(index.GetRelation().GetSchemaname(), name)+" RENAME TO "+sqltext.Ident(dropped[0]))
	}
	return r
}

// objectName joins words and a suffix into a name that the server does not cut short.
func objectName(suffix string, words ...string) string {
	const longest = 63
	stem := strings.Join(words, "_")
	return strings.ToValidUTF8(stem[:min(len(stem), longest-1-len(suffix))], "") + "_" + suffix
}

// restore returns what a Down lacks, if that is an index.
func restore(h *harm, after *pg.Catalog) (r remedy) {
	if h.broke || h.reshaped {
		return r
	}
	for _, index := range h.before.RemovedIndexes(after) {
		r.advice, r.sql = "Have the Down restore the index.", append(r.sql, index.Definition)
	}
	return r
}

// expand returns the first half of a change that breaks deployed queries: the half that they survive.
func expand(statement string, cat *pg.Catalog, h *harm) remedy {
	tree := sqltext.Tree(statement)
	if rename := tree.GetRenameStmt(); rename.GetRelation() != nil {
		from := rename.GetRelation()
		switch table := cat.Find(from.GetSchemaname(), from.GetRelname()); {
		case rename.GetRenameType() == ast.ObjectType_OBJECT_TABLE:
			return remedy{"Leave a view under the old name, and drop it in a later release.", []string{
				statement, "CREATE VIEW " + tableSQL(from) + " AS SELECT * FROM " + sqltext.Ident(from.GetSchemaname(), rename.GetNewname()),
			}, ownFile}
		case rename.GetRenameType() == ast.ObjectType_OBJECT_COLUMN && table != nil && table.Column(rename.GetSubname()) != nil:
			return newColumn(from, rename.GetNewname(), table.Column(rename.GetSubname()).TypeName, sqltext.Ident(rename.GetSubname()))
		}
	}
	const later = "Deploy the code that no longer uses it first, and drop it in a later release."
	if tree.GetDropStmt() != nil {
		return remedy{advice: later}
	}
	for _, node := range tree.GetAlterTableStmt().GetCmds() {
		switch cmd := node.GetAlterTableCmd(); {
		case cmd.GetSubtype() == ast.AlterTableType_AT_DropColumn:
			return remedy{advice: later}
		case cmd.GetSubtype() == ast.AlterTableType_AT_AlterColumnType:
			return retype(tree, cmd)
		case cmd.GetSubtype() == ast.AlterTableType_AT_AddColumn && h.reshaped:
			return remedy{advice: "Name the columns in place of *, and deploy that before the column is added."}
		case h.refusal != nil && h.refusal.Code == pg.NotNullViolation:
			return remedy{advice: "Give the column a default, or require it only once the code that writes it is deployed."}
		}
	}
	return remedy{}
}

// newColumn returns the way to replace a column by another, whose values are those of an expression.
func newColumn(table *ast.RangeVar, name, typ, value string) remedy {
	if typ == "" || value == "" {
		return remedy{}
	}
	column := sqltext.Ident(name)
	return remedy{
		"Expand, then contract: add a new column and fill it, deploy code that writes both and reads the new one, and drop the old one in a later release.",
		[]string{"ALTER TABLE " + tableSQL(table) + " ADD COLUMN " + column + " " + typ, "UPDATE " + tableSQL(table) + " SET " + column + " = " + value},
		noTransaction,
	}
}
