package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A figure has changed enough to mention when it grew or shrank by these factors.
const (
	rowsFactor     = 2
	estimateFactor = 10
)

// Diff says in a few lines how after differs from before: access paths first,
// then joins, sorts, other steps, spills and figures. Partitions that changed
// alike share a line, and what follows from a reported change is left out. The
// result is empty for identical plans, or if either is nil, and never when the
// shapes of two whole plans differ. Steps that an abridged plan may have left
// out are no change.
func Diff(before, after *Plan) []Change {
	if before == nil || after == nil {
		return nil
	}
	d := &differ{before: before, after: after, partner: map[*Node]*Node{}, reused: map[string]bool{}, tableSet: map[*Node]tableSet{}}
	scans := d.scans()
	joins := d.joins()
	d.sorts()
	d.steps()
	if len(d.changes) == 0 && !before.Abridged && !after.Abridged {
		d.firstDifference()
	}
	sameShape := len(d.changes) == 0
	if before.Analyzed() && after.Analyzed() {
		d.spills()
		d.misestimate()
		if sameShape {
			d.rows(scans, joins)
		}
	} else if sameShape {
		d.estimates(scans)
	}
	return d.changes
}

type differ struct {
	before, after *Plan
	partner       map[*Node]*Node // for a scan in after, the same scan in before
	reused        map[string]bool // the tables that after reads more than once
	tableSet      map[*Node]tableSet
	changes       []Change
}

// add reports a change in steps that both plans have.
func (d *differ) add(kind ChangeKind, subject, before, after string, pairs ...pair) {
	was, is := sides(pairs)
	d.record(kind, subject, before, after, was, is)
}

func (d *differ) record(kind ChangeKind, subject, before, after string, was, is []*Node) {
	if before == after || len(was) == 0 && d.before.Abridged || len(is) == 0 && d.after.Abridged {
		return
	}
	d.changes = append(d.changes, Change{
		Kind: kind, Subject: subject, Before: before, After: after,
		BeforeNode: cmp.Or(was...), AfterNode: cmp.Or(is...), BeforeNodes: was, AfterNodes: is,
	})
}

// addSteps reports in one line the steps that only one of the plans has, by the
// first of the descriptions that tells them apart.
func (d *differ) addSteps(kind ChangeKind, subject string, gone, added []*Node, descriptions ...func(*Node) string) {
	for _, describe := range descriptions {
		if before, after := tally(gone, describe), tally(added, describe); before != after {
			d.record(kind, subject, before, after, gone, added)
			return
		}
	}
}

// tally lists the nodes' descriptions, each once, with how often it occurs.
func tally(nodes []*Node, describe func(*Node) string) string {
	var texts []string
	for _, group := range groupBy(nodes, describe) {
		text := describe(group[0])
		if len(group) > 1 {
			text += fmt.Sprintf(" (%d times)", len(group))
		}
		texts = append(texts, text)
	}
	return cmp.Or(list(texts), "none")
}

func filter(p *Plan, keep func(*Node) bool) []*Node {
	return slices.DeleteFunc(slices.Collect(p.Nodes()), func(n *Node) bool { return !keep(n) })
}

func (d *differ) sorts() {
	isSort := func(n *Node) bool { return n.Type == "Sort" || n.Type == "Incremental Sort" }
	keys := func(n *Node) string { return strings.Join(n.SortKey, ", ") }
	outlines := map[*Node]string{}
	outline := func(n *Node) string {
		if outlines[n] == "" {
			outlines[n] = n.Type
			for _, t := range conditions(keys(n), "") {
				// VERBOSE adds brackets around computed keys.
				outlines[n] += strings.NewReplacer("( ", "", ") ", "").Replace(t.outline)
			}
		}
		return outlines[n]
	}
	_, gone, added := match(filter(d.before, isSort), filter(d.after, isSort),
		func(n *Node) string { return n.Type + keys(n) }, outline)
	first := map[string]*Node{} // each partition's sort names the keys after its own alias
	d.addSteps(SortChanged, "sort", gone, added, func(n *Node) string {
		first[outline(n)] = cmp.Or(first[outline(n)], n)
		return n.Type + " by " + clip(keys(first[outline(n)]))
	})
}

// steps reports other nodes that came or went, except those that merely serve
// a scan or a join.
func (d *differ) steps() {
	for _, class := range []struct {
		subject string
		types   []string
	}{
		{"grouping", []string{"Aggregate", "Group", "Unique", "SetOp", "WindowAgg"}},
		{"parallelism", []string{"Gather", "Gather Merge"}},
	} {
		keep := func(n *Node) bool { return slices.Contains(class.types, n.Type) && n.PartialMode != "Partial" }
		name := func(n *Node) string { return strings.TrimPrefix(n.Name(), "Finalize ") }
		_, gone, added := match(filter(d.before, keep), filter(d.after, keep), name)
		d.addSteps(StepChanged, class.subject, gone, added, name)
	}
}

