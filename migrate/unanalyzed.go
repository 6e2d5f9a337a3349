package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/sqltext"
)

// planguard analyzes after every step, and production does not. This file finds
// the queries that suffer until someone does.

// column is a column of a table, or an expression of one of its indexes, that
// a migration left without statistics.
type column struct {
	Schema, Table string
	// Relation is the table's or the index's name.
	Relation string
	Name     string
	// Uniform is set for a column that was just added and holds one value in
	// every row. Missing is that value as an array, or nil for NULL.
	Uniform bool
	Missing *string

	migration *history.Migration
}

// unanalyzedColumns returns the columns without statistics in those of the
// tables that have been analyzed before.
func unanalyzedColumns(ctx context.Context, conn *pgconn.PgConn, st *stage, changed, rewritten []uint32) ([]column, error) {
	changed = slices.DeleteFunc(slices.Clone(changed), func(oid uint32) bool {
		was := st.parent.catalog.ByOID(oid)
		return was == nil || was.Rows <= 0
	})
	if len(changed) == 0 {
		return nil, nil
	}
	columns, err := pg.Rows[column](ctx, conn, `
		SELECT n.nspname AS schema, t.relname AS table, r.relname AS relation, a.attname AS name,
		       r.oid = t.oid AND t.oid <> ALL ($2::oid[]) AS uniform, a.attmissingval::text AS missing
		FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace
		JOIN pg_class r ON r.oid = ANY (t.oid || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = t.oid AND indexprs IS NOT NULL))
		JOIN pg_attribute a ON a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped
		WHERE t.oid = ANY ($1::oid[])
		  AND (r.oid = t.oid OR (SELECT indkey[a.attnum - 1] = 0 FROM pg_index WHERE indexrelid = r.oid))
		  AND NOT EXISTS (SELECT FROM pg_stats s WHERE s.schemaname = n.nspname AND s.tablename = r.relname AND s.attname = a.attname OFFSET 0)
		ORDER BY 1, 2, 3, 4`, pg.OIDs(changed), pg.OIDs(rewritten))
	for i, c := range columns {
		was := st.parent.catalog.Find(c.Schema, c.Table)
		columns[i].Uniform, columns[i].migration = c.Uniform && was != nil && was.Column(c.Name) == nil, st.migration()
	}
	return columns, err
}

// stillUnanalyzed returns what the stages, run back to back, leave without statistics.
func stillUnanalyzed(stages []*stage) []column {
	var columns []column
	for _, st := range stages {
		if st.kind != isStep {
			continue
		}
		for _, statement := range sqltext.Split(st.migration().Up()) {
			if len(columns) == 0 || !strings.Contains(strings.ToLower(statement.Text), "analy") {
				continue
			}
			if nodes, _ := sqltext.Parse(statement.Text); len(nodes) == 1 && nodes[0].GetVacuumStmt() != nil {
				all, words := len(nodes[0].GetVacuumStmt().GetRels()) == 0, query.Words(statement.Text)
				columns = slices.DeleteFunc(columns, func(c column) bool { return all || slices.Contains(words, c.Table) })
			}
		}
		for i, c := range columns {
			columns[i].Uniform = c.Uniform && !slices.Contains(st.written, c.Table)
		}
		columns = append(columns, st.unanalyzed...)
	}
	return columns
}

// reviewStatistics measures queries at a stage with and without the statistics
// of those columns, and raises a finding where they are worse without.
func (s *Session) reviewStatistics(ctx context.Context, p *project, st *stage, tracks []*track, unanalyzed []column) error {
	for _, t := range tracks {
		if len(unanalyzed) == 0 || t.latest().Err != nil || !t.last.Executed || !t.Checks(rules.MissingStatistics) {
			continue
		}
		columns := slices.DeleteFunc(slices.Clone(unanalyzed), func(c column) bool {
			return !slices.Contains(t.latest().Relations, c.Table) || !c.bearsOn(t.last, st.catalog)
		})
		if len(columns) == 0 {
			continue
		}
		// The values stay, whether or not they still find a row.
		last := *t.last
		last.Rows = 0
		with, without := preludes(st.catalog, columns)
		outcomes, err := s.measure(ctx, p, st, []planguard.Task{{Probe: t.Probe, Last: &last, Prelude: with}, {Probe: t.Probe, Last: &last, Prelude: without}})
		if err != nil {
			return err
		}
		if analyzed, raw := outcomes[0].Measurement, outcomes[1].Measurement; analyzed != nil && raw != nil && analyzed.Shape != raw.Shape {
			if growth, worse := planguard.PagesGrew(analyzed, raw, *p.Limits); worse {
				t.findings = append(t.findings, missingStatistics(columns, growth))
			}
		}
	}
	return nil
}

// bearsOn reports whether the column's statistics can have shaped the plan. A
// new column counts only once it is indexed: every new column starts without any.
func (c column) bearsOn(m *planguard.Measurement, cat *pg.Catalog) bool {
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
func preludes(cat *pg.Catalog, columns []column) (with, without string) {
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

func missingStatistics(columns []column, growth string) rules.Finding {
	var names, tables []string
	for _, c := range columns {
		names = append(names, c.Relation+"."+c.Name)
		tables = append(tables, sqltext.Ident(strings.TrimSuffix(pg.Label(c.Schema, ""), "."), c.Table))
	}
	first := columns[0]
	finding := rules.New(rules.MissingStatistics, fmt.Sprintf("this migration leaves %s without statistics; until the next ANALYZE, pages go %s",
		strings.Join(names, ", "), growth))
	finding.Fix = "end the migration with: ANALYZE " + strings.Join(slices.Compact(tables), ", ") + ";"
	finding.File = first.migration.File
	if statement, ok := suspect(first.migration, clues{first.Table: 2, first.Relation: 3}, clues{first.Name: 1}); ok {
		finding.Line = statement.Line
	}
	return finding
}
