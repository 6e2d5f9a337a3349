package migrate

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard"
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

// migrationError is the failure of a migration that the run cannot get past.
type migrationError struct {
	migration *history.Migration
	// seeds lists the seed files whose rows it met.
	seeds []string
	err   error
}

func (e *migrationError) Error() string { return e.err.Error() }

func (e *migrationError) Unwrap() error { return e.err }

func (w *workbench) apply(ctx context.Context, p *project, m *history.Migration, limit time.Duration) error {
	limited, cancel := context.WithTimeoutCause(ctx, limit, errSlow)
	defer cancel()
	err := p.history.Apply(limited, w.server, m)
	if err != nil && errors.Is(context.Cause(limited), errSlow) {
		return textfile.Errorf(m.File, planguard.NewProblem(p.Dir, err).Line, "%w: more than %s", errSlow, limit)
	} else if err != nil {
		return err
	}
	return w.server.HoldAutovacuum(ctx)
}

// step applies the stage's migration to the working database, which holds its
// parent, and brings the rows and statistics up to date.
func (w *workbench) step(ctx context.Context, p *project, st *stage) error {
	parent, m := st.parent, st.migration()
	db, err := w.open(ctx, p, parent)
	if err != nil {
		return err
	}
	before := w.signatures
	if before == nil || db.Wrote() || p.stats != nil {
		if before, err = readSignatures(ctx, db.Conn()); err != nil {
			return err
		}
	}
	w.at, w.opened, w.signatures = nil, nil, nil
	if err := w.apply(ctx, p, m, max(p.Timeout, planguard.DefaultTimeout)); err != nil {
		return p.reject(ctx, st, err)
	}
	if err := awaitOthers(ctx, db.Conn()); err != nil {
		return err
	}
	after, err := readSignatures(ctx, db.Conn())
	if err != nil {
		return err
	}

	var t touched
	st.effect, t = difference(before, after)
	if st.effect.everything || st.effect.declares {
		st.catalog, err = pg.Load(ctx, db.Conn())
	} else {
		st.catalog, err = parent.catalog.Refresh(ctx, db.Conn(), t.changed)
	}
	if err != nil {
		return err
	}
	st.contents, st.lost = parent.contents, lostIndexes(parent.catalog, st.catalog, t.changed)
	settled, err := w.refill(ctx, p, st, db.Conn(), t)
	if err != nil {
		return err
	} else if !settled {
		w.signatures = after
	}
	if st.seedsDue, err = p.seedsDue(ctx, st, db.Conn()); err != nil {
		return err
	}
	if st.effect.everything {
		// New sessions take up the database's and the roles' new settings.
		w.disconnect()
		return nil
	}
	db.Enter(st.catalog, st.generated(), st.memo)
	w.opened = st
	return nil
}

// refill gives rows to new tables and columns, and vacuums and analyzes what
// changed. It reports whether it rewrote any table.
func (w *workbench) refill(ctx context.Context, p *project, st *stage, conn *pgconn.PgConn, t touched) (settled bool, err error) {
	changed, written := p.stored(st.catalog, t.changed), p.stored(st.catalog, t.rewritten)
	st.written = nil
	for _, oid := range written {
		st.written = append(st.written, st.catalog.ByOID(oid).Name)
	}
	st.wanted = map[string]bool{}
	if st.unanalyzed, err = unanalyzedColumns(ctx, conn, st, changed, written); err != nil {
		return false, err
	}
	connect := connector(w.server.Config())
	st.Rows = st.Rows.Clone()
	config := p.population()
	config.Touched = func(table uint32) bool { return slices.Contains(written, table) }
	filled, err := populate.Fill(ctx, connect, st.catalog, config, st.Rows, func(column string) bool {
		st.wanted[column] = p.wants(column)
		return st.wanted[column]
	})
	if err != nil {
		return false, err
	}
	rewritten := p.stored(st.catalog, append(written, filled...))
	if err := populate.Settle(ctx, connect, rewritten, p.Jobs); err != nil {
		return false, err
	}
	stale, only := p.stored(st.catalog, t.resampled), map[uint32][]string{}
	for _, c := range st.unanalyzed {
		if oid := st.catalog.Find(c.Schema, c.Table).OID; c.Relation != c.Table {
			stale = append(stale, oid) // an index's expression is analyzed only with its whole table
		} else {
			only[oid] = append(only[oid], c.Name)
		}
	}
	maps.DeleteFunc(only, func(oid uint32, _ []string) bool { return slices.Contains(stale, oid) })
	stale = slices.DeleteFunc(slices.AppendSeq(stale, maps.Keys(only)), func(oid uint32) bool { return slices.Contains(rewritten, oid) })
	if err := populate.Analyze(ctx, connect, stale, only, p.Jobs); err != nil {
		return false, err
	}

	// A change to one partition counts for its whole tree.
	var resized []uint32
	for _, table := range st.catalog.Tables {
		root := st.catalog.Root(table).OID
		if _, settled := slices.BinarySearch(rewritten, root); settled {
			resized, st.effect.names[table.Name] = append(resized, table.OID), true
		} else if _, redefined := slices.BinarySearch(changed, root); redefined {
			st.effect.names[table.Name] = true
		}
	}
	st.catalog, err = st.catalog.Refresh(ctx, conn, resized)
	return len(rewritten) > 0, err
}

// reject deals with a migration that failed on the rows. Unless it would fail
// without them too, the stage is marked to be built from nothing.
func (p *project) reject(ctx context.Context, st *stage, failure error) error {
	m := st.migration()
	if ctx.Err() != nil || !mayDependOnRows(m, failure) {
		return &migrationError{m, nil, failure}
	}
	problem := planguard.NewProblem(p.Dir, failure)
	cause, _, _ := strings.Cut(problem.Message, "\n")
	finding := rules.New(rules.MigrationNeedsEmptyTable, "it fails on generated rows: "+cause)
	if errors.Is(failure, errSlow) {
		finding = rules.New(rules.SlowMigration, "on generated rows "+cause)
	}
	finding.File, finding.Line = m.File, problem.Line
	st.rejection = &finding
	return errRejected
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
	cancelled := pgErr.Code == "57014" && !strings.Contains(pgErr.Message, "timeout")
	return !static && !cancelled && !planguard.ServerFault(err)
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

// lostIndex is an index that a step removed and left no equal of, with its table's label.
type lostIndex struct {
	table string
	pg.Index
}

func lostIndexes(before, after *pg.Catalog, changed []uint32) []lostIndex {
	var lost []lostIndex
	for _, oid := range changed {
		was, now := before.ByOID(oid), after.ByOID(oid)
		if was == nil || now == nil {
			continue
		}
		for _, index := range was.Indexes {
			if !replaces(now, index) {
				lost = append(lost, lostIndex{now.String(), index})
			}
		}
	}
	return lost
}

// replaces reports whether the table has the index, or one that starts with the same key and covers its rows.
func replaces(t *pg.Table, was pg.Index) bool {
	return slices.ContainsFunc(t.Indexes, func(now pg.Index) bool {
		return now.OID == was.OID || now.Valid && now.Method == was.Method && now.Keys[0].Expression == was.Keys[0].Expression &&
			(now.Predicate == "" || now.Predicate == was.Predicate)
	})
}
