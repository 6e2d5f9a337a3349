package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A pair is the same step in two plans.
type pair struct{ before, after *Node }

// match pairs nodes that agree on a key, trying the keys in turn on the nodes
// still unpaired. Pairs come in the order of after.
func match(before, after []*Node, keys ...func(*Node) string) (pairs []pair, gone, added []*Node) {
	partner := make(map[*Node]*Node, len(after))
	taken := make(map[*Node]bool, len(before))
	for _, key := range keys {
		waiting := map[string][]*Node{}
		for _, n := range before {
			if !taken[n] {
				k := key(n)
				waiting[k] = append(waiting[k], n)
			}
		}
		for _, n := range after {
			if partner[n] != nil {
				continue
			}
			if k := key(n); len(waiting[k]) > 0 {
				partner[n], taken[waiting[k][0]] = waiting[k][0], true
				waiting[k] = waiting[k][1:]
			}
		}
	}
	for _, n := range after {
		if partner[n] != nil {
			pairs = append(pairs, pair{partner[n], n})
		} else {
			added = append(added, n)
		}
	}
	return pairs, slices.DeleteFunc(slices.Clone(before), func(n *Node) bool { return taken[n] }), added
}

// groupBy gathers items with the same key, in order of first appearance.
func groupBy[T any](items []T, key func(T) string) [][]T {
	var groups [][]T
	index := map[string]int{}
	for _, item := range items {
		k := key(item)
		i, ok := index[k]
		if !ok {
			i, index[k] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// scans reports the tables that are reached in another way, and returns the
// pairs of scans that are not.
func (d *differ) scans() (same []pair) {
	before, after := filter(d.before, (*Node).isScan), filter(d.after, (*Node).isScan)
	for _, uses := range groupBy(after, func(n *Node) string { return n.Relation }) {
		d.reused[uses[0].Relation] = len(uses) > 1
	}
	pairs, gone, added := match(before, after,
		func(n *Node) string {
			return n.Relation + "\x00" + n.baseAlias() + "\x00" + n.AccessPath() + "\x00" + n.IndexCond
		},
		func(n *Node) string { return n.Relation + "\x00" + n.baseAlias() },
		func(n *Node) string { return n.Relation + "\x00" + n.AccessPath() },
		func(n *Node) string { return n.Relation })
	for _, p := range pairs {
		d.partner[p.after] = p.before
	}
	for _, group := range groupBy(pairs, func(p pair) string {
		return fmt.Sprintln(p.after.baseAlias(), len(p.before.indexScans()) > 0, len(p.after.indexScans()) > 0, p.before.AccessPath() == p.after.AccessPath())
	}) {
		if !d.access(group) {
			same = append(same, group...)
		}
	}
	d.unpaired(before, after, gone, added)
	return same
}

// access reports on scans of one table, or of its partitions, that all changed
// alike. It returns false if they did not change.
func (d *differ) access(group []pair) bool {
	before, after := sides(group)
	count := len(d.changes)
	if before[0].AccessPath() != after[0].AccessPath() {
		d.add(AccessChanged, d.subject(after), accessOf(before), accessOf(after), group...)
	}
	for _, p := range group {
		if was, is, changed := conditionChange(p); changed {
			d.add(ConditionChanged, d.subject(after), was, is, group...)
			break
		}
	}
	return len(d.changes) > count
}

// conditionChange describes a condition that moved between an index and a
// filter, unless the change of access path implies it.
func conditionChange(p pair) (before, after string, changed bool) {
	if p.before.IndexCond == p.after.IndexCond && p.before.RecheckCond == p.after.RecheckCond {
		return "", "", false
	}
	if cond, filter, ok := movedToFilter(p.before, p.after); ok {
		return cond, filter, true
	}
	if cond, filter, ok := movedToFilter(p.after, p.before); ok {
		return filter, cond, true
	}
	if p.before.AccessPath() != p.after.AccessPath() || slices.Equal(p.before.indexColumns(), p.after.indexColumns()) {
		return "", "", false
	}
	return describeConditions("index condition", p.before.indexConditions()), describeConditions("index condition", p.after.indexConditions()), true
}

// movedToFilter finds the index conditions of from that are filters in to. It
// reports none if to is a sequential scan on the same conditions, since the
// change of access path already says that.
func movedToFilter(from, to *Node) (cond, filter string, ok bool) {
	kept, lostColumns, lostOutlines := to.indexColumns(), map[string]bool{}, map[string]bool{}
	lost := slices.DeleteFunc(from.indexConditions(), func(t condition) bool {
		return !slices.ContainsFunc(t.columns, func(c string) bool { return !slices.Contains(kept, c) })
	})
	for _, t := range lost {
		lostOutlines[t.outline] = true
		for _, c := range t.columns {
			lostColumns[c] = true
		}
	}
	filters := slices.DeleteFunc(conditions(to.Filter, cmp.Or(to.Alias, to.Relation)), func(t condition) bool {
		return !slices.ContainsFunc(t.columns, func(c string) bool { return lostColumns[c] })
	})
	obvious := len(to.indexScans()) == 0 &&
		(from.Type == "Bitmap Heap Scan" && len(from.indexScans()) > 1 ||
			slices.ContainsFunc(filters, func(t condition) bool { return lostOutlines[t.outline] }))
	if len(filters) == 0 || obvious {
		return "", "", false
	}
	return describeConditions("index condition", lost), describeConditions("filter", filters), true
}

func describeConditions(what string, conditions []condition) string {
	if len(conditions) == 0 {
		return "no " + what
	}
	texts := make([]string, len(conditions))
	for i, t := range conditions {
		texts[i] = t.text
	}
	return what + " " + clip(strings.Join(texts, " AND "))
}

// unpaired reports the tables and partitions that only one plan reads.
func (d *differ) unpaired(before, after, gone, added []*Node) {
	byAlias := func(nodes []*Node) map[string][]*Node {
		m := map[string][]*Node{}
		for _, n := range nodes {
			m[n.baseAlias()] = append(m[n.baseAlias()], n)
		}
		return m
	}
	was, is, goneOf, addedOf := byAlias(before), byAlias(after), byAlias(gone), byAlias(added)
	for _, group := range groupBy(slices.Concat(gone, added), (*Node).baseAlias) {
		name := group[0].baseAlias()
		from, to := reads(was[name]), reads(is[name])
		if from == to {
			from, to = relations(goneOf[name]), relations(addedOf[name])
		}
		d.record(AccessChanged, tableName(slices.Concat(was[name], is[name])), from, to, goneOf[name], addedOf[name])
	}
}

func reads(scans []*Node) string {
	switch len(scans) {
	case 0:
		return "not read"
	case 1:
		return scans[0].AccessPath()
	}
	return accessOf(scans) + " (" + countOf(scans) + ")"
}

func relations(scans []*Node) string {
	if len(scans) == 0 {
		return "not read"
	}
	return list(distinct(collect(scans, func(n *Node) string { return n.Relation })))
}

// table names what a scan reads, with its alias if that tells two uses apart.
func (d *differ) table(n *Node) string {
	switch {
	case !d.reused[n.Relation] || n.Alias == "" || n.Alias == n.Relation:
		return n.Relation
	case n.Alias == n.Relation+"_1":
		return n.Relation + " (second use)" // the server made up the alias
	case n.baseAlias() == n.Relation:
		return n.Relation + " (a further use)"
	}
	return n.Relation + " " + n.Alias
}

// subject names the table that the scans read, and says how many they are.
func (d *differ) subject(scans []*Node) string {
	if len(scans) == 1 {
		return d.table(scans[0])
	}
	return tableName(scans) + " (" + countOf(scans) + ")"
}

func countOf(scans []*Node) string {
	if slices.ContainsFunc(scans, func(n *Node) bool { return n.Relation != scans[0].Relation }) {
		return fmt.Sprintf("%d partitions", len(scans))
	}
	return fmt.Sprintf("%d scans", len(scans))
}

// tableName names the table that scans with one base alias read. A plan does not
// name the parent of partitions, except as their default alias.
func tableName(scans []*Node) string {
	name := wildcard(collect(scans, func(n *Node) string { return n.Relation }))
	alias := scans[0].baseAlias()
	if strings.Contains(name, "*") && (name[0] == '*' || strings.HasPrefix(name, alias+"_") || strings.HasPrefix(name, alias+"*")) {
		return alias
	}
	return name
}

// accessOf is [Node.AccessPath] for several scans, with * where their indexes' names differ.
func accessOf(scans []*Node) string {
	names := distinct(collect(scans, (*Node).Name))
	if len(names) == 1 {
		return wildcard(collect(scans, (*Node).AccessPath))
	}
	indexes := collect(scans, func(n *Node) string { return list(n.Indexes()) })
	if slices.Contains(indexes, "") {
		return list(names)
	}
	return list(names) + " using " + wildcard(indexes)
}

// wildcard returns the start and end that the names share, around a *.
func wildcard(names []string) string {
	head, tail := []rune(names[0]), []rune(names[0])
	shortest, same := len(head), true
	for _, name := range names[1:] {
		r := []rune(name)
		same, shortest = same && name == names[0], min(shortest, len(r))
		i, j := 0, 0
		for i < min(len(head), len(r)) && head[i] == r[i] {
			i++
		}
		for j < min(len(tail), len(r)) && tail[len(tail)-1-j] == r[len(r)-1-j] {
			j++
		}
		head, tail = head[:i], tail[len(tail)-j:]
	}
	if same {
		return names[0]
	}
	return string(head) + "*" + string(tail[max(0, len(head)+len(tail)-shortest):])
}

func sides(pairs []pair) (before, after []*Node) {
	for _, p := range pairs {
		if p.before != nil {
			before = append(before, p.before)
		}
		if p.after != nil {
			after = append(after, p.after)
		}
	}
	return before, after
}

func collect(nodes []*Node, f func(*Node) string) []string {
	texts := make([]string, len(nodes))
	for i, n := range nodes {
		texts[i] = f(n)
	}
	return texts
}
