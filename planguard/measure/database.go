package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/internal/values"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
)

// DefaultTimeout is how long one query may run unless the user says otherwise.
const DefaultTimeout = 30 * time.Second

// Options say how a [Database] measures.
type Options struct {
	// Timeout limits each statement. Zero means [DefaultTimeout].
	Timeout time.Duration
	// Jobs is the number of connections that read at once. Zero means one.
	Jobs int
	// NoAnalyze estimates every query instead of executing it.
	NoAnalyze bool
	// AllowDML executes writes on a live database.
	AllowDML bool
	// Scratch is set for a database that planguard created. There the stand-ins
	// of [pg.StandIns] exist, and writes are executed and cleaned up after.
	Scratch bool
	// Progress, if set, is called as queries finish.
	Progress Progress
}

// Progress is told what a run is doing and how far it is. It may be called from
// several goroutines.
type Progress func(what string, done, total int)

// Task asks for one measurement.
type Task struct {
	*query.Probe
	// Last is an earlier profile. Its values are used again if they still work.
	Last Profile
	// Again asks for the first measurement of Last once more, with the same values
	// and planner costs, and for no other set. A Prelude implies that.
	Again bool
	// Prelude runs first in the query's transaction, and Epilogue after it
	// whatever happened, to undo what a rollback does not.
	Prelude, Epilogue string
	// Estimate asks for the plan alone.
	Estimate bool
	// Fit, if set, may replace each of the last values that the user did not
	// give. What it returns is production's, and is concealed in the outcome.
	Fit func(uses []Use, param int) (string, bool)

	// timed asks for the time of one execution with the main values, which is
	// never taken from a [Memo].
	timed bool
	// generic asks for the plan that a prepared statement uses for all values.
	generic bool
	// planOnly gives a write up with [errWrites] as soon as it would have to be executed.
	planOnly bool
}

// repeats reports whether the task measures one set of values again.
func (t Task) repeats() bool {
	return t.Last != nil && (t.Again || t.Prelude != "" || t.generic || t.timed)
}

// OneSet reports whether the task measures one set of values on the database as it is.
func (t Task) OneSet() bool { return t.repeats() && t.Prelude == "" }

// Use is a parameter's main use in a statement.
type Use = values.Use

// The uses for which production's statistics suggest a value.
const (
	Equality = values.Equality
	Range    = values.Range
)

// Outcome is what came of a [Task]: a profile or the query's own error.
type Outcome struct {
	Profile Profile
	Err     *QueryError
	// Relations names the tables and views that the query used or considered,
	// without their schemas.
	Relations []string
	// Revalued is set when the last values no longer worked, and others were
	// taken. Stale is what the last values gave, if they ran at all.
	Revalued bool
	Stale    *Measurement
	// elapsed is the server's time for the execution.
	elapsed time.Duration
	work    counters
}

// Measurer measures queries on one state of a database, as a [Database] does.
type Measurer interface {
	Catalog() *pg.Catalog
	Measure(ctx context.Context, tasks []Task) ([]Outcome, error)
}

// Database measures queries on one database. Its methods must not be called
// concurrently.
type Database struct {
	config    *pgconn.Config
	opts      Options
	sessions  []*session
	state     State
	code      map[string]string // from [State.code]
	chooser   *values.Chooser
	guard     guard
	turnstile turnstile
	// available holds what [Database.indexesOf] has returned.
	available sync.Map
	wrote     bool
}

// Open connects to a database. A nil catalog is loaded from it.
func Open(ctx context.Context, config *pgconn.Config, cat *pg.Catalog, opts Options) (*Database, error) {
	if opts.Timeout == 0 {
		opts.Timeout = DefaultTimeout
	}
	d := &Database{config: config, opts: opts, sessions: make([]*session, max(opts.Jobs, 1))}
	s, err := d.session(ctx, 0)
	if err == nil && cat == nil {
		cat, err = pg.Load(ctx, s.conn)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	d.Enter(State{Catalog: cat})
	return d, nil
}

// Enter tells the Database of a new state of the schema and rows.
func (d *Database) Enter(state State) {
	d.state, d.code, d.chooser, d.wrote = state, state.code(), values.New(state.Catalog), false
	if state.Memo != nil {
		d.chooser.Share(state.Memo.lookups, func(t *pg.Table) string { return state.Versions[t.Name].Rows })
	}
	d.available.Clear()
	d.resetGuard()
}

// Wrote reports whether a task has written, if only to roll back, since [Database.Enter].
func (d *Database) Wrote() bool { return d.wrote }

// Catalog returns the schema that the Database works with.
func (d *Database) Catalog() *pg.Catalog { return d.state.Catalog }

// Conn returns the first connection, for use between measurements.
func (d *Database) Conn() *pgconn.PgConn { return d.sessions[0].conn }

// Version returns the server's version, such as "18.6", and its major part.
func (d *Database) Version() (full string, major int) {
	full, _, _ = strings.Cut(d.Conn().ParameterStatus("server_version"), " ")
	major, _ = strconv.Atoi(full[:len(full)-len(strings.TrimLeft(full, "0123456789"))])
	return full, major
}

// Close ends the connections.
func (d *Database) Close() { closeSessions(append(d.sessions, d.guard.session)...) }

func closeSessions(sessions ...*session) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	for _, s := range sessions {
		if s != nil {
			_ = s.conn.Close(ctx) // the server cleans up after a connection that just drops
			// An interrupted query is cancelled in the background, and must not outlive the program.
			select {
			case <-s.conn.CleanupDone():
			case <-ctx.Done():
			}
		}
	}
}

// passing reports whether an outcome depends on the machine's speed, or on rows that are kept elsewhere.
func (d *Database) passing(o Outcome) bool {
	return o.Err != nil && o.Err.Code == pg.QueryCanceled || slices.ContainsFunc(o.Profile, func(m *Measurement) bool {
		return m.TimedOut || slices.ContainsFunc(m.Tables, func(a Access) bool {
			t := d.Catalog().Labelled(a.Table)
			return t != nil && t.Kind == pg.Foreign
		})
	})
}

func (d *Database) mayWrite() bool { return d.opts.Scratch || d.opts.AllowDML }

// session returns the job's connection, which is opened on first use.
func (d *Database) session(ctx context.Context, job int) (_ *session, err error) {
	if d.sessions[job] == nil {
		d.sessions[job], err = d.connect(ctx, d.config)
	}
	return d.sessions[job], err
}

func (d *Database) connect(ctx context.Context, config *pgconn.Config) (*session, error) {
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &session{db: d, conn: conn}
	if err := s.prepareToCount(ctx); err != nil {
		closeSessions(s)
		return nil, err
	}
	return s, nil
}

func (s *session) prepareToCount(ctx context.Context) error {
	server, err := pg.Rows[struct {
		Counting bool
		PID      uint32
	}](ctx, s.conn, "SELECT current_setting('track_counts')::bool AS counting, pg_backend_pid() AS pid")
	if err != nil {
		return err
	} else if !server[0].Counting {
		return errors.New("the server has track_counts off, so it cannot count a query's pages; turn it on")
	}
	// A pooler makes up a process ID of its own. Behind one, a prepared statement would stay on someone else's connection.
	if s.direct = server[0].PID == s.conn.PID(); s.direct {
		for name, sql := range map[string]string{countersStatement: countersSQL, sweepStatement: sweepSQL, tracesStatement: tracesSQL} {
			if _, err := s.conn.Prepare(ctx, name, sql, nil); err != nil {
				return fmt.Errorf("prepare to count pages: %w", err)
			}
		}
	}
	return nil
}
