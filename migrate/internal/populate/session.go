package populate

import (
	"context"
	"runtime"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/planguard/planguard/migrate/internal/populate/internal/synth"
	"github.com/planguard/planguard/planguard/pg"
)

// Connect opens a new session on the scratch database. This package closes it.
type Connect func(context.Context) (*pgconn.PgConn, error)

// settings pins whatever shapes values, files or statistics, whatever a
// migration has set for the database.
const settings = `
SET client_encoding = 'UTF8'; SET TimeZone = 'UTC'; SET DateStyle = 'ISO, MDY'; SET IntervalStyle = 'postgres';
SET extra_float_digits = 1; SET bytea_output = 'hex'; SET standard_conforming_strings = on; SET client_min_messages = 'error';
SET statement_timeout = 0; SET lock_timeout = 0; SET default_transaction_read_only = off; SET default_transaction_isolation = 'read committed';
SET synchronous_commit = off; SET jit = off; SET synchronize_seqscans = off; SET enable_tidscan = on; SET work_mem = '32MB';
SET max_parallel_workers_per_gather = 0; SET max_parallel_maintenance_workers = 0; SET maintenance_work_mem = '64MB';
SET default_statistics_target = 100; SET vacuum_cost_delay = 0`

// resetChance makes random() repeat itself. It returns no row.
const resetChance = "DO 'BEGIN PERFORM setseed(0); END'"

// pool lends out a bounded number of sessions, opened when first needed.
type pool struct {
	connect Connect
	slots   chan struct{}
	idle    chan *pgconn.PgConn
}

func newPool(connect Connect, jobs int) *pool {
	if jobs <= 0 {
		jobs = min(runtime.GOMAXPROCS(0), 8)
	}
	return &pool{connect: connect, slots: make(chan struct{}, jobs), idle: make(chan *pgconn.PgConn, jobs)}
}

// with runs work on a session of its own.
func (p *pool) with(ctx context.Context, work func(*pgconn.PgConn) error) error {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var conn *pgconn.PgConn
	select {
	case conn = <-p.idle:
	default:
		var err error
		if conn, err = p.connect(ctx); err != nil {
			return err
		}
		if err := exec(ctx, conn, settings); err != nil {
			_ = conn.Close(ctx)
			return err
		}
	}
	defer func() { p.idle <- conn }()
	return work(conn)
}

func (p *pool) close(ctx context.Context) {
	for len(p.idle) > 0 {
		_ = (<-p.idle).Close(ctx)
	}
}

// each runs work on every item, as many at once as the pool allows.
func each[T any](ctx context.Context, p *pool, items []T, work func(context.Context, *pgconn.PgConn, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cap(p.slots))
	for _, item := range items {
		group.Go(func() error {
			return p.with(ctx, func(conn *pgconn.PgConn) error { return work(ctx, conn, item) })
		})
	}
	return group.Wait()
}

// exec runs statements in one round trip and, unless they say otherwise, one transaction.
func exec(ctx context.Context, conn *pgconn.PgConn, statements ...string) error {
	if len(statements) == 0 {
		return nil
	}
	return conn.Exec(ctx, strings.Join(statements, ";\n")).Close()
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
