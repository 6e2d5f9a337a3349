package clock

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

//go:embed definitions.sql
var definitionsSQL string

// Migrating is the setting that is "on" in a session for which now() and its kin tell the real time.
const Migrating = "planguard.migrating"

// Set returns the statement that moves the clock.
func Set(now time.Time) string {
	return fmt.Sprintf("CREATE OR REPLACE FUNCTION %s.instant() RETURNS timestamptz LANGUAGE sql STABLE PARALLEL SAFE "+
		"AS $$SELECT '%s'::pg_catalog.timestamptz$$", pg.OwnSchema, now.UTC().Format(time.RFC3339))
}

// Hold points to the standing clock whatever in the schema reads the real one.
// It leaves alone what it may not change.
func Hold(ctx context.Context, conn *pgconn.PgConn) error {
	clock, err := pg.ReadClock(ctx, conn)
	if err != nil {
		return err
	}
	err = quietly(ctx, conn, func() error {
		definitions, err := pg.Rows[string](ctx, conn, definitionsSQL, pg.OwnSchema)
		if err != nil {
			return err
		}
		var pinned, originals []string
		for _, definition := range definitions {
			if text := clock.Pin(definition); text != definition {
				pinned, originals = append(pinned, text), append(originals, definition)
			}
		}
		if len(pinned) == 0 {
			return nil
		}
		earlier, err := held(ctx, conn)
		if err != nil {
			return err
		}
		return redefine(ctx, conn, pinned, append(earlier, originals...))
	})
	if err != nil {
		return fmt.Errorf("stop the clock: %w", err)
	}
	return nil
}

// Release undoes [Hold], and reports whether there was anything to undo.
func Release(ctx context.Context, conn *pgconn.PgConn) (changed bool, err error) {
	originals, err := held(ctx, conn)
	if changed = len(originals) > 0; changed {
		err = quietly(ctx, conn, func() error { return redefine(ctx, conn, originals, nil) })
	}
	if err != nil {
		return false, fmt.Errorf("release the clock: %w", err)
	}
	return changed, nil
}

// held returns the original definitions. They are kept in the schema's comment,
// which snapshots carry along and which, unlike a table, no migration comes across.
func held(ctx context.Context, conn *pgconn.PgConn) (originals []string, err error) {
	comment, err := pg.Rows[string](ctx, conn, "SELECT coalesce(obj_description($1::regnamespace, 'pg_namespace'), 'null')", pg.OwnSchema)
	if err == nil {
		err = json.Unmarshal([]byte(comment[0]), &originals)
	}
	return originals, err
}

// redefine runs those of the statements that the server accepts, and records what [held] is to return.
func redefine(ctx context.Context, conn *pgconn.PgConn, statements, originals []string) error {
	comment, err := json.Marshal(originals)
	if err != nil {
		return err
	}
	return pg.Exec(ctx, conn, "DO "+sqltext.Literal(`
		DECLARE statement text;
		BEGIN
		    FOREACH statement IN ARRAY `+sqltext.Literal(sqltext.Array(statements))+`::text[] LOOP
		        BEGIN EXECUTE statement; EXCEPTION WHEN OTHERS THEN NULL; END;
		    END LOOP;
		END`), "COMMENT ON SCHEMA "+pg.OwnSchema+" IS "+sqltext.Literal(string(comment)))
}

// quietly calls work in a transaction in which names are written in full, and which
// the project's triggers and event triggers do not see if the session can prevent it.
func quietly(ctx context.Context, conn *pgconn.PgConn, work func() error) error {
	settings := map[string]string{"search_path": "pg_catalog", "check_function_bodies": "off", "statement_timeout": "0", "lock_timeout": "0"}
	if pg.Superuser(conn) {
		settings["session_replication_role"] = "replica"
	}
	err := pg.Exec(ctx, conn, "BEGIN READ WRITE", pg.SetConfig(true, settings))
	if err == nil {
		err = work()
	}
	if err != nil {
		_ = pg.Exec(ctx, conn, "ROLLBACK") // err says more
		return err
	}
	return pg.Exec(ctx, conn, "COMMIT")
}
