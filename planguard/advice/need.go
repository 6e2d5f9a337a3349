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
	equal  []term
	order  []key
	bound  *key
	search *term
	where  []term // the predicate
	terms  []term // all that is known of the rows
	// exact is set when an index without the predicate would not do.
	exact bool
}

func (n need) index() index {
	ix := index{method: "btree", where: n.where}
	if n.search != nil {
		ix.method, ix.keys = n.search.method, []key{n.search.key}
		return ix
	}
	for _, tm := range n.equal {
		ix.keys = append(ix.keys, tm.key)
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
// terms to be checked row by row.
func (n need) adds(filter []term) bool {
	return len(n.order) > 0 || slices.ContainsFunc(filter, func(tm term) bool {
		return n.uses(tm.key) || hasTerm(n.where, tm.sql)
	})
}

// pick returns the indexable terms in any of these roles, one for each key.
func pick(terms []term, roles ...role) []term {
	var picked []term
	for _, r := range roles {
		for _, tm := range terms {
			if tm.role == r && tm.indexable && !slices.ContainsFunc(picked, func(p term) bool { return p.key == tm.key }) {
				picked = append(picked, tm)
			}
		}
	}
	return picked
}

// needs returns the indexes that could each serve a scan with these terms,
// whose rows are wanted in that order. Selective says that the terms keep few rows.
func (t target) needs(terms []term, order []key, selective bool) []need {
	var needs []need
	tree := t.btree(terms, order, selective)
	if len(tree.index().keys) > 0 {
		needs = append(needs, tree)
	}
	if !selective {
		return needs
	}
	for _, tm := range pick(terms, search) {
		needs = append(needs, need{search: &tm, terms: terms})
	}
	if len(needs) > 0 {
		return needs
	}
	for _, tm := range terms {
		if arms := t.armNeeds(tm); len(arms) > 0 {
			return arms
		}
	}
	// Only fixed conditions are left. One of them can be the key, unless the
	// rows are really chosen by something that no index serves.
	if len(tree.where) == 0 || slices.ContainsFunc(terms, func(tm term) bool { return !tm.fixed }) {
		return nil
	}
	first := slices.MinFunc(tree.where, func(a, b term) int { return cmp.Compare(a.role, b.role) })
	tree.equal = []term{first}
	return []need{tree}
}

// armNeeds returns an index for each alternative of an OR, or nil if one of
// them cannot have any.
func (t target) armNeeds(tm term) []need {
	var all []need
	for _, arm := range tm.arms {
		needs := t.needs(arm, nil, true)
		if len(needs) == 0 {
			return nil
		}
		all = append(all, needs[0])
	}
	return all
}

func (t target) btree(terms []term, order []key, selective bool) need {
	n := need{terms: terms}
	var free []term
	for _, tm := range terms {
		if !tm.fixed {
			free = append(free, tm)
		} else if !hasTerm(n.where, tm.sql) {
			n.where = append(n.where, tm)
		}
	}
	n.equal = pick(free, equality)
	slices.SortStableFunc(n.equal, func(a, b term) int { return cmp.Compare(t.coarse(a.key), t.coarse(b.key)) })
	ranges := pick(free, prefix, bound)

	// A list breaks the order, and a range behind the sort keys does not narrow
	// the scan. Where they are what keeps the rows few, the order has to go.
	inOrder := len(order) > 0 && len(ranges) > 0 && ranges[0].role == bound && ranges[0].key.same(order[0])
	narrowed := len(pick(free, list)) > 0 || len(ranges) > 0 && !inOrder || len(pick(free, search)) > 0
	if selective && len(n.equal) == 0 && narrowed {
		order = nil
	}
	if len(order) == 0 {
		for _, tm := range pick(free, list) {
			if !n.uses(tm.key) {
				n.equal = append(n.equal, tm)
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
	if i := slices.IndexFunc(ranges, func(tm term) bool { return !n.uses(tm.key) }); i >= 0 {
		n.bound = &ranges[i].key
	}
	return n
}

// coarse is 1 for a key with few values, which makes a poor first column for
// other queries to share, and else 0.
func (t target) coarse(k key) int {
	if typ := t.columnType(k.Column); typ != nil && (typ.Kind == "e" || typ.Name == "bool") {
		return 1
	}
	return 0
}
