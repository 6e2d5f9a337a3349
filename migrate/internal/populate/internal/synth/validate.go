package synth

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// maxRounds bounds how often a row is drawn.
const maxRounds = 40

// unique is a unique index that rows could violate.
type unique struct {
	name      string
	sql       string   // a row's entry as text, or NULL if it cannot conflict
	keys      []*field // what the entry is made of
	fields    []*field // those and the predicate's
	predicate *condition
	avoid     *solver // takes a row out of a partial index
	index     pg.Index
	taken     map[string]bool // the entries in use
}

func (g *generator) addUnique(ix pg.Index, predicate *condition) {
	var keys, conditions []string
	for _, key := range ix.Keys {
		keys = append(keys, "("+key.Expression+")")
	}
	list := strings.Join(keys, ", ")
	conditions = append(conditions, "true")
	if !strings.Contains(ix.Definition, ") NULLS NOT DISTINCT") {
		conditions = append(conditions, "num_nulls("+list+") = 0")
	}
	if ix.Predicate != "" {
		conditions = append(conditions, "("+ix.Predicate+")")
	}
	u := &unique{name: "unique index " + ix.Name, predicate: predicate, index: ix, taken: map[string]bool{}}
	u.sql = fmt.Sprintf("CASE WHEN %s THEN ROW(%s)::text END", strings.Join(conditions, " AND "), list)
	var known bool
	u.keys, _ = g.fieldsIn("ROW(" + list + ")")
	if u.fields, known = g.fieldsIn(u.sql); known && slices.ContainsFunc(u.fields, (*field).open) {
		g.uniques = append(g.uniques, u)
	}
}

func (g *generator) fieldsIn(sql string) ([]*field, bool) {
	tree, err := sqltext.ParseExpr(sql)
	if err != nil {
		return nil, false
	}
	return g.fieldsOf(tree)
}

// alwaysDistinct reports whether one of the index's columns differs in every new row.
func (g *generator) alwaysDistinct(u *unique) bool {
	return !strings.Contains(u.index.Definition, ") NULLS NOT DISTINCT") && slices.ContainsFunc(u.index.Keys, func(key pg.Key) bool {
		f := g.byName[key.Column]
		return f != nil && f.open() && !f.mentioned && !f.configured && f.ref == nil && !f.repeats && f.traits.natural().distinct
	})
}

// readTaken notes the entries of the rows that the table holds already.
func (g *generator) readTaken(ctx context.Context) error {
	for _, u := range g.uniques {
		result := g.conn.ExecParams(ctx, "SELECT "+u.sql+" FROM "+From(g.spec.Table), nil, nil, nil, nil).Read()
		if result.Err != nil {
			return result.Err
		}
		for _, values := range result.Rows {
			u.taken[string(values[0])] = true
		}
	}
	return nil
}

// validate has the server test the rows against the checks and unique indexes. It
// draws failing rows again for some rounds, and returns those that pass.
func (g *generator) validate(ctx context.Context, rows []*row) ([]*row, error) {
	// A check on one column need not be sent if every row has a constant there, since
	// probing has tested those.
	checks := slices.DeleteFunc(slices.Clone(g.checks), func(c *condition) bool {
		f := c.fields[0]
		return len(c.fields) == 1 && f.open() && !slices.ContainsFunc(rows, func(r *row) bool { return !f.options[r.choices[f.index]].constant })
	})
	var fields []*field
	var expressions []string
	for _, c := range checks {
		fields, expressions = appendNew(fields, c.fields...), append(expressions, "("+c.sql+")")
	}
	for _, u := range g.uniques {
		fields, expressions = appendNew(fields, u.fields...), append(expressions, u.sql)
	}

	pending := rows
	for round, stalled := 0, 0; round < maxRounds && stalled < 4 && len(pending) > 0; round++ {
		var resolved, again []*row
		var values [][]string
		for _, r := range pending {
			if ref := g.render(r); ref != nil {
				g.noteRejection(ref.fields, "no row of "+ref.fk.Parent+" suits its foreign key")
				g.redraw(r, ref.fieldsToRedraw(), round)
				again = append(again, r)
			} else if r.valid = len(expressions) == 0; !r.valid {
				resolved, values = append(resolved, r), append(values, r.pick(fields))
			}
		}
		results, err := g.evaluate(ctx, fields, expressions, values, nil)
		if err != nil {
			return nil, err
		}
		for i, r := range resolved {
			if r.valid = g.accept(r, checks, results[i], fields, round); !r.valid {
				again = append(again, r)
			}
		}
		// Give up after a few rounds that gain almost nothing: a short key may have no values left.
		if stalled++; len(again) < 50 || len(again) < len(pending)*98/100 {
			stalled = 0
		}
		slices.SortFunc(again, func(a, b *row) int { return a.n - b.n })
		pending = again
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return !r.valid }), nil
}

