package synth

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ForeignKey is a foreign key, with the rows that it may point at.
type ForeignKey struct {
	Columns    []string
	RefColumns []string
	Parent     string     // its name, for messages
	Self       bool       // the parent is the table itself
	Full       bool       // MATCH FULL
	Keys       [][]string // of the parent's rows, in the order of [Read]
}

// link fills the columns of a foreign key. Where two keys share a column, the
// first supplies it and the second looks among the parents that agree.
type link struct {
	ForeignKey
	fields   []*field
	targets  []*field // of a key to its own table: the columns pointed at
	seed     uint64
	oneToOne bool
	under    *link                       // in a table of edges: the other end
	groups   map[uint64]map[string][]int // parents by the values of the columns in a bit mask
}

// usable returns how many of a parent's rows may be referenced. The rest stay
// free for queries that delete a parent or give it its one child.
func usable(parents int) int { return parents - parents/5 }

// addLinks gives each column of a foreign key to the link that will supply it.
func (g *generator) addLinks() {
	for _, key := range g.ForeignKeys {
		l := &link{ForeignKey: key, groups: map[uint64]map[string][]int{}, oneToOne: isKey(g.Table, key.Columns)}
		for i, column := range key.Columns {
			l.fields = append(l.fields, g.byName[column])
			if key.Self {
				l.targets = append(l.targets, g.byName[key.RefColumns[i]])
			}
		}
		if slices.Contains(l.fields, nil) || slices.Contains(l.targets, nil) || !slices.ContainsFunc(l.fields, (*field).open) {
			continue
		}
		l.seed = hashText(strings.Join(key.Columns, " "))
		l.Keys = slices.DeleteFunc(slices.Clone(key.Keys), func(values []string) bool { return !l.fits(values) })
		g.links = append(g.links, l)
	}
	priority := func(l *link) int {
		switch {
		case l.Self:
			return 200
		case l.optional():
			return 100 - len(l.fields)
		}
		return -len(l.fields)
	}
	slices.SortStableFunc(g.links, func(a, b *link) int {
		if order := priority(a) - priority(b); order != 0 {
			return order
		}
		return a.fields[0].index - b.fields[0].index
	})
	for i, l := range g.links {
		for j, f := range l.fields {
			own := l.Self && l.targets[j] == f
			if f.link == nil && f.open() && !f.configured && !own && (f.nullable() || !l.optional()) {
				f.link = l
			}
		}
		for _, earlier := range g.links[:i] {
			if earlier.Parent == l.Parent && !l.oneToOne && !earlier.oneToOne && isKey(g.Table, slices.Concat(earlier.Columns, l.Columns)) {
				l.under = earlier
			}
		}
	}
}

func (l *link) optional() bool {
	if l.Full {
		return !slices.ContainsFunc(l.fields, func(f *field) bool { return !f.nullable() })
	}
	return slices.ContainsFunc(l.fields, (*field).nullable)
}

// fits reports whether the columns can hold a parent's key.
func (l *link) fits(key []string) bool {
	for i, f := range l.fields {
		if key[i] == Null || len(key[i]) > f.shape.limit() && utf8.RuneCountInString(key[i]) > f.shape.limit() {
			return false
		}
		if f.shape.typ.Name == "int2" {
			if _, err := strconv.ParseInt(key[i], 10, 16); err != nil {
				return false
			}
		}
	}
	return true
}

// options returns the options of a column that the link supplies: any parent,
// and each parent that a rule names.
func (l *link) options(f *field) []option {
	if len(l.Keys) == 0 && !l.Self {
		return nil
	}
	options := []option{{tier: tierNatural, weight: plenty}}
	at := slices.Index(l.fields, f)
	for _, value := range slices.Concat(f.hints.texts, f.hints.numbers, f.shape.natural().labels) {
		if f.mentioned && len(l.group(1 << at)[value+Null]) > 0 {
			options = append(options, fixed(tierListed, value))
		}
	}
	return options
}

