package scratch

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// disarmSlots replaces, in the working database alone, the functions that change
// replication slots by ones that fail. Migrations tend to call them only where
// some role exists, which the text does not tell, and Go migrations are not read
// at all. Only a superuser can do this; for anyone else the guard refuses the text.
func (r *remote) disarmSlots(ctx context.Context, conn *pgconn.PgConn) error {
	r.disarmed = map[string]bool{}
	if !pg.Superuser(conn) {
		return nil
	}
	functions, err := pg.Rows[struct{ Name, Identity, Arguments, Result, Nulls string }](ctx, conn, `
		SELECT proname AS name, oid::regprocedure::text AS identity,
		       pg_get_function_arguments(oid) AS arguments, pg_get_function_result(oid) AS result,
		       (SELECT string_agg(CASE WHEN provariadic <> 0 AND n = pronargs THEN 'VARIADIC ' ELSE '' END || 'NULL::' || type::regtype, ', ' ORDER BY n)
		        FROM unnest(proargtypes) WITH ORDINALITY a (type, n)) AS nulls
		FROM pg_catalog.pg_proc WHERE proname LIKE '%slot%' AND pronamespace = 'pg_catalog'::regnamespace`)
	var script []string
	for _, f := range functions {
		if sqltext.ActsOnServer(f.Name) {
			r.disarmed[f.Name+"()"] = true
			refusal := "BEGIN RAISE insufficient_privilege USING MESSAGE = " + sqltext.Literal(f.Name+"() "+changesServer+"; "+usePrivate) + "; END"
			// A built-in function is found by its OID, so a new body would have no
			// effect. The SELECT is never reached, and only gives the result its type.
			script = append(script, fmt.Sprintf("ALTER FUNCTION %s RENAME TO real_%s", f.Identity, f.Name),
				fmt.Sprintf("CREATE FUNCTION pg_catalog.%s(%s) RETURNS %s LANGUAGE sql AS $f$ DO $$ %s $$; SELECT * FROM pg_catalog.real_%[1]s(%[5]s) $f$",
					f.Name, f.Arguments, f.Result, refusal, f.Nulls))
		}
	}
	if err != nil {
		return err
	}
	return pg.Exec(ctx, conn, script...)
}
