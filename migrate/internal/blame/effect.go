package blame

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

// effect tells of the lost indexes that a query relied on and that the culprit
// statement, which may be empty, does not name. DROP COLUMN takes them without a word.
func effect(statement string, lost []judge.DroppedIndex, before *measure.Measurement) string {
	var sentences []string
	for _, dropped := range lost {
		used := before.Access(dropped.Table).Indexes
		i := slices.IndexFunc(used, func(index measure.Index) bool { return index.Name == dropped.Index.Name })
		if i < 0 || slices.Contains(query.Words(statement), used[i].Name) {
			continue
		}
		subject := "the migration removed"
		if column := droppedColumn(statement, dropped.Table, used[i]); column != "" {
			subject = "dropping the column " + column + " also dropped"
		}
		sentences = append(sentences, subject+" the index "+used[i].Name+", which the query used")
	}
	return strings.Join(sentences, "; ")
}

// droppedColumn returns a column of the table that the statement drops and the index depends on.
func droppedColumn(statement, table string, index measure.Index) string {
	nodes, _ := sqltext.Parse(statement) // what cannot be read drops nothing
	spec, ok := pg.ParseIndex(index.Definition)
	if len(nodes) != 1 || !ok {
		return ""
	}
	alter := nodes[0].GetAlterTableStmt()
	if name := alter.GetRelation().GetRelname(); table != name && !strings.HasSuffix(table, "."+name) {
		return ""
	}
	columns := slices.Clone(spec.Include)
	for _, key := range spec.Keys {
		columns = append(columns, key.Column)
	}
	for _, ref := range sqltext.Find[*ast.ColumnRef](spec.Tree) {
		columns = append(columns, sqltext.LastName(ref.GetFields()))
	}
	for _, node := range alter.GetCmds() {
		if cmd := node.GetAlterTableCmd(); cmd.GetSubtype() == ast.AlterTableType_AT_DropColumn && slices.Contains(columns, cmd.GetName()) {
			return cmd.GetName()
		}
	}
	return ""
}