// firstDifference reports whatever else makes the shapes differ.
func (d *differ) firstDifference() {
	before, after := slices.Collect(d.before.Walk()), slices.Collect(d.after.Walk())
	at := 0
	for at < min(len(before), len(after)) && before[at].Depth == after[at].Depth &&
		before[at].Node.signature() == after[at].Node.signature() {
		at++
	}
	if at == max(len(before), len(after)) {
		return
	}
	_, gone, added := match(slices.Collect(d.before.Nodes()), slices.Collect(d.after.Nodes()), (*Node).signature)
	if len(gone)+len(added) > 0 {
		d.addSteps(StepChanged, "other steps", gone, added, describeStep, describeShape)
		return
	}
	// Both plans have the same steps in another arrangement, so at is within both.
	place := func(v Visit) string {
		if v.Parent == nil {
			return v.Node.Label() + " at the top"
		}
		return v.Node.Label() + " under " + v.Parent.Name()
	}
	was, is := place(before[at]), place(after[at])
	if was == is {
		was = fmt.Sprintf("%s at depth %d", describeShape(before[at].Node), before[at].Depth)
		is = fmt.Sprintf("%s at depth %d", describeShape(after[at].Node), after[at].Depth)
	}
	d.add(StepChanged, "order of steps", was, is, pair{before[at].Node, after[at].Node})
}

// describeStep is [Node.Label], but says what a Result is for, since its name does not.
func describeStep(n *Node) string {
	if n.Type == "Result" && n.OneTimeFilter != "" {
		return "a condition that is checked once"
	}
	return n.Label()
}

// describeShape is [Node.Label] with the rest of the node's signature.
func describeShape(n *Node) string {
	text := n.Label()
	if n.isSubplan() {
		text += " in its own " + n.Relationship
	}
	if columns := n.indexColumns(); n.IndexCond != "" || len(columns) > 0 {
		text += " by " + cmp.Or(strings.Join(columns, ", "), "an index condition")
	}
	return text
}

func (d *differ) spills() {
	before, after := filter(d.before, (*Node).Spilled), filter(d.after, (*Node).Spilled)
	_, gone, added := match(before, after, func(n *Node) string { return n.Type })
	d.addSteps(SpillChanged, "spill to disk", gone, added, (*Node).Name)
	was, is := d.before.Temp(), d.after.Temp()
	if len(gone)+len(added) > 0 || d.before.Pages() == 0 || d.after.Pages() == 0 {
		return // the spills were just reported, or one plan was made without BUFFERS
	}
	if float64(max(was, is)) > 1.1*float64(min(was, is)) {
		d.add(SpillChanged, "spill to disk", count(float64(was), "page"), count(float64(is), "page"),
			pair{cmp.Or(before...), cmp.Or(after...)})
	}
}

func (d *differ) misestimate() {
	was, is := d.before.QError(), d.after.QError()
	if max(was, is) < estimateFactor || max(was, is) < 2*min(was, is) || d.before.Cost() == 0 || d.after.Cost() == 0 {
		return
	}
	describe := func(n *Node) string {
		if n == nil || n.QError() < 2 {
			return "close"
		}
		return fmt.Sprintf("%s× off (%s: %s expected, %s found)", Number(math.Round(n.QError())), n.Label(), count(n.PlanRows, "row"), Number(math.Round(n.ActualRows)))
	}
	p := pair{d.before.worstEstimate(), d.after.worstEstimate()}
	d.add(EstimateChanged, "row estimate", describe(p.before), describe(p.after), p)
}

// rows reports where more or fewer rows flow through the same plan. It names
// the scans if it can, since the joins and the result follow from them.
func (d *differ) rows(scans, joins []pair) {
	read := func(n *Node) float64 { return n.Rows() + n.Removed() }
	if d.compareByTable(RowsChanged, scans, read, rowsFactor, " read") {
		return
	}
	for _, p := range slices.Backward(joins) {
		if was, is := p.before.Rows(), p.after.Rows(); differsBy(was, is, rowsFactor) {
			d.add(RowsChanged, "join of "+list(d.tableSet[p.before].names), count(was, "row"), count(is, "row"), p)
			return
		}
	}
	if was, is := float64(d.before.Rows()), float64(d.after.Rows()); differsBy(was, is, rowsFactor) {
		d.add(RowsChanged, "result", count(was, "row"), count(is, "row"), pair{d.before.Root, d.after.Root})
	}
}

// estimates reports changed row estimates, for plans that were not both executed.
func (d *differ) estimates(scans []pair) {
	if d.before.Cost() > 0 && d.after.Cost() > 0 {
		d.compareByTable(EstimateChanged, scans, func(n *Node) float64 { return n.PlanRows }, estimateFactor, " expected")
	}
}

// compareByTable reports each table whose scans' sum of a figure moved by factor.
func (d *differ) compareByTable(kind ChangeKind, scans []pair, figure func(*Node) float64, factor float64, suffix string) (found bool) {
	for _, group := range groupBy(scans, func(p pair) string { return p.after.baseAlias() }) {
		var was, is float64
		for _, p := range group {
			was, is = was+figure(p.before), is+figure(p.after)
		}
		if differsBy(was, is, factor) {
			_, after := sides(group)
			d.add(kind, d.subject(after), count(was, "row")+suffix, count(is, "row")+suffix, group...)
			found = true
		}
	}
	return found
}

func differsBy(was, is, factor float64) bool {
	return math.Abs(was-is) >= minEstimateRows && max(was, is) >= factor*min(was, is)
}

func count(n float64, unit string) string {
	if rounded(n) != 1 {
		unit += "s"
	}
	return Number(float64(rounded(n))) + " " + unit
}

// clip shortens an expression, which may hold a list of thousands of values.
func clip(text string) string {
	const limit = 120
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}
