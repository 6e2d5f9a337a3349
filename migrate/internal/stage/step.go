package stage

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/clock"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/textfile"
)

// emptyTimeouts is how many query timeouts a migration may take on an empty
// database. On generated rows it gets one, and is then applied without them.
const emptyTimeouts = 20

var (
	errSlow     = errors.New("the migration ran for too long")
	errRejected = errors.New("a migration failed on generated rows that it has passed on before")
)

// MigrationError is the failure of a migration that the run cannot get past.
type MigrationError struct {
	Migration *history.Migration
	// seeds lists the seed files whose rows it met.
	seeds []string
	err   error
}

func (e *MigrationError) Error() string { return e.err.Error() }

func (e *MigrationError) Unwrap() error { return e.err }

// Problem words the failure for a report, with its file relative to dir.
func (e *MigrationError) Problem(dir string) textfile.Problem {
	problem := textfile.NewProblem(dir, e.err)
	if len(e.seeds) > 0 {
		problem.Message += "\nIt ran on the rows of " + strings.Join(e.seeds, ", ") + "."
	}
	return problem
}

func (b *Builder) apply(ctx context.Context, session *history.Session, m *history.Migration, limit time.Duration) error {
	if err := session.Prepare(ctx, m); err != nil {
		return err
	}
	limited, cancel := context.WithTimeoutCause(ctx, limit, errSlow)
	defer cancel()
	err := session.Apply(limited, m)
	if err != nil && errors.Is(context.Cause(limited), errSlow) {
		return textfile.Errorf(m.File, textfile.NewProblem(b.project.Dir, err).Line, "%w: more than %s", errSlow, limit)
	} else if err != nil {
		if len(b.project.Seeds) > 0 {
			concealMigration(err)
		}
		return b.server.Explain(err)
	}
	return b.server.HoldAutovacuum(ctx)
}

// step applies the stage's migration to the working database, which holds its
// parent, and brings the rows and statistics up to date.
func (b *Builder) step(ctx context.Context, st *Stage) error {
	parent := st.Parent
	db, err := b.Open(ctx, parent)
	if err != nil {
		return err
	}
	before := b.signatures
	b.at, b.opened, b.signatures = nil, nil, nil
	released, err := clock.Release(ctx, db.Conn())
	if err == nil && (before == nil || released || db.Wrote() || b.project.Stats != nil) {
		before, err = b.readSignatures(ctx, db.Conn())
	}
	if err != nil {
		return err
	}
	passage, err := b.migrate(ctx, st, db.Conn())
	if err != nil {
		return err
	}
	after, err := b.readSignatures(ctx, db.Conn())
	if err != nil {
		return err
	}

	var t touched
	st.effect, t = difference(before, after)
	if err := st.effect.followUses(ctx, db.Conn(), parent.Catalog, t); err != nil {
		return err
	}
	if err := clock.Hold(ctx, db.Conn()); err != nil {
		return err
	}
	if st.effect.Everything || len(t.declared) > 0 {
		st.Catalog, err = pg.Load(ctx, db.Conn())
	} else {
		st.Catalog, err = parent.Catalog.Refresh(ctx, db.Conn(), t.changed)
	}
	if err != nil {
		return err
	}
	if written := b.stored(st.Catalog, t.rewritten); len(written) > 0 && st.upkeep != Untouched {
		if err := clock.Backdate(ctx, db.Conn(), passage, st.Contents.Clock.Now, written, st.Contents.seeded); err != nil {
			return err
		}
	}
	st.compareIndexes(t.changed)
	if err := st.checkUnvalidated(ctx, db.Conn(), t.changed); err != nil {
		return err
	}
	settled, err := b.refill(ctx, st, db.Conn(), t)
	if err != nil {
		return err
	} else if !settled {
		b.signatures = after
	}
	if st.seedsDue, err = b.seedsDue(ctx, st, db.Conn()); err != nil {
		return err
	}
	if st.setVersions(); st.effect.Everything || st.effect.Code {
		// New sessions take up the database's and the roles' new settings, and compile functions anew.
		b.disconnect()
		return nil
	}
	b.enter(st)
	return nil
}

