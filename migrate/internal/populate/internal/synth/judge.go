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
	predicate *rule
	avoid     *puzzle // takes a row out of a partial index
	index     pg.Index
	taken     map[string]bool
}

func (g *generator) addUnique(ix pg.Index, predicate *rule) {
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
		for _, f := range u.keys {
			f.constrained = true
		}
	}
}

func (g *generator) fieldsIn(sql string) ([]*field, bool) {
	tree, err := sqltext.ParseExpr(sql)
	if err != nil {
		return nil, false
	}
	return g.fieldsOf(tree)
}

// assured reports whether one of the index's columns differs in every new row.
func (g *generator) assured(u *unique) bool {
	return !strings.Contains(u.index.Definition, ") NULLS NOT DISTINCT") && slices.ContainsFunc(u.index.Keys, func(key pg.Key) bool {
		f := g.byName[key.Column]
		return f != nil && f.open() && !f.mentioned && !f.configured && f.link == nil && f.shape.natural().distinct
	})
}

// readTaken notes the entries of the rows that the table holds already.
func (g *generator) readTaken(ctx context.Context) error {
	for _, u := range g.uniques {
		result := g.conn.ExecParams(ctx, "SELECT "+u.sql+" FROM "+From(g.Table), nil, nil, nil, nil).Read()
		if result.Err != nil {
			return result.Err
		}
		for _, values := range result.Rows {
			u.taken[string(values[0])] = true
		}
	}
	return nil
}

// judge returns the rows that satisfy every rule, after mending those it can.
func (g *generator) judge(ctx context.Context, rows []*row) ([]*row, error) {
	// What the server said of constants holds for every row.
	checks := slices.DeleteFunc(slices.Clone(g.checks), func(c *rule) bool {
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
		var linked, again []*row
		var values [][]string
		for _, r := range pending {
			if l := g.render(r); l != nil {
				g.blame(l.fields, "no row of "+l.Parent+" suits its foreign key")
				g.redraw(r, l.ends(), round)
				again = append(again, r)
			} else if r.valid = len(expressions) == 0; !r.valid {
				linked, values = append(linked, r), append(values, r.pick(fields))
			}
		}
		verdicts, err := g.evaluate(ctx, fields, expressions, values, nil)
		if err != nil {
			return nil, err
		}
		for i, r := range linked {
			if r.valid = g.admit(r, checks, verdicts[i], fields, round); !r.valid {
				again = append(again, r)
			}
		}
		// A table can be full, as one with a key of two letters is.
		if stalled++; len(again) < 50 || len(again) < len(pending)*98/100 {
			stalled = 0
		}
		slices.SortFunc(again, func(a, b *row) int { return a.n - b.n })
		pending = again
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return !r.valid }), nil
}

// admit accepts a row on the server's verdict, or else changes it for the next round.
func (g *generator) admit(r *row, checks []*rule, verdict [][]byte, fields []*field, round int) bool {
	if verdict == nil {
		g.blame(fields, "its constraints raise an error on every value tried")
		for _, c := range checks {
			g.puzzles[c].solve(r, true)
		}
		g.redraw(r, fields, round)
		return false
	}
	ok := true
	for i, c := range checks {
		if outcomeOf(verdict, i)&passes == 0 {
			g.blame(c.fields, "no values were found that satisfy "+c.name)
			g.mend(r, c, round)
			ok = false
		}
	}
	entries := verdict[len(checks):]
	for i, u := range g.uniques {
		if !ok || entries[i] == nil || !u.taken[string(entries[i])] {
			continue
		}
		g.blame(u.keys, "no more values were found for "+u.name)
		g.problem.Full = true
		// Leaving one partial index can mean entering another, so later rounds shake the row up.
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

// mend moves a row that failed a check to options that are sure to pass it.
func (g *generator) mend(r *row, c *rule, round int) {
	before := slices.Clone(r.choices)
	for _, f := range c.fields {
		if len(c.fields) == 1 || f.shape.typ.Category != "N" || f.options[r.choices[f.index]].tier != tierNatural {
			continue
		}
		// Natural numbers are in no order with each other, so let none stay.
		if i := slices.IndexFunc(f.usable, func(i int) bool { return f.options[i].tier == tierRelated }); i >= 0 {
			r.choices[f.index] = f.usable[i]
		}
	}
	// Another parent is better than none.
	retry := round < 3 && slices.ContainsFunc(c.fields, func(f *field) bool { return f.link != nil })
	if retry || !g.puzzles[c].solve(r, true) || slices.Equal(before, r.choices) {
		copy(r.choices, before)
		g.redraw(r, c.fields, round)
	}
}

// redraw gives fields other values, and in later rounds other options too.
func (g *generator) redraw(r *row, fields []*field, round int) {
	for _, f := range fields {
		// A key stays if something else can give way, since other tables join on it.
		if f.kept || f.shape.unique && len(fields) > 1 && round < 6 {
			continue
		}
		r.attempts[f.index]++
		n := r.n + r.attempts[f.index]*g.Rows
		switch {
		case round >= 2 && round%2 == 0 && f.mentioned:
			r.choices[f.index] = f.usable[below(f.shape.seed, n, len(f.usable))]
		case round >= 2 && round%2 == 0 && f.null != undecided && f.link == nil:
			r.choices[f.index] = f.null
		default:
			r.choices[f.index] = f.start(1 + below(f.shape.seed, n, 1<<30))
		}
	}
	g.obey(r)
}
