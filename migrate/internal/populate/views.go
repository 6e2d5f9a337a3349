package populate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/populate/internal/synth"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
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
	SELECT view AS oid, relispopulated AS populated,
	       array_agg(reads.oid) FILTER (WHERE class = 'pg_class'::regclass) AS inputs,
	       bool_or(class = 'pg_proc'::regclass AND EXISTS (
	           SELECT FROM pg_proc p WHERE p.oid = reads.oid AND provolatile <> 'i' AND pronamespace::regnamespace::text NOT IN ($1, 'pg_catalog'))) AS opaque
	FROM reads JOIN pg_class c ON c.oid = view
	GROUP BY view, relispopulated ORDER BY count(*), view::regclass::text`

type view struct {
	OID       uint32
	Populated bool
	Inputs    []uint32
	Opaque    bool // it calls a function, which may read any table
}

// refreshViews refreshes the materialized views that were never populated or whose inputs changed.
func (f *filler) refreshViews(ctx context.Context) error {
	anyChanged := slices.ContainsFunc(f.tables, (*table).rowsChanged)
	if !slices.ContainsFunc(f.tables, func(t *table) bool { return t.Kind == pg.Materialized && (anyChanged || f.touched(t)) }) {
		return nil
	}
	var views []view
	err := f.withSession(ctx, func(conn *pgconn.PgConn) (err error) {
		views, err = pg.Rows[view](ctx, conn, viewsSQL, pg.OwnSchema)
		return err
	})
	if err != nil {
		return err
	}
	settled := map[*table]bool{}
	for _, v := range views {
		t := f.byOID[v.OID]
		if t == nil || t.wantRows == 0 {
			continue
		}
		// The view's query needs its inputs' indexes and statistics as much as any other.
		var unsettled []uint32
		stale := !v.Populated && t.entry.Problem == ""
		for _, input := range f.inputs(v) {
			if stale = stale || input.rowsChanged(); input.rowsChanged() && !settled[input] {
				unsettled, settled[input] = append(unsettled, input.OID), true
			}
		}
		if err := settle(ctx, f.pool, unsettled, nil); err != nil {
			return err
		}
		if stale || !t.known {
			if err := f.refresh(ctx, t, stale); err != nil {
				return fmt.Errorf("materialized view %s: %w", t, err)
			}
		}
	}
	return nil
}

// refresh counts a view's rows, after making them anew if it is stale.
func (f *filler) refresh(ctx context.Context, t *table, stale bool) error {
	var statements []string
	if stale {
		statements = []string{"SET LOCAL statement_timeout = '" + refreshLimit + "'", resetRandom, f.refreshSQL(t)}
	}
	count, err := f.query(ctx, append(statements, "SELECT count(*) FROM "+t.SQL())...)
	if reason := refreshFailure(ctx, err); reason != "" {
		t.entry.Problem = "it cannot be refreshed: " + reason
		return nil
	}
	if err != nil {
		return err
	}
	t.changed, t.entry.Problem, t.entry.Source = stale, "", ""
	if t.entry.Rows, err = strconv.Atoi(count[0]); t.entry.Rows > 0 {
		t.entry.Source = SourceGenerated
	}
	return err
}

// refreshSQL returns the statement that refreshes a view on the standing clock. A
// materialized view cannot be redefined, so one that would read the real clock
// borrows the rule of a pinned twin meanwhile. That takes a superuser.
func (f *filler) refreshSQL(t *table) string {
	refresh, pinned := "REFRESH MATERIALIZED VIEW "+t.SQL(), f.cat.Clock.Pin(t.Definition)
	if pinned == t.Definition || !f.superuser {
		return refresh
	}
	// Touching the row in pg_class makes the session read the rule again.
	return "DO " + sqltext.Literal(fmt.Sprintf(`
		DECLARE own pg_node_tree := (SELECT ev_action FROM pg_rewrite WHERE ev_class = %[1]d);
		BEGIN
		    EXECUTE %[3]s;
		    UPDATE pg_rewrite SET ev_action = (SELECT ev_action FROM pg_rewrite WHERE ev_class = to_regclass('%[2]s')) WHERE ev_class = %[1]d;
		    UPDATE pg_class SET relname = relname WHERE oid = %[1]d;
		    EXECUTE %[4]s;
		    UPDATE pg_rewrite SET ev_action = own WHERE ev_class = %[1]d;
		    UPDATE pg_class SET relname = relname WHERE oid = %[1]d;
		    DROP VIEW %[2]s;
		END`, t.OID, twin, sqltext.Literal("CREATE VIEW "+twin+" AS "+pinned), sqltext.Literal(refresh)))
}

const twin = pg.OwnSchema + ".twin"

// refreshFailure returns the server's message if an error is the view's own fault.
func refreshFailure(ctx context.Context, err error) string {
	var refusal *pgconn.PgError
	if ctx.Err() == nil && errors.As(err, &refusal) && (synth.Refusal(refusal) != nil || pg.Code(err) == pg.QueryCanceled) {
		return pg.Unpin(pg.Discreet(refusal, false)) // the view may read seeds
	}
	return ""
}

// rowsChanged reports whether the table's rows have changed since the last call.
func (t *table) rowsChanged() bool { return t.changed || t.changedByOthers }

func (f *filler) inputs(v view) []*table {
	if v.Opaque {
		return f.tables
	}
	var inputs []*table
	for _, oid := range v.Inputs {
		if input := f.cat.ByOID(oid); input != nil && f.byOID[f.cat.Root(input).OID] != nil {
			inputs = append(inputs, f.byOID[f.cat.Root(input).OID])
		}
	}
	return inputs
}
