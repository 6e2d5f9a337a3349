package populate

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/migrate/internal/populate/internal/synth"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// viewFilters returns, by table, the conditions that materialized views put on
// that table alone. Some rows must meet them, or the view stays empty.
func viewFilters(cat *pg.Catalog) map[uint32][]synth.Filter {
	filters := map[uint32][]synth.Filter{}
	for _, view := range cat.Tables {
		if view.Kind != pg.Materialized {
			continue
		}
		trees, _ := sqltext.Parse(view.Definition) // without a tree, rows are made without regard to the view
		for _, tree := range trees {
			// Tables that are joined need matching rows, and the arms of a UNION distinct keys.
			for group, query := range find[*ast.SelectStmt](tree) {
				for _, from := range query.GetFromClause() {
					for _, source := range find[*ast.RangeVar](from) {
						t := cat.Find(source.GetSchemaname(), source.GetRelname())
						if own := conditionsOn(source, query.GetWhereClause()); t != nil && len(own) > 0 {
							filters[t.OID] = append(filters[t.OID], synth.Filter{SQL: strings.Join(own, " AND "), Group: group})
						}
					}
				}
			}
		}
	}
	return filters
}

// conditionsOn returns the parts of a WHERE clause that read only from source, without its name.
func conditionsOn(source *ast.RangeVar, where *ast.Node) []string {
	if and := where.GetBoolExpr(); and.GetBoolop() == ast.BoolExprType_AND_EXPR {
		var conditions []string
		for _, part := range and.GetArgs() {
			conditions = append(conditions, conditionsOn(source, part)...)
		}
		return conditions
	}
	if where == nil || len(find[*ast.SubLink](where)) > 0 {
		return nil
	}
	where = proto.CloneOf(where)
	for _, ref := range find[*ast.ColumnRef](where) {
		last := len(ref.Fields) - 1
		if last > 0 && !slices.Contains([]string{source.GetRelname(), source.GetAlias().GetAliasname()}, ref.Fields[last-1].GetString_().GetSval()) {
			return nil
		}
		ref.Fields = ref.Fields[last:]
	}
	sql, err := sqltext.DeparseExpr(where)
	if err != nil {
		return nil
	}
	return []string{"(" + sql + ")"}
}

// find returns the nodes of one type in a tree.
func find[T proto.Message](tree *ast.Node) (found []T) {
	sqltext.Walk(tree, func(m proto.Message) bool {
		if node, ok := m.(T); ok {
			found = append(found, node)
		}
		return true
	})
	return found
}
