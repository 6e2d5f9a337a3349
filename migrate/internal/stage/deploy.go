package stage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/clock"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/textfile"
)

// deployment takes an empty database through the setup file and a stage's
// migrations, which see the real clock, and the seeds between them, which do not.
type deployment struct {
	*Builder
	st      *Stage
	session *history.Session
	// running is when the real clock was last let run. It is zero while the clock stands.
	running time.Time
}

// deploy fills the empty working database up to the stage, but for generated rows.
func (b *Builder) deploy(ctx context.Context, st *Stage) (err error) {
	d := &deployment{Builder: b, st: st, session: b.project.History.Begin(b.server, "")}
	defer d.session.Close()
	if err := d.prepare(ctx); err != nil {
		return err
	}
	for i, m := range st.applied {
		b.opts.Progress("migrations", i, len(st.applied))
		if err := d.startClock(ctx); err != nil {
			return err
		}
		if err := b.apply(ctx, d.session, m, emptyTimeouts*b.opts.Timeout); err != nil {
			return &MigrationError{m, st.Contents.Loaded, err}
		}
		if err := d.loadSetup(ctx); err != nil {
			return err
		}
		if err := d.loadSeeds(ctx, m); err != nil {
			return err
		}
	}
	if st.Contents.Session, err = d.session.Settings(ctx); err != nil {
		return err
	}
	return d.stopClock(ctx)
}

// prepare does what comes before the first migration.
func (d *deployment) prepare(ctx context.Context) error {
	err := d.withConn(ctx, func(conn *pgconn.PgConn) (err error) {
		if d.st.Contents.Settings, err = pg.PlannerSettings(ctx, conn); err != nil {
			return err
		}
		if d.running, err = clock.Real(ctx, conn); err != nil {
			return err
		}
		d.st.Contents.Built = d.running
		return pg.Exec(ctx, conn, pg.StandIns())
	})
	if err != nil {
		return fmt.Errorf("prepare the scratch database: %w", err)
	}
	if err := d.loadSetup(ctx); err != nil {
		return err
	}
	if prelude := d.project.History.Prelude(); prelude != "" {
		return d.withConn(ctx, func(conn *pgconn.PgConn) error { return pg.Exec(ctx, conn, prelude) })
	}
	return nil
}

// loadSetup runs the setup files that have not run. An optional one that fails is left waiting.
func (d *deployment) loadSetup(ctx context.Context) error {
	contents := &d.st.Contents
	for _, setup := range d.project.Setup {
		if slices.Contains(contents.SetUp, setup.File) {
			continue
		}
		config := d.server.Config()
		config.RuntimeParams[clock.Migrating] = "on"
		err := d.run(ctx, setup, config, func(conn *pgconn.PgConn) error { return setup.RunPlain(ctx, conn) })
		switch _, placed := errors.AsType[*textfile.Error](err); {
		case err == nil:
			contents.SetUp = append(contents.SetUp, setup.File)
			delete(contents.Waiting, setup.File)
		case placed && setup.Optional && ctx.Err() == nil:
			contents.Waiting[setup.File] = textfile.NewProblem(d.project.Dir, err)
		default:
			return err
		}
	}
	return nil
}

func (d *deployment) startClock(ctx context.Context) error {
	if !d.running.IsZero() {
		return nil
	}
	return d.withConn(ctx, func(conn *pgconn.PgConn) (err error) {
		if _, err = clock.Release(ctx, conn); err == nil {
			d.running, err = clock.Real(ctx, conn)
		}
		return err
	})
}

func (d *deployment) stopClock(ctx context.Context) error {
	return d.withConn(ctx, func(conn *pgconn.PgConn) (err error) {
		contents := &d.st.Contents
		if contents.Clock, err = clock.Choose(ctx, conn, clock.State{}, d.project.Written); err != nil {
			return err
		}
		if err := pg.Exec(ctx, conn, clock.Set(contents.Clock.Now)); err != nil {
			return err
		}
		if err := clock.Hold(ctx, conn); err != nil || d.running.IsZero() {
			return err
		}
		passage := clock.Passage{From: d.running, Transactions: d.session.Transactions()}
		d.running = time.Time{}
		return clock.Backdate(ctx, conn, passage, contents.Clock.Now, nil, contents.seeded)
	})
}

// migrate applies a step's migration in a session that has ended when it
// returns. conn is another session. If the migration makes partitions that leave
// no place for the clock where it stood, the rows around it are rejected.
func (b *Builder) migrate(ctx context.Context, st *Stage, conn *pgconn.PgConn) (p clock.Passage, err error) {
	session, keepFootprint := b.begin(st)
	defer session.Close()
	defer keepFootprint()
	if p.From, err = clock.Real(ctx, conn); err != nil {
		return p, err
	}
	if err := b.apply(ctx, session, st.Migration(), max(b.opts.Timeout, measure.DefaultTimeout)); err != nil {
		st.violation = pg.Refusal(err)
		return p, b.reject(ctx, st, err)
	}
	st.Contents, p.Transactions = st.Parent.Contents, session.Transactions()
	if st.Contents.Session, err = session.Settings(ctx); err != nil {
		return p, err
	}
	session.Close()
	if err := awaitOthers(ctx, conn); err != nil {
		return p, err
	}
	if st.Contents.Clock, err = clock.Choose(ctx, conn, st.Contents.Clock, b.project.Written); err != nil {
		return p, err
	}
	if !st.Contents.Clock.Now.Equal(st.Parent.Contents.Clock.Now) {
		return p, errRejected
	}
	return p, nil
}

// seeded reports whether seeds have put rows in the table.
func (c Contents) seeded(table uint32) bool {
	return c.Rows.Entries[table].Source == populate.SourceSeeds
}

// outdated reports whether the migrations would make other partitions at that time than they did.
func (c Contents) outdated(now time.Time) bool {
	return c.Clock.Moves() && c.Built.UTC().Format(time.DateOnly) != now.UTC().Format(time.DateOnly)
}
