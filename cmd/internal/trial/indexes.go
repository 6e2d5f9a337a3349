package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/sqltext"
)

// harm is a migration that takes something away from one index.
type harm struct {
	kind  string
	table *pg.Table
	index pg.Index
	sql   string
	// lost lists the columns that the index is no longer searched or ordered by.
	lost []string
}

// harms returns the ways to drop or weaken an index.
func harms(table *pg.Table, index pg.Index) []harm {
	drop := "DROP INDEX " + sqltext.Ident(table.Schema, index.Name) + " CASCADE;"
	if slices.ContainsFunc(table.Constraints, func(c pg.Constraint) bool { return c.Name == index.Name }) {
		drop = "ALTER TABLE " + table.SQL() + " DROP CONSTRAINT " + sqltext.Ident(index.Name) + " CASCADE;"
	}
	var columns []string
	for _, key := range index.Keys {
		columns = append(columns, key.Column)
	}
	all := []harm{{"drop", table, index, drop, columns}}
	weaken := func(kind string, lost []string, change func(*ast.IndexStmt)) {
		spec, _ := pg.ParseIndex(index.Definition)
		stmt := proto.CloneOf(spec.Tree)
		stmt.Idxname, stmt.Relation, stmt.NullsNotDistinct = "trial_weaker", &ast.RangeVar{Schemaname: table.Schema, Relname: table.Name, Inh: true}, false
		change(stmt)
		if create, err := sqltext.Deparse(&ast.Node{Node: &ast.Node_IndexStmt{IndexStmt: stmt}}); err == nil {
			all = append(all, harm{kind, table, index, create + ";\n" + drop, lost})
		}
	}
	last := len(columns) - 1
	if index.Method == "btree" && last > 0 {
		weaken("drop the last key", columns[last:], func(s *ast.IndexStmt) { s.IndexParams = s.IndexParams[:last] })
		weaken("lose the order", columns[last:], func(s *ast.IndexStmt) {
			key := s.IndexParams[last].GetIndexElem()
			if key.NullsOrdering = ast.SortByNulls_SORTBY_NULLS_FIRST; index.Keys[last].Descending {
				key.NullsOrdering = ast.SortByNulls_SORTBY_NULLS_LAST
			}
		})
	}
	if index.Method == "btree" && last > 1 {
		weaken("keep the first key", columns[1:], func(s *ast.IndexStmt) { s.IndexParams = s.IndexParams[:1] })
	}
	// The condition holds for every row, and no query says so.
	weaken("make it partial", columns, func(s *ast.IndexStmt) {
		column := sqltext.Ident(table.Columns[0].Name)
		s.WhereClause, _ = sqltext.ParseExpr("num_nulls(" + column + ") < 2")
	})
	return all
}

// tally counts what came of one kind of harm.
type tally struct{ caught, missed, unique, served, flag, tieBreak, unused int }

// harmIndexes drops and weakens, one at a time, each index that a locked query
// searches and that no other index does the work of.
func (p *project) harmIndexes(ctx context.Context, schema *pg.Catalog, locked *planguard.Result, kinds func(string) bool) error {
	tallies := map[string]*tally{}
	var order []string
	for _, table := range schema.Tables {
		for _, index := range table.Indexes {
			users := usersOf(locked, schema, table, index)
			if len(users) == 0 || table.Parent != 0 || covered(table, index) {
				continue
			}
			for _, h := range harms(table, index) {
				if !kinds(h.kind) {
					continue
				}
				if tallies[h.kind] == nil {
					tallies[h.kind], order = &tally{}, append(order, h.kind)
				}
				if !h.bearsOn(users) {
					tallies[h.kind].unused++
					continue
				}
				r, err := p.try(ctx, h.sql, users)
				if err != nil {
					return fmt.Errorf("%s of %s: %w", h.kind, index.Name, err)
				}
				h.count(tallies[h.kind], r, users, schema)
			}
		}
	}
	for _, kind := range order {
		t := tallies[kind]
		fmt.Printf("%s: caught %d of %d; besides, a unique key took over from %d, an index with the same conditions from %d, %d lost only a flag, %d only what follows a timestamp, and no query used what %d lost\n",
			kind, t.caught, t.caught+t.missed, t.unique, t.served, t.flag, t.tieBreak, t.unused)
	}
	return nil
}

// covered reports whether another of the table's indexes does all that this one does.
func covered(table *pg.Table, index pg.Index) bool {
	spec, _ := pg.ParseIndex(index.Definition)
	return slices.ContainsFunc(table.Indexes, func(other pg.Index) bool {
		twin, _ := pg.ParseIndex(other.Definition)
		return other.OID != index.OID && twin.Covers(spec)
	})
}

// usersOf returns the queries that search an index, or its counterpart in a partition, with any set of values.
func usersOf(locked *planguard.Result, schema *pg.Catalog, table *pg.Table, index pg.Index) []planguard.QueryResult {
	isIt := func(used measure.Index) bool {
		owner, found := schema.Index(used.Name)
		return used.Name == index.Name || found != nil && owner != table && slices.Equal(found.Keys, index.Keys) && found.Predicate == index.Predicate
	}
	return slices.DeleteFunc(slices.Clone(locked.Queries), func(q planguard.QueryResult) bool {
		return q.Baseline == nil || !slices.ContainsFunc(q.Baseline.Profile, func(m *measure.Measurement) bool {
			return slices.ContainsFunc(m.Access(table.String()).Indexes, isIt)
		})
	})
}

