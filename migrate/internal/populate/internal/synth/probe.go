package synth

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// maxCombinations bounds the combinations of options tried on one atom.
const maxCombinations = 3000

// Refusal is [pg.Refusal] without the errors that say nothing about the rows: a
// deadlock, a cancellation and an internal error. To drop rows for those would
// make the data differ from run to run.
func Refusal(err error) *pgconn.PgError {
	if pg.Code(err).In("40", "57", "XX") {
		return nil
	}
	return pg.Refusal(err)
}

// evaluate has the server compute text expressions over rows of values for the
// fields. A row on which they raise an error has a nil result, and so have its
// neighbours that have the same number in groups, which may be nil.
func (g *generator) evaluate(ctx context.Context, fields []*field, expressions []string, rows [][]string, groups []int) ([][][]byte, error) {
	arrays, names, casts := []string{"$1::text[]"}, []string{"c0"}, []string{"c0"}
	for i, f := range fields {
		arrays, names = append(arrays, fmt.Sprintf("$%d::text[]", i+2)), append(names, fmt.Sprint("c", i+1))
		casts = append(casts, fmt.Sprintf("c%d::%s AS %s", i+1, f.baseType(), sqltext.Ident(f.column.Name)))
	}
	columns := []string{"*"}
	for _, c := range g.spec.Table.Columns {
		if inputs, ok := g.derived[c.Name]; ok && !slices.ContainsFunc(inputs, func(f *field) bool { return !slices.Contains(fields, f) }) {
			columns = append(columns, fmt.Sprintf("(%s)::%s AS %s", c.Default, c.TypeName, sqltext.Ident(c.Name)))
		}
	}
	if len(fields) > 0 { // the first array only counts the rows
		casts = casts[1:]
	}
	sql := fmt.Sprintf("SELECT %s FROM (SELECT %s FROM (SELECT %s FROM unnest(%s) u (%s)) r) r", strings.Join(expressions, ", "),
		strings.Join(columns, ", "), strings.Join(casts, ", "), strings.Join(arrays, ", "), strings.Join(names, ", "))

	results := make([][][]byte, len(rows))
	budget := 1000 // errors to trace to their rows, before whole runs of rows are given up
	var run func(from, to int) error
	run = func(from, to int) error {
		params := [][]byte{[]byte("{" + strings.Repeat("0,", to-from-1) + "0}")}
		for i := range fields {
			params = append(params, []byte(sqltext.Array(Column(rows[from:to], i))))
		}
		result := g.conn.ExecParams(ctx, sql, params, nil, nil, nil).Read()
		if Refusal(result.Err) == nil {
			copy(results[from:to], result.Rows)
			return result.Err
		}
		middle := (from + to) / 2
		if groups != nil {
			middle, _ = slices.BinarySearch(groups, (groups[from]+groups[to-1]+1)/2)
		}
		if budget--; middle <= from || budget < 0 {
			return nil
		}
		if err := run(from, middle); err != nil {
			return err
		}
		return run(middle, to)
	}
	if len(rows) == 0 {
		return nil, nil
	}
	return results, run(0, len(rows))
}

// Column returns the i-th value of each row.
func Column(rows [][]string, i int) []string {
	values := make([]string, len(rows))
	for j, row := range rows {
		values[j] = row[i]
	}
	return values
}

// probe learns what the atoms give for each option, and ranks the options.
func (g *generator) probe(ctx context.Context) error {
	if err := g.probeField(ctx, nil); err != nil {
		return err
	}
	// The columns of foreign keys come last, since their values depend on the others.
	for _, ref := range append([]*reference{nil}, g.refs...) {
		if ref != nil && ref.fk.Self && len(ref.fk.Keys) == 0 { // an empty table has no parent for the sample rows
			first := g.sample()
			g.renderSome(first, ref.targets)
			ref.addParents([]*row{first})
			defer ref.clearParents()
		}
		for _, f := range g.fields {
			if f.ref != ref {
				continue
			}
			if err := g.probeField(ctx, f); err != nil {
				return err
			}
			if f.rank(func(option int) outcome { return g.checkOutcome(f, option) }); len(f.usable) == 0 && f.open() {
				return g.noValue(f)
			}
		}
	}
	for _, a := range g.atomOrder {
		if len(a.fields) > 1 {
			if err := g.probeAtom(ctx, a, combine(a.fields), 5); err != nil {
				return err
			}
		}
	}
	return nil
}

