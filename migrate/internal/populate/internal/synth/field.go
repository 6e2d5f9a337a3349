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
	shape  shape

	mentioned   bool // by a rule
	constrained bool // by a check or a unique index
	hints       hints
	options     []option
	usable      []int // the options that the column's own rules may accept, best first
	usual       []int // the options that rows start from
	weight      int   // of the usual options together
	null        int   // the option that is NULL, or undecided
	initial     int   // the option that is the default, for a few rows; or undecided
	nullRate    int   // per cent of the rows that start as NULL

	link       *link // the foreign key that supplies the natural values
	configured bool  // the user supplies them
	kept       bool  // the table holds them already
}

// open reports whether the column's values are still to be chosen.
func (f *field) open() bool { return !f.kept }

func newShape(cat *pg.Catalog, t *pg.Table, c *pg.Column, span int) shape {
	s := shape{cat: cat, name: splitName(c.Name), seed: hashText(c.Name), span: span}
	if c.Default != "" {
		if tree, err := sqltext.ParseExpr(c.Default); err == nil {
			s.initial, _ = constant(tree)
		}
	}
	s.unique = c.Identity != "" || strings.HasPrefix(c.Default, "nextval(")
	if s.unique {
		s.name = name{"id"}
	}
	s.unique = s.unique || isKey(t, []string{c.Name})
	return s.as(c.Type, c.Modifier)
}

// isKey reports whether no two rows of t may agree on all the columns.
func isKey(t *pg.Table, columns []string) bool {
	return slices.ContainsFunc(t.Indexes, func(ix pg.Index) bool {
		return ix.Unique && ix.Predicate == "" &&
			!slices.ContainsFunc(ix.Keys, func(k pg.Key) bool { return !slices.Contains(columns, k.Column) })
	})
}

func (f *field) nullable() bool {
	return !f.column.NotNull && !slices.ContainsFunc(f.shape.cat.Domains(f.column.Type), func(t *pg.Type) bool { return t.NotNull })
}

// cast returns the column's type without its domains, whose checks are rules here.
func (f *field) cast() string {
	if len(f.shape.cat.Domains(f.column.Type)) > 0 {
		return f.shape.typ.SQL
	}
	return f.column.TypeName
}

// offer lists the column's options, once the rules have given their hints.
func (f *field) offer() {
	switch {
	case f.kept, f.configured:
		return
	case f.link != nil:
		f.options = f.link.options(f)
	default:
		f.options = f.shape.naturalOptions()
		if f.mentioned {
			f.options = append(f.options, f.shape.alternatives(f.hints)...)
		}
		// Queries spell out states, and the default is the one state that the schema gives away.
		if s := f.shape; s.initial != "" && s.typ.Category == "S" && s.name.state() && !s.unique && !f.constrained {
			f.initial = len(f.options)
			f.options = append(f.options, fixed(tierLast, s.initial))
		}
	}
	if !f.nullable() {
		return
	}
	f.null = len(f.options)
	f.options = append(f.options, fixed(tierNull, Null))
	switch name := f.shape.name; {
	case name.tombstone() && f.shape.typ.Name != "bool":
		f.nullRate = 90
	case f.shape.typ.Category == "D" && !name.expiry() && !name.has("created inserted updated modified") && f.column.Default == "":
		f.nullRate = 20
	}
}

// keep makes options of the values that a column holds, and returns each row's.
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

// rank sorts out the options by what the column's own rules make of each.
func (f *field) rank(verdict func(option int) outcome) {
	var certain, possible []int
	for i := range f.options {
		switch o := verdict(i); {
		case f.kept, o&^passes == 0:
			certain = append(certain, i)
		case o&passes != 0:
			possible = append(possible, i)
		}
	}
	byTier := func(a, b int) int { return int(f.options[a].tier - f.options[b].tier) }
	slices.SortStableFunc(certain, byTier)
	values := slices.DeleteFunc(slices.Clone(certain), func(i int) bool { return i == f.null })
	// A foreign key has only its parents to offer, so it keeps them if some may do.
	if len(possible) > 0 && (len(values) == 0 || f.link != nil && f.options[values[0]].tier > tierListed) {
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

// start returns the option that row n takes unless a rule objects.
func (f *field) start(n int) int {
	if f.nullRate > 0 && below(f.shape.seed+1, n, 100) < f.nullRate {
		return f.null
	}
	if f.initial != undecided && n <= 50 && n%10 == 7 {
		return f.initial
	}
	if len(f.usual) == 1 {
		return f.usual[0]
	}
	share := deal(f.shape.seed, n, f.weight)
	if f.weight > max(len(f.usual), 64) { // steps of the golden ratio spread even a few rows evenly
		share = int((f.shape.seed + uint64(n)*golden) >> 32 * uint64(f.weight) >> 32)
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
