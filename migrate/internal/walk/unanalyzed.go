package walk

import (
	"slices"
	"strings"

	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

// planguard analyzes after every step, and production does not. This file
// finds the queries that may suffer until someone does.

// stillUnanalyzed returns what the stages, run back to back, leave without statistics.
func stillUnanalyzed(stages []*stage.Stage) []stage.Column {
	var columns []stage.Column
	for _, st := range stages {
		if st.Kind != stage.Step {
			continue
		}
		for _, statement := range st.Migration().Statements() {
			if len(columns) == 0 || !strings.Contains(strings.ToLower(statement.Text), "analy") {
				continue
			}
			if vacuum := sqltext.Tree(statement.Text).GetVacuumStmt(); vacuum != nil {
				all, words := len(vacuum.GetRels()) == 0, query.Words(statement.Text)
				columns = slices.DeleteFunc(columns, func(c stage.Column) bool { return all || slices.Contains(words, c.Table) })
			}
		}
		for i, c := range columns {
			columns[i].Uniform = c.Uniform && !slices.Contains(st.Written, c.Table)
		}
		columns = append(columns, st.Unanalyzed...)
	}
	return columns
}

// noteUnanalyzed records which of those columns each query filters on at a stage.
func (w *Walk) noteUnanalyzed(st *stage.Stage, unanalyzed []stage.Column) {
	unanalyzed = slices.DeleteFunc(slices.Clone(unanalyzed), func(c stage.Column) bool { return !needsStatistics(c, st.Catalog) })
	for _, t := range w.Tracks {
		if len(unanalyzed) == 0 || t.Latest().Outcome.Err != nil {
			continue
		}
		columns := slices.DeleteFunc(slices.Clone(unanalyzed), func(c stage.Column) bool { return !filtersOn(t.last[0].Plan, c, st.Catalog) })
		if len(columns) > 0 {
			t.Unanalyzed = append(t.Unanalyzed, columns)
		}
	}
}

// needsStatistics reports whether a column counts. One that was just added does only
// once it is indexed, since every new column starts without any.
func needsStatistics(c stage.Column, cat *pg.Catalog) bool {
	table := cat.Find(c.Schema, c.Table)
	return table != nil && (!c.Uniform || slices.ContainsFunc(table.Indexes, func(index pg.Index) bool { return slices.Contains(query.Words(index.Definition), c.Name) }))
}

// filtersOn reports whether the planner needs a column's statistics for a plan. It needs none to look up a unique key.
func filtersOn(p *plan.Plan, c stage.Column, cat *pg.Catalog) bool {
	table := cat.Find(c.Schema, c.Table)
	return slices.ContainsFunc(p.Scans(), func(scan plan.Scan) bool {
		n, scanned := scan.Node, cat.Find("", scan.Table)
		if scan.Table != c.Table && (scanned == nil || cat.Root(scanned) != table) {
			return false
		}
		pinned := func(index pg.Index) bool { return index.KeyedBy(scan.Columns...) }
		if slices.ContainsFunc(table.Indexes, pinned) && !strings.ContainsAny(n.IndexCond+n.RecheckCond, "<>") {
			return false
		}
		if c.Relation != c.Table {
			return slices.Contains(n.Indexes(), c.Relation)
		}
		return slices.Contains(scan.Columns, c.Name) || slices.Contains(query.Words(n.Filter), c.Name)
	})
}
