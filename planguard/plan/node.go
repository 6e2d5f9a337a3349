package plan

import (
	"cmp"
	"slices"
	"strings"
)

// isSubplan reports whether the node is the top of a subquery or CTE that its
// parent evaluates on the side, rather than one of the parent's inputs.
func (n *Node) isSubplan() bool {
	return n.Relationship == "InitPlan" || n.Relationship == "SubPlan"
}

// inputs returns the children that are not subplans, outer side first. The
// caller must not change the result.
func (n *Node) inputs() []*Node {
	if !slices.ContainsFunc(n.Children, (*Node).isSubplan) {
		return n.Children
	}
	return slices.DeleteFunc(slices.Clone(n.Children), (*Node).isSubplan)
}

// Outer returns the node's first input, or nil.
func (n *Node) Outer() *Node { return n.input(0) }

// inner returns the node's second input, or nil.
func (n *Node) inner() *Node { return n.input(1) }

func (n *Node) input(i int) *Node {
	for _, child := range n.Children {
		if child.isSubplan() {
			continue
		}
		if i == 0 {
			return child
		}
		i--
	}
	return nil
}

// IsJoin reports whether the node joins two inputs.
func (n *Node) IsJoin() bool {
	return n.Type == "Nested Loop" || n.Type == "Hash Join" || n.Type == "Merge Join"
}

// isScan reports whether the node reads a table.
func (n *Node) isScan() bool { return n.Relation != "" && n.Type != "ModifyTable" }

// Executed reports whether the node ran at least once.
func (n *Node) Executed() bool { return n.ActualLoops > 0 }

// Rows returns the rows that the node produced over all its loops.
func (n *Node) Rows() float64 { return n.ActualRows * n.ActualLoops }

// Removed returns the rows that the node read and discarded over all its loops.
func (n *Node) Removed() float64 {
	return (n.RemovedByFilter + n.RemovedByJoinFilter + n.RemovedByRecheck) * n.ActualLoops
}

// Pages returns the pages hit or read in and below the node.
func (n *Node) Pages() int64 { return n.SharedHit + n.SharedRead + n.LocalHit + n.LocalRead }

// OwnPages returns the node's pages less its children's. It is approximate
// around CTEs and InitPlans, whose pages count for the node that first asks for
// their rows.
func (n *Node) OwnPages() int64 {
	pages := n.Pages()
	for _, child := range n.Children {
		pages -= child.Pages()
	}
	return max(pages, 0)
}

// Spilled reports whether the node itself, in any process, ran out of memory
// and went on in temporary files.
func (n *Node) Spilled() bool {
	return n.HashBatches > 1 || n.Storage == "Disk" || n.onDisk() ||
		slices.ContainsFunc(n.Workers, func(w worker) bool { return w.onDisk() })
}

func (m *memory) onDisk() bool {
	external := func(method string) bool { return strings.HasPrefix(method, "external") }
	return m.SortSpaceType == "Disk" || m.HashAggBatches > 1 || m.DiskUsage > 0 ||
		slices.ContainsFunc(m.FullSortGroups.Methods, external) ||
		slices.ContainsFunc(m.PresortedGroups.Methods, external)
}

// QError returns the factor, at least 1, by which the estimate of the node's
// rows was off in either direction.
func (n *Node) QError() float64 {
	estimated, actual := max(n.PlanRows, 1), max(n.ActualRows, 1)
	return max(estimated/actual, actual/estimated)
}

// Indexes returns the names of the indexes that a scan goes through. Those of
// a Bitmap Heap Scan are its children's.
func (n *Node) Indexes() []string {
	var names []string
	for _, scan := range n.indexScans() {
		names = append(names, scan.Index)
	}
	return distinct(names)
}

// indexScans returns the node if it reads an index, or the nodes that build
// its bitmap.
func (n *Node) indexScans() []*Node {
	switch n.Type {
	case "Index Scan", "Index Only Scan", "Bitmap Index Scan":
		return []*Node{n}
	case "Bitmap Heap Scan", "BitmapAnd", "BitmapOr":
		var scans []*Node
		for _, input := range n.inputs() {
			scans = append(scans, input.indexScans()...)
		}
		return scans
	}
	return nil
}

// aggregateNames gives the text format's name for each strategy of an Aggregate.
var aggregateNames = map[string]string{"Plain": "Aggregate", "Sorted": "GroupAggregate", "Hashed": "HashAggregate", "Mixed": "MixedAggregate"}

