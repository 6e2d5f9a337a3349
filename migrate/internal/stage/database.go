package stage

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard/measure"
)

// measuring is the application name of the sessions that measure.
const measuring = "planguard measure"

// Open returns a Database on the stage, which is rebuilt if need be.
func (b *Builder) Open(ctx context.Context, st *Stage) (*measure.Database, error) {
	db, err := b.open(ctx, st)
	if err != nil {
		return nil, err
	}
	var roles []string
	for _, probe := range b.project.Probes {
		if probe.Role != "" {
			roles = append(roles, probe.Role)
		}
	}
	return db, b.server.Join(ctx, roles)
}

func (b *Builder) open(ctx context.Context, st *Stage) (*measure.Database, error) {
	if b.opened == st {
		return b.db, nil
	}
	if st.snapshot != nil && b.at != st {
		b.touch(st)
		return b.connect(ctx, st, st.snapshot.Config())
	}
	if err := b.restore(ctx, st); err != nil {
		return nil, err
	}
	return b.connect(ctx, st, b.server.Config())
}

// OpenBeside returns a second Database, which the caller closes, on a stage that
// has a snapshot. It returns nil for any other.
func (b *Builder) OpenBeside(ctx context.Context, st *Stage) (*measure.Database, error) {
	if st.snapshot == nil {
		return nil, nil
	}
	b.beside = st
	db, err := b.dial(ctx, st, st.snapshot.Config())
	if err == nil {
		db.Enter(b.stateOf(st))
	}
	return db, err
}

func (b *Builder) connect(ctx context.Context, st *Stage, config *pgx.ConnConfig) (*measure.Database, error) {
	b.disconnect()
	db, err := b.dial(ctx, st, config)
	if err == nil {
		b.db = db
		b.enter(st)
	}
	return db, err
}

// enter tells the open Database that it holds the stage.
func (b *Builder) enter(st *Stage) {
	state := b.stateOf(st)
	b.copies.Clear()
	b.copies = b.server.Copies()
	state.Copies = b.copies
	if st.snapshot == nil || b.at == st {
		state.Replicate = b.replicate
	}
	b.db.Enter(state)
	b.opened = st
}

// dial connects to a database that holds the stage.
func (b *Builder) dial(ctx context.Context, st *Stage, config *pgx.ConnConfig) (*measure.Database, error) {
	return measure.Open(ctx, forMeasuring(config), st.Catalog, b.opts)
}

func forMeasuring(config *pgx.ConnConfig) *pgconn.Config {
	own := config.Copy()
	own.RuntimeParams["application_name"] = measuring
	return &own.Config
}

func connector(config *pgx.ConnConfig) populate.Connect {
	return func(ctx context.Context) (*pgconn.PgConn, error) { return pgconn.ConnectConfig(ctx, &config.Config) }
}

func (b *Builder) disconnect() {
	if b.db != nil {
		b.db.Close()
	}
	b.copies.Clear()
	b.db, b.opened, b.signatures, b.copies = nil, nil, nil, nil
}

// restore brings the working database to a stage that was built before: from its
// snapshot, or else by replaying the steps since the nearest one.
func (b *Builder) restore(ctx context.Context, st *Stage) error {
	switch {
	case b.at == st:
		return nil
	case st.snapshot == nil:
		// A replay that is cut short must not leave the stage half rewritten.
		whole := *st
		err := b.build(ctx, st)
		if err != nil {
			*st = whole
			b.disconnect()
			b.at = nil
		}
		return err
	}
	b.disconnect()
	b.at = nil
	if err := st.snapshot.Restore(ctx); err != nil {
		b.release(ctx, st)
		return fmt.Errorf("restore a snapshot: %w", err)
	}
	b.touch(st)
	b.at = st
	return nil
}

// build makes the stage in the working database.
func (b *Builder) build(ctx context.Context, st *Stage) (err error) {
	if st.memo == nil {
		st.memo, st.cacheable = st.newMemo(), b.mayCache(st)
	}
	change := b.rebuild
	if st.Kind == Step && !st.needsEmpty {
		if err := b.restore(ctx, st.Parent); err != nil {
			return err
		}
		b.snapshotIfDear(ctx, st)
		change = b.step
	}
	start := time.Now()
	if err := change(ctx, st); err != nil {
		return err
	}
	if b.at, st.took = st, time.Since(start); b.inCache(st) {
		st.took = 0
	}
	return b.bindStatistics(ctx, st)
}

// discard forgets a stage and those after it.
func (b *Builder) discard(ctx context.Context, st *Stage) {
	for ; st != nil; st = st.next {
		b.release(ctx, st)
		if b.opened == st {
			b.disconnect()
		}
		if b.at == st {
			b.at = nil
		}
	}
}

// distrust forgets the database that was being measured when a check was cut
// short, since a write may not have been cleaned up after.
func (b *Builder) distrust(ctx context.Context) {
	if b.beside != nil {
		b.release(ctx, b.beside)
	}
	if st := b.opened; st != nil {
		b.disconnect()
		if b.at == st {
			b.at = nil
		} else {
			b.release(ctx, st)
		}
	}
}
