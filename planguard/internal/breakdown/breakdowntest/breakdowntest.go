// Package breakdowntest gives the tests of findings and advice real plans.
package breakdowntest

import (
	"context"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
)

// The EXPLAIN options of the kinds of plan that planguard meets.
const (
	Measured  = "ANALYZE, BUFFERS, SETTINGS, TIMING OFF"
	Captured  = "ANALYZE, VERBOSE"
	Estimated = "SETTINGS"
)

// DB is a database whose plans repeat.
type DB struct{ *pgconn.PgConn }

// Open returns a new database with a schema and its rows, vacuumed and analyzed.
func Open(t testing.TB, schema string) DB {
	t.Helper()
	conn := scratchtest.Connect(t, scratchtest.URL(t))
	scratchtest.Exec(t, conn, "SET jit = off; SET max_parallel_workers_per_gather = 0", schema, "VACUUM ANALYZE")
	return DB{conn}
}

// Begin runs setup in a transaction that lasts as long as the test.
func (db DB) Begin(t testing.TB, setup string) {
	t.Helper()
	t.Cleanup(func() { scratchtest.Exec(t, db.PgConn, "ROLLBACK") })
	db.Run(t, "BEGIN; "+setup)
}

// Run runs a script.
func (db DB) Run(t testing.TB, script string) {
	t.Helper()
	scratchtest.Exec(t, db.PgConn, script)
}

// Catalog returns the schema as it is now.
func (db DB) Catalog(t testing.TB) *pg.Catalog {
	t.Helper()
	cat, err := pg.Load(context.Background(), db.PgConn)
	require.NoError(t, err)
	return cat
}

// Explain returns a statement's plan and undoes its writes. It needs [DB.Begin].
func (db DB) Explain(t testing.TB, options, sql string, args ...string) *plan.Plan {
	t.Helper()
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	db.Run(t, "SAVEPOINT explain")
	result := db.ExecParams(context.Background(), fmt.Sprintf("EXPLAIN (%s, FORMAT JSON) %s", options, sql), values, nil, nil, nil).Read()
	require.NoError(t, result.Err)
	db.Run(t, "ROLLBACK TO explain")
	p, err := plan.FromJSON(result.Rows[0][0])
	require.NoError(t, err)
	return p
}

// Work is what statements did in a table, inside triggers and functions too.
// Scans and Rows count sequential scans only.
type Work struct {
	Table              string
	Scans, Rows, Pages int64
}

// work returns what run did in each table that it touched.
func (db DB) work(t testing.TB, run func()) []Work {
	t.Helper()
	read := func() []Work {
		work, err := pg.Rows[Work](context.Background(), db.PgConn, `
			SELECT relname AS table, seq_scan AS scans, seq_tup_read AS rows, pg_stat_get_xact_blocks_fetched(relid) +
			       (SELECT coalesce(sum(pg_stat_get_xact_blocks_fetched(indexrelid)), 0) FROM pg_index WHERE indrelid = relid) AS pages
			FROM pg_stat_xact_user_tables ORDER BY relid`)
		require.NoError(t, err)
		return work
	}
	before := read()
	run()
	var done []Work
	for i, w := range read() {
		if b := before[i]; w != b {
			done = append(done, Work{w.Table, w.Scans - b.Scans, w.Rows - b.Rows, w.Pages - b.Pages})
		}
	}
	return done
}

// Measure returns a statement's plan, its pages, and the sequential scans of
// tables that the plan does not read.
func (db DB) Measure(t testing.TB, sql string, args ...string) (p *plan.Plan, pages int64, hidden []Work) {
	t.Helper()
	db.Explain(t, Estimated, sql, args...) // fills the caches
	for _, w := range db.work(t, func() { p = db.Explain(t, Measured, sql, args...) }) {
		pages += w.Pages
		shown := false
		for node := range p.Nodes() {
			shown = shown || node.Relation == w.Table
		}
		if w.Scans > 0 && !shown {
			hidden = append(hidden, w)
		}
	}
	return p, pages, hidden
}
