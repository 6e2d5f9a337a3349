package plan

import "iter"

// Visit is a node with what its place in the tree says about it.
type Visit struct {
	Node   *Node
	Parent *Node // nil for the root
	Depth  int
	// Subplan is true for the top of a subquery or CTE that its parent evaluates
	// on the side, and false for one of the parent's inputs.
	Subplan bool
	// StopsEarly is true when something above, such as a Limit or a semi join,
	// may have stopped asking before the node ran out of rows.
	StopsEarly bool
	// EstimateCounts is true when the estimate can be held against the actual
	// rows: the node ran to its end, with at least 100 rows a loop on either side.
	EstimateCounts bool
	// unordered is true when something above discards the order of the rows.
	unordered bool
}

// Walk yields every node in its context, parents first, in the order of the
// text format. A nil plan has none.
func (p *Plan) Walk() iter.Seq[Visit] {
	return func(yield func(Visit) bool) {
		if p != nil && p.Root != nil {
			Visit{Node: p.Root}.walk(yield)
		}
	}
}

// Nodes is [Plan.Walk] without the context.
func (p *Plan) Nodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		p.Walk()(func(v Visit) bool { return yield(v.Node) })
	}
}

// minEstimateRows is how many rows, estimated or actual, make a misestimate matter.
const minEstimateRows = 100

func (v Visit) walk(yield func(Visit) bool) bool {
	n := v.Node
	reportsRows := n.Type != "ModifyTable" && n.Type != "BitmapAnd" && n.Type != "BitmapOr"
	v.Subplan = n.isSubplan()
	v.EstimateCounts = reportsRows && n.Executed() && !v.StopsEarly && n.PlanRows > 0 && max(n.PlanRows, n.ActualRows) >= minEstimateRows
	if !yield(v) {
		return false
	}
	for _, child := range n.Children {
		below := Visit{Node: child, Parent: n, Depth: v.Depth + 1, StopsEarly: v.stops(child), unordered: v.discardsOrder()}
		if !below.walk(yield) {
			return false
		}
	}
	return true
}

// readsAllFirst reports whether the node reads all its input before its first row.
func (n *Node) readsAllFirst() bool {
	switch n.Type {
	case "Sort", "Hash", "ModifyTable", "Bitmap Heap Scan":
		return true
	case "Aggregate", "SetOp":
		return n.Strategy == "Plain" || n.Strategy == "Hashed"
	}
	return false
}

// stops reports whether the child may be stopped before its last row.
func (v Visit) stops(child *Node) bool {
	n := v.Node
	switch {
	case child.isSubplan():
		// EXISTS and ANY stop at the first match, and a CTE runs on demand.
		return true
	case n.readsAllFirst():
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
		inner := n.inner()
		return inner != nil && child != inner && inner.Executed() && inner.ActualRows == 0
	case "Nested Loop":
		// A unique inner side is left at its first match. The text format does
		// not say when that is so, hence the guess from the rows in any format.
		return child == n.inner() && (n.JoinType == "Semi" || n.JoinType == "Anti" ||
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
		return n.readsAllFirst() || v.unordered && n.Strategy != "Sorted"
	}
}
