package stats

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// cleanupTimeout bounds the work that goes on after the caller's context ends.
const cleanupTimeout = 30 * time.Second

// major returns the server's major version.
func major(conn *pgconn.PgConn) int {
	version := conn.ParameterStatus("server_version")
	n, _ := strconv.Atoi(strings.TrimSuffix(version, strings.TrimLeft(version, "0123456789")))
	return n
}

// execJSON runs a statement whose parameter is the JSON of value.
func execJSON(ctx context.Context, conn *pgconn.PgConn, sql string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return conn.ExecParams(ctx, sql, [][]byte{data}, nil, nil, nil).Read().Err
}

// rolledBack calls work in a transaction that begin opens, and rolls it back
// whatever happens.
func rolledBack(ctx context.Context, conn *pgconn.PgConn, begin string, work func() error) (err error) {
	if conn.TxStatus() != 'I' {
		return errors.New("statistics need a connection that is not in a transaction")
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		if conn.IsClosed() {
			// The server rolls back for a connection that ends.
			select {
			case <-conn.CleanupDone():
			case <-ctx.Done():
			}
		} else if conn.TxStatus() != 'I' {
			err = errors.Join(err, pg.Exec(ctx, conn, "ROLLBACK"))
		}
	}()
	if err := pg.Exec(ctx, conn, begin); err != nil {
		return err
	}
	return work()
}

// statsRow is a row of pg_stats, with the fields that are not null as text.
type statsRow struct {
	Relation  uint32
	Number    int
	Name      string
	Type      uint32
	Inherited bool
	Values    map[string]string
}

// readStats returns the rows of pg_stats that the user may see, for those
// attributes a of relations c that meet the condition.
func readStats(ctx context.Context, conn *pgconn.PgConn, condition string, args ...string) ([]statsRow, error) {
	var pairs []string
	for _, f := range statsFields() {
		if f.since <= major(conn) {
			pairs = append(pairs, fmt.Sprintf("'%s', s.%[1]s::text", f.name))
		}
	}
	// OFFSET 0 makes it a look-up by name, which a join to this view cannot be.
	return pg.Rows[statsRow](ctx, conn, `
		SELECT c.oid AS relation, a.attnum AS number, a.attname AS name, a.atttypid AS type, s.inherited,
		       json_strip_nulls(json_build_object(`+strings.Join(pairs, ", ")+`)) AS values
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped,
		LATERAL (SELECT * FROM pg_stats WHERE schemaname = n.nspname AND tablename = c.relname AND attname = a.attname OFFSET 0) s
		WHERE `+condition+`
		ORDER BY c.oid, a.attnum, s.inherited`, args...)
}
