package plan

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strconv"
)

// A tableSet is the tables below a node, whatever the order of their joins.
type tableSet struct {
	id    uint64   // the sum of the tables' hashes
	names []string // the first few, outer side first
}

// findTableSets works out the tableSet of n and of every node below it.
func (d *differ) findTableSets(n *Node) tableSet {
	var s tableSet
	appends := n.Type == "Append" || n.Type == "Merge Append"
	var seen map[uint64]bool
	if appends {
		seen = map[uint64]bool{}
	}
	for _, child := range n.Children {
		below := d.findTableSets(child)
		// Partitions count once, however many of them are read.
		if child.isSubplan() || seen[below.id] {
			continue
		}
		if appends {
			seen[below.id] = true
		}
		s.id += below.id
		s.names = append(s.names, below.names[:min(len(below.names), maxListed+1-len(s.names))]...)
	}
	if inputs := n.inputs(); n.isScan() || len(inputs) == 0 {
		h := fnv.New64a()
		h.Write([]byte(cmp.Or(d.partner[n], n).baseAlias()))
		s = tableSet{h.Sum64(), []string{cmp.Or(d.table(n), n.CTE, n.Function, n.Alias, n.Type)}}
	} else if appends && len(seen) == 1 && !slices.ContainsFunc(inputs, func(n *Node) bool { return !n.isScan() }) {
		s.names = []string{tableName(inputs)}
	}
	d.tableSet[n] = s
	return s
}

// joins reports changes of join method and order, and returns the pairs of
// joins that are unchanged.
func (d *differ) joins() (same []pair) {
	before, after := filter(d.before, (*Node).IsJoin), filter(d.after, (*Node).IsJoin)
	if len(before)+len(after) == 0 {
		return nil
	}
	d.findTableSets(d.before.Root)
	d.findTableSets(d.after.Root)
	id := func(n *Node) string { return strconv.FormatUint(d.tableSet[n].id, 16) }
	pairs, gone, added := match(before, after,
		func(n *Node) string { return id(n) + n.Name() + id(n.Outer()) }, id)

	var reordered []pair
	for _, group := range groupBy(pairs, func(p pair) string {
		return id(p.after) + p.before.Name() + id(p.before.Outer()) + p.after.Name() + id(p.after.Outer())
	}) {
		p := group[0]
		outer := id(p.before.Outer())
		swapped := outer == id(p.after.inner())
		switch {
		case p.before.Name() != p.after.Name():
			d.add(JoinChanged, "join of "+list(d.tableSet[p.before].names), p.before.Name(), p.after.Name(), group...)
			if swapped || outer == id(p.after.Outer()) {
				continue
			}
		case outer == id(p.after.Outer()):
			same = append(same, group...)
			continue
		}
		reordered = append(reordered, p)
	}
	switch {
	case len(reordered) > 0:
		// The topmost join that changed covers those below it.
		p := reordered[0]
		d.add(JoinOrderChanged, "join order", d.order(p.before), d.order(p.after), reordered...)
	case d.before.Abridged || d.after.Abridged:
		d.addSteps(JoinChanged, "join", gone, added, (*Node).Name) // its tables are not all known
	default:
		d.addSteps(JoinChanged, "join", gone, added, (*Node).Name, func(n *Node) string { return n.Name() + " of " + list(d.tableSet[n].names) })
	}
	return same
}

// order spells out which tables a join takes first.
func (d *differ) order(join *Node) string {
	side := func(n *Node) string {
		names := d.tableSet[n].names
		if len(names) > 1 {
			return "(" + list(names) + ")"
		}
		return list(names)
	}
	return side(join.Outer()) + ", " + side(join.inner())
}
