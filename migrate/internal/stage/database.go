package stage

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard/measure"
)

// measuring is the application name of the sessions that measure.
const measuring = "planguard measure"

// snapshotBudget is the disk space that a session's snapshots may take.
const snapshotBudget = 3 << 30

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
	if b.copies = b.server.Copies(); b.copies != nil {
		state.Copies = b.copies
	}
	b.db.Enter(state)
	b.opened = st
}

// dial connects to a database that holds the stage.
func (b *Builder) dial(ctx context.Context, st *Stage, config *pgx.ConnConfig) (*measure.Database, error) {
	own := config.Copy()
	own.RuntimeParams["application_name"] = measuring
	return measure.Open(ctx, &own.Config, st.Catalog, b.opts)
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
	if st.Kind == Step && !st.needsEmpty {
		if err = b.restore(ctx, st.Parent); err == nil {
			err = b.step(ctx, st)
		}
	} else {
		err = b.rebuild(ctx, st)
	}
	if err != nil {
		return err
	}
	b.at = st
	return b.bindStatistics(ctx, st)
}

// keep takes a snapshot of a stage, if it has none.
func (b *Builder) keep(ctx context.Context, st *Stage) (err error) {
	if st.snapshot != nil {
		return nil
	}
	if err := b.restore(ctx, st); err != nil {
		return err
	}
	b.disconnect()
	b.sweep(ctx)
	if st.snapshot, err = b.server.Snapshot(ctx); err != nil {
		return fmt.Errorf("take a snapshot: %w", err)
	}
	b.snapshots = append(b.snapshots, st)
	for len(b.snapshots) > 2 && b.snapshotBytes() > snapshotBudget {
		b.release(ctx, b.snapshots[0])
	}
	return nil
}

func (b *Builder) snapshotBytes() (total int64) {
	for _, st := range b.snapshots {
		total += st.snapshot.Bytes()
	}
	return total
}

func (b *Builder) touch(st *Stage) {
	b.snapshots = append(slices.DeleteFunc(b.snapshots, func(s *Stage) bool { return s == st }), st)
}

// release gives up a stage's snapshot.
func (b *Builder) release(ctx context.Context, st *Stage) {
	if st.snapshot == nil {
		return
	}
	if b.opened == st {
		b.disconnect()
	}
	b.stale, st.snapshot = append(b.stale, st.snapshot), nil
	b.snapshots = slices.DeleteFunc(b.snapshots, func(s *Stage) bool { return s == st })
	// On a user's server a snapshot may hold on to a role that has to go.
	if !b.server.Private() {
		b.sweep(context.WithoutCancel(ctx))
	}
}

// sweep drops the stale snapshots, until ctx ends.
func (b *Builder) sweep(ctx context.Context) {
	for ; len(b.stale) > 0 && ctx.Err() == nil; b.stale = b.stale[1:] {
		_ = b.stale[0].Drop(context.WithoutCancel(ctx)) // closing the server removes what is left
	}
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
