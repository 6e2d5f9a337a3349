package populate

import (
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// crossJoinedRows is how many rows a table gets if [crossJoined] lists it.
const crossJoinedRows = 20

// crossJoined returns the tables on the right of a CROSS JOIN in a view. Such a
// table is a short list, of regions or plans, and at full size would make the
// view a hundred million rows.
func crossJoined(cat *pg.Catalog) map[uint32]bool {
	found := map[uint32]bool{}
	for _, view := range cat.Tables {
		if !strings.Contains(view.Definition, "CROSS JOIN") {
			continue
		}
		nodes, _ := sqltext.Parse(view.Definition) // a failed parse only loses detail
		for _, node := range nodes {
			sqltext.Walk(node, func(m proto.Message) bool {
				if join, ok := m.(*ast.JoinExpr); ok && join.GetQuals() == nil && len(join.GetUsingClause()) == 0 {
					name := join.GetRarg().GetRangeVar()
					if t := cat.Find(name.GetSchemaname(), name.GetRelname()); t != nil {
						found[t.OID] = true
					}
				}
				return true
			})
		}
	}
	return found
}
