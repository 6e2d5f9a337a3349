package measure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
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

const tracesStatement = "planguard_traces"

const tracesSQL = `
	SELECT r.oid, r.oid::regclass, c.oid, pg_relation_size(r.oid) > r.relpages::int8 * current_setting('block_size')::int
	FROM (SELECT oid FROM pg_class WHERE oid >= 16384 AND CASE relkind
	          WHEN 'S' THEN pg_stat_get_xact_blocks_fetched(oid) > 0
	          WHEN 'r' THEN pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid) + pg_stat_get_xact_tuples_deleted(oid) > 0
	      END OFFSET 0) c,
	     LATERAL (SELECT oid, relpages FROM pg_class
	              WHERE oid = ANY (c.oid || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = c.oid)) OFFSET 0) r`

// flushCounters lets the next transaction's counters start from zero.
const flushCounters = "SELECT pg_stat_force_next_flush()"

// listTraces returns the statements that list the current transaction's traces.
func listTraces(traces *[]trace) []statement {
	return []statement{
		{sql: tracesSQL, prepared: tracesStatement, read: func(r *pgconn.ResultReader) {
			for r.NextRow() {
				row := r.Values()
				*traces = append(*traces, trace{uint32(number(row[0])), string(row[1]), uint32(number(row[2])), row[3][0] == 't'})
			}
		}},
		{sql: flushCounters},
	}
}

// prepareCleanUp notes what a write may change and no VACUUM brings back: the
// sequences, and the files of the tables that it is seen to add rows to.
func (s *session) prepareCleanUp(ctx context.Context, at attempt) (err error) {
	if s.sequences == nil {
		if s.sequences, err = pg.Sequences(ctx, s.conn); err != nil {
			return err
		}
	}
	if s.copies == nil {
		return nil
	}
	var tables []uint32
	for i, word := range at.words {
		// The words between may be ONLY and a schema.
		afterVerb := slices.ContainsFunc(at.words[max(i-3, 0):i], func(w string) bool { return w == "into" || w == "update" })
		if t := s.db.Catalog().Find("", word); afterVerb && t != nil && t.Kind == pg.Ordinary {
			tables = append(tables, t.OID)
		}
	}
	// A loose table cannot be built again as it was, and a trigger may write to any.
	for _, oid := range s.db.state.Loose {
		if len(s.db.Catalog().Calls) > 0 || slices.Contains(at.primed, oid) {
			tables = append(tables, oid)
		}
	}
	// Where a trigger or a cascade added rows before, it will again.
	if last := at.Last.With(at.set); last != nil && last.Basis != nil {
		for oid, c := range last.Basis.Work {
			if t := s.db.Catalog().ByOID(oid); c.Stored > 0 && t != nil && t.Kind == pg.Ordinary {
				tables = append(tables, oid)
			}
		}
	}
	return s.copies.Keep(ctx, s.conn, tables)
}

// About so many of the messages that the [turnstile] counts are sent for a VACUUM, and for each relation that is restored or rebuilt.
const perVacuum, perRestore, perRebuild = 4, 4, 25

// cleanUp returns what a write touched to the state that it was in before, which was a
// compact heap with freshly built indexes. The rows are the same, and so the statistics still hold.
func (s *session) cleanUp(ctx context.Context, traces []trace) error {
	var scripts, tables []string
	var rebuilt []uint32
	var messages int
	defer func() { s.db.turnstile.pass(messages) }()
	for _, t := range traces {
		if position, isSequence := s.sequences[t.oid]; isSequence {
			scripts = append(scripts, position.Restore())
		} else if t.oid == t.table && s.db.Catalog().ByOID(t.oid) != nil { // a temporary table is gone with the transaction
			own := slices.DeleteFunc(slices.Clone(traces), func(other trace) bool { return other.table != t.oid })
			grown := slices.ContainsFunc(own, func(t trace) bool { return t.grown })
			if grown && s.copies != nil {
				if restored, err := s.copies.Restore(ctx, s.conn, t.oid); err != nil {
					return fmt.Errorf("clean up after a write: %w", err)
				} else if restored {
					messages += perRestore * (len(own) + 2)
					continue
				}
				rebuilt = append(rebuilt, t.oid)
			}
			if messages += perVacuum; grown {
				messages += perRebuild * len(own)
			}
			scripts, tables = append(scripts, s.mend(t, own)...), append(tables, t.name)
		}
	}
	if len(tables) > 0 {
		scripts = append(scripts, "VACUUM (FREEZE, INDEX_CLEANUP ON, DISABLE_PAGE_SKIPPING, PARALLEL 0) "+strings.Join(tables, ", "))
	}
	for _, sql := range scripts {
		if err := pg.Exec(ctx, s.conn, sql); err != nil {
			return fmt.Errorf("clean up after a write: %w", err)
		}
	}
	if len(rebuilt) > 0 {
		return s.copies.Keep(ctx, s.conn, rebuilt)
	}
	return nil
}

// mend returns the scripts that a table with those traces needs before its VACUUM.
func (s *session) mend(table trace, traces []trace) (scripts []string) {
	if table.grown {
		return []string{"VACUUM FULL " + table.name}
	}
	t, begin := s.db.Catalog().ByOID(table.oid), "BEGIN READ WRITE"
	if pg.Superuser(s.conn) {
		begin += "; SET LOCAL session_replication_role = replica" // which the project's event triggers do not see
	}
	for _, own := range traces {
		switch {
		case own.oid == table.oid:
		case own.grown:
			scripts = append(scripts, "REINDEX INDEX "+own.name)
		case slices.ContainsFunc(t.Indexes, func(index pg.Index) bool { return index.OID == own.oid && mayHaveThreeLevels(index, t) }):
			// In such a tree a session remembers where it last added an entry, until the index is altered.
			scripts = append(scripts, begin+"; ALTER INDEX "+own.name+" RESET (fillfactor); ROLLBACK")
		}
	}
	return scripts
}

// mayHaveThreeLevels reports whether a B-tree has more than half as many pages as one page has entries.
func mayHaveThreeLevels(index pg.Index, t *pg.Table) bool {
	return index.Method == "btree" && float64(index.Pages) > t.Rows/float64(max(index.Pages, 1))/2
}