// bearsOn reports whether some query searches the index by a lost column, or takes its first rows in that column's order.
func (h harm) bearsOn(users []planguard.QueryResult) bool {
	if len(h.lost) == len(h.index.Keys) {
		return true
	}
	for _, q := range users {
		for _, m := range q.Baseline.Profile {
			for _, scan := range m.Plan.Scans() {
				if !slices.Contains(scan.Node.Indexes(), h.index.Name) {
					continue
				}
				_, orderBy, _ := strings.Cut(strings.ToLower(q.SQL), "order by")
				ordered := m.Plan.BelowLimit() == scan.Node && slices.ContainsFunc(h.lost, func(c string) bool { return strings.Contains(orderBy, c) })
				searched := slices.ContainsFunc(h.lost, func(c string) bool { return slices.Contains(scan.Columns, c) })
				if ordered || searched && h.kind != "lose the order" {
					return true
				}
			}
		}
	}
	return false
}

// count says what came of a harm. One that fails nothing is a miss, unless it is shown to be harmless.
func (h harm) count(t *tally, r *planguard.Result, users []planguard.QueryResult, schema *pg.Catalog) {
	// A query whose ON CONFLICT needed the index breaks. That says nothing of the others' work, so it counts only if all do.
	r.Queries = slices.DeleteFunc(r.Queries, func(q planguard.QueryResult) bool { return q.After == nil })
	failed := slices.DeleteFunc(slices.Clone(r.Queries), func(q planguard.QueryResult) bool { return q.Status != planguard.Failed })
	isFlag := func(name string) bool {
		c := h.table.Column(name)
		return c != nil && (schema.Base(c.Type).Name == "bool" || len(schema.Base(c.Type).Labels) == 2)
	}
	switch {
	case len(failed) > 0 && !slices.ContainsFunc(failed, func(q planguard.QueryResult) bool { return len(q.Blame) != 1 || q.Blame[0].Version != added }):
		t.caught++
	case len(failed) > 0:
		t.missed++
		fmt.Printf("  WRONG BLAME: %s of %s\n", h.kind, h.index.Name)
	case len(r.Queries) == 0:
		t.caught++
	case !slices.ContainsFunc(r.Queries, func(q planguard.QueryResult) bool { return !h.hasUniquePath(q.After, schema) }):
		t.unique++
	case !slices.ContainsFunc(r.Queries, func(q planguard.QueryResult) bool {
		return !h.hasUniquePath(q.After, schema) && !h.isServedAsBefore(q, users)
	}):
		t.served++
	case !slices.ContainsFunc(h.lost, func(c string) bool { return !isFlag(c) }):
		t.flag++
	case h.followsTimestamp(schema):
		t.tieBreak++
	default:
		t.missed++
		fmt.Printf("  MISSED: %s of %s\n", h.kind, h.index.Definition)
		for _, q := range r.Queries {
			if q.Before != nil && q.After != nil && !h.hasUniquePath(q.After, schema) {
				fmt.Printf("      %s reads %d → %d rows through %v\n", q.Name, q.Before.RowsRead(), q.After.RowsRead(), q.After.Access(h.table.String()).Indexes)
			}
		}
	}
}

// followsTimestamp reports whether the last key that is kept is a timestamp, so that the lost ones only break its ties.
func (h harm) followsTimestamp(schema *pg.Catalog) bool {
	kept := h.index.Keys[:len(h.index.Keys)-len(h.lost)]
	if len(kept) == 0 {
		return false
	}
	c := h.table.Column(kept[len(kept)-1].Column)
	return c != nil && strings.HasPrefix(schema.Base(c.Type).Name, "timestamp")
}

// isServedAsBefore reports whether, with every set of values, each search of the harmed index gave way to
// one of another index by the same columns, with no more sorting.
func (h harm) isServedAsBefore(q planguard.QueryResult, users []planguard.QueryResult) bool {
	locked := users[slices.IndexFunc(users, func(u planguard.QueryResult) bool { return u.ID == q.ID })]
	after := q.Baseline.Profile
	for _, before := range locked.Baseline.Profile {
		i := slices.IndexFunc(after, func(m *measure.Measurement) bool { return m.Set == before.Set })
		if i < 0 || !before.Access(h.table.String()).Planned || sorts(after[i].Plan) > sorts(before.Plan) {
			return false
		}
		for _, old := range before.Plan.Scans() {
			if slices.Contains(old.Node.Indexes(), h.index.Name) && !slices.ContainsFunc(after[i].Plan.Scans(), func(now plan.Scan) bool {
				return now.Node.Alias == old.Node.Alias && len(now.Node.Indexes()) > 0 &&
					!slices.ContainsFunc(old.Columns, func(c string) bool { return !slices.Contains(now.Columns, c) })
			}) {
				return false
			}
		}
	}
	return true
}

func sorts(p *plan.Plan) (count int) {
	for n := range p.Nodes() {
		if strings.HasSuffix(n.Type, "Sort") {
			count++
		}
	}
	return count
}

// hasUniquePath reports whether a plan reaches the table only through all the keys of unique indexes.
func (h harm) hasUniquePath(m *measure.Measurement, schema *pg.Catalog) bool {
	for _, scan := range m.Plan.Scans() {
		if scan.Table != h.table.Name {
			continue
		}
		if !slices.ContainsFunc(scan.Node.Indexes(), func(name string) bool {
			_, index := schema.Index(name)
			return index != nil && index.Unique && len(scan.Columns) >= len(index.Keys)
		}) {
			return false
		}
	}
	a := m.Access(h.table.String())
	return a.Planned || a.RowsRead() <= a.IndexScans
}
