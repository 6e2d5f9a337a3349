package populate

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/populate/internal/synth"
	"github.com/planguard/planguard/planguard/catalog"
	"github.com/planguard/planguard/planguard/pin"
)

// refreshLimit stops a view that multiplies generated rows without end.
const refreshLimit = "60s"

// viewsSQL lists the materialized views with all they read, those read by others first.
const viewsSQL = `
	WITH RECURSIVE reads (view, class, oid) AS (
		SELECT oid, 'pg_class'::regclass::oid, oid FROM pg_class WHERE relkind = 'm'
		UNION
		SELECT view, refclassid, refobjid FROM reads
		JOIN pg_rewrite r ON class = 'pg_class'::regclass AND ev_class = reads.oid AND ev_type = '1'
		JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid)
	SELECT view::int8 AS oid, relispopulated AS populated,
	       array_agg(reads.oid::int8) FILTER (WHERE class = 'pg_class'::regclass) AS inputs,
	       bool_or(class = 'pg_proc'::regclass AND EXISTS (
	           SELECT FROM pg_proc p WHERE p.oid = reads.oid AND provolatile <> 'i' AND pronamespace::regnamespace::text <> $1)) AS opaque
	FROM reads JOIN pg_class c ON c.oid = view
	GROUP BY view, relispopulated ORDER BY count(*), view::regclass::text`

type view struct {
	OID       uint32
	Populated bool
	Inputs    []uint32
	Opaque    bool // it calls a function, which may read any table
}

// refreshViews refreshes the materialized views that were never populated or whose inputs changed.
func (f *filler) refreshViews(ctx context.Context, conn *pgconn.PgConn) error {
	if !slices.ContainsFunc(f.tables, func(t *table) bool { return t.Kind == catalog.Materialized }) {
		return nil
	}
	views, err := catalog.Rows[view](ctx, conn, viewsSQL, pin.SchemaName)
	if err != nil {
		return err
	}
	for _, v := range views {
		t := f.byOID[v.OID]
		if t == nil || t.target == 0 {
			continue
		}
		e := &t.entry
		var statements []string
		if !v.Populated && e.Problem == "" || f.stale(v) {
			statements = []string{"SET LOCAL statement_timeout = '" + refreshLimit + "'", "DO 'BEGIN PERFORM setseed(0); END'", "REFRESH MATERIALIZED VIEW " + t.SQL()}
		} else if e.LastColumn > 0 {
			continue
		}
		e.LastColumn, e.Problem = len(t.Columns), ""
		count, err := firstColumn(ctx, conn, append(statements, "SELECT count(*) FROM "+t.SQL())...)
		var refusal *pgconn.PgError
		switch {
		case err == nil:
			e.Rows, _ = strconv.Atoi(count[0])
			e.Source, t.changed = SourceGenerated, len(statements) > 0
		case errors.As(err, &refusal) && ctx.Err() == nil && (synth.Refusal(err) != nil || refusal.Code == "57014"):
			e.Problem = "it cannot be refreshed: " + pin.Restore(refusal.Message)
		default:
			return err
		}
		if e.Rows == 0 {
			e.Source = ""
		}
	}
	return nil
}

func (f *filler) stale(v view) bool {
	moved := func(t *table) bool { return t != nil && (t.changed || t.differs) }
	return v.Opaque && slices.ContainsFunc(f.tables, moved) || slices.ContainsFunc(v.Inputs, func(oid uint32) bool {
		input := f.cat.ByOID(oid)
		return input != nil && moved(f.byOID[f.cat.Root(input).OID])
	})
}
