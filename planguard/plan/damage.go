package plan

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/sqltext"
)

// checkTree verifies that every node has a type, that no name is broken over
// lines, and that the tree is not too deep to walk.
func checkTree(n *Node, depth int) error {
	switch {
	case depth > maxDepth:
		return errTooDeep
	case n == nil || n.Type == "":
		return errors.New(`a node has no "Node Type"; the plan is cut off or damaged`)
	case strings.Contains(n.Type, "\n") || strings.Contains(n.Relation, "\n"):
		return fmt.Errorf("%q is broken over lines; the plan is damaged", n.Label())
	}
	for _, child := range n.Children {
		if err := checkTree(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// checkComplete looks for signs that nodes are missing or misplaced, and returns
// the node that shows it. A plan is closed if its end is known to be there. Only
// one that is not must also have estimates that add up, and all its subplans.
func checkComplete(p *Plan, closed bool) (*Node, error) {
	subplans := map[string]bool{}
	parallel := false
	for n := range p.Nodes() {
		name, _, _ := strings.Cut(n.SubplanName, " (")
		subplans[name] = true
		parallel = parallel || n.WorkersPlanned > 0
	}
	var unfinished []*Node
	if p.Abridged {
		unfinished = p.unfinished()
	}
	for n := range p.Nodes() {
		if slices.Contains(unfinished, n) {
			continue
		}
		err := n.checkInputs()
		if err == nil && (n.Type == "Append" || n.Type == "Merge Append") {
			err = n.checkMembers(!closed && !parallel)
		}
		if err == nil && !closed && n.Type == "BitmapOr" {
			err = n.checkBitmaps()
		}
		if err == nil && !closed {
			err = n.checkSubplans(subplans)
		}
		if err != nil {
			return n, fmt.Errorf("%s %w; the plan is cut off or damaged", n.Label(), err)
		}
	}
	return nil, nil
}

// unfinished returns the nodes that lack inputs on the way to the plan's last line.
func (p *Plan) unfinished() (nodes []*Node) {
	for n := p.Root; ; n = n.Children[len(n.Children)-1] {
		if least, _ := n.arity(); len(n.inputs()) < least {
			nodes = append(nodes, n)
		}
		if len(n.Children) == 0 {
			return nodes
		}
	}
}

// arity returns how many inputs the node can have.
func (n *Node) arity() (least, most int) {
	switch n.Type {
	case "Nested Loop", "Hash Join", "Merge Join", "Recursive Union":
		return 2, 2
	case "Sort", "Incremental Sort", "Hash", "Limit", "Aggregate", "Group", "Unique", "WindowAgg", "Materialize",
		"Memoize", "Gather", "Gather Merge", "LockRows", "ProjectSet", "Subquery Scan", "Bitmap Heap Scan":
		return 1, 1
	case "Seq Scan", "Sample Scan", "Index Scan", "Index Only Scan", "Bitmap Index Scan", "Tid Scan", "Tid Range Scan",
		"Function Scan", "Table Function Scan", "Values Scan", "CTE Scan", "Named Tuplestore Scan", "WorkTable Scan":
		return 0, 0
	case "SetOp":
		return 1, 2
	case "BitmapAnd", "BitmapOr":
		return 2, math.MaxInt
	case "ModifyTable", "Append", "Merge Append":
		if n.SubplansRemoved == 0 {
			return 1, math.MaxInt
		}
	case "Result":
		if n.PlanRows > 1 { // on its own it makes one row
			return 1, 1
		}
		return 0, 1
	}
	return 0, math.MaxInt
}

func (n *Node) checkInputs() error {
	inputs := len(n.inputs())
	switch least, most := n.arity(); {
	case inputs < least:
		return fmt.Errorf("has %s where it needs %d", count(float64(inputs), "input"), least)
	case inputs > most:
		return fmt.Errorf("has %s where it takes %d", count(float64(inputs), "input"), most)
	case n.Type == "Hash Join" && n.inner().Type != "Hash":
		return errors.New("has no Hash below it")
	case n.IndexCond != "" && !strings.Contains(n.Type, "Scan"), n.IndexCond != "" && n.Type == "Seq Scan",
		n.Filter+n.RecheckCond+n.TIDCond != "" && strings.HasSuffix(n.Type, "Append"):
		return errors.New("has the condition of another step")
	case n.Relation == "" && (n.Type == "Seq Scan" || n.Type == "Bitmap Heap Scan" || n.Type == "Index Scan" || n.Type == "Index Only Scan"):
		return errors.New("names no table")
	}
	return nil
}

// checkMembers compares an Append's rows with the sum of its members'.
func (n *Node) checkMembers(estimates bool) error {
	rounding := func(n *Node) float64 { return max(n.ActualLoops-1, 0) } // of rows per loop
	actual, planned := rounding(n), 0.0
	for _, member := range n.inputs() {
		actual += member.Rows() + rounding(member)
		planned += member.PlanRows
	}
	switch {
	case actual < n.Rows():
		return fmt.Errorf("returned %s, more than its inputs gave", count(n.Rows(), "row"))
	case estimates && n.SubplansRemoved == 0 && planned < n.PlanRows*(1-1e-9):
		return fmt.Errorf("expects %s, more than its inputs give", count(n.PlanRows, "row"))
	}
	return nil
}

// checkBitmaps compares a BitmapOr's estimate with its members', each of which is rounded.
func (n *Node) checkBitmaps() error {
	planned := 0.5
	for _, member := range n.inputs() {
		planned += member.PlanRows + 0.5
	}
	if planned < n.PlanRows {
		return fmt.Errorf("expects %s, more than its inputs give", count(n.PlanRows, "row"))
	}
	return nil
}

func (n *Node) checkSubplans(present map[string]bool) error {
	texts := slices.Clone(n.Output)
	for _, e := range n.expressions() {
		texts = append(texts, *e.text)
	}
	for _, text := range texts {
		if !strings.Contains(text, "Plan ") {
			continue
		}
		previous := ""
		for t := range sqltext.Tokens(text) {
			if name := previous + " " + t.Text; (previous == "SubPlan" || previous == "InitPlan") && !present[name] {
				return fmt.Errorf("uses %s, which is missing", name)
			}
			previous = t.Text
		}
	}
	return nil
}
