package planguard

import (
	"context"
	"fmt"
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
	Table string `json:"table"`
	Index
	// Keys is the number of columns that the index is searched by.
	Keys int `json:"keys"`
}

// findOrder returns the index that could spare a measured query its sort, if any.
func (s *session) findOrder(ctx context.Context, run trial, m *Measurement) (*Order, error) {
	end := limited(m.Plan)
	if end == nil || !m.Generated() || run.Generic || run.Fresh || run.Fit != nil {
		return nil, nil
	}
	p := m.Plan
	if end.Type == "Sort" {
		probe := *run.Probe
		probe.Settings = map[string]string{"enable_sort": "off"}
		maps.Copy(probe.Settings, run.Settings)
		run.Probe, run.values, run.Estimate = &probe, m.Values, true
		o, err := s.sample(ctx, run)
		if err != nil || o.Err != nil {
			return nil, err
		}
		p, end = o.Measurement.Plan, limited(o.Measurement.Plan)
	} else if !slices.Contains(query.Words(run.SQL), "order") {
		return nil, nil
	}
	for _, scan := range p.Scans() {
		if scan.Node != end || end.Index == "" || len(scan.Columns) == 0 {
			continue
		}
		order := &Order{Index: Index{Name: end.Index}, Keys: len(scan.Columns)}
		// An index that is being tried is not in the catalog.
		if table, index := s.db.catalog.Index(end.Index); index != nil {
			order.Table, order.Definition = s.db.catalog.Root(table).String(), index.Definition
		}
		return order, nil
	}
	return nil, nil
}

// limited returns the node whose order the plan's first Limit takes its rows in.
func limited(p *plan.Plan) *plan.Node {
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

// compareOrder fails a query that must now sort all that it finds, where an
// index could have stopped it at its limit.
func (v *Verdict) compareOrder(before, after *Measurement) {
	was, sort := before.Order, limited(after.Plan)
	if was == nil || sort == nil || sort.Type != "Sort" || !after.Generated() || after.Order != nil && after.Order.Keys >= was.Keys {
		return
	}
	// A single row is all that a unique key will ever find.
	if found := sort.Outer(); max(found.Rows(), found.PlanRows) > 1 {
		v.fail("order", fmt.Sprintf("%s found its rows in order and no index does now, so every row that matches is read and sorted, however small the LIMIT", was.Name))
	}
}
