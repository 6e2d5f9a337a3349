package synth

import (
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// field is a column that is given values.
type field struct {
	index  int
	column *pg.Column
	traits traits

	mentioned bool // by a condition
	hints     hints
	options   []option
	usable    []int // the options that the column's own checks may accept, best first
	usual     []int // the options that rows start from
	weight    int   // of the usual options together
	null      int   // the option that is NULL, or undecided
	nullRate  int   // per cent of the rows that start as NULL

	repeats      bool          // it may have large keys
	distribution *Distribution // production's, if it is known

	ref        *reference // the foreign key that supplies the natural values
	configured bool       // the user supplies them
	kept       bool       // the table holds them already
}

// open reports whether the column's values are still to be chosen.
func (f *field) open() bool { return !f.kept }

func newTraits(cat *pg.Catalog, table *pg.Table, c *pg.Column, rows int) traits {
	t := traits{cat: cat, name: splitName(c.Name), seed: hashText(c.Name), rows: rows}
	if c.Default != "" {
		if tree, err := sqltext.ParseExpr(c.Default); err == nil {
			t.defaultText, _ = constant(tree)
		}
	}
	t.unique = c.Identity != "" || strings.HasPrefix(c.Default, "nextval(")
	if t.unique {
		t.name = nameWords{"id"}
	}
	t.unique = t.unique || table.UniqueBy(c.Name)
	return t.withType(c.Type, c.Modifier)
}

func (f *field) nullable() bool {
	return !f.column.NotNull && !slices.ContainsFunc(f.traits.cat.Domains(f.column.Type), func(t *pg.Type) bool { return t.NotNull })
}

// baseType returns the column's type without its domains, whose checks are tested separately.
func (f *field) baseType() string {
	if len(f.traits.cat.Domains(f.column.Type)) > 0 {
		return f.traits.typ.SQL
	}
	return f.column.TypeName
}

// listOptions lists the column's options, once the conditions have given their hints.
func (f *field) listOptions() {
	switch {
	case f.kept, f.configured:
		return
	case f.ref != nil:
		f.options = f.ref.options(f)
	default:
		f.options = f.traits.naturalOptions()
		if f.mentioned {
			f.options = append(f.options, f.traits.alternatives(f.hints)...)
		}
	}
	if !f.nullable() {
		return
	}
	f.null = len(f.options)
	f.options = append(f.options, fixed(tierNull, Null))
	switch name := f.traits.name; {
	case f.distribution != nil:
		f.nullRate = min(int(f.distribution.NullShare*100+0.5), 99)
	case name.softDelete() && f.traits.typ.Name != "bool":
		f.nullRate = 90
	case f.traits.typ.Category == "D" && !name.expiry() && !name.has("created inserted updated modified") && f.column.Default == "":
		f.nullRate = 20
	}
}

// keep makes options of the values that a column already holds, and returns each
// row's option.
func (f *field) keep(values []string) []int {
	const few = 32
	var seen []string
	for _, v := range values {
		if seen = appendNew(seen, v); len(seen) > few {
			break
		}
	}
	if len(seen) > few {
		some := slices.DeleteFunc(slices.Clone(values), func(v string) bool { return v == Null })
		f.options = []option{varying(tierNatural, func(n int) string { return some[(n-1)%len(some)] })}
		seen = []string{Null}
	}
	first := len(f.options)
	for _, v := range seen {
		f.options = append(f.options, fixed(tierListed, v))
	}
	choices := make([]int, len(values))
	for i, v := range values {
		if at := slices.Index(seen, v); at >= 0 {
			choices[i] = first + at
		}
	}
	return choices
}

// rank sets the usable and the usual options, from the outcome of the column's own
// checks for each.
func (f *field) rank(outcomeFor func(option int) outcome) {
	var certain, possible []int
	for i := range f.options {
		switch o := outcomeFor(i); {
		case f.kept, o&^passes == 0:
			certain = append(certain, i)
		case o&passes != 0:
			possible = append(possible, i)
		}
	}
	byTier := func(a, b int) int { return int(f.options[a].tier - f.options[b].tier) }
	slices.SortStableFunc(certain, byTier)
	values := slices.DeleteFunc(slices.Clone(certain), func(i int) bool { return i == f.null })
	// Use an option that passes on only some rows if nothing but NULL passes on all. A
	// foreign key can only take its parents' values, so it does so more readily.
	if len(possible) > 0 && (len(values) == 0 || f.ref != nil && f.options[values[0]].tier > tierListed) {
		values, certain = possible[:1], append(possible[:1:1], certain...)
	}
	f.usable = certain
	if !slices.Contains(f.usable, f.null) {
		f.nullRate = 0
	}
	if len(values) == 0 {
		values = certain
	}
	for i, choice := range values {
		best, this := f.options[values[0]].tier, f.options[choice].tier
		if i == 0 || this == tierListed && best != tierNatural {
			f.usual = append(f.usual, choice)
			f.weight += f.options[choice].weight
		}
	}
}

// start returns the option that row n takes unless a condition needs another.
func (f *field) start(n int) int {
	if f.nullRate > 0 && randomBelow(f.traits.seed+1, n, 100) < f.nullRate {
		return f.null
	}
	if len(f.usual) == 1 {
		return f.usual[0]
	}
	if f.distribution != nil && len(f.distribution.Frequencies) > 0 && f.listed() {
		return f.drawnLabel(n)
	}
	share := evenlyBelow(f.traits.seed, n, f.weight)
	if f.weight > max(len(f.usual), 64) { // steps of the golden ratio spread even a few rows evenly
		share = int((f.traits.seed + uint64(n)*golden) >> 32 * uint64(f.weight) >> 32)
	}
	for _, choice := range f.usual {
		if share -= f.options[choice].weight; share < 0 {
			return choice
		}
	}
	return f.usual[0]
}

// listed reports whether the column holds one of a few constants.
func (f *field) listed() bool {
	return !slices.ContainsFunc(f.usual, func(i int) bool { return !f.options[i].constant })
}
