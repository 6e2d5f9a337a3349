package synth

import (
	"slices"

	"github.com/planguard/planguard/planguard/pg"
)

// Production's keys are uneven: one tenant has most of the orders. A column is
// made so by letting many rows take the value that belongs to one row number.

// Distribution is how a column's values are spread in production, as pg_stats has it.
type Distribution struct {
	// Distinct is the number of values, or minus their share of the rows.
	Distinct  float64
	NullShare float64
	// Frequencies are the shares of the commonest values, largest first. Values
	// names them, if it is known what they are.
	Frequencies []float64
	Values      []string
}

// Without a Distribution, a table has two crowds of rows. In a crowd, every column
// that can repeat holds one value. So each has two large keys beside its rare ones,
// the large keys of one crowd go together, and those of different crowds never do.
const (
	crowdSeed = 0xc0ffee
	// The crowds' sizes, in per cent of the table. They lie among its last four fifths,
	// so that the first rows, which other tables refer to, stay ordinary.
	firstCrowd, secondCrowd = 12, 8
)

// crowd returns 1 or 2 for a row of a crowd, and 0 for any other.
func (g *generator) crowd(n int) int {
	switch draw := randomBelow(crowdSeed, n, 80); {
	case n <= g.spec.Rows/fanOut || draw >= firstCrowd+secondCrowd:
		return 0
	case draw < firstCrowd:
		return 1
	}
	return 2
}

// largeKey returns the row number whose values are the table's i-th large keys. It
// differs from table to table, or a join of three children of one parent would
// multiply three crowds.
func (g *generator) largeKey(i int) int {
	referenced := max(g.spec.Rows/fanOut, 1)
	first := referenced / 8 // past the rows that rare values are taken from
	return 1 + (first+2*randomBelow(hashText(g.spec.Table.Name), 0, max(referenced/5, 1))+i)%referenced
}

// canRepeat reports whether a column may have large keys. Times, prose and secrets have none.
func (f *field) canRepeat(t *pg.Table) bool {
	exclusive := slices.ContainsFunc(t.Constraints, func(c pg.Constraint) bool {
		return c.Kind == pg.Exclusion && slices.Contains(c.Columns, f.column.Name)
	})
	if f.traits.unique || f.configured || f.kept || exclusive {
		return false
	}
	typ := f.traits.typ
	return f.ref != nil || !f.traits.name.prose() && !f.traits.name.secret() && !f.traits.name.ancestor() &&
		(slices.Contains([]string{"S", "N", "A", "I"}, typ.Category) || slices.Contains([]string{"uuid", "bytea", "json", "jsonb"}, typ.Name))
}

// spread decides which columns repeat, once the foreign keys and unique indexes are known.
func (g *generator) spread() {
	for _, f := range g.fields {
		if d, known := g.spec.Distributions[f.column.Name]; known && !f.configured && f.open() {
			f.distribution = &d
		}
		f.repeats = f.canRepeat(g.spec.Table)
	}
	for _, u := range g.uniques {
		keys := slices.DeleteFunc(slices.Clone(u.keys), func(f *field) bool { return !f.repeats })
		distinct := slices.ContainsFunc(u.keys, func(f *field) bool { return f.traits.unique || f.traits.typ.Category == "D" })
		switch {
		case distinct:
		case len(keys) > 1:
			g.takeTurns = append(g.takeTurns, keys)
		case len(keys) == 1 && (u.predicate == nil || keys[0].ref == nil):
			keys[0].repeats = false
		}
	}
}

// valueNumber returns the row number whose value the field takes in r, and whether that is shared with many rows.
func (g *generator) valueNumber(r *row, f *field) (n int, shared bool) {
	switch attempts := r.attempts[f.index]; {
	case attempts > 0 || r.sample || !f.repeats:
		return r.n + attempts*g.spec.Rows, false
	case f.distribution != nil:
		return g.drawnNumber(r.n, f), true
	}
	crowd := g.crowd(r.n)
	if crowd == 0 {
		return r.n, false
	}
	// The columns of a unique key cannot all be large in one row, so they take turns
	// at being rare. The last has two turns, since it is the likeliest to be so.
	for _, keys := range g.takeTurns {
		if keys[min(randomBelow(crowdSeed+1, r.n, len(keys)+1), len(keys)-1)] == f {
			return r.n, false
		}
	}
	return g.largeKey(crowd - 1), true
}

// drawnNumber follows a column's distribution.
func (g *generator) drawnNumber(n int, f *field) int {
	const own = 50 // the first rows keep their own numbers, so that tables join there
	d := f.distribution
	distinct := int(d.Distinct)
	if d.Distinct <= 0 {
		distinct = int(-d.Distinct * float64(g.spec.Rows))
	}
	distinct = min(max(distinct, len(d.Frequencies), 1), g.spec.Rows)
	common := min(len(d.Frequencies), distinct)
	// The common values have the numbers just below last, and the others all the rest.
	last := min(distinct, g.largeKey(0)+common)
	switch i := d.draw(f.traits.seed, n); {
	case n <= min(own, last-common):
		return n
	case i < common:
		return last - i
	case distinct == common:
		return last
	}
	other := 1 + (n-1)%(distinct-common)
	if other > last-common {
		other += common
	}
	return other
}

// draw returns which of the common values row n has if it is not NULL, or their count for another value.
func (d *Distribution) draw(seed uint64, n int) int {
	share := float64((seed+uint64(n)*golden)>>11) / (1 << 53) * (1 - d.NullShare)
	for i, frequency := range d.Frequencies {
		if share -= frequency; share < 0 {
			return i
		}
	}
	return len(d.Frequencies)
}

// drawnLabel follows the distribution of a column that holds one of a few constants,
// and returns the option for row n. Frequencies without values go to the labels in order.
func (f *field) drawnLabel(n int) int {
	d := f.distribution
	i := d.draw(f.traits.seed, n)
	if n <= len(f.usual) { // every label has a row
		return f.usual[n-1]
	}
	if i < len(d.Values) {
		for _, option := range f.usual {
			if label := f.options[option].at(n); label == d.Values[i] || f.traits.typ.Name == "bool" && label[:1] == d.Values[i] {
				return option
			}
		}
	}
	if others := len(f.usual) - len(d.Frequencies); i == len(d.Frequencies) && others > 0 {
		i += n % others
	}
	return f.usual[i%len(f.usual)]
}
