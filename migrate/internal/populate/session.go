package populate

import (
	"context"
	"math"
	"runtime"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/puddle/v2"
	"golang.org/x/sync/errgroup"

	"github.com/planguard/planguard/migrate/internal/populate/internal/synth"
	"github.com/planguard/planguard/planguard/pg"
)

// Connect opens a new session on the scratch database. This package closes it.
type Connect func(context.Context) (*pgconn.PgConn, error)

// settings pins whatever else, beside [pg.Pinned], shapes values, files or
// statistics. A migration may have set any of them for the database.
const settings = `
SET bytea_output = 'hex'; SET standard_conforming_strings = on; SET client_min_messages = 'error';
SET statement_timeout = 0; SET lock_timeout = 0; SET default_transaction_read_only = off; SET default_transaction_isolation = 'read committed';
SET synchronous_commit = off; SET synchronize_seqscans = off; SET enable_tidscan = on; SET work_mem = '32MB';
SET max_parallel_workers_per_gather = 0; SET max_parallel_maintenance_workers = 0; SET maintenance_work_mem = '64MB';
SET default_statistics_target = 100; SET vacuum_cost_delay = 0`

// resetRandom makes random() repeat itself. It returns no row.
const resetRandom = "DO 'BEGIN PERFORM setseed(0); END'"

// pool lends out a bounded number of sessions, opened when first needed.
type pool struct{ *puddle.Pool[*pgconn.PgConn] }

func newPool(ctx context.Context, connect Connect, jobs int) pool {
	if jobs <= 0 {
		jobs = min(runtime.GOMAXPROCS(0), 8)
	}
	sessions, _ := puddle.NewPool(&puddle.Config[*pgconn.PgConn]{ // it refuses only a size below 1
		MaxSize:    int32(min(jobs, math.MaxInt32)),
		Destructor: func(conn *pgconn.PgConn) { _ = conn.Close(ctx) },
		Constructor: func(ctx context.Context) (*pgconn.PgConn, error) {
			conn, err := connect(ctx)
			if err != nil {
				return nil, err
			}
			if err = pg.Exec(ctx, conn, settings, pg.SetConfig(false, pg.Pinned())); err != nil {
				_ = conn.Close(ctx)
			}
			return conn, err
		},
	})
	return pool{sessions}
}

// with runs work on a session of its own.
func (p pool) with(ctx context.Context, work func(*pgconn.PgConn) error) error {
	session, err := p.Acquire(ctx)
	if err != nil {
		return err
	}
	defer session.Release()
	return work(session.Value())
}

// each runs work on every item, as many at once as the pool allows.
func each[T any](ctx context.Context, p pool, items []T, work func(context.Context, *pgconn.PgConn, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(int(p.Stat().MaxResources()))
	for _, item := range items {
		group.Go(func() error {
			return p.with(ctx, func(conn *pgconn.PgConn) error { return work(ctx, conn, item) })
		})
	}
	return group.Wait()
}

// firstColumn runs statements and returns the first value of each row that they return.
func firstColumn(ctx context.Context, conn *pgconn.PgConn, statements ...string) ([]string, error) {
	results, err := conn.Exec(ctx, strings.Join(statements, ";\n")).ReadAll()
	var values []string
	for _, result := range results {
		for _, row := range result.Rows {
			values = append(values, synth.Texts(row)[0])
		}
	}
	return values, err
}

// oidArray writes OIDs as an SQL constant.
func oidArray(oids []uint32) string {
	return "'" + pg.OIDs(oids) + "'::oid[]"
}
