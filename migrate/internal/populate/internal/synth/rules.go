package synth

import (
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// goal is a condition that a share of the rows should meet.
type goal struct {
	rule    *rule
	puzzle  *puzzle
	applies func(n int) bool
}

// addRules turns the table's constraints, indexes and partitions into rules.
func (g *generator) addRules() {
	for _, c := range g.Table.Constraints {
		if c.Kind == pg.Check {
			g.addCheck("constraint "+c.Name, c.Expression)
		}
	}
	for _, f := range g.fields {
		column := sqltext.Ident(f.column.Name)
		for _, c := range g.Catalog.DomainChecks(f.column) {
			g.addCheck("domain "+c.Name, c.Expression)
		}
		// The cast itself tests what no rule describes.
		typ, natural := f.shape.typ, f.shape.natural()
		inner := typ.Category == "A" && len(g.Catalog.Domains(typ.Element)) > 0
		if inner || typ.Kind == "c" || natural.at == nil && natural.labels == nil && f.link == nil {
			g.addCheck("type "+typ.SQL, computes(column))
		}
		if inner {
			for _, domain := range g.Catalog.Domains(typ.Element) {
				f.hints.add(hintsIn(domain.Checks...))
			}
		}
	}
	for _, c := range g.Table.Columns {
		if !c.Generated {
			continue
		}
		g.addCheck("generated column "+c.Name, computes(sqltext.Ident(c.Name)))
		if c.NotNull {
			g.addCheck("generated column "+c.Name, sqltext.Ident(c.Name)+" IS NOT NULL")
		}
		for _, f := range g.derived[c.Name] {
			f.hints.add(hintsIn(c.Default))
		}
	}
	if g.Partitions != "" {
		g.addCheck("the partition bounds", g.Partitions)
	}
	g.addGoal(g.Preferred, func(n int) bool { return n%10 != 0 })
	for _, filter := range g.Filters {
		g.addGoal(filter.SQL, func(n int) bool { return (n-1)%32 == filter.Group%32 })
	}
	for _, ix := range g.Table.Indexes {
		g.addIndex(ix)
	}
}

func (g *generator) addIndex(ix pg.Index) {
	for _, key := range ix.Keys {
		if key.Column != "" {
			continue
		}
		sql := computes(key.Expression)
		if ix.Predicate != "" {
			sql = "(" + ix.Predicate + ") IS NOT TRUE OR " + sql
		}
		g.addCheck("index "+ix.Name, sql)
		if len(hintsIn(key.Expression).members) > 0 {
			g.addGoal(computes(key.Expression), func(int) bool { return true })
		}
	}
	seed := hashText(ix.Predicate)
	predicate := g.addGoal(ix.Predicate, func(n int) bool { return deal(seed, n, 16) == 0 })
	if ix.Unique {
		g.addUnique(ix, predicate)
	}
}

func (g *generator) addCheck(name, sql string) {
	if r := g.newRule(name, sql); r != nil {
		g.checks = append(g.checks, r)
		for _, f := range r.fields {
			f.constrained = true
		}
	}
}

func (g *generator) addGoal(sql string, applies func(n int) bool) *rule {
	if sql == "" {
		return nil
	}
	r := g.newRule("", sql)
	if r != nil {
		g.goals = append(g.goals, goal{rule: r, applies: applies})
	}
	return r
}

// computes returns a condition that fails only if the expression raises an
// error, and is true if the expression has a value.
func computes(expression string) string {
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
