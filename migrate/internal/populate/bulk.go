package populate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// RunLast is [Seed.Run] for a seed after which no migration runs before
// [Settle]. If it only adds rows to tables without triggers, it is loaded as a
// restore would be: plain indexes are left for Settle to build, and each foreign
// key is checked once for all rows. If that fails, it is loaded again as Run does,
// which finds the statement at fault.
func (s Seed) RunLast(ctx context.Context, conn *pgconn.PgConn) ([]uint32, error) {
	statements, err := splitScript(s.File, s.SQL)
	if err != nil {
		return nil, err
	}
	if targets := bulkTargets(ctx, conn, statements); targets != nil {
		if tables, err := s.run(ctx, conn, statements, targets); err == nil || conn.IsClosed() {
			return tables, err
		}
	}
	return s.run(ctx, conn, statements, nil)
}

// bulkTargets returns the tables that the statements add rows to, or nil if
// they do more than that or cannot be loaded in bulk.
func bulkTargets(ctx context.Context, conn *pgconn.PgConn, statements []statement) []uint32 {
	var names []string
	for _, st := range statements {
		table, _, adds := st.insertsInto()
		if adds && !readsTable(st.sql) && !strings.Contains(strings.ToLower(st.sql), "conflict") {
			names = append(names, "to_regclass("+sqltext.Literal(table)+")")
		} else if st.verb() != "set" && !strings.HasPrefix(st.sql, "SELECT pg_catalog.set") { // as pg_dump writes them
			return nil
		}
	}
	if len(names) == 0 || !pg.Superuser(conn) {
		return nil
	}
	slices.Sort(names)
	// A table that does not qualify gives 0. An error gives no tables, so the seed
	// is loaded statement by statement, which reports it.
	oids, _ := pg.Rows[uint32](ctx, conn, `
		SELECT CASE WHEN relkind = 'r' AND NOT relhasrules
		       AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND (tgconstrrelid = 0 OR NOT tgisinternal))
		       AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND confmatchtype = 'f') THEN c.oid END
		FROM unnest(ARRAY[`+strings.Join(slices.Compact(names), ", ")+`]) t (oid) LEFT JOIN pg_class c ON c.oid = t.oid`)
	if len(oids) == 0 || slices.Contains(oids, 0) {
		return nil
	}
	return oids
}

// readsTable reports whether a statement may read a table, which it would do slowly without indexes.
func readsTable(sql string) bool {
	if !strings.Contains(strings.ToLower(sql), "select") {
		return false
	}
	var last, beforeLast sqltext.Token
	for t := range sqltext.Tokens(sql + ";") {
		if source := beforeLast.Word(); (source == "from" || source == "join") && last.Word() != "" && t.Text != "(" {
			return true
		}
		beforeLast, last = last, t
	}
	return false
}

// suspendIndexes returns the statement that leaves the tables' plain indexes as
// a failed CREATE INDEX CONCURRENTLY leaves one, for [Settle] to build.
func suspendIndexes(tables []uint32) string {
	return `
		UPDATE pg_index SET indisvalid = false, indisready = false
		WHERE indrelid = ANY (` + oidArray(tables) + `) AND indisvalid AND NOT indisunique AND NOT indisexclusion
		  AND indexprs IS NULL AND indpred IS NULL AND (SELECT relkind FROM pg_class WHERE oid = indexrelid) = 'i'`
}

// checkBulk checks the foreign keys of a bulk load, whose triggers were turned off.
func checkBulk(ctx context.Context, conn *pgconn.PgConn, targets, written []uint32) error {
	if slices.ContainsFunc(written, func(oid uint32) bool { return !slices.Contains(targets, oid) }) {
		return errors.New("a function wrote to another table")
	}
	checks, err := firstColumn(ctx, conn, fmt.Sprintf(`
		SELECT format('SELECT count(*) FROM ONLY %%s c WHERE %%s AND NOT EXISTS (SELECT FROM %%s %%s p WHERE %%s)', conrelid::regclass,
		              string_agg(format('c.%%I IS NOT NULL', c.attname), ' AND '),
		              (SELECT 'ONLY' FROM pg_class WHERE oid = confrelid AND relkind = 'r'), confrelid::regclass,
		              string_agg(format('p.%%I = c.%%I', p.attname, c.attname), ' AND '))
		FROM pg_constraint k, unnest(conkey, confkey) n (own, other), pg_attribute c, pg_attribute p
		WHERE contype = 'f' AND conrelid = ANY (%s) AND (c.attrelid, c.attnum, p.attrelid, p.attnum) = (conrelid, own, confrelid, other)
		  AND NOT EXISTS (SELECT FROM pg_constraint above WHERE above.oid = k.conparentid AND above.conrelid = k.conrelid)
		GROUP BY k.oid, conrelid, confrelid`, oidArray(written)))
	for _, check := range checks {
		if orphans, err := firstColumn(ctx, conn, check); err != nil || orphans[0] != "0" {
			return errors.Join(err, errors.New("a foreign key may not hold"))
		}
	}
	return err
}
