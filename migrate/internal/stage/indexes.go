package stage

import (
	"slices"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/pg"
)

// AddedIndex is an index that a step made on a table that was there before.
type AddedIndex struct{ Schema, Table, Name string }

// compareIndexes records what a step did to the indexes of those tables.
func (st *Stage) compareIndexes(changed []uint32) {
	st.Lost, st.Added = nil, nil
	for was, now := range st.kept(changed) {
		for _, index := range was.Indexes {
			if !now.Replaces(index) {
				st.Lost = append(st.Lost, judge.DroppedIndex{Migration: st.Migration().Name, Table: now.String(), Index: index})
			}
			// The planner learns from a unique index, and from the statistics of an expression, without using them.
			if !unchanged(index, now) && (index.Unique || slices.ContainsFunc(index.Keys, func(k pg.Key) bool { return k.Column == "" })) {
				st.effect.add(now.Name, structureChanged)
			}
		}
		for _, index := range now.Indexes {
			old := func(had pg.Index) bool { return had.OID == index.OID || had.Definition == index.Definition }
			enforces := func(c pg.Constraint) bool { return c.Name == index.Name }
			if now.Parent == 0 && !slices.ContainsFunc(was.Indexes, old) && !slices.ContainsFunc(now.Constraints, enforces) {
				st.Added = append(st.Added, AddedIndex{now.Schema, now.Name, index.Name})
			}
			if !unchanged(index, was) {
				st.effect.add(now.Name, structureChanged)
			}
		}
	}
}

// unchanged reports whether a table, at another stage, has the very same index.
func unchanged(index pg.Index, t *pg.Table) bool {
	return slices.ContainsFunc(t.Indexes, func(other pg.Index) bool {
		return other.OID == index.OID && other.Definition == index.Definition && other.Valid == index.Valid && other.Pages == index.Pages
	})
}
