package measure

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// A rolled-back write still leaves dead rows, a cleared visibility map and
// advanced sequences. This file removes them from a scratch database.

// trace is a table or sequence that a rolled-back write has touched, or an index of such a table.
type trace struct {
	oid  uint32
	name string
	// table is an index's table, and else the relation itself.
	table uint32
	// grown is set when the relation now has more pages.
	grown bool
}

// listTraces returns the statements that list the current transaction's
// traces. They flush the counters, so that the next write starts from zero.
func listTraces(traces *[]trace) []statement {
	const list = `
		SELECT r.oid, r.oid::regclass, c.oid, pg_relation_size(r.oid) > r.relpages::int8 * current_setting('block_size')::int
		FROM (SELECT oid FROM pg_class WHERE oid >= 16384 AND CASE relkind
		          WHEN 'S' THEN pg_stat_get_xact_blocks_fetched(oid) > 0
		          WHEN 'r' THEN pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid) + pg_stat_get_xact_tuples_deleted(oid) > 0
		      END OFFSET 0) c,
		     LATERAL (SELECT oid, relpages FROM pg_class
		              WHERE oid = ANY (c.oid || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = c.oid)) OFFSET 0) r`
	return []statement{
		{sql: list, read: func(r *pgconn.ResultReader) {
			for r.NextRow() {
				row := r.Values()
				*traces = append(*traces, trace{uint32(number(row[0])), string(row[1]), uint32(number(row[2])), row[3][0] == 't'})
			}
		}},
		{sql: "SELECT pg_stat_force_next_flush()"},
	}
}

// cleanUp returns what a write touched to the state that it was in before. That
// was a compact heap with freshly built indexes, so what grew is built again.
// The rows are the same, and so the statistics still hold.
func (s *session) cleanUp(ctx context.Context, traces []trace) error {
	rewritten := map[uint32]bool{}
	for _, t := range traces {
		rewritten[t.table] = rewritten[t.table] || t.oid == t.table && t.grown
	}
	var scripts, tables []string
	for _, t := range traces {
		position, isSequence := s.sequences[t.oid]
		switch {
		case isSequence:
			scripts = append(scripts, position.Restore())
		case s.db.catalog.ByOID(t.table) == nil: // a temporary table, gone with the transaction
		case t.oid == t.table:
			if tables = append(tables, t.name); t.grown {
				scripts = append(scripts, "VACUUM FULL "+t.name)
			}
		case t.grown && !rewritten[t.table]:
			scripts = append(scripts, "REINDEX INDEX "+t.name)
		}
	}
	if len(tables) > 0 {
		scripts = append(scripts, "VACUUM (FREEZE, INDEX_CLEANUP ON, DISABLE_PAGE_SKIPPING, PARALLEL 0) "+strings.Join(tables, ", "))
	}
	for _, sql := range scripts {
		if _, err := s.conn.Exec(ctx, sql).ReadAll(); err != nil {
			return fmt.Errorf("clean up after a write: %w", err)
		}
	}
	return nil
}
