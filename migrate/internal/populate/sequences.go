package populate

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// advanceSequences moves the sequences that feed the tables' columns past the
// values in them, so that an INSERT finds a free key.
func advanceSequences(ctx context.Context, conn *pgconn.PgConn, tables []uint32) error {
	if len(tables) == 0 {
		return nil
	}
	statements, err := firstColumn(ctx, conn, fmt.Sprintf(`
		SELECT format('SELECT setval(%%s, least(top, %%s)::int8) FROM (SELECT max(%%I) FROM %%s) t (top), %%s s WHERE top >= s.last_value',
		              s.seqrelid, s.seqmax, a.attname, a.attrelid::regclass, s.seqrelid::regclass)
		FROM (SELECT objid, refobjid, refobjsubid FROM pg_depend
		      WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND refobjid = ANY (%[1]s)
		      UNION
		      SELECT refobjid, adrelid, adnum FROM pg_attrdef d
		      JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass
		      WHERE adrelid = ANY (%[1]s)) u (seq, rel, num)
		JOIN pg_sequence s ON s.seqrelid = u.seq AND s.seqincrement > 0
		JOIN pg_attribute a ON a.attrelid = u.rel AND a.attnum = u.num
		JOIN pg_type t ON t.oid = a.atttypid
		WHERE coalesce(nullif(t.typbasetype, 0), t.oid) = ANY ('{int2,int4,int8,numeric}'::regtype[])`, oidArray(tables)))
	if err != nil {
		return err
	}
	return pg.Exec(ctx, conn, statements...)
}
