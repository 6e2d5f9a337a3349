package walk

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/sqltext"
)

// planguard analyzes after every step, and production does not. This file
// measures the queries that may suffer until someone does.

// Unanalyzed is a query's work with and without the statistics of some columns.
type Unanalyzed struct {
	Columns       []stage.Column
	With, Without *measure.Measurement
}

// stillUnanalyzed returns what the stages, run back to back, leave without statistics.
func stillUnanalyzed(stages []*stage.Stage) []stage.Column {
	var columns []stage.Column
	for _, st := range stages {
		if st.Kind != stage.Step {
			continue
		}
		for _, statement := range sqltext.Split(st.Migration().Up()) {
			if len(columns) == 0 || !strings.Contains(strings.ToLower(statement.Text), "analy") {
				continue
			}
			if nodes, _ := sqltext.Parse(statement.Text); len(nodes) == 1 && nodes[0].GetVacuumStmt() != nil {
				all, words := len(nodes[0].GetVacuumStmt().GetRels()) == 0, query.Words(statement.Text)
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

// measureUnanalyzed measures queries at a stage with and without the statistics of those columns.
func (w *Walk) measureUnanalyzed(ctx context.Context, st *stage.Stage, unanalyzed []stage.Column) error {
	for _, t := range w.Tracks {
		if len(unanalyzed) == 0 || t.Latest().Outcome.Err != nil || !t.last[0].Executed || slices.Contains(t.Probe.Off, rules.MissingStatistics) {
			continue
		}
		columns := slices.DeleteFunc(slices.Clone(unanalyzed), func(c stage.Column) bool {
			return !slices.Contains(t.Latest().Outcome.Relations, c.Table) || !bearsOn(c, t.last[0], st.Catalog)
		})
		if len(columns) == 0 {
			continue
		}
		// With no rows to find again, the values stay whether or not they still find one.
		last := *t.last[0]
		last.Rows = 0
		with, without := preludes(st.Catalog, columns)
		outcomes, err := w.builder.Measure(ctx, st, []measure.Task{
			{Probe: t.Probe, Last: measure.Profile{&last}, Prelude: with}, {Probe: t.Probe, Last: measure.Profile{&last}, Prelude: without},
		})
		if err != nil {
			return err
		}
		if outcomes[0].Err == nil && outcomes[1].Err == nil {
			t.Unanalyzed = append(t.Unanalyzed, Unanalyzed{columns, outcomes[0].Profile[0], outcomes[1].Profile[0]})
		}
	}
	return nil
}

// bearsOn reports whether the column's statistics can have shaped the plan. A
// new column counts only once it is indexed: every new column starts without any.
func bearsOn(c stage.Column, m *measure.Measurement, cat *pg.Catalog) bool {
	table := cat.Find(c.Schema, c.Table)
	if table == nil || c.Relation != c.Table {
		return table != nil
	}
	indexed := slices.ContainsFunc(table.Indexes, func(index pg.Index) bool { return strings.Contains(index.Definition, c.Name) })
	if table.Column(c.Name) == nil || c.Uniform && !indexed {
		return false
	}
	for n := range m.Plan.Nodes() {
		if slices.ContainsFunc(n.Details(), func(detail string) bool { return strings.Contains(detail, c.Name) }) {
			return true
		}
	}
	return false
}

// preludes returns the statements that show the columns as production will have
// them, with and without statistics, for the length of a transaction. A new
// column gets back the one value that planguard's own rows replaced.
func preludes(cat *pg.Catalog, columns []stage.Column) (with, without string) {
	var reset, analyze, forget []string
	for _, c := range columns {
		table, name := sqltext.Ident(c.Schema, c.Table), sqltext.Ident(c.Name)
		if !c.Uniform {
			forget = append(forget, fmt.Sprintf("DELETE FROM pg_statistic USING pg_attribute WHERE (starelid, staattnum) = (attrelid, attnum) AND attrelid = %s::regclass AND attname = %s",
				sqltext.Literal(sqltext.Ident(c.Schema, c.Relation)), sqltext.Literal(c.Name)))
			continue
		}
		value, typeName := "NULL", cat.Find(c.Schema, c.Table).Column(c.Name).TypeName
		if c.Missing != nil {
			value = "(" + sqltext.Literal(*c.Missing) + "::text[])[1]"
		}
		reset = append(reset, fmt.Sprintf("ALTER TABLE %s ALTER %s TYPE %s USING %s::%[3]s", table, name, typeName, value))
		analyze = append(analyze, "ANALYZE "+table+" ("+name+")")
	}
	block := func(statements []string) string {
		if len(statements) == 0 {
			return ""
		}
		return "DO " + sqltext.Literal("BEGIN "+strings.Join(statements, "; ")+"; END")
	}
	return block(slices.Concat(reset, analyze)), block(slices.Concat(reset, forget))
}
