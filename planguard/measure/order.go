package measure

import (
	"context"
	"maps"
	"slices"

	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
)

// Generated rows give each key a handful of children, so a query such as "the
// latest 50 of this tenant" sorts five rows whether or not an index has them in
// order. In production that index is what keeps it from reading the whole
// tenant. So the planner is asked whether it could do without the sort.

// Order is an index that can find a query's rows in the order that its LIMIT wants.
type Order struct {
	Table string
	Index Index
	// Keys is the number of columns that the index is searched by.
	Keys int
}

// findOrder returns the index that could spare a measured query its sort, if any.
func (s *session) findOrder(ctx context.Context, at attempt, m *Measurement) (*Order, error) {
	end := LimitedNode(m.Plan)
	if end == nil || !m.Generated() {
		return nil, nil
	}
	p := m.Plan
	if end.Type == "Sort" {
		probe := *at.Probe
		probe.Settings = map[string]string{"enable_sort": "off"}
		maps.Copy(probe.Settings, at.Settings)
		at.Probe, at.values, at.Estimate = &probe, m.Values, true
		o, err := s.run(ctx, at)
		if err != nil || o.Err != nil {
			return nil, err
		}
		p, end = o.Profile[0].Plan, LimitedNode(o.Profile[0].Plan)
	} else if !slices.Contains(query.Words(at.SQL), "order") {
		return nil, nil
	}
	for _, scan := range p.Scans() {
		if scan.Node != end || end.Index == "" || len(scan.Columns) == 0 {
			continue
		}
		order := &Order{Index: Index{Name: end.Index}, Keys: len(scan.Columns)}
		// An index that is being tried is not in the catalog.
		if table, index := s.db.catalog.Index(end.Index); index != nil {
			order.Table, order.Index.Definition = s.db.catalog.Root(table).String(), index.Definition
		}
		return order, nil
	}
	return nil, nil
}

// LimitedNode returns the node whose order the plan's first Limit takes its rows in.
func LimitedNode(p *plan.Plan) *plan.Node {
	keepsOrder := []string{"Limit", "LockRows", "Result", "Subquery Scan", "Nested Loop", "Incremental Sort", "Merge Append", "Append"}
	for n := range p.Nodes() {
		if n.Type == "Limit" {
			for n != nil && slices.Contains(keepsOrder, n.Type) {
				n = n.Outer()
			}
			return n
		}
	}
	return nil
}
