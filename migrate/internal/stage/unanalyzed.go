package stage

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/planguard/pg"
)

// Column is a column of a table, or an expression of one of its indexes, that
// a migration left without statistics.
type Column struct {
	Schema, Table string
	// Relation is the table's or the index's name.
	Relation string
	Name     string
	// Uniform is set for a column that was just added and holds one value in
	// every row. Missing is that value as an array, or nil for NULL.
	Uniform bool
	Missing *string

	Migration *history.Migration `db:"-" json:"-"`
}

// staleStatistics returns the tables that a step has left in need of ANALYZE, and the columns of those that need it only
// for some. The migration wrote to some of the rewritten tables, and planguard to the others.
func (st *Stage) staleStatistics(resampled, written, rewritten []uint32) (stale []uint32, only map[uint32][]string) {
	whole, only := slices.Concat(resampled, written), map[uint32][]string{}
	for _, oid := range rewritten {
		if only[oid] = st.Contents.Rows.Entries[oid].Backfilled; only[oid] == nil {
			whole = append(whole, oid)
		}
	}
	for _, c := range st.Unanalyzed {
		if oid := st.Catalog.Find(c.Schema, c.Table).OID; c.Relation != c.Table {
			whole = append(whole, oid) // an index's expression is analyzed only with its whole table
		} else if !slices.Contains(only[oid], c.Name) {
			only[oid] = append(slices.Clip(only[oid]), c.Name)
		}
	}
	maps.DeleteFunc(only, func(oid uint32, _ []string) bool { return slices.Contains(whole, oid) })
	return slices.AppendSeq(whole, maps.Keys(only)), only
}

// unanalyzedColumns returns the columns without statistics in those of the
// tables that have been analyzed before.
func unanalyzedColumns(ctx context.Context, conn *pgconn.PgConn, st *Stage, changed, rewritten []uint32) ([]Column, error) {
	changed = slices.DeleteFunc(slices.Clone(changed), func(oid uint32) bool {
		was := st.Parent.Catalog.ByOID(oid)
		return was == nil || was.Rows <= 0
	})
	if len(changed) == 0 {
		return nil, nil
	}
	columns, err := pg.Rows[Column](ctx, conn, `
		SELECT n.nspname AS schema, t.relname AS table, r.relname AS relation, a.attname AS name,
		       r.oid = t.oid AND t.oid <> ALL ($2::oid[]) AS uniform, a.attmissingval::text AS missing
		FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace
		JOIN pg_class r ON r.oid = ANY (t.oid || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = t.oid AND indexprs IS NOT NULL))
		CROSS JOIN LATERAL (SELECT ARRAY(SELECT attname FROM pg_stats WHERE schemaname = n.nspname AND tablename = r.relname) OFFSET 0) s (analyzed)
		JOIN pg_attribute a ON a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped
		WHERE t.oid = ANY ($1::oid[])
		  AND (r.oid = t.oid OR (SELECT indkey[a.attnum - 1] = 0 FROM pg_index WHERE indexrelid = r.oid))
		  AND a.attname <> ALL (analyzed)
		ORDER BY 1, 2, 3, 4`, pg.OIDs(changed), pg.OIDs(rewritten))
	for i, c := range columns {
		was := st.Parent.Catalog.Find(c.Schema, c.Table)
		columns[i].Uniform, columns[i].Migration = c.Uniform && was != nil && was.Column(c.Name) == nil, st.Migration()
	}
	return columns, err
}
