package advice

import (
	"cmp"
	"slices"
)

// maxEqualities keeps a suggested index narrow.
const maxEqualities = 4

// A need is the index that would serve a scan: a B-tree on the equalities, then
// the sort keys, then one range, or else a GIN or GiST index for one search.
type need struct {
	equal  []condition
	order  []key
	bound  *key
	search *condition
	where  []condition // the predicate
	conds  []condition // every condition that the scan's rows meet
	// predicateRequired is set when an index without the predicate would not do.
	predicateRequired bool
}

func (n need) index() index {
	ix := index{method: "btree", where: n.where}
	if n.search != nil {
		ix.method, ix.keys = n.search.method, []key{n.search.key}
		return ix
	}
	for _, c := range n.equal {
		ix.keys = append(ix.keys, c.key)
	}
	ix.keys = append(ix.keys, n.order...)
	if n.bound != nil {
		ix.keys = append(ix.keys, *n.bound)
	}
	return ix
}

// uses reports whether the index would have that key.
func (n need) uses(k key) bool { return slices.ContainsFunc(n.index().keys, k.same) }

// adds reports whether the index would do more than one that leaves those
// conditions to be checked row by row.
func (n need) adds(filter []condition) bool {
	return len(n.order) > 0 || slices.ContainsFunc(filter, func(c condition) bool {
		return n.uses(c.key) || hasCondition(n.where, c.sql)
	})
}

// pick returns the indexable conditions in any of these roles, one for each key.
func pick(conds []condition, roles ...role) []condition {
	var picked []condition
	for _, r := range roles {
		for _, c := range conds {
			if c.role == r && c.indexable && !slices.ContainsFunc(picked, func(p condition) bool { return p.key == c.key }) {
				picked = append(picked, c)
			}
		}
	}
	return picked
}

// needs returns the indexes that could each serve a scan with these conditions,
// whose rows are wanted in that order. Selective says that the conditions keep few rows.
func (t target) needs(conds []condition, order []key, selective bool) []need {
	var needs []need
	tree := t.btree(conds, order, selective)
	if len(tree.index().keys) > 0 {
		needs = append(needs, tree)
	}
	if !selective {
		return needs
	}
	for _, c := range pick(conds, search) {
		needs = append(needs, need{search: &c, conds: conds})
	}
	if len(needs) > 0 {
		return needs
	}
	for _, c := range conds {
		if branches := t.branchNeeds(c); len(branches) > 0 {
			return branches
		}
	}
	// Only fixed conditions are left. One of them can be the key, unless the
	// rows are really chosen by something that no index serves.
	if len(tree.where) == 0 || slices.ContainsFunc(conds, func(c condition) bool { return !c.fixed }) {
		return nil
	}
	first := slices.MinFunc(tree.where, func(a, b condition) int { return cmp.Compare(a.role, b.role) })
	tree.equal = []condition{first}
	return []need{tree}
}

// branchNeeds returns an index for each alternative of an OR, or nil if one of
// them cannot have any.
func (t target) branchNeeds(c condition) []need {
	var all []need
	for _, branch := range c.branches {
		needs := t.needs(branch, nil, true)
		if len(needs) == 0 {
			return nil
		}
		all = append(all, needs[0])
	}
	return all
}

func (t target) btree(conds []condition, order []key, selective bool) need {
	n := need{conds: conds}
	var free []condition
	for _, c := range conds {
		if !c.fixed {
			free = append(free, c)
		} else if !hasCondition(n.where, c.sql) {
			n.where = append(n.where, c)
		}
	}
	n.equal = pick(free, equality)
	slices.SortStableFunc(n.equal, func(a, b condition) int { return cmp.Compare(t.fewValues(a.key), t.fewValues(b.key)) })
	ranges := pick(free, prefix, bound)

	// An index cannot both give the order and narrow the scan by a list, or by a
	// range on another key. If nothing else narrows it, give up the order.
	inOrder := len(order) > 0 && len(ranges) > 0 && ranges[0].role == bound && ranges[0].key.same(order[0])
	narrowed := len(pick(free, list)) > 0 || len(ranges) > 0 && !inOrder || len(pick(free, search)) > 0
	if selective && len(n.equal) == 0 && narrowed {
		order = nil
	}
	if len(order) == 0 {
		for _, c := range pick(free, list) {
			if !n.uses(c.key) {
				n.equal = append(n.equal, c)
			}
		}
	}
	n.equal = n.equal[:min(len(n.equal), maxEqualities)]
	for _, k := range order {
		if !n.uses(k) {
			n.order = append(n.order, k)
		}
	}
	// An index is read backwards as easily as forwards.
	if !slices.ContainsFunc(n.order, func(k key) bool { return !k.Descending || k.ReversedNulls }) {
		for i := range n.order {
			n.order[i].Descending = false
		}
	}
	if i := slices.IndexFunc(ranges, func(c condition) bool { return !n.uses(c.key) }); i >= 0 {
		n.bound = &ranges[i].key
	}
	return n
}

// fewValues is 1 for a key with few values, which makes a poor first column for
// other queries to share, and else 0.
func (t target) fewValues(k key) int {
	if typ := t.columnType(k.Column); typ != nil && (typ.Kind == "e" || typ.Name == "bool") {
		return 1
	}
	return 0
}
