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

// reference fills the columns of a foreign key. Where two keys share a column, the
// first supplies it and the second looks among the parents that agree.
type reference struct {
	fk       ForeignKey
	fields   []*field
	targets  []*field // of a key to its own table: the columns pointed at
	seed     uint64
	position int // among the table's keys to the same parent
	oneToOne bool
	otherEnd *reference                  // in a table of edges: the other end
	groups   map[uint64]map[string][]int // parents by the values of the columns in a bit mask
}

// referable returns how many of a parent's rows may be referenced. The rest stay
// free for queries that delete a parent or give it its one child.
func referable(parents int) int { return parents - parents/5 }

// addReferences gives each column of a foreign key to the reference that will supply it.
func (g *generator) addReferences() {
	for _, key := range g.spec.ForeignKeys {
		ref := &reference{fk: key, groups: map[uint64]map[string][]int{}, oneToOne: g.spec.Table.UniqueBy(key.Columns...)}
		for i, column := range key.Columns {
			ref.fields = append(ref.fields, g.byName[column])
			if key.Self {
				ref.targets = append(ref.targets, g.byName[key.RefColumns[i]])
			}
		}
		if slices.Contains(ref.fields, nil) || slices.Contains(ref.targets, nil) || !slices.ContainsFunc(ref.fields, (*field).open) {
			continue
		}
		ref.seed = hashText(strings.Join(key.Columns, " "))
		ref.fk.Keys = slices.DeleteFunc(slices.Clone(key.Keys), func(values []string) bool { return !ref.fits(values) })
		g.refs = append(g.refs, ref)
	}
	priority := func(ref *reference) int {
		switch {
		case ref.fk.Self:
			return 200
		case ref.optional():
			return 100 - len(ref.fields)
		}
		return -len(ref.fields)
	}
	slices.SortStableFunc(g.refs, func(a, b *reference) int {
		if order := priority(a) - priority(b); order != 0 {
			return order
		}
		return a.fields[0].index - b.fields[0].index
	})
	for i, ref := range g.refs {
		for j, f := range ref.fields {
			own := ref.fk.Self && ref.targets[j] == f
			if f.ref == nil && f.open() && !f.configured && !own && (f.nullable() || !ref.optional()) {
				f.ref = ref
			}
		}
		for _, earlier := range g.refs[:i] {
			if earlier.fk.Parent == ref.fk.Parent {
				ref.position++
			}
			if earlier.fk.Parent == ref.fk.Parent && !ref.oneToOne && !earlier.oneToOne && g.spec.Table.UniqueBy(slices.Concat(earlier.fk.Columns, ref.fk.Columns)...) {
				ref.otherEnd = earlier
			}
		}
	}
}

func (ref *reference) optional() bool {
	if ref.fk.Full {
		return !slices.ContainsFunc(ref.fields, func(f *field) bool { return !f.nullable() })
	}
	return slices.ContainsFunc(ref.fields, (*field).nullable)
}

// fits reports whether the columns can hold a parent's key.
func (ref *reference) fits(key []string) bool {
	for i, f := range ref.fields {
		if key[i] == Null || len(key[i]) > f.traits.limit() && utf8.RuneCountInString(key[i]) > f.traits.limit() {
			return false
		}
		if f.traits.typ.Name == "int2" {
			if _, err := strconv.ParseInt(key[i], 10, 16); err != nil {
				return false
			}
		}
	}
	return true
}

// options returns the options of a column that the reference supplies: any parent,
// and each parent that a condition names.
func (ref *reference) options(f *field) []option {
	if len(ref.fk.Keys) == 0 && !ref.fk.Self {
		return nil
	}
	options := []option{{tier: tierNatural, weight: plenty}}
	at := slices.Index(ref.fields, f)
	for _, value := range slices.Concat(f.hints.texts, f.hints.numbers, f.traits.natural().labels) {
		if f.mentioned && len(ref.group(1 << at)[value+Null]) > 0 {
			options = append(options, fixed(tierListed, value))
		}
	}
	return options
}

// capacity returns how many rows a one-to-one reference can serve.
func (g *generator) capacity(ref *reference) int {
	if g.spec.Exact {
		return len(ref.fk.Keys)
	}
	return referable(len(ref.fk.Keys))
}

