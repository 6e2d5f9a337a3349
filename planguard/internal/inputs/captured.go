package inputs

import (
	"fmt"

	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

// Plan is a captured plan, with the query that it stands for.
type Plan struct {
	Query query.Query
	Plan  *plan.Plan
}

// named names the plans of one file. Where there are several, a plan that
// carries its query's text, as in a log, is named after that, so that its name
// does not depend on its neighbours.
func named(file string, plans []*plan.Plan) []Plan {
	all := make([]Plan, len(plans))
	seen := map[string]int{}
	for i, p := range plans {
		q := query.FromFile(file, nil)
		q.Line, q.SQL, q.Kind = max(p.Line, 1), p.QueryText, query.Read
		switch {
		case len(plans) == 1:
		case p.QueryText == "":
			q.Name += fmt.Sprintf("/%d", i+1)
		default:
			q.Name += "/" + query.Hash(sqltext.MaskConstants(p.QueryText))[:8]
			if seen[q.Name]++; seen[q.Name] > 1 {
				q.Name += fmt.Sprintf("-%d", seen[q.Name])
			}
		}
		all[i] = Plan{q, p}
	}
	return all
}
