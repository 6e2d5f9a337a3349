package policy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/internal/plansql"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/sqltext"
)

// row is a JSON object with the columns of a row that its table's policies mention.
type row string

// use is a query's use of a table with row security.
type use struct {
	table   *pg.Table
	command command
	// planned is set unless only a function, trigger or foreign key reaches it.
	planned bool
	// scanned is set if the plan reads it.
	scanned bool
	match
}

// match is what a query finds or writes in a table, as far as that is known.
type match struct {
	// found is one of the rows. It finds that many in all, and direct is set if
	// some condition is on this table alone.
	found   row
	matches int64
	direct  bool
	// exists is the condition that it finds any. A row that it inserts has none.
	exists string
}

// plainPlan keeps indexes out of a plan. All conditions are then spelled out,
// and the row that is chosen does not change when an index does.
const plainPlan = "SET LOCAL enable_indexscan = off; SET LOCAL enable_indexonlyscan = off; SET LOCAL enable_bitmapscan = off"

// uses returns the query's uses of the tables, those first whose rows matter most.
func (s *search) uses(ctx context.Context) []use {
	var uses []use
	add := func(u use) {
		if i := slices.IndexFunc(uses, func(other use) bool { return other.table == u.table }); i < 0 {
			uses = append(uses, u)
		} else {
			uses[i].scanned = uses[i].scanned || u.scanned
			if uses[i].found == "" {
				uses[i].match = u.match
			}
		}
	}
	p := s.explain(ctx)
	j := s.joinOf(p)
	var scanned []use
	for n := range p.Nodes() {
		u := use{table: s.governing(s.cat.Find(n.Schema, n.Relation)), command: selects, planned: true}
		switch {
		case u.table == nil:
		case n.Type != "ModifyTable":
			u.scanned, u.match = true, s.find(ctx, u.table, j, n.Alias, s.object(u.table, qualified(n.Alias)))
			scanned = append(scanned, u)
		case n.Operation == "Insert":
			u.command, u.found = inserts, s.inserted(ctx, u.table, j, n)
			add(u)
		default:
			if u.command = updates; n.Operation == "Delete" {
				u.command = deletes
			}
			add(u) // its row is that of the scan below
		}
	}
	slices.SortStableFunc(scanned, func(x, y use) int {
		return cmp.Or(first(x.found != "", y.found != ""), first(x.direct, y.direct), cmp.Compare(x.matches, y.matches), cmp.Compare(x.table.SQL(), y.table.SQL()))
	})
	for _, u := range scanned {
		add(u)
	}
	for _, t := range s.request.Tables {
		if s.governing(t) == t {
			add(use{table: t, command: selects})
		}
	}
	return uses
}

// first orders what is true before what is false.
func first(x, y bool) int {
	switch {
	case x == y:
		return 0
	case x:
		return -1
	}
	return 1
}

// explain returns the query's plan without policies and indexes, or nil.
func (s *search) explain(ctx context.Context) *plan.Plan {
	// The planner casts any setting that the query itself reads.
	for _, value := range nothing {
		if explained := ask[string](ctx, s, "EXPLAIN (VERBOSE, FORMAT JSON) "+s.request.SQL, plainPlan, s.all(value).sql()); len(explained) > 0 {
			p, _ := plan.FromJSON([]byte(explained[0])) // without a plan, any row will do
			return p
		}
	}
	return nil
}

// governing returns the table whose policies apply to a table or partition, or nil.
func (b *Binder) governing(t *pg.Table) *pg.Table {
	for ; t != nil; t = b.cat.ByOID(t.Parent) {
		if t.RowSecurity && (t.Parent == 0 || !b.cat.Root(t).RowSecurity) {
			return t
		}
	}
	return nil
}

// join is a plan, taken for an inner join of all its tables.
type join struct {
	tables     map[string]*pg.Table // by alias
	conditions []condition
}

type condition struct {
	sql     string
	aliases []string
}

func (s *search) joinOf(p *plan.Plan) join {
	j := join{tables: map[string]*pg.Table{}}
	for n := range p.Nodes() {
		if t := s.cat.Find(n.Schema, n.Relation); t != nil {
			j.tables[n.Alias] = s.cat.Root(t)
		}
	}
	for n := range p.Nodes() {
		for _, text := range []string{n.Filter, n.HashCond, n.MergeCond, n.JoinFilter} {
			for _, expr := range plansql.Conjuncts(text) {
				if c, ok := s.conditionOf(expr, j); ok && len(c.aliases) > 0 {
					j.conditions = append(j.conditions, c)
				}
			}
		}
	}
	return j
}

// conditionOf reports false for an expression that needs more than the join's tables.
func (s *search) conditionOf(expr *ast.Node, j join) (condition, bool) {
	sql, err := sqltext.DeparseExpr(expr)
	c := condition{sql: "(" + sql + ")"}
	for _, ref := range sqltext.Find[*ast.ColumnRef](expr) {
		alias := sqltext.LastName(ref.GetFields()[:1])
		if len(ref.GetFields()) != 2 || j.tables[alias] == nil {
			return c, false
		}
		if !slices.Contains(c.aliases, alias) {
			c.aliases = append(c.aliases, alias)
		}
	}
	for _, call := range sqltext.Find[*ast.FuncCall](expr) {
		if name := sqltext.LastName(call.GetFuncname()); name == plansql.SubplanCall || s.reachOf(sqltext.Ident(name)).words["current_setting"] {
			return c, false
		}
	}
	return c, err == nil && len(sqltext.Find[*ast.ParamRef](expr)) == 0
}