// group returns the parents by their values in the masked columns.
func (ref *reference) group(mask uint64) map[string][]int {
	if ref.groups[mask] == nil {
		ref.groups[mask] = map[string][]int{}
		for i, key := range ref.fk.Keys {
			id := masked(key, mask)
			ref.groups[mask][id] = append(ref.groups[mask][id], i)
		}
	}
	return ref.groups[mask]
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

// addParents makes rows of the table available as parents, for a key to the table itself.
func (ref *reference) addParents(rows []*row) {
	for _, r := range rows {
		if key := r.pick(ref.targets); ref.fits(key) {
			ref.fk.Keys = append(ref.fk.Keys, key)
		}
	}
	clear(ref.groups)
}

func (ref *reference) clearParents() {
	ref.fk.Keys = nil
	clear(ref.groups)
}

// resolve writes the reference's columns in r, and reports whether they are valid.
func (g *generator) resolve(ref *reference, r *row) bool {
	var known uint64
	var open []int
	var nulls, attempt int
	for i, f := range ref.fields {
		attempt += r.attempts[f.index]
		switch {
		case f.ref == ref && f.options[r.choices[f.index]].at == nil:
			open = append(open, i)
		case r.values[f.index] == Null:
			nulls++
		default:
			known |= 1 << i
		}
	}
	key := g.parent(ref, r, known, r.n+attempt*g.spec.Rows)
	if key != nil && attempt == 0 && known == 0 && len(open) > 0 {
		key = g.largeParent(ref, r, ref.fields[open[len(open)-1]], key)
	}
	if key == nil && ref.fk.Self && !ref.optional() {
		key = r.pick(ref.targets) // a root points at itself
		if masked(key, known) != masked(r.pick(ref.fields), known) {
			key = nil
		}
	}
	if ref.fk.Full && nulls > 0 {
		key = nil
	}
	for _, i := range open {
		f := ref.fields[i]
		if key != nil {
			r.values[f.index] = key[i]
			continue
		}
		r.values[f.index] = Null
		if nulls++; !f.nullable() {
			return false
		}
	}
	return key != nil || nulls == len(ref.fields) || nulls > 0 && !ref.fk.Full
}

// largeParent returns the parent that r shares with many rows, if its field f has a large key there, or else own.
func (g *generator) largeParent(ref *reference, r *row, f *field, own []string) []string {
	n, shared := g.valueNumber(r, f)
	if !shared || ref.oneToOne || ref.otherEnd != nil {
		return own
	}
	parents := referable(len(ref.fk.Keys))
	if ref.fk.Self {
		parents = min(len(ref.fk.Keys), levelAbove(r.n, g.spec.Rows))
	}
	if f.distribution == nil {
		n += 2 * ref.position // two keys to one parent, such as a sender and a recipient, must often differ
	}
	return ref.fk.Keys[(n-1)%parents]
}

// parent returns the key that draw n points at, among the parents that agree
// with r on the known columns, or nil.
func (g *generator) parent(ref *reference, r *row, known uint64, n int) []string {
	parents := len(ref.fk.Keys)
	if ref.fk.Self && (g.completing || n == r.n) {
		parents = min(parents, levelAbove(r.n, g.spec.Rows))
	}
	switch {
	case parents == 0:
		return nil
	case known != 0:
		agreeing := ref.group(known)[masked(r.pick(ref.fields), known)]
		before, _ := slices.BinarySearch(agreeing, parents)
		if before == 0 {
			return nil
		}
		return ref.fk.Keys[agreeing[(n-1)/max(g.spec.Rows/fanOut, 1)%before]]
	case ref.fk.Self && n == r.n:
		return ref.fk.Keys[(n-1)%parents]
	case ref.fk.Self:
		return ref.fk.Keys[randomBelow(ref.seed, n, parents)]
	case ref.oneToOne && n == r.n && n <= g.capacity(ref):
		return ref.fk.Keys[n-1]
	case ref.oneToOne && n == r.n && !r.sample:
		return nil
	}
	if ref.otherEnd == nil || r.sample || n > 4*g.spec.Rows {
		return ref.fk.Keys[referenced(ref.seed, n, g.spec.Rows, referable(parents))]
	}
	// Edges lead to lower rows only, so that a recursive query ends.
	all := uint64(1)<<len(ref.otherEnd.fields) - 1
	from := ref.otherEnd.group(all)[masked(r.pick(ref.otherEnd.fields), all)]
	if len(from) == 0 || from[0] == 0 {
		return nil
	}
	return ref.fk.Keys[randomBelow(ref.seed, n, min(from[0], parents))]
}

// fieldsToRedraw returns the fields to draw again when the reference finds no parent.
func (ref *reference) fieldsToRedraw() []*field {
	if ref.otherEnd != nil {
		return slices.Concat(ref.otherEnd.fields, ref.fields)
	}
	return ref.fields
}
