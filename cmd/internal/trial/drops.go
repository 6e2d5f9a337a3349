package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// dropIndexes drops, one at a time, each index that a locked query searches and
// that is its table's only one with that leading key.
func (p *project) dropIndexes(ctx context.Context, schema *pg.Catalog, locked *planguard.Result) error {
	var trials, caught, replaced int
	for _, table := range schema.Tables {
		for _, index := range table.Indexes {
			users := usersOf(locked, schema, table, index)
			twin := slices.ContainsFunc(table.Indexes, func(other pg.Index) bool {
				return other.OID != index.OID && other.Method == index.Method && other.Keys[0].Expression == index.Keys[0].Expression &&
					(other.Predicate == "" || other.Predicate == index.Predicate)
			})
			if len(users) == 0 || twin || table.Parent != 0 {
				continue
			}
			drop := "DROP INDEX " + sqltext.Ident(table.Schema, index.Name) + " CASCADE;"
			if slices.ContainsFunc(table.Constraints, func(c pg.Constraint) bool { return c.Name == index.Name }) {
				drop = "ALTER TABLE " + table.SQL() + " DROP CONSTRAINT " + sqltext.Ident(index.Name) + " CASCADE;"
			}
			r, err := p.try(ctx, drop)
			if err != nil {
				return err
			}
			trials++
			switch {
			case r.Count(planguard.Failed) > 0 && blamedRightly(r):
				caught++
			case r.Count(planguard.Failed) > 0:
				fmt.Printf("  wrong blame for %s\n", drop)
			case !slices.ContainsFunc(users, func(i int) bool { return !takenOver(r.Queries[i], table) }):
				replaced++
				fmt.Printf("  another index took over from %s:%s\n", index.Name, figures(r, users))
			default:
				fmt.Printf("  MISSED %s:%s\n", index.Name, figures(r, users))
			}
		}
	}
	fmt.Printf("indexes dropped: %d\nanother index took over, within the limits: %d\ncaught and blamed: %d of the other %d\n", trials, replaced, caught, trials-replaced)
	return nil
}

// usersOf returns the positions of the queries that search an index, or its counterpart in a partition.
func usersOf(locked *planguard.Result, schema *pg.Catalog, table *pg.Table, index pg.Index) []int {
	var users []int
	for i, q := range locked.Queries {
		if q.After != nil && q.Status != planguard.Errored && slices.ContainsFunc(q.After.Access(table.String()).Indexes, func(used measure.Index) bool {
			owner, found := schema.Index(used.Name)
			return used.Name == index.Name || found != nil && owner != table && slices.Equal(found.Keys, index.Keys) && found.Predicate == index.Predicate
		}) {
			users = append(users, i)
		}
	}
	return users
}

func blamedRightly(r *planguard.Result) bool {
	return !slices.ContainsFunc(r.Queries, func(q planguard.QueryResult) bool {
		return q.Status == planguard.Failed && (len(q.Blame) != 1 || q.Blame[0].Version != added)
	})
}

// takenOver reports whether a query still reaches the table through indexes alone, as far as it did.
func takenOver(q planguard.QueryResult, table *pg.Table) bool {
	if q.Before == nil || q.After == nil {
		return false
	}
	before, after := q.Before.Access(table.String()), q.After.Access(table.String())
	return after.SeqScans <= before.SeqScans
}

func figures(r *planguard.Result, queries []int) string {
	text := ""
	for _, i := range queries[:min(len(queries), 3)] {
		if q := r.Queries[i]; q.Before != nil && q.After != nil {
			text += fmt.Sprintf(" %s %d → %d pages, %s;", q.Name, q.Before.Pages, q.After.Pages, q.Status)
		}
	}
	return text
}
