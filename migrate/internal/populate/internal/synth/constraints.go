package synth

import (
	"slices"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// goal is a condition that a share of the rows should meet.
type goal struct {
	cond    *condition
	solver  *solver
	applies func(n int) bool
}

// addConditions turns the table's constraints, indexes and partitions into conditions.
func (g *generator) addConditions() {
	for _, c := range g.spec.Table.Constraints {
		if c.Kind == pg.Check {
			g.addCheck("constraint "+c.Name, c.Expression)
		}
	}
	for _, f := range g.fields {
		column := sqltext.Ident(f.column.Name)
		for _, c := range g.spec.Catalog.DomainChecks(f.column) {
			g.addCheck("domain "+c.Name, c.Expression)
		}
		// For types whose limits are not read here, test that the value can be cast at all.
		typ, natural := f.traits.typ, f.traits.natural()
		inner := typ.Category == "A" && len(g.spec.Catalog.Domains(typ.Element)) > 0
		if inner || typ.Kind == "c" || natural.at == nil && natural.labels == nil && f.ref == nil {
			g.addCheck("type "+typ.SQL, raisesNoError(column))
		}
		if inner {
			for _, domain := range g.spec.Catalog.Domains(typ.Element) {
				f.hints.add(hintsIn(domain.Checks...))
			}
		}
	}
	for _, c := range g.spec.Table.Columns {
		if !c.Generated {
			continue
		}
		g.addCheck("generated column "+c.Name, raisesNoError(sqltext.Ident(c.Name)))
		if c.NotNull {
			g.addCheck("generated column "+c.Name, sqltext.Ident(c.Name)+" IS NOT NULL")
		}
		for _, f := range g.derived[c.Name] {
			f.hints.add(hintsIn(c.Default))
		}
	}
	if g.spec.Partitions != "" {
		g.addCheck("the partition bounds", g.spec.Partitions)
	}
	g.addGoal(g.spec.Preferred, func(n int) bool { return n%10 != 0 })
	for _, filter := range g.spec.Filters {
		g.addGoal(filter.SQL, func(n int) bool { return (n-1)%32 == filter.Group%32 })
	}
	for _, filter := range g.spec.Constants {
		g.addConstants(filter)
	}
	for _, ix := range g.spec.Table.Indexes {
		g.addIndex(ix)
	}
}

// backlogOdds is how many rows of a crowd there are for each that meets a partial
// index's predicate or a query's constants: a queue's backlog.
const backlogOdds = 6

// addConstants has some rows meet a query's constants: two of the first rows, the
// same in each of the query's tables, and others here and there.
func (g *generator) addConstants(filter Filter) {
	const firstRows, odds = 128, 64
	c := g.newCondition("", filter.SQL)
	if c == nil {
		return
	}
	seed := hashText(filter.SQL)
	applies := func(n int) bool {
		switch {
		case n <= firstRows:
			return (n-1)%(firstRows/2) == filter.Group%(firstRows/2)
		case g.crowd(n) > 0:
			return randomBelow(seed, n, backlogOdds) == 0
		}
		return randomBelow(seed, n, odds) == 0
	}
	if slices.ContainsFunc(c.fields, func(f *field) bool { return f.traits.unique }) {
		// One row can have such a value. It is among the last, which no other row refers to.
		applies = func(n int) bool { return n == g.spec.Rows-randomBelow(seed, 0, max(g.spec.Rows/fanOut, 1)) }
	}
	g.constants = append(g.constants, goal{cond: c, applies: applies})
}

func (g *generator) addIndex(ix pg.Index) {
	for _, key := range ix.Keys {
		if key.Column != "" {
			continue
		}
		sql := raisesNoError(key.Expression)
		if ix.Predicate != "" {
			sql = "(" + ix.Predicate + ") IS NOT TRUE OR " + sql
		}
		g.addCheck("index "+ix.Name, sql)
		if len(hintsIn(key.Expression).members) > 0 {
			g.addGoal(raisesNoError(key.Expression), func(int) bool { return true })
		}
	}
	seed := hashText(ix.Predicate)
	predicate := g.addGoal(ix.Predicate, func(n int) bool {
		return evenlyBelow(seed, n, 16) == 0 || g.crowd(n) > 0 && randomBelow(seed, n, backlogOdds) == 0
	})
	if ix.Unique {
		g.addUnique(ix, predicate)
	}
}

func (g *generator) addCheck(name, sql string) {
	if c := g.newCondition(name, sql); c != nil {
		g.checks = append(g.checks, c)
	}
}

func (g *generator) addGoal(sql string, applies func(n int) bool) *condition {
	if sql == "" {
		return nil
	}
	c := g.newCondition("", sql)
	if c != nil {
		g.goals = append(g.goals, goal{cond: c, applies: applies})
	}
	return c
}

// raisesNoError returns a condition that fails only if the expression raises an
// error, and is true if the expression has a value.
func raisesNoError(expression string) string {
	return "pg_column_size(" + expression + ") IS NOT NULL OR NULL"
}

func hintsIn(expressions ...string) (h hints) {
	for _, sql := range expressions {
		if tree, err := sqltext.ParseExpr(sql); err == nil {
			h.add(findHints(tree))
		}
	}
	return h
}
