package clock

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// Passage is the real time since some migrations began.
type Passage struct {
	From time.Time
	// Transactions holds what now() was in each of them.
	Transactions []time.Time
}

// Real returns the server's real time.
func Real(ctx context.Context, conn *pgconn.PgConn) (time.Time, error) {
	rows, err := pg.Rows[struct{ Now time.Time }](ctx, conn, "SELECT CURRENT_TIMESTAMP AS now")
	if err != nil {
		return time.Time{}, err
	}
	return rows[0].Now, nil
}

// timeColumnsSQL lists, for the root tables that have rows, the columns that may
// hold a reading of the clock. A date has nothing that tells it from a constant,
// so it counts only if its default is computed.
const timeColumnsSQL = `
	SELECT c.oid::int8 AS oid, CASE c.relkind WHEN 'r' THEN 'ONLY ' ELSE '' END || c.oid::regclass::text AS name,
	       array_agg(quote_ident(attname) ORDER BY attnum) FILTER (WHERE type <> 'date'::regtype) AS times,
	       array_agg(quote_ident(attname) ORDER BY attnum) FILTER (WHERE type = 'date'::regtype) AS dates
	FROM pg_class c JOIN pg_attribute ON attrelid = c.oid JOIN pg_type t ON t.oid = atttypid,
	     coalesce(nullif(typbasetype, 0), atttypid) type
	WHERE c.oid IN (SELECT coalesce(pg_partition_root(oid)::oid, oid) FROM pg_class
	                WHERE oid >= 16384 AND relkind = 'r' AND relpersistence <> 't' AND (cardinality($1::oid[]) = 0 OR coalesce(pg_partition_root(oid)::oid, oid) = ANY ($1))
	                  AND pg_relation_size(oid) > 0)
	  AND attnum > 0 AND attgenerated = ''
	  AND (type IN ('timestamp'::regtype, 'timestamptz'::regtype)
	       OR type = 'date'::regtype AND EXISTS (SELECT FROM pg_attrdef WHERE adrelid = c.oid AND adnum = attnum AND adbin::text LIKE '%FUNC%'))
	GROUP BY c.oid, c.relkind ORDER BY c.oid`

// triggersSQL gives the statements that turn a table's triggers off, and on again.
const triggersSQL = `
	SELECT format('ALTER TABLE ONLY %s DISABLE TRIGGER %I', tgrelid::regclass, tgname) AS off,
	       format('ALTER TABLE ONLY %s ENABLE %s TRIGGER %I', tgrelid::regclass, CASE tgenabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, tgname) AS on
	FROM pg_trigger WHERE NOT tgisinternal AND tgenabled <> 'D' AND coalesce(pg_partition_root(tgrelid)::oid, tgrelid) = $1`

// Backdate moves the times that migrations took from the real clock to the
// standing one, in the root tables with those OIDs or, if none is given, in all.
// Those are the times within the passage, and those that have the
// microseconds of one of its transactions, as now() + interval '1 day' has.
// Among the many times in seeds some would have them by chance, so there only the
// first kind is moved. A table whose constraints forbid the move stays as it is.
func Backdate(ctx context.Context, conn *pgconn.PgConn, p Passage, now time.Time, only []uint32, seeded func(table uint32) bool) error {
	var tables []timeColumns
	err := quietly(ctx, conn, func() (err error) {
		tables, err = pg.Rows[timeColumns](ctx, conn, timeColumnsSQL, pg.OIDs(only))
		return err
	})
	for _, t := range tables {
		own := p
		if seeded(t.OID) {
			own.Transactions = nil
		}
		if err = quietly(ctx, conn, func() error { return t.backdate(ctx, conn, own, now) }); pg.Refusal(err) != nil && ctx.Err() == nil {
			err = nil
		} else if err != nil {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("move the migrations' rows to the clock: %w", err)
	}
	return nil
}

type timeColumns struct {
	OID          uint32
	Name         string
	Times, Dates []string
}

func (t timeColumns) backdate(ctx context.Context, conn *pgconn.PgConn, p Passage, now time.Time) error {
	literal := func(t time.Time) string { return "timestamptz '" + t.UTC().Format(time.RFC3339Nano) + "'" }
	var assignments, conditions []string
	add := func(column, cases string) {
		assignments = append(assignments, fmt.Sprintf("%s = CASE %s ELSE %[1]s END", column, cases))
		conditions = append(conditions, fmt.Sprintf("CASE %s END <> %s", cases, column))
	}
	var starts []string
	for _, start := range p.Transactions {
		if start.Nanosecond()%int(time.Millisecond) != 0 { // constants have whole milliseconds too
			starts = append(starts, start.UTC().Format(time.RFC3339Nano))
		}
	}
	for _, column := range t.Times {
		// A column of lower precision rounds the time.
		add(column, fmt.Sprintf(`WHEN %[1]s BETWEEN %[2]s AND CURRENT_TIMESTAMP + interval '1s' THEN %[3]s
			WHEN %[1]s <> date_trunc('milliseconds', %[1]s) THEN coalesce((
			    SELECT %[3]s + (%[1]s - planguard_start) FROM unnest(%[4]s::timestamptz[]) planguard_start
			    WHERE extract(microseconds FROM %[1]s - planguard_start) %% 1000000 = 0 LIMIT 1), %[1]s)`,
			column, literal(p.From.Add(-time.Second)), literal(now), sqltext.Literal(sqltext.Array(starts))))
	}
	for _, column := range t.Dates {
		add(column, fmt.Sprintf("WHEN %s BETWEEN %s::date AND CURRENT_DATE THEN %s::date", column, literal(p.From), literal(now)))
	}
	where := " WHERE " + strings.Join(conditions, " OR ")
	if found, err := pg.Rows[struct{}](ctx, conn, "SELECT FROM "+t.Name+where+" LIMIT 1"); err != nil || len(found) == 0 {
		return err
	}
	triggers, err := pg.Rows[struct{ Off, On string }](ctx, conn, triggersSQL, fmt.Sprint(t.OID))
	if err != nil {
		return err
	}
	script := []string{"UPDATE " + t.Name + " SET " + strings.Join(assignments, ", ") + where, "SET CONSTRAINTS ALL IMMEDIATE", "SELECT pg_stat_force_next_flush()"}
	for _, trigger := range triggers {
		script = slices.Concat([]string{trigger.Off}, script, []string{trigger.On})
	}
	return pg.Exec(ctx, conn, script...)
}
