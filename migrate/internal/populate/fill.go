package populate

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/planguard/planguard/migrate/internal/populate/internal/synth"
	"github.com/planguard/planguard/planguard/pg"
)

const (
	// DefaultRows is how many rows a table gets unless the config says otherwise.
	DefaultRows = 10000
	// MaxRows is the most rows that a table can be asked to have: as many as ANALYZE can be made to read.
	MaxRows = 3_000_000
)

// Config says how to fill tables.
type Config struct {
	Rows   int                    // for each table; 0 means [DefaultRows]
	Tables map[string]TableConfig // by pg.Label
	Ignore []string               // labels of tables to leave alone, such as goose's
	Jobs   int                    // sessions to use; 0 means one for each processor

	// Constants are what the queries ask for by name. Some rows are made to meet each.
	Constants []Constants
	// Distributions holds production's statistics, by table label and column.
	Distributions map[string]map[string]Distribution
	// Ahead, if set, is the schema after the next migration. Rows are made to meet its constraints too.
	Ahead *pg.Catalog

	// Touched, if set, reports whether a root table's rows may have been written
	// since the last Fill. The others are not counted again, so a Fill with
	// nothing to do does not even connect.
	Touched func(table uint32) bool
}

// Distribution is how a column's values are spread in production.
type Distribution = synth.Distribution

// TableConfig overrides the defaults for one table.
type TableConfig struct {
	Rows    *int              // 0 leaves the table empty
	Columns map[string]string // SQL expressions over the row number n, which starts at 1
}

func (c Config) check() error {
	if c.Rows < 0 || c.Rows > MaxRows {
		return fmt.Errorf("rows must be between 1 and %d, not %d", MaxRows, c.Rows)
	}
	for name, t := range c.Tables {
		if t.Rows != nil && (*t.Rows < 0 || *t.Rows > MaxRows) {
			return fmt.Errorf("table %s: rows must be between 0 and %d, not %d", name, MaxRows, *t.Rows)
		}
	}
	return nil
}

// filler is one call of [Fill].
type filler struct {
	pool      pool
	cat       *pg.Catalog
	cfg       Config
	wanted    func(column string) bool
	started   bool // a session has been opened
	superuser bool
	restore   []string // statements that turn on again what was suspended
	tables    []*table // the root tables and materialized views, by name
	byOID     map[uint32]*table
	filters   map[uint32][]synth.Filter // what materialized views ask of each table's rows
	constants map[uint32][]synth.Filter // what queries and views do
}

// Fill brings the database's rows up to date with its schema, cat, and records
// what it did in state.
//
// It generates rows for tables that are new, emptied, or hold only a handful
// from migrations. It gives values to a column added since, if a migration left
// it NULL or constant and it is indexed, a foreign key, or wanted (which may be
// nil). It refreshes the materialized views over what changed. A table that
// cannot be filled is not an error: see [Table.Problem].
//
// The caller must pass changed to [Settle] before it plans a query: until then,
// the non-unique indexes of those tables may be marked invalid, so that they are
// built only once. After an error the database is of no further use.
func Fill(ctx context.Context, connect Connect, cat *pg.Catalog, cfg Config, state *State, wanted func(column string) bool) (changed []uint32, err error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	f := &filler{pool: newPool(ctx, connect, cfg.Jobs), cat: cat, cfg: cfg, wanted: wanted}
	defer f.pool.Close()
	f.listTables(state)
	if err := f.run(ctx); err != nil {
		return nil, fmt.Errorf("generate rows: %w", err)
	}
	state.Entries = make(map[uint32]entry, len(f.tables))
	for _, t := range f.tables {
		t.entry.Reseeded = false
		state.Entries[t.OID] = t.entry
		if t.changed {
			changed = append(changed, t.OID)
		}
	}
	return changed, nil
}

func (f *filler) run(ctx context.Context) error {
	work, err := f.pending(ctx)
	if err != nil {
		return err
	}
	if len(work) > 0 {
		if err := f.withSession(ctx, func(conn *pgconn.PgConn) error { return f.prepare(ctx, conn, work) }); err != nil {
			return err
		}
		if err := f.fillTables(ctx, work); err != nil {
			return err
		}
		if err := f.withSession(ctx, func(conn *pgconn.PgConn) error { return f.finish(ctx, conn, work) }); err != nil {
			return err
		}
	}
	if err := f.refreshViews(ctx); err != nil || len(f.restore) == 0 {
		return err
	}
	return f.withSession(ctx, func(conn *pgconn.PgConn) error { return pg.Exec(ctx, conn, f.restore...) })
}

// withSession runs a step that no other runs beside. The first call suspends
// row-level security, so that every step sees all rows.
func (f *filler) withSession(ctx context.Context, step func(*pgconn.PgConn) error) error {
	return f.pool.with(ctx, func(conn *pgconn.PgConn) error {
		if !f.started {
			f.started, f.superuser = true, pg.Superuser(conn)
			if err := f.suspendRowSecurity(ctx, conn); err != nil {
				return err
			}
		}
		return step(conn)
	})
}

// query runs [firstColumn] in a session. Given no statements, it opens none.
func (f *filler) query(ctx context.Context, statements ...string) (answers []string, err error) {
	if len(statements) == 0 {
		return nil, nil
	}
	err = f.withSession(ctx, func(conn *pgconn.PgConn) error {
		answers, err = firstColumn(ctx, conn, statements...)
		return err
	})
	return answers, err
}

func (f *filler) prepare(ctx context.Context, conn *pgconn.PgConn, work []*table) error {
	orderByForeignKeys(work)
	f.filters, f.constants = viewFilters(f.cat), constantsByTable(f.cat, f.cfg.Constants)
	if err := f.suspendTriggers(ctx, conn, work); err != nil {
		return err
	}
	if err := dropCycleKeys(ctx, conn, work); err != nil {
		return err
	}
	return evaluateConfig(ctx, conn, f.cat.Clock, work)
}

// finish runs once every table has its rows: it backfills columns, restores the
// foreign keys of cycles and advances sequences.
func (f *filler) finish(ctx context.Context, conn *pgconn.PgConn, work []*table) error {
	var written []uint32
	for _, t := range work { // one after another, since a cycle's tables read each other
		if err := f.backfill(ctx, conn, t); err != nil {
			return fmt.Errorf("table %s: %w", t, err)
		}
		if t.changed {
			written = append(written, t.OID)
		}
	}
	if err := f.restoreCycleKeys(ctx, conn, work); err != nil {
		return err
	}
	return advanceSequences(ctx, conn, written)
}

// fillTables fills each table that needs rows as soon as its parents are done.
func (f *filler) fillTables(ctx context.Context, work []*table) error {
	work = slices.DeleteFunc(slices.Clone(work), func(t *table) bool { return !t.needsRows })
	shareParents(work)
	done := map[*table]chan struct{}{}
	for _, t := range work {
		done[t] = make(chan struct{})
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, t := range work {
		group.Go(func() error {
			for _, parent := range t.after {
				select {
				case <-done[parent]:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			if err := f.pool.with(ctx, func(conn *pgconn.PgConn) error { return f.fill(ctx, conn, t) }); err != nil {
				return fmt.Errorf("table %s: %w", t, err)
			}
			close(done[t])
			return nil
		})
	}
	return group.Wait()
}
