package stats

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/clock"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// With calls explain while the planner on conn sees production's statistics
// and sizes, and returns explain's error. However it ends, the rows, files and
// statistics of the database are then as they were.
//
// conn must be a superuser's, to a scratch database on which no other session
// is active. explain runs inside a transaction that cannot commit, and that is
// read-only unless the schema has row-level security policies. It
// must use only plain EXPLAIN, since the tables may look empty, and savepoints
// where it expects errors.
//
// dataDir is the server's data directory, or "" where that is not ours to write
// to. The planner then sees production's rows in the scratch tables' pages, and
// [Model.Notes] says so.
//
// The time taken grows with the number of tables. Given some tables' OIDs, With
// leaves alone all but those and their partitions.
func (m *Model) With(ctx context.Context, conn *pgconn.PgConn, dataDir string, explain func() error, tables ...uint32) error {
	if err := requireSuperuser(conn); err != nil {
		return err
	}
	var files []string
	err := rolledBack(ctx, conn, beginLoad, func() (err error) {
		if files, err = m.install(ctx, conn, dataDir, tables); err != nil {
			return fmt.Errorf("load production's statistics: %w", err)
		}
		return explain()
	})
	if conn.IsClosed() || conn.TxStatus() != 'I' {
		return err
	}
	removeDiscarded(files)
	if ctx.Err() != nil {
		return err
	}
	// The catalogs would otherwise grow by the dead rows of every call.
	return errors.Join(err, pg.Exec(ctx, conn, "VACUUM (SKIP_LOCKED, TRUNCATE false) pg_catalog.pg_statistic, pg_catalog.pg_class"))
}

// readOnly leaves a transaction writable where there are policies: a query's role
// and grants are made in a savepoint, which could not undo the setting.
const readOnly = "SELECT set_config('transaction_read_only', 'on', true) WHERE NOT EXISTS (SELECT FROM pg_policy)"

// install does With's work inside its transaction, and returns the files that it
// had the server make.
func (m *Model) install(ctx context.Context, conn *pgconn.PgConn, dataDir string, only []uint32) (files []string, err error) {
	// The caller's time limit is for the queries.
	sessions, err := pg.Rows[struct {
		Timeout, Unlimited, Directory string
		Standard                      bool
		Family                        []uint32
	}](ctx, conn, `
		WITH RECURSIVE family (oid) AS (
		    SELECT unnest($1::oid[]) UNION SELECT inhrelid FROM pg_inherits JOIN family ON family.oid = inhparent)
		SELECT current_setting('statement_timeout') AS timeout, set_config('statement_timeout', '0', true) AS unlimited,
		       current_setting('data_directory') AS directory, current_setting('block_size') = '8192' AS standard,
		       array(SELECT oid FROM family) AS family`, pg.OIDs(only))
	if err != nil {
		return nil, err
	}
	session := sessions[0]
	tables := m.bound(session.Family)
	sized := dataDir != "" && session.Standard
	if sized {
		if sized, err = canGrow(dataDir, session.Directory); err != nil {
			return nil, err
		}
	}
	m.Unsized = !sized
	if sized {
		if files, err = resize(ctx, conn, dataDir, tables); err != nil {
			return files, err
		}
	}
	if err := load(ctx, conn, tables, sized); err != nil {
		return files, err
	}
	return files, pg.Exec(ctx, conn, m.moveClock()+readOnly+"; SET LOCAL statement_timeout = "+sqltext.Literal(session.Timeout))
}

// bound returns the entries of those tables, or of all when there are none.
func (m *Model) bound(oids []uint32) []*relation {
	wanted := map[uint32]bool{}
	for _, oid := range oids {
		wanted[oid] = true
	}
	var tables []*relation
	for _, r := range m.Relations {
		if r.OID != 0 && (len(oids) == 0 || wanted[r.OID]) {
			tables = append(tables, r)
		}
	}
	return tables
}

// moveClock returns the statement that takes the pinned clock to the time of
// the statistics. Against any other time, "the last hour" would select none of
// production's rows, or months of them.
func (m *Model) moveClock() string {
	if m.Clock.IsZero() {
		return ""
	}
	return clock.Set(m.Clock) + ";"
}