// probeField tries every option on the atoms that read f alone, or no field if f is nil.
func (g *generator) probeField(ctx context.Context, f *field) error {
	var fields []*field
	combinations := [][]int{nil}
	if f != nil {
		fields, combinations = []*field{f}, nil
		for i := range f.options {
			combinations = append(combinations, []int{i})
		}
	}
	for _, a := range g.atomOrder {
		if slices.Equal(a.fields, fields) {
			if err := g.probeAtom(ctx, a, combinations, 12); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkOutcome returns what the checks on f alone make of an option.
func (g *generator) checkOutcome(f *field, option int) (all outcome) {
	choices := make([]int, len(g.fields))
	choices[f.index] = option
	for _, c := range g.checks {
		if len(c.fields) == 1 && c.fields[0] == f {
			o := c.formula.eval(choices)
			if all |= o; o&passes == 0 {
				return isFalse
			}
		}
	}
	return all
}

// sample returns an ordinary first row, on which to try options.
func (g *generator) sample() *row {
	r := g.newRow(1)
	r.sample = true
	for _, f := range g.fields {
		if len(f.usual) > 0 {
			r.choices[f.index] = f.usual[0]
		}
	}
	return r
}

// combine returns the combinations of usable options to try on an atom,
// leaving out each field's worst until they are few enough.
func combine(fields []*field) [][]int {
	lists := make([][]int, len(fields))
	for i, f := range fields {
		lists[i] = slices.Clone(f.usable)
	}
	var size float64
	for {
		size = 1
		longest, at := -1, -1
		for i, list := range lists {
			size *= float64(len(list))
			spare := len(list) - 1
			for spare >= 0 && (list[spare] == fields[i].null || fields[i].kept || slices.Contains(fields[i].usual, list[spare])) {
				spare--
			}
			if spare >= 0 && (longest < 0 || len(list) > len(lists[longest])) {
				longest, at = i, spare
			}
		}
		if size <= maxCombinations || longest < 0 {
			break
		}
		lists[longest] = slices.Delete(lists[longest], at, at+1)
	}
	// An atom over very many columns is nearly always about which one is not
	// NULL, so stay close to each list's last option.
	changes := len(fields)
	if size > 10*maxCombinations {
		changes = 2
	}
	var all [][]int
	var extend func(prefix []int, changes int)
	extend = func(prefix []int, changes int) {
		if len(prefix) == len(lists) {
			all = append(all, slices.Clone(prefix))
			return
		}
		list := lists[len(prefix)]
		for i, choice := range list {
			if i == len(list)-1 {
				extend(append(prefix, choice), changes)
			} else if changes > 0 && len(all) < 10*maxCombinations {
				extend(append(prefix, choice), changes-1)
			}
		}
	}
	extend(nil, changes)
	return all
}

// probeAtom evaluates an atom for each combination of options, on a few rows from all over the table.
func (g *generator) probeAtom(ctx context.Context, a *atom, combinations [][]int, samples int) error {
	var rows [][]string
	var owners []int
	r := g.sample()
	for i, choices := range combinations {
		a.results = append(a.results, result{choices: choices})
		constant := true
		for j, f := range a.fields {
			r.choices[f.index] = choices[j]
			constant = constant && f.options[choices[j]].constant
		}
		for sample := range samples {
			r.n = g.spec.Rows - sample*(g.spec.Rows-2)/(samples-1)
			if sample%(samples-1) != 0 {
				r.n -= randomBelow(0, sample, g.spec.Rows/samples+1)
			}
			r.n = max(r.n, 1)
			g.renderSome(r, a.fields)
			rows, owners = append(rows, r.pick(a.fields)), append(owners, i)
			if constant {
				break
			}
		}
	}
	results, err := g.evaluate(ctx, a.fields, []string{"(" + a.sql + ")"}, rows, owners)
	for i, values := range results {
		a.results[owners[i]].outcome |= outcomeOf(values, 0)
	}
	return err
}

func outcomeOf(values [][]byte, i int) outcome {
	switch {
	case values == nil:
		return raises
	case values[i] == nil:
		return isNull
	case values[i][0] == 't':
		return isTrue
	}
	return isFalse
}
