package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/planguard"
)

// measuring is the application name of the sessions that measure.
const measuring = "planguard measure"

// workbench brings a scratch server to a stage, and opens that stage for measuring.
type workbench struct {
	server *scratch.Server
	// at is the stage that the working database holds. It is nil while that is
	// being changed, so a failed or cancelled change leaves nothing to trust.
	at *stage
	// db is open on the stage called opened: on its snapshot, or on the working database.
	db     *planguard.Database
	opened *stage
	// signatures are the working database's, if nothing but reads has happened on db since they were taken.
	signatures map[uint32]signature
	// keeps is set when stages are worth a snapshot, because checks will follow.
	keeps bool
	// snapshots lists the stages that have one, least recently used first.
	snapshots []*stage
	// stale lists the snapshots that await an idle moment to be dropped.
	stale []*scratch.Snapshot
}

// snapshotBudget is the disk space that a session's snapshots may take.
const snapshotBudget = 3 << 30

// open returns a Database on the stage, which is rebuilt if need be.
func (w *workbench) open(ctx context.Context, p *project, st *stage) (*planguard.Database, error) {
	if w.opened == st {
		return w.db, nil
	}
	if st.snapshot != nil && w.at != st {
		w.touch(st)
		return w.connect(ctx, p, st, st.snapshot.Config())
	}
	if err := w.reach(ctx, p, st); err != nil {
		return nil, err
	}
	return w.connect(ctx, p, st, w.server.Config())
}

func (w *workbench) connect(ctx context.Context, p *project, st *stage, config *pgx.ConnConfig) (*planguard.Database, error) {
	w.disconnect()
	db, err := p.open(ctx, st, config)
	if err == nil {
		w.db, w.opened = db, st
	}
	return db, err
}

// open connects to a database that holds the stage.
func (p *project) open(ctx context.Context, st *stage, config *pgx.ConnConfig) (*planguard.Database, error) {
	own := config.Copy()
	own.RuntimeParams["application_name"] = measuring
	db, err := planguard.Open(ctx, &own.Config, st.catalog, planguard.Options{
		Timeout: p.Timeout, Jobs: p.Jobs, NoAnalyze: p.NoAnalyze, Progress: p.Progress, Scratch: true,
	})
	if err == nil {
		db.Enter(st.catalog, st.generated(), st.memo)
	}
	return db, err
}

func connector(config *pgx.ConnConfig) populate.Connect {
	return func(ctx context.Context) (*pgconn.PgConn, error) { return pgconn.ConnectConfig(ctx, &config.Config) }
}

func (w *workbench) disconnect() {
	if w.db != nil {
		w.db.Close()
	}
	w.db, w.opened, w.signatures = nil, nil, nil
}

// reach brings the working database to a stage that was built before: from its
// snapshot, or else by replaying the steps since the nearest one.
func (w *workbench) reach(ctx context.Context, p *project, st *stage) error {
	switch {
	case w.at == st:
		return nil
	case st.snapshot == nil:
		// A replay that is cut short must not leave the stage half rewritten.
		whole := *st
		err := w.build(ctx, p, st)
		if err != nil {
			*st = whole
			w.disconnect()
			w.at = nil
		}
		return err
	}
	w.disconnect()
	w.at = nil
	if err := st.snapshot.Restore(ctx); err != nil {
		w.release(ctx, st)
		return fmt.Errorf("restore a snapshot: %w", err)
	}
	w.touch(st)
	w.at = st
	return nil
}

// build makes the stage in the working database.
func (w *workbench) build(ctx context.Context, p *project, st *stage) (err error) {
	if st.memo == nil {
		st.memo = &planguard.Memo{}
	}
	if st.kind == isStep && st.rejection == nil {
		if err = w.reach(ctx, p, st.parent); err == nil {
			err = w.step(ctx, p, st)
		}
	} else {
		err = w.rebuild(ctx, p, st)
	}
	if err != nil {
		return err
	}
	w.at = st
	return w.bindStatistics(ctx, p, st)
}

// keep takes a snapshot of a stage, if it has none.
func (w *workbench) keep(ctx context.Context, p *project, st *stage) (err error) {
	if st.snapshot != nil {
		return nil
	}
	if err := w.reach(ctx, p, st); err != nil {
		return err
	}
	w.disconnect()
	w.sweep(ctx)
	if st.snapshot, err = w.server.Snapshot(ctx); err != nil {
		return fmt.Errorf("take a snapshot: %w", err)
	}
	w.snapshots = append(w.snapshots, st)
	for len(w.snapshots) > 2 && w.snapshotBytes() > snapshotBudget {
		w.release(ctx, w.snapshots[0])
	}
	return nil
}

func (w *workbench) snapshotBytes() (total int64) {
	for _, st := range w.snapshots {
		total += st.snapshot.Bytes()
	}
	return total
}

func (w *workbench) touch(st *stage) {
	w.snapshots = append(slices.DeleteFunc(w.snapshots, func(s *stage) bool { return s == st }), st)
}

// release gives up a stage's snapshot.
func (w *workbench) release(ctx context.Context, st *stage) {
	if st.snapshot == nil {
		return
	}
	if w.opened == st {
		w.disconnect()
	}
	w.stale, st.snapshot = append(w.stale, st.snapshot), nil
	w.snapshots = slices.DeleteFunc(w.snapshots, func(s *stage) bool { return s == st })
	// On a user's server a snapshot may hold on to a role that has to go.
	if !w.server.Private() {
		w.sweep(context.WithoutCancel(ctx))
	}
}

// sweep drops the stale snapshots, until ctx ends.
func (w *workbench) sweep(ctx context.Context) {
	for ; len(w.stale) > 0 && ctx.Err() == nil; w.stale = w.stale[1:] {
		_ = w.stale[0].Drop(context.WithoutCancel(ctx)) // closing the server removes what is left
	}
}

// discard forgets a stage and those after it.
func (w *workbench) discard(ctx context.Context, st *stage) {
	for ; st != nil; st = st.next {
		w.release(ctx, st)
		if w.opened == st {
			w.disconnect()
		}
		if w.at == st {
			w.at = nil
		}
	}
}

// distrust forgets the database that was being measured when a check was cut
// short, since a write may not have been cleaned up after.
func (w *workbench) distrust(ctx context.Context) {
	if st := w.opened; st != nil {
		w.disconnect()
		if w.at == st {
			w.at = nil
		} else {
			w.release(ctx, st)
		}
	}
}
