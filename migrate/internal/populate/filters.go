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
			// Each SELECT is a group: the tables that it joins meet their filters on the same row
			// numbers, so that those rows match, and the arms of a UNION on different ones.
			for group, query := range sqltext.Find[*ast.SelectStmt](tree) {
				for _, from := range query.GetFromClause() {
					for _, source := range sqltext.Find[*ast.RangeVar](from) {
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

// conditionsOn returns the conditions of a WHERE clause that read only from
// source, with their columns unqualified.
func conditionsOn(source *ast.RangeVar, where *ast.Node) (conditions []string) {
	names := []string{source.GetRelname(), source.GetAlias().GetAliasname()}
	for _, part := range sqltext.Operands(proto.CloneOf(where), ast.BoolExprType_AND_EXPR) {
		own := len(sqltext.Find[*ast.SubLink](part)) == 0
		for _, ref := range sqltext.Find[*ast.ColumnRef](part) {
			last := len(ref.Fields) - 1
			own = own && (last == 0 || slices.Contains(names, sqltext.LastName(ref.Fields[:last])))
			ref.Fields = ref.Fields[last:]
		}
		if sql, err := sqltext.DeparseExpr(part); own && err == nil {
			conditions = append(conditions, "("+sql+")")
		}
	}
	return conditions
}
