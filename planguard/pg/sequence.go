package pg

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
)

// Sequence is a sequence's position, which no rollback restores.
type Sequence struct {
	OID    uint32
	Value  int64
	Called bool
}

// Sequences returns the sequences' positions by OID. It writes, to read those
// that were never called, so it is for scratch databases alone.
func Sequences(ctx context.Context, conn *pgconn.PgConn) (map[uint32]Sequence, error) {
	// The flush keeps these calls out of the next transaction's counters.
	positions, err := Rows[struct {
		Sequence
		Flush string
	}](ctx, conn, `
		SELECT seqrelid AS oid, last IS NOT NULL AS called,
		       coalesce(last, setval(seqrelid, nextval(seqrelid), false)) AS value, pg_stat_force_next_flush() AS flush
		FROM (SELECT seqrelid FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid
		      WHERE NOT pg_is_other_temp_schema(relnamespace) AND has_table_privilege(seqrelid, 'UPDATE') OFFSET 0) s,
		     pg_sequence_last_value(seqrelid) last`)
	if err != nil {
		return nil, fmt.Errorf("read the sequences: %w", err)
	}
	byOID := make(map[uint32]Sequence, len(positions))
	for _, p := range positions {
		byOID[p.OID] = p.Sequence
	}
	return byOID, nil
}

// Restore returns the statement that puts the sequence back.
func (s Sequence) Restore() string {
	return fmt.Sprintf("SELECT setval(%d, %d, %t), pg_stat_force_next_flush()", s.OID, s.Value, s.Called)
}
