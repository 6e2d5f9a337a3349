package planguard

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// A rolled-back write still leaves dead rows, a cleared visibility map and
// advanced sequences. This file removes them from a scratch database.

// trace is a table or sequence that a rolled-back write has touched.
type trace struct {
	oid  uint32
	name string
	// grown is set when the table or one of its indexes now has more pages.
	grown bool
}

// tracesSteps returns the statements that list the current transaction's
// traces. They flush the counters, so that the next write starts from zero.
func tracesSteps(traces *[]trace) []step {
	const list = `
		SELECT c.oid, c.oid::regclass, EXISTS (
		    SELECT FROM pg_class r
		    WHERE c.relkind <> 'S' AND r.oid = ANY (c.oid || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = c.oid))
		      AND pg_relation_size(r.oid) > r.relpages::int8 * current_setting('block_size')::int)
		FROM pg_class c
		WHERE c.oid >= 16384 AND CASE c.relkind
		    WHEN 'S' THEN pg_stat_get_xact_blocks_fetched(c.oid) > 0
		    WHEN 'r' THEN pg_stat_get_xact_tuples_inserted(c.oid) + pg_stat_get_xact_tuples_updated(c.oid) + pg_stat_get_xact_tuples_deleted(c.oid) > 0
		END`
	return []step{
		{sql: list, read: func(r *pgconn.ResultReader) {
			for r.NextRow() {
				row := r.Values()
				*traces = append(*traces, trace{uint32(number(row[0])), string(row[1]), row[2][0] == 't'})
			}
		}},
		{sql: "SELECT pg_stat_force_next_flush()"},
	}
}

// tidy returns what a write touched to the state that it was in before.
func (s *session) tidy(ctx context.Context, traces []trace) error {
	var scripts, dirty []string
	var grown []uint32
	for _, t := range traces {
		position, isSequence := s.sequences[t.oid]
		switch {
		case isSequence:
			scripts = append(scripts, position.Restore())
		case s.db.catalog.ByOID(t.oid) == nil: // a temporary table, gone with the transaction
		case t.grown:
			grown = append(grown, t.oid)
		default:
			dirty = append(dirty, t.name)
		}
	}
	if len(dirty) > 0 {
		scripts = append(scripts, "VACUUM (FREEZE, INDEX_CLEANUP ON, DISABLE_PAGE_SKIPPING, PARALLEL 0) "+strings.Join(dirty, ", "))
	}
	for _, sql := range scripts {
		if _, err := s.conn.Exec(ctx, sql).ReadAll(); err != nil {
			return fmt.Errorf("clean up after a write: %w", err)
		}
	}
	if len(grown) == 0 {
		return nil
	}
	return s.db.opts.Scratch.Repair(ctx, grown)
}
