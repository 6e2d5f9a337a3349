package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Shape returns a short hash of the plan's structure: the kinds of node, the
// tables, the joins and their order, and the columns in index conditions. It
// ignores figures, constants, aliases, schemas and the names of indexes, so it
// is the same in every format and under any EXPLAIN options.
func (p *Plan) Shape() string {
	h := sha256.New()
	for v := range p.Walk() {
		fmt.Fprintf(h, "%d %s\n", v.Depth, v.Node.signature())
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}

// signature is the node's own part of the shape. Locks hold its hash, so a
// change here makes every locked plan look changed.
func (n *Node) signature() string {
	parts := []string{n.Name(), n.Relation}
	if n.isSubplan() {
		parts = append(parts, n.Relationship)
	}
	if n.IndexCond != "" {
		parts = append(parts, "?")
	}
	if n.isScan() {
		parts = append(parts, n.indexColumns()...)
	}
	return strings.Join(parts, "\x00")
}

// Stable returns a copy without what differs between identical runs or between
// machines: times, memory sizes, workers, JIT, dirtied pages, and settings
// other than the enable_* switches. Pages read count as hit. Output lists go
// too, since any new column changes them.
func (p *Plan) Stable() *Plan {
	stable := &Plan{Root: p.Root.stable(), QueryText: p.QueryText, QueryParameters: p.QueryParameters}
	settings := maps.Clone(p.Settings)
	maps.DeleteFunc(settings, func(name, _ string) bool { return !strings.HasPrefix(name, "enable_") })
	if len(settings) > 0 {
		stable.Settings = settings
	}
	for _, t := range p.Triggers {
		t.Time = 0
		if t.Constraint != "" {
			t.Name = "" // a foreign key's trigger is named after its OID
		}
		stable.Triggers = append(stable.Triggers, t)
	}
	slices.SortStableFunc(stable.Triggers, func(a, b Trigger) int {
		return slices.Compare([]string{a.Relation, a.Constraint, a.Name}, []string{b.Relation, b.Constraint, b.Name})
	})
	return stable
}

func (n *Node) stable() *Node {
	c := *n
	c.ActualStartupTime, c.ActualTotalTime = 0, 0
	c.SharedHit, c.SharedRead = n.SharedHit+n.SharedRead, 0
	c.LocalHit, c.LocalRead = n.LocalHit+n.LocalRead, 0
	c.SharedDirtied, c.SharedWritten = 0, 0
	c.SortSpaceUsed, c.PeakMemory, c.DiskUsage, c.MaximumStorage, c.HashBuckets = 0, 0, 0, 0, 0
	c.WorkersLaunched, c.Workers, c.Output = nil, nil, nil
	if n.Spilled() && !c.Spilled() {
		c.Storage = "Disk" // only a size or a worker showed it
	}
	for _, k := range c.keys() {
		*k.items = slices.Clone(*k.items)
	}
	c.Children = slices.Clone(n.Children)
	for i, child := range c.Children {
		c.Children[i] = child.stable()
	}
	return &c
}

// MapExpressions returns a copy in which every condition, key and output
// expression is what f returns for it. The query's text and parameters stay.
func (p *Plan) MapExpressions(f func(string) string) *Plan {
	mapped := *p
	mapped.Root = p.Root.mapExpressions(f)
	return &mapped
}

func (n *Node) mapExpressions(f func(string) string) *Node {
	c := *n
	for _, e := range c.expressions() {
		if *e.text != "" {
			*e.text = f(*e.text)
		}
	}
	for _, k := range append(c.keys(), keyList{items: &c.Output}) {
		*k.items = slices.Clone(*k.items)
		for i, item := range *k.items {
			(*k.items)[i] = f(item)
		}
	}
	c.Children = slices.Clone(n.Children)
	for i, child := range c.Children {
		c.Children[i] = child.mapExpressions(f)
	}
	return &c
}
