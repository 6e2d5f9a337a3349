package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/catalog"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/sqltext"
)

// planguard analyzes after every step, and production does not. This file finds
// the queries that suffer until someone does.

// column is a column of a table, or an expression of one of its indexes.
type column struct {
	Schema, Table string
	// Relation is the table's or the index's name.
	Relation string
	Name     string
	Indexed  bool
}

// unanalyzedColumns returns the columns without statistics in those of the
// tables that have been analyzed before.
func unanalyzedColumns(ctx context.Context, conn *pgconn.PgConn, tables []uint32) ([]column, error) {
	if len(tables) == 0 {
		return nil, nil
	}
	return catalog.Rows[column](ctx, conn, `
		SELECT n.nspname AS schema, t.relname AS table, r.relname AS relation, a.attname AS name,
		       r.oid <> t.oid OR EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = classid
		                                 AND refobjid = t.oid AND refobjsubid = a.attnum)
		       OR EXISTS (SELECT FROM pg_index WHERE indrelid = t.oid AND a.attnum = ANY (indkey)) AS indexed
		FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace
		JOIN pg_class r ON r.oid = ANY (t.oid || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = t.oid AND indexprs IS NOT NULL))
		JOIN pg_attribute a ON a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped
		WHERE t.oid = ANY ($1::oid[]) AND t.reltuples > 0
		  AND (r.oid = t.oid OR (SELECT indkey[a.attnum - 1] = 0 FROM pg_index WHERE indexrelid = r.oid))
		  AND NOT EXISTS (SELECT FROM pg_stats s WHERE s.schemaname = n.nspname AND s.tablename = r.relname AND s.attname = a.attname OFFSET 0)
		ORDER BY 1, 2, 3, 4`, catalog.OIDs(tables))
}

// reviewStatistics measures queries again without the statistics that the
// step's migration left missing, and raises a finding where that is worse.
func (s *Session) reviewStatistics(ctx context.Context, p *project, st *stage, tracks []*track) error {
	var suspects []*track
	var tasks []planguard.Task
	var missing [][]column
	for _, t := range tracks {
		columns := slices.DeleteFunc(slices.Clone(st.unanalyzed), func(c column) bool {
			return !slices.Contains(t.latest().Relations, c.Table) || !c.Indexed && !strings.Contains(strings.ToLower(t.SQL), strings.ToLower(c.Name))
		})
		if len(columns) > 0 && t.latest().Err == nil {
			suspects, missing = append(suspects, t), append(missing, columns)
			tasks = append(tasks, planguard.Task{Probe: t.Probe, Last: t.last, Prelude: forgetSQL(columns), Estimate: true})
		}
	}
	estimates, err := s.measure(ctx, p, st, tasks)
	if err != nil {
		return err
	}
	for i, t := range suspects {
		if m := estimates[i].Measurement; m == nil || m.Shape == t.last.Shape || !t.last.Executed {
			continue
		}
		tasks[i].Estimate = false
		outcomes, err := s.measure(ctx, p, st, tasks[i:i+1])
		if err != nil {
			return err
		}
		if outcomes[0].Err != nil {
			continue
		}
		if growth, worse := planguard.PagesGrew(t.last, outcomes[0].Measurement, *p.Limits); worse {
			t.findings = append(t.findings, missingStatistics(st, missing[i], growth))
		}
	}
	return nil
}

// forgetSQL deletes the columns' statistics, for the length of a transaction.
func forgetSQL(columns []column) string {
	keys := make([]string, len(columns))
	for i, c := range columns {
		keys[i] = fmt.Sprintf("(%s::regclass, %s)", sqltext.Literal(sqltext.Ident(c.Schema, c.Relation)), sqltext.Literal(c.Name))
	}
	return "DELETE FROM pg_statistic WHERE (starelid, staattnum) IN " +
		"(SELECT attrelid, attnum FROM pg_attribute WHERE (attrelid, attname) IN (" + strings.Join(keys, ", ") + "))"
}

func missingStatistics(st *stage, columns []column, growth string) rules.Finding {
	var names, tables []string
	for _, c := range columns {
		names = append(names, c.Relation+"."+c.Name)
		tables = append(tables, sqltext.Ident(strings.TrimSuffix(catalog.Label(c.Schema, ""), "."), c.Table))
	}
	m := st.migration()
	finding := rules.New(rules.MissingStatistics, fmt.Sprintf("this migration leaves %s without statistics; until the next ANALYZE, pages go %s",
		strings.Join(names, ", "), growth))
	finding.Fix = "end the migration with: ANALYZE " + strings.Join(slices.Compact(tables), ", ") + ";"
	finding.File = m.File
	if statement, ok := suspect(m, clues{columns[0].Table: 2, columns[0].Relation: 2}, clues{columns[0].Name: 1}); ok {
		finding.Line = statement.Line
	}
	return finding
}