// where returns the conditions on one table alone, and a subquery with those on
// the tables that are joined to it. Either may be empty.
func (j join) where(alias string) (own []string, joined string) {
	reached := []string{alias}
	var from, others []string
	taken := make([]bool, len(j.conditions))
	for next := 0; next < len(reached); next++ {
		for i, c := range j.conditions {
			switch {
			case taken[i] || !slices.Contains(c.aliases, reached[next]):
				continue
			case len(c.aliases) == 1 && next == 0:
				own = append(own, c.sql)
			default:
				others = append(others, c.sql)
			}
			taken[i] = true
			for _, other := range c.aliases {
				if !slices.Contains(reached, other) {
					reached, from = append(reached, other), append(from, j.tables[other].SQL()+" "+sqltext.Ident(other))
				}
			}
		}
	}
	if len(from) > 0 {
		joined = "EXISTS (SELECT FROM " + strings.Join(from, ", ") + " WHERE " + strings.Join(others, " AND ") + ")"
	}
	return own, joined
}

// groupsSQL groups a table's matching rows by what its policies see of them.
const groupsSQL = `
	SELECT seen::text AS row, total::int8 AS matches
	FROM (SELECT seen, n, sum(n) OVER () AS total, count(*) OVER () AS groups, row_number() OVER (ORDER BY n, seen) AS place
	      FROM (SELECT %s AS seen, count(*) AS n FROM %s %s WHERE %s GROUP BY 1) g) r
	ORDER BY %s DESC, abs(2 * place - groups - 1), place LIMIT %d`

type group struct {
	Row     row
	Matches int64
}

// fewRows is a number of rows of which it costs little to discard most.
const fewRows = 25

// find returns, as an object, one of the rows that the query finds under an
// alias. It takes the tenant who has most of them, or else an average one: a
// large tenant among many would make a policy look dear. Among a few rows it
// takes the table's largest tenant, for whom a weak index shows.
func (s *search) find(ctx context.Context, t *pg.Table, j join, alias, object string) match {
	own, joined := j.where(alias)
	tries := [][]string{own}
	if joined != "" {
		tries = [][]string{append(slices.Clip(own), joined), own} // an outer join may have no partner
	}
	preferred := "2 * n > total"
	if sample := s.sample(ctx, t); len(sample) > 0 {
		preferred = fmt.Sprintf("(total <= %d AND seen = %s::jsonb) DESC, %s", fewRows, sqltext.Literal(string(sample[0])), preferred)
	}
	for _, where := range tries {
		if len(where) == 0 {
			break
		}
		table, as, all := j.tables[alias].SQL(), sqltext.Ident(alias), strings.Join(where, " AND ")
		if groups := ask[group](ctx, s, fmt.Sprintf(groupsSQL, object, table, as, all, preferred, 1)); len(groups) > 0 {
			return match{groups[0].Row, groups[0].Matches, len(own) > 0, fmt.Sprintf("EXISTS (SELECT FROM %s %s WHERE %s)", table, as, all)}
		}
	}
	return match{}
}

// inserted returns a row that an INSERT writes. Its source has an expression for each column.
func (s *search) inserted(ctx context.Context, t *pg.Table, j join, insert *plan.Node) row {
	source, known := insert.Outer(), true
	var aliases []string
	object := s.object(t, func(c pg.Column) string {
		if source == nil || c.Number > len(source.Output) {
			known = false
			return ""
		}
		expr, _ := sqltext.ParseExpr(source.Output[c.Number-1]) // what cannot be read is not known
		value, ok := s.conditionOf(expr, j)
		known, aliases = known && ok, append(aliases, value.aliases...)
		return value.sql
	})
	switch {
	case !known:
	case len(aliases) > 0:
		return s.find(ctx, t, j, aliases[0], object).found
	default:
		if rows := ask[row](ctx, s, "SELECT "+object+"::text"); len(rows) > 0 {
			return rows[0]
		}
	}
	return ""
}

// sample returns a row of the table's largest tenant, and then some of average ones.
func (s *search) sample(ctx context.Context, t *pg.Table) []row {
	const size = 4
	rows, known := s.samples[t.OID]
	if !known {
		for _, g := range ask[group](ctx, s, fmt.Sprintf(groupsSQL, s.object(t, qualified("t")), t.SQL(), "t", "true", "place = groups", size)) {
			rows = append(rows, g.Row)
		}
		s.samples[t.OID] = rows
	}
	return rows
}

// object returns the expression of a [row], given those of its columns.
func (b *Binder) object(t *pg.Table, value func(pg.Column) string) string {
	object := "'{}'::jsonb"
	for _, c := range t.Columns {
		// A row cannot be put together again without the columns whose domain forbids NULL.
		if typ := b.cat.Types[c.Type]; b.sees(t, c) || typ != nil && typ.NotNull {
			object += " || jsonb_build_object(" + sqltext.Literal(c.Name) + ", " + value(c) + ")"
		}
	}
	return "(" + object + ")"
}

func qualified(alias string) func(pg.Column) string {
	return func(c pg.Column) string { return sqltext.Ident(alias, c.Name) }
}
