package measure

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/internal/policy"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
)

// attempt is a task with one set of values.
type attempt struct {
	Task
	sql    string
	set    Set
	values []query.Value
	// frugal asks for [frugalCosts].
	frugal   bool
	writable bool
	// why is the reason for which an estimate is all there is.
	why string
	// warm asks for a full execution before the measured one.
	warm bool
	// noDigest leaves out the fingerprint of the rows.
	noDigest bool
	// sweep asks for the counters of every relation, not only the locked ones.
	sweep bool
	// binding is set once it is settled how row-level security applies.
	binding *policy.Binding
}

// run makes one attempt. This is the one place where a query is measured.
//
// The query is prepared with its values in place and warmed up first. The
// measured run then reuses the plan, so neither the planner's index probes nor
// the first reads of catalogs and metapages count as its pages.
func (s *session) run(ctx context.Context, at attempt) (Outcome, error) {
	if at.binding == nil && len(s.db.guard.tables) > 0 {
		return s.runGuarded(ctx, at)
	}
	prepare, execute, err := at.prepareAndExecute()
	if err != nil {
		return unusable("%v", err), nil
	}
	prepare = s.db.catalog.Clock.Pin(prepare) // a value may be 'now' too
	// A live database is spared the second execution unless the first shows a need.
	at.warm = !at.Estimate && (at.warm || at.writable || s.db.opts.Scratch)
	// EXPLAIN leaves out the pages of triggers, so for a write it cannot show a need to sweep.
	at.sweep = !at.Estimate && (at.sweep || at.writable)

	var (
		explained     []byte
		before, after = counters{}, counters{}
		tag           pgconn.CommandTag
		traces        []trace
		rows          resultReader
	)
	keep := func(r *pgconn.ResultReader) {
		for r.NextRow() {
			explained = bytes.Clone(r.Values()[0])
		}
	}
	body := s.configure(at)
	if at.writable {
		body = append(body, statement{sql: "SET CONSTRAINTS ALL IMMEDIATE"})
	}
	body = append(body, statement{sql: prepare, own: true, undo: "DEALLOCATE planguard"})
	warmUp := statement{sql: execute, done: func(t pgconn.CommandTag) { tag = t }}
	switch {
	case at.Estimate:
		body = append(body, statement{sql: "EXPLAIN (SETTINGS, FORMAT JSON) " + execute, read: keep}, after.statement(at.sweep))
	case at.writable:
		body = append(body, statement{sql: "SAVEPOINT warm_up"}, warmUp, before.statement(at.sweep), statement{sql: "ROLLBACK TO warm_up"})
	case at.warm:
		if s.db.opts.Scratch && at.Prelude == "" && !at.generic && !at.timed && !at.noDigest {
			body = append(body, rows.statements(&warmUp, strings.TrimPrefix(prepare, prepareAs), s.db.catalog)...)
		}
		body = append(body, warmUp, before.statement(at.sweep))
	default:
		body = append(body, statement{sql: "EXPLAIN (COSTS OFF) " + execute}, before.statement(at.sweep))
	}
	var closing []statement
	if !at.Estimate {
		body = append(body, statement{sql: "EXPLAIN (ANALYZE, BUFFERS, SETTINGS, TIMING OFF, FORMAT JSON) " + execute, read: keep}, after.statement(at.sweep))
		closing = append(closing, statement{sql: "SELECT pg_advisory_unlock_all()"})
	}
	cleans := at.writable && !at.Estimate && s.db.opts.Scratch
	if cleans {
		if s.sequences == nil {
			if s.sequences, err = pg.Sequences(ctx, s.conn); err != nil {
				return Outcome{}, err
			}
		}
		closing = append(closing, listTraces(&traces)...)
	}

	fault, err := s.transact(ctx, at, body, closing)
	if errors.Is(err, errOptional) {
		at.noDigest = true
		return s.run(ctx, at)
	}
	if err == nil && cleans {
		err = s.cleanUp(ctx, traces)
	}
	if fault != nil || err != nil {
		return Outcome{Err: fault}, err
	}

	p, err := plan.FromJSON([]byte(pg.Unpin(string(explained))))
	if err != nil {
		return unusable("its plan cannot be read: %v", err), nil
	}
	elapsed := time.Duration(p.ExecutionTime * float64(time.Millisecond))
	maps.DeleteFunc(p.Settings, func(name, _ string) bool { return !strings.HasPrefix(name, "enable_") || at.set == Indexed })
	m := totalsOf(p)
	m.Set, m.Frugal, m.Ties = at.set, at.frugal, ties(p, s.db.catalog)
	m.Values, m.Estimated, m.Result = at.values, at.why, rows.result()
	work := after.since(before, m.Executed)
	m.Tables = s.db.accesses(work, p)
	if m.Executed {
		m.Pages = totalPages(m.Tables)
		if !at.sweep && m.Pages != p.Pages() || !at.warm && len(after) > len(before) {
			at.warm, at.sweep = true, true
			return s.run(ctx, at)
		}
		s.db.model(m, work)
		if at.warm {
			m.Rows = tag.RowsAffected()
		}
	}
	return Outcome{Profile: Profile{m}, Relations: s.db.names(work), elapsed: elapsed}, nil
}

// unusable is the outcome of a query that planguard itself cannot handle.
func unusable(format string, args ...any) Outcome {
	return Outcome{Err: &QueryError{Code: pg.FeatureNotSupported, Message: fmt.Sprintf(format, args...)}}
}

const prepareAs = "PREPARE planguard AS "

// prepareAndExecute returns the PREPARE and the EXECUTE for an attempt. PREPARE takes
// nothing but a plannable statement, so no query can end its transaction.
func (t attempt) prepareAndExecute() (prepare, execute string, err error) {
	if !t.generic {
		bound, err := query.Bind(t.sql, t.values)
		return prepareAs + bound, "EXECUTE planguard", err
	}
	params := make([]string, len(t.values))
	for i := range params {
		params[i] = fmt.Sprintf("$%d", i+1)
	}
	execute, err = query.Bind("EXECUTE planguard("+strings.Join(params, ", ")+")", t.values)
	return prepareAs + t.sql, execute, err
}