// room returns how many rows a one-to-one link can serve.
func (g *generator) room(l *link) int {
	if g.Exact {
		return len(l.Keys)
	}
	return usable(len(l.Keys))
}

// group returns the parents by their values in the masked columns.
func (l *link) group(mask uint64) map[string][]int {
	if l.groups[mask] == nil {
		l.groups[mask] = map[string][]int{}
		for i, key := range l.Keys {
			id := masked(key, mask)
			l.groups[mask][id] = append(l.groups[mask][id], i)
		}
	}
	return l.groups[mask]
}

func masked(values []string, mask uint64) string {
	var b strings.Builder
	for i, v := range values {
		if mask&(1<<i) != 0 {
			b.WriteString(v + Null)
		}
	}
	return b.String()
}

// adopt lets later rows point at these.
func (l *link) adopt(rows []*row) {
	for _, r := range rows {
		if key := r.pick(l.targets); l.fits(key) {
			l.Keys = append(l.Keys, key)
		}
	}
	clear(l.groups)
}

func (l *link) forget() {
	l.Keys = nil
	clear(l.groups)
}

// resolve writes the link's columns in r, and reports whether they are valid.
func (g *generator) resolve(l *link, r *row) bool {
	var known uint64
	var open []int
	var nulls, attempt int
	for i, f := range l.fields {
		attempt += r.attempts[f.index]
		switch {
		case f.link == l && f.options[r.choices[f.index]].at == nil:
			open = append(open, i)
		case r.values[f.index] == Null:
			nulls++
		default:
			known |= 1 << i
		}
	}
	key := g.parent(l, r, known, r.n+attempt*g.Rows)
	if key == nil && l.Self && !l.optional() {
		key = r.pick(l.targets) // a root points at itself
		if masked(key, known) != masked(r.pick(l.fields), known) {
			key = nil
		}
	}
	if l.Full && nulls > 0 {
		key = nil
	}
	for _, i := range open {
		f := l.fields[i]
		if key != nil {
			r.values[f.index] = key[i]
			continue
		}
		r.values[f.index] = Null
		if nulls++; !f.nullable() {
			return false
		}
	}
	return key != nil || nulls == len(l.fields) || nulls > 0 && !l.Full
}

// parent returns the key that draw n points at, among the parents that agree
// with r on the known columns, or nil.
func (g *generator) parent(l *link, r *row, known uint64, n int) []string {
	parents := len(l.Keys)
	if l.Self && (g.completing || n == r.n) {
		parents = min(parents, levelAbove(r.n, g.Rows))
	}
	switch {
	case parents == 0:
		return nil
	case known != 0:
		agreeing := l.group(known)[masked(r.pick(l.fields), known)]
		before, _ := slices.BinarySearch(agreeing, parents)
		if before == 0 {
			return nil
		}
		return l.Keys[agreeing[(n-1)/max(g.Rows/fanOut, 1)%before]]
	case l.Self && n == r.n:
		return l.Keys[(n-1)%parents]
	case l.Self:
		return l.Keys[below(l.seed, n, parents)]
	case l.oneToOne && n == r.n && n <= g.room(l):
		return l.Keys[n-1]
	case l.oneToOne && n == r.n && !r.sample:
		return nil
	}
	if l.under == nil || r.sample || n > 4*g.Rows {
		return l.Keys[referenced(l.seed, n, g.Rows, usable(parents))]
	}
	// Edges lead to lower rows only, so that a recursive query ends.
	all := uint64(1)<<len(l.under.fields) - 1
	from := l.under.group(all)[masked(r.pick(l.under.fields), all)]
	if len(from) == 0 || from[0] == 0 {
		return nil
	}
	return l.Keys[below(l.seed, n, min(from[0], parents))]
}

// ends returns the fields to draw again when the link finds no parent.
func (l *link) ends() []*field {
	if l.under != nil {
		return slices.Concat(l.under.fields, l.fields)
	}
	return l.fields
}
