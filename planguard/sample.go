package planguard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/pin"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
)

// trial is a task with one set of values.
type trial struct {
	Task
	sql      string
	values   []query.Value
	writable bool
	// why is the reason for which an estimate is all there is.
	why string
	// warm asks for a full execution before the measured one.
	warm bool
}

// sample runs a trial once. This is the one place where a query is measured.
//
// The query is prepared with its values in place and warmed up first. The
// measured run then reuses the plan, so neither the planner's index probes nor
// the first reads of catalogs and metapages count as its pages.
func (s *session) sample(ctx context.Context, run trial) (Outcome, error) {
	prepare, execute, err := run.statements()
	if err != nil {
		return unusable("%v", err), nil
	}
	// A live database is spared the second execution unless the first shows a need.
	run.warm = !run.Estimate && (run.warm || run.writable || s.db.opts.Scratch)

	var (
		explained     []byte
		before, after = counters{}, counters{}
		tag           pgconn.CommandTag
		traces        []trace
		rows          fingerprint
	)
	keep := func(r *pgconn.ResultReader) {
		for r.NextRow() {
			explained = bytes.Clone(r.Values()[0])
		}
	}
	body := s.configure(run)
	if run.writable {
		body = append(body, step{sql: "SET CONSTRAINTS ALL IMMEDIATE"})
	}
	body = append(body, step{sql: prepare, own: true, undo: "DEALLOCATE planguard"})
	warmUp := step{sql: execute, done: func(t pgconn.CommandTag) { tag = t }}
	switch {
	case run.Estimate:
		body = append(body, step{sql: "EXPLAIN (SETTINGS, FORMAT JSON) " + execute, read: keep}, after.step())
	case run.writable:
		body = append(body, step{sql: "SAVEPOINT warm_up"}, warmUp, before.step(), step{sql: "ROLLBACK TO warm_up"})
	case run.warm:
		if s.db.opts.Scratch && run.Prelude == "" && !run.Generic && !run.Fresh {
			body = append(body, rows.steps(&warmUp, strings.TrimPrefix(prepare, prepareAs), s.db.catalog)...)
		}
		body = append(body, warmUp, before.step())
	default:
		body = append(body, step{sql: "EXPLAIN (COSTS OFF) " + execute}, before.step())
	}
	var closing []step
	if !run.Estimate {
		body = append(body, step{sql: "EXPLAIN (ANALYZE, BUFFERS, SETTINGS, TIMING OFF, FORMAT JSON) " + execute, read: keep}, after.step())
		closing = append(closing, step{sql: "SELECT pg_advisory_unlock_all()"})
	}
	tidies := run.writable && !run.Estimate && s.db.opts.Scratch
	if tidies {
		if s.sequences == nil {
			if s.sequences, err = pg.Sequences(ctx, s.conn); err != nil {
				return Outcome{}, err
			}
		}
		closing = append(closing, tracesSteps(&traces)...)
	}

	fault, err := s.transact(ctx, run, body, closing)
	if errors.Is(err, errOptional) {
		run.Fresh = true // which takes no fingerprint
		return s.sample(ctx, run)
	}
	if err == nil && tidies {
		err = s.tidy(ctx, traces)
	}
	if fault != nil || err != nil {
		return Outcome{Err: fault}, err
	}

	p, err := plan.FromJSON([]byte(pin.Restore(string(explained))))
	if err != nil {
		return unusable("its plan cannot be read: %v", err), nil
	}
	elapsed := time.Duration(p.ExecutionTime * float64(time.Millisecond))
	maps.DeleteFunc(p.Settings, func(name, _ string) bool { return !strings.HasPrefix(name, "enable_") })
	m := FromPlan(p)
	m.Values, m.Estimated, m.Result = run.values, run.why, rows.result()
	m.Tables = s.db.accesses(after.since(before, m.Executed), p)
	if m.Executed {
		m.Pages = totalPages(m.Tables)
		if !run.warm && (m.Pages != p.Pages() || len(after) > len(before)) {
			run.warm = true
			return s.sample(ctx, run)
		}
		if run.warm {
			m.Rows = tag.RowsAffected()
		}
	}
	return Outcome{Measurement: m, Relations: s.db.names(after), Elapsed: elapsed}, nil
}

// unusable is the outcome of a query that planguard itself cannot handle.
func unusable(format string, args ...any) Outcome {
	return Outcome{Err: &QueryError{Code: "0A000", Message: fmt.Sprintf(format, args...)}}
}

const prepareAs = "PREPARE planguard AS "

// statements returns the PREPARE and the EXECUTE for a trial. PREPARE takes
// nothing but a plannable statement, so no query can end its transaction.
func (t trial) statements() (prepare, execute string, err error) {
	if !t.Generic {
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