// refill gives rows to new tables and columns, and vacuums and analyzes what
// changed. It reports whether it rewrote or analyzed any table.
func (b *Builder) refill(ctx context.Context, st *Stage, conn *pgconn.PgConn, t touched) (settled bool, err error) {
	if st.upkeep == Untouched {
		st.Contents.Loose = st.looseAfter(t, nil)
		return false, nil
	}
	changed, written := b.stored(st.Catalog, t.changed), b.stored(st.Catalog, t.rewritten)
	st.Written = nil
	for _, oid := range written {
		st.Written = append(st.Written, st.Catalog.ByOID(oid).Name)
	}
	st.mentioned = map[string]bool{}
	if st.Unanalyzed, err = unanalyzedColumns(ctx, conn, st, changed, written); err != nil {
		return false, err
	}
	connect := connector(b.server.Config())
	st.Contents.Rows = st.Contents.Rows.Clone()
	config := b.rows(st.Catalog)
	config.Touched = func(table uint32) bool { return slices.Contains(written, table) }
	filled, err := b.fill(ctx, st, config)
	if err != nil {
		return false, err
	}
	rewritten := b.stored(st.Catalog, append(written, filled...))
	st.Contents.Loose = st.looseAfter(t, rewritten)
	stale, only := st.staleStatistics(b.stored(st.Catalog, t.resampled), written, rewritten)
	if err := populate.Settle(ctx, connect, rewritten, only, b.opts.Jobs); err != nil {
		return false, err
	}
	stale = slices.DeleteFunc(stale, func(oid uint32) bool { return slices.Contains(rewritten, oid) })
	if err := populate.Analyze(ctx, connect, stale, only, b.opts.Jobs); err != nil {
		return false, err
	}

	// A change to one partition counts for its whole tree.
	var resized []uint32
	for _, table := range st.Catalog.Tables {
		root := st.Catalog.Root(table).OID
		if _, settled := slices.BinarySearch(rewritten, root); settled {
			resized = append(resized, table.OID)
			st.effect.add(table.Name, rowsChanged)
		} else if _, redefined := slices.BinarySearch(changed, root); redefined && (table.Parent != 0 || table.Kind == pg.Partitioned) {
			st.effect.add(table.Name, structureChanged)
		}
	}
	st.Catalog, err = st.Catalog.Refresh(ctx, conn, resized)
	return len(rewritten)+len(stale) > 0, err
}

// reject deals with a migration that failed on the rows. Unless it would fail
// without them too, it returns errRejected.
func (b *Builder) reject(ctx context.Context, st *Stage, failure error) error {
	m := st.Migration()
	if ctx.Err() != nil || st.aside || !mayDependOnRows(m, failure) {
		return &MigrationError{m, nil, failure}
	}
	if pg.Code(failure) == pg.UniqueViolation && st.Parent.Kind != Refresh {
		return errRejected // the repeated values are of our own making, so there is nothing to report yet
	}
	st.Rejection = b.rejection(m, failure)
	return errRejected
}

// rejection words a migration's failure.
func (b *Builder) rejection(m *history.Migration, failure error) *rules.Rejection {
	problem := textfile.NewProblem(b.project.Dir, failure)
	r := &rules.Rejection{File: m.File, Line: problem.Line, Message: problem.Message, Slow: errors.Is(failure, errSlow)}
	if cause, ok := errors.AsType[*history.Failure](failure); ok {
		r.Message = cause.Message // without the statement
	}
	return r
}

// mayDependOnRows reports whether a migration might have succeeded on an empty database.
func mayDependOnRows(m *history.Migration, err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		// SQL fails with the server's error, or else the connection was lost.
		_, ran := errors.AsType[*history.Failure](err)
		return ran && m.Go && !errors.Is(err, driver.ErrBadConn) && !errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errSlow)
	}
	static := strings.HasPrefix(pgErr.Code, "42") && pgErr.Where == ""
	cancelled := pg.SQLState(pgErr.Code) == pg.QueryCanceled && !strings.Contains(pgErr.Message, "timeout")
	return !static && !cancelled && pg.Refusal(err) != nil
}

// awaitOthers waits until the migration's sessions have ended. Only then do the
// server's counters hold their writes.
func awaitOthers(ctx context.Context, conn *pgconn.PgConn) error {
	for pause := 100 * time.Microsecond; ; pause *= 2 {
		others, err := pg.Rows[struct{}](ctx, conn, `
			SELECT FROM pg_stat_get_activity(NULL)
			WHERE datid = (SELECT oid FROM pg_database WHERE datname = current_database())
			  AND backend_type = 'client backend' AND application_name <> $1`, measuring)
		switch {
		case err != nil || len(others) == 0:
			return err
		case pause > 10*time.Second:
			return errors.New("another session stays connected to the scratch database; does a migration leave a connection open?")
		}
		time.Sleep(pause)
	}
}
