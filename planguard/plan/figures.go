package plan

import (
	"math"
	"slices"
	"strings"
)

// Analyzed reports whether the statement was executed. If not, Pages, Temp,
// Rows and NodeRows are 0.
func (p *Plan) Analyzed() bool { return p.Root.Executed() }

// Cost returns the estimated total cost, or 0 under COSTS OFF.
func (p *Plan) Cost() float64 { return p.Root.TotalCost }

// Pages returns the pages that the plan's nodes hit or read, or 0 without
// BUFFERS. EXPLAIN does not count the pages of AFTER triggers and foreign-key checks.
func (p *Plan) Pages() int64 { return p.total((*Node).Pages) }

// Temp returns the pages written to temporary files, or 0 without BUFFERS.
func (p *Plan) Temp() int64 { return p.total(func(n *Node) int64 { return n.TempWritten }) }

// total adds to the root's counter those of the writing CTEs that nothing read.
// They run after the root has finished, so its counters leave them out.
func (p *Plan) total(counter func(*Node) int64) int64 {
	total := counter(p.Root)
	var read map[string]bool
	for _, child := range p.Root.Children {
		name, isCTE := strings.CutPrefix(child.SubplanName, "CTE ")
		if !isCTE || child.Type != "ModifyTable" {
			continue
		}
		if read == nil {
			read = map[string]bool{}
			for n := range p.Nodes() {
				read[n.CTE] = read[n.CTE] || n.Executed()
			}
		}
		if !read[name] {
			total += counter(child)
		}
	}
	return total
}

// Rows returns the rows that the statement returned or, for a write without
// RETURNING, wrote.
func (p *Plan) Rows() int64 {
	n := p.Root
	rows := n.Rows()
	if n.Type != "ModifyTable" || rows > 0 {
		return rounded(rows)
	}
	switch {
	case n.ConflictResolution == "UPDATE":
		rows = n.TuplesInserted + n.ConflictingTuples - n.RemovedByConflictFilter
	case n.ConflictResolution != "" || n.Operation == "Merge":
		rows = n.TuplesInserted + n.TuplesUpdated + n.TuplesDeleted
	default:
		for _, input := range n.inputs() {
			rows += input.Rows()
		}
	}
	return rounded(rows)
}

// NodeRows returns the sum of the rows that the nodes produced.
func (p *Plan) NodeRows() int64 {
	var rows float64
	for n := range p.Nodes() {
		rows += n.Rows()
	}
	return rounded(rows)
}

func rounded(f float64) int64 { return int64(math.Round(min(f, 1<<62))) }

// QError returns the worst [Node.QError] among the nodes whose
// [Visit.EstimateCounts], and 1 if there are none.
func (p *Plan) QError() float64 {
	if n := p.worstEstimate(); n != nil {
		return n.QError()
	}
	return 1
}

// worstEstimate returns the node behind [Plan.QError], or nil. Of equally bad
// nodes it returns the last, since parents inherit their children's errors.
func (p *Plan) worstEstimate() *Node {
	var worst *Node
	for v := range p.Walk() {
		if v.EstimateCounts && (worst == nil || v.Node.QError() >= worst.QError()) {
			worst = v.Node
		}
	}
	return worst
}

// Scan is the work of one node that reads a table.
type Scan struct {
	Node  *Node
	Table string
	// Indexed is true when an index chose the rows or gave their order.
	Indexed bool
	// Columns are those in the index conditions, sorted.
	Columns []string
	// Rows counts the rows read, those then discarded included.
	Rows int64
	// Pages counts the pages of the table and of the indexes used.
	Pages int64
}

// Scans returns the plan's reads of tables in the order of [Plan.Nodes]. A
// table appears once for each node that reads it, and a partition under its own name.
func (p *Plan) Scans() []Scan {
	var scans []Scan
	for v := range p.Walk() {
		n := v.Node
		if !n.isScan() {
			continue
		}
		pages := n.OwnPages()
		if bitmap := n.Outer(); n.Type == "Bitmap Heap Scan" && bitmap != nil {
			pages = min(pages+bitmap.Pages(), n.Pages())
		}
		// Such a scan only uses the index as a narrower copy of the table.
		full := n.Type == "Index Only Scan" && n.IndexCond == "" && n.OrderBy == "" && v.unordered
		scans = append(scans, Scan{
			Node: n, Table: n.Relation,
			Indexed: !full && len(n.indexScans()) > 0, Columns: n.indexColumns(),
			Rows: rounded(n.Rows() + n.Removed()), Pages: pages,
		})
	}
	return scans
}

// BelowLimit returns the node in whose order the plan's first Limit takes its rows, or nil.
func (p *Plan) BelowLimit() *Node {
	keepsOrder := []string{"Limit", "LockRows", "Result", "Subquery Scan", "Nested Loop", "Incremental Sort", "Merge Append", "Append", "Unique"}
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