// Name returns the kind of step as the text format spells it, such as
// "Parallel Hash Left Join", "HashAggregate" or "Insert".
func (n *Node) Name() string {
	name := n.Type
	switch n.Type {
	case "ModifyTable":
		name = cmp.Or(n.Operation, name)
	case "Foreign Scan":
		if n.Operation != "" && n.Operation != "Select" {
			name = "Foreign " + n.Operation
		}
	case "Custom Scan":
		if n.Provider != "" {
			name += " (" + n.Provider + ")"
		}
	case "Aggregate":
		name = cmp.Or(aggregateNames[n.Strategy], name)
		if n.PartialMode != "" && n.PartialMode != "Simple" {
			name = n.PartialMode + " " + name
		}
	case "SetOp":
		if n.Strategy == "Hashed" {
			name = "HashSetOp"
		}
		name = strings.TrimSpace(name + " " + n.Command)
	case "Nested Loop", "Hash Join", "Merge Join":
		if n.JoinType != "" && n.JoinType != "Inner" {
			name = strings.TrimSuffix(name, " Join") + " " + n.JoinType + " Join"
		}
	}
	if n.AsyncCapable {
		name = "Async " + name
	}
	if n.ParallelAware {
		name = "Parallel " + name
	}
	return name
}

// AccessPath returns the node's name with its indexes, such as "Bitmap Heap Scan
// using orders_customer_idx".
func (n *Node) AccessPath() string {
	name := n.Name()
	if n.ScanDirection == "Backward" {
		name += " Backward"
	}
	if indexes := n.Indexes(); len(indexes) > 0 && n.Relation != "" {
		name += " using " + list(indexes)
	}
	return name
}

// Label returns the node's headline, such as "Index Scan using orders_pkey on
// orders o".
func (n *Node) Label() string {
	target := cmp.Or(n.Relation, n.Function, n.CTE, n.Index, n.Alias)
	switch {
	case target == "":
		return n.AccessPath()
	case n.Alias != "" && n.Alias != target:
		target += " " + n.Alias
	}
	return n.AccessPath() + " on " + target
}

// BaseAlias returns an alias as the query wrote it. The server numbers it for
// each partition and each further use of a table: orders_1, orders_2.
func BaseAlias(alias string) string {
	if base, numbered := strings.CutSuffix(strings.TrimRight(alias, "0123456789"), "_"); numbered && base != "" && !strings.HasSuffix(alias, "_") {
		return base
	}
	return alias
}

func (n *Node) baseAlias() string { return BaseAlias(cmp.Or(n.Alias, n.Relation)) }

// Details returns the node's conditions and keys as lines of the text format,
// such as "Filter: (total > 100)".
func (n *Node) Details() []string {
	var lines []string
	for _, e := range n.expressions() {
		if *e.text != "" {
			lines = append(lines, e.name+": "+*e.text)
		}
	}
	for _, k := range n.keys() {
		if len(*k.items) > 0 {
			lines = append(lines, k.name+": "+strings.Join(*k.items, ", "))
		}
	}
	return lines
}

type expression struct {
	name string
	text *string
}

func (n *Node) expressions() []expression {
	return []expression{
		{"Function Call", &n.FunctionCall},
		{"Index Cond", &n.IndexCond},
		{"Order By", &n.OrderBy},
		{"Recheck Cond", &n.RecheckCond},
		{"TID Cond", &n.TIDCond},
		{"Hash Cond", &n.HashCond},
		{"Merge Cond", &n.MergeCond},
		{"Join Filter", &n.JoinFilter},
		{"One-Time Filter", &n.OneTimeFilter},
		{"Run Condition", &n.RunCondition},
		{"Filter", &n.Filter},
		{"Conflict Filter", &n.ConflictFilter},
		{"Cache Key", &n.CacheKey},
	}
}

type keyList struct {
	name  string
	items *[]string
}

func (n *Node) keys() []keyList {
	return []keyList{{"Sort Key", &n.SortKey}, {"Presorted Key", &n.PresortedKey}, {"Group Key", &n.GroupKey}}
}

// maxListed is how many names a label spells out.
const maxListed = 6

func list(names []string) string {
	if len(names) > maxListed {
		return strings.Join(names[:maxListed], ", ") + ", …"
	}
	return strings.Join(names, ", ")
}

// distinct drops repeats in place, keeping the order.
func distinct(names []string) []string {
	seen := make(map[string]bool, len(names))
	return slices.DeleteFunc(names, func(name string) bool {
		repeat := seen[name]
		seen[name] = true
		return repeat
	})
}
