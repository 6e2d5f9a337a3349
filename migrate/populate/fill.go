package populate

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/planguard/planguard/planguard/catalog"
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
	Tables map[string]TableConfig // by catalog.Label
	Ignore []string               // labels of tables to leave alone, such as goose's
	Jobs   int                    // sessions to use; 0 means one for each processor
}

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
	pool      *pool
	cat       *catalog.Catalog
	cfg       Config
	wanted    func(column string) bool
	superuser bool
	tables    []*table // the root tables and materialized views, by name
	byOID     map[uint32]*table
	filters   map[uint32][]string // what materialized views ask of each table's rows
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
func Fill(ctx context.Context, connect Connect, cat *catalog.Catalog, cfg Config, state *State, wanted func(column string) bool) (changed []uint32, err error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	f := &filler{pool: newPool(connect, cfg.Jobs), cat: cat, cfg: cfg, wanted: wanted}
	defer f.pool.close(ctx)
	f.list(state)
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
	var restore []string
	var work []*table
	err := f.pool.with(ctx, func(conn *pgconn.PgConn) (err error) {
		f.superuser = conn.ParameterStatus("is_superuser") == "on"
		if restore, err = f.liftRowSecurity(ctx, conn); err != nil {
			return err
		}
		if work, err = f.survey(ctx, conn); err != nil || len(work) == 0 {
			return err
		}
		triggers, err := f.liftTriggers(ctx, conn, work)
		if err != nil {
			return err
		}
		restore = append(restore, triggers...)
		order(work)
		f.filters = viewFilters(f.cat)
		return f.evaluateConfig(ctx, conn, work)
	})
	if err != nil {
		return err
	}
	if err := f.fillTables(ctx, work); err != nil {
		return err
	}
	return f.pool.with(ctx, func(conn *pgconn.PgConn) error {
		// One table after another, since a cycle's tables read each other.
		var written []uint32
		for _, t := range work {
			if err := f.complete(ctx, conn, t); err != nil {
				return fmt.Errorf("table %s: %w", t, err)
			}
			if t.changed {
				written = append(written, t.OID)
			}
		}
		if err := f.closeCycles(ctx, conn, work); err != nil {
			return err
		}
		if err := advanceSequences(ctx, conn, written); err != nil {
			return err
		}
		if err := f.refreshViews(ctx, conn); err != nil {
			return err
		}
		return exec(ctx, conn, restore...)
	})
}

// fillTables fills each table that needs rows as soon as its parents are done.
func (f *filler) fillTables(ctx context.Context, work []*table) error {
	work = slices.DeleteFunc(slices.Clone(work), func(t *table) bool { return !t.needsRows })
	if err := f.pool.with(ctx, func(conn *pgconn.PgConn) error { return openCycles(ctx, conn, work) }); err != nil {
		return err
	}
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
