package reports

import (
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/sqltext"
)

// maxAlignment bounds the table that aligns two trees. Past it, all that lies
// between their common start and end counts as changed.
const maxAlignment = 1 << 20

// A branch is one node of a plan laid out as a list.
type branch struct {
	*plan.Node
	depth int
	label string
}

// tree lists a measurement's plan, parents first. It is empty if there is none.
func tree(m *measure.Measurement) []branch {
	if m == nil {
		return nil
	}
	var branches []branch
	for v := range m.Plan.Walk() {
		branches = append(branches, branch{v.Node, v.Depth, v.Node.Label()})
	}
	return branches
}

// An edit pairs the places of a node in two trees. One of them is -1 for a node
// that was removed or added.
type edit struct{ before, after int }

// align matches as many nodes of two trees as it can, in order. Nodes match when
// they have the same headline and conditions, whatever their figures.
func align(before, after []branch) []edit {
	// A captured plan is locked without its constants.
	disguised := slices.ContainsFunc(before, func(b branch) bool { return slices.ContainsFunc(b.Details(), sqltext.Disguised) })
	keys := func(branches []branch) []string {
		var keys []string
		for _, b := range branches {
			details := strings.Join(b.Details(), "\n")
			if disguised {
				details = sqltext.Disguise(details)
			}
			keys = append(keys, b.label+"\n"+details)
		}
		return keys
	}
	a, b := keys(before), keys(after)
	var edits, tail []edit
	start, n, m := 0, len(a), len(b)
	for ; start < min(n, m) && a[start] == b[start]; start++ {
		edits = append(edits, edit{start, start})
	}
	for ; start < min(n, m) && a[n-1] == b[m-1]; n, m = n-1, m-1 {
		tail = append(tail, edit{n - 1, m - 1})
	}
	slices.Reverse(tail)

	common := commonLengths(a[start:n], b[start:m])
	for i, j := start, start; i < n || j < m; {
		switch {
		case i < n && j < m && a[i] == b[j]:
			edits = append(edits, edit{i, j})
			i, j = i+1, j+1
		case j == m || i < n && common(i-start+1, j-start) >= common(i-start, j-start+1):
			edits = append(edits, edit{i, -1})
			i++
		default:
			edits = append(edits, edit{-1, j})
			j++
		}
	}
	return append(edits, tail...)
}

// commonLengths returns a function that gives the length of the longest common
// subsequence of a[i:] and b[j:].
func commonLengths(a, b []string) func(i, j int) int32 {
	if len(a)*len(b) > maxAlignment {
		return func(int, int) int32 { return 0 }
	}
	width := len(b) + 1
	table := make([]int32, (len(a)+1)*width)
	at := func(i, j int) int32 { return table[i*width+j] }
	for i := range slices.Backward(a) {
		for j := range slices.Backward(b) {
			if a[i] == b[j] {
				table[i*width+j] = at(i+1, j+1) + 1
			} else {
				table[i*width+j] = max(at(i+1, j), at(i, j+1))
			}
		}
	}
	return at
}

// planDiff writes two plans as a unified diff without distant context. It is
// empty when a plan is missing or both have the same nodes.
func planDiff(before, after *measure.Measurement) string {
	const context = 4
	a, b := tree(before), tree(after)
	if len(a) == 0 || len(b) == 0 {
		return ""
	}
	edits := align(a, b)
	differs := func(e edit) bool { return e.before < 0 || e.after < 0 }
	if !slices.ContainsFunc(edits, differs) {
		return ""
	}
	var lines []string
	for i, e := range edits {
		if !slices.ContainsFunc(edits[max(0, i-context):min(len(edits), i+context+1)], differs) {
			if len(lines) == 0 || lines[len(lines)-1] != "  …" {
				lines = append(lines, "  …")
			}
			continue
		}
		var mark string
		var node branch
		switch {
		case e.after < 0:
			mark, node = "- ", a[e.before]
		case e.before < 0:
			mark, node = "+ ", b[e.after]
		default:
			mark, node = "  ", b[e.after]
		}
		mark += strings.Repeat(indent, min(node.depth, 30))
		lines = append(lines, mark+clip(oneLine(node.label), 200))
		if differs(e) {
			for _, detail := range node.Details() {
				lines = append(lines, mark+indent+indent+clip(oneLine(detail), 200))
			}
		}
	}
	return strings.Join(lines, "\n")
}