// accept reports whether the row is valid, given the server's result for each check
// and then each unique index. If it is not, the row is changed for the next round.
func (g *generator) accept(r *row, checks []*condition, results [][]byte, fields []*field, round int) bool {
	if results == nil {
		g.noteRejection(fields, "its constraints raise an error on every value tried")
		for _, c := range checks {
			g.solvers[c].solve(r, true)
		}
		g.redraw(r, fields, round)
		return false
	}
	ok := true
	for i, c := range checks {
		if outcomeOf(results, i)&passes == 0 {
			g.noteRejection(c.fields, "no values were found that satisfy "+c.name)
			g.repair(r, c, round)
			ok = false
		}
	}
	entries := results[len(checks):]
	for i, u := range g.uniques {
		if !ok || entries[i] == nil || !u.taken[string(entries[i])] {
			continue
		}
		g.noteRejection(u.keys, "no more values were found for "+u.name)
		g.problem.Full = true
		// Leaving one partial index can mean entering another, so later rounds also draw the
		// predicate's columns again.
		if round >= 3 && round%2 == 1 && u.avoid != nil {
			g.redraw(r, u.fields, round)
		} else if before := slices.Clone(r.choices); u.avoid == nil || !u.avoid.solve(r, true) || slices.Equal(before, r.choices) {
			g.redraw(r, u.keys, round)
		}
		ok = false
	}
	for i, u := range g.uniques {
		if ok && entries[i] != nil {
			u.taken[string(entries[i])] = true
		}
	}
	return ok
}

// repair moves a row that failed a check to options that are sure to pass it, or else
// draws the check's columns again.
func (g *generator) repair(r *row, c *condition, round int) {
	before := slices.Clone(r.choices)
	for _, f := range c.fields {
		if len(c.fields) == 1 || f.traits.typ.Category != "N" || f.options[r.choices[f.index]].tier != tierNatural {
			continue
		}
		// The natural values of two number columns are in no fixed order, so a comparison
		// between them needs options that are.
		if i := slices.IndexFunc(f.usable, func(i int) bool { return f.options[i].tier == tierRelated }); i >= 0 {
			r.choices[f.index] = f.usable[i]
		}
	}
	// The solver would pass a check on a foreign key by making it NULL, so early rounds
	// try other parent rows first.
	retry := round < 3 && slices.ContainsFunc(c.fields, func(f *field) bool { return f.ref != nil })
	if retry || !g.solvers[c].solve(r, true) || slices.Equal(before, r.choices) {
		copy(r.choices, before)
		g.redraw(r, c.fields, round)
	}
}

// redraw gives fields other values, and in later rounds other options too.
func (g *generator) redraw(r *row, fields []*field, round int) {
	for _, f := range fields {
		// Other tables join on a key, so early rounds change only the columns beside it.
		if f.kept || f.traits.unique && len(fields) > 1 && round < 6 {
			continue
		}
		r.attempts[f.index]++
		n := r.n + r.attempts[f.index]*g.spec.Rows
		switch {
		case round >= 2 && round%2 == 0 && f.mentioned:
			r.choices[f.index] = f.usable[randomBelow(f.traits.seed, n, len(f.usable))]
		case round >= 2 && round%2 == 0 && f.null != undecided && f.ref == nil:
			r.choices[f.index] = f.null
		default:
			r.choices[f.index] = f.start(1 + randomBelow(f.traits.seed, n, 1<<30))
		}
	}
	g.satisfyChecks(r)
}
