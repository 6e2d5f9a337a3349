package populate

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// suspend turns something off until Fill ends. Each row of the query has a
// statement "off", which runs now, and a statement "on", which runs at the end.
func (f *filler) suspend(ctx context.Context, conn *pgconn.PgConn, query string) error {
	pairs, err := pg.Rows[struct{ Off, On string }](ctx, conn, query)
	if err != nil {
		return err
	}
	var off []string
	for _, g := range pairs {
		off, f.restore = append(off, g.Off), append(f.restore, g.On)
	}
	return pg.Exec(ctx, conn, off...)
}

// suspendRowSecurity lets the owner see and write all rows, as a superuser does.
func (f *filler) suspendRowSecurity(ctx context.Context, conn *pgconn.PgConn) error {
	if f.superuser {
		return nil
	}
	return f.suspend(ctx, conn, `
		SELECT format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', oid::regclass) AS off,
		       format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', oid::regclass) AS on
		FROM pg_class WHERE relforcerowsecurity AND pg_has_role(relowner, 'USAGE')`)
}

// suspendTriggers turns off the user's triggers and rules on the tables to be
// written. They would make one table's rows depend on another's, and may reject
// rows or reach outside the database.
func (f *filler) suspendTriggers(ctx context.Context, conn *pgconn.PgConn, work []*table) error {
	var oids []uint32
	for _, t := range work {
		oids = append(oids, t.oids()...)
	}
	return f.suspend(ctx, conn, fmt.Sprintf(`
		SELECT format('ALTER TABLE ONLY %%s DISABLE %%s %%I', oid::regclass, kind, name) AS off,
		       format('ALTER TABLE ONLY %%s ENABLE %%s %%s %%I', oid::regclass,
		              CASE enabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, kind, name) AS on
		FROM (SELECT tgrelid, 'TRIGGER', tgname, tgenabled FROM pg_trigger WHERE NOT tgisinternal
		      UNION ALL
		      SELECT ev_class, 'RULE', rulename, ev_enabled FROM pg_rewrite WHERE ev_type <> '1') g (oid, kind, name, enabled)
		WHERE oid = ANY (%s) AND enabled <> 'D'`, oidArray(oids)))
}
