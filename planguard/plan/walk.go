package plan

import "iter"

// Nodes yields every node, parents first, in the order of the text format.
func (p *Plan) Nodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		if p != nil && p.Root != nil {
			p.Root.each(yield)
		}
	}
}

func (n *Node) each(yield func(*Node) bool) bool {
	if !yield(n) {
		return false
	}
	for _, child := range n.Children {
		if !child.each(yield) {
			return false
		}
	}
	return true
}

// Visit is a node with what its place in the tree says about it.
type Visit struct {
	Node   *Node
	Parent *Node // nil for the root
	Depth  int
	// StopsEarly is true when something above, such as a Limit or a semi join,
	// may have stopped asking before the node ran out of rows.
	StopsEarly bool
	// unordered is true when something above discards the order of the rows.
	unordered bool
}

// Walk is [Plan.Nodes] with each node's surroundings.
func (p *Plan) Walk() iter.Seq[Visit] {
	return func(yield func(Visit) bool) {
		if p != nil && p.Root != nil {
			Visit{Node: p.Root}.walk(yield)
		}
	}
}

func (v Visit) walk(yield func(Visit) bool) bool {
	if !yield(v) {
		return false
	}
	for _, child := range v.Node.Children {
		below := Visit{
			Node: child, Parent: v.Node, Depth: v.Depth + 1,
			StopsEarly: v.stops(child), unordered: v.discardsOrder(),
		}
		if !below.walk(yield) {
			return false
		}
	}
	return true
}

// drains reports whether the node reads all its input before its first row.
func (n *Node) drains() bool {
	switch n.Type {
	case "Sort", "Hash", "ModifyTable", "Bitmap Heap Scan":
		return true
	case "Aggregate", "SetOp":
		return n.Strategy == "Plain" || n.Strategy == "Hashed"
	}
	return false
}

func (v Visit) stops(child *Node) bool {
	n := v.Node
	switch {
	case child.Subplan():
		// EXISTS and ANY stop at the first match, and a CTE runs on demand.
		return true
	case n.drains():
		return false
	case v.StopsEarly:
		return true
	}
	switch n.Type {
	case "Limit":
		return !n.Executed() || n.ActualRows > 0
	case "Merge Join":
		return true
	case "WindowAgg":
		return n.RunCondition != ""
	case "Hash Join":
		// An empty hash table ends the join.
		inner := n.Inner()
		return inner != nil && child != inner && inner.Executed() && inner.ActualRows == 0
	case "Nested Loop":
		// A unique inner side is left at its first match. The text format does
		// not say when that is so, hence the guess from the rows in any format.
		return child == n.Inner() && (n.JoinType == "Semi" || n.JoinType == "Anti" ||
			n.JoinFilter != "" && n.Executed() && n.Rows() <= n.Outer().Rows())
	}
	return false
}

func (v Visit) discardsOrder() bool {
	switch n := v.Node; n.Type {
	case "Limit", "Merge Join", "Merge Append", "Gather Merge", "Incremental Sort", "Unique", "Group", "WindowAgg":
		return false
	case "Hash Join", "Gather":
		return true
	default:
		return n.drains() || v.unordered && n.Strategy != "Sorted"
	}
}
