package planguard

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/internal/values"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/pin"
	"github.com/planguard/planguard/planguard/query"
)

// session is one connection of a [Database].
type session struct {
	db   *Database
	conn *pgconn.PgConn
	// sequences holds the sequences' positions before the first write.
	sequences map[uint32]pg.Sequence
}

// errWrites says that a query which looks like a read has to be run as a write.
var errWrites = errors.New("the query writes")

// measure finds values that the task's query works with, and measures it.
func (s *session) measure(ctx context.Context, task Task, writable bool) (Outcome, error) {
	run := trial{Task: task, sql: task.SQL, writable: writable}
	if s.db.opts.Scratch {
		run.sql = pin.Rewrite(run.sql)
	}
	switch {
	case task.Estimate || s.db.opts.NoAnalyze:
		run.Estimate = true
	case task.Kind == query.Write && !writable:
		run.Estimate, run.why = true, whyNotExecuted
	}
	types, fault, err := s.describe(ctx, run)
	if fault != nil || err != nil {
		return Outcome{Err: fault}, err
	}

	var tried []Outcome
	var sets [][]query.Value
	for set, err := range s.candidates(ctx, run, types) {
		if err != nil {
			return Outcome{}, err
		}
		run.values = set
		o, err := s.sample(ctx, run)
		if err != nil {
			return Outcome{}, err
		}
		if o.Err != nil && o.Err.Code == codeReadOnly && !writable && !run.Estimate {
			if s.db.mayWrite() {
				return Outcome{}, errWrites
			}
			return s.estimate(ctx, run, &QueryError{Message: whyNotExecuted})
		}
		tried, sets = append(tried, o), append(sets, set)
		if o.Err != nil && o.Err.Code == codeTimeout {
			return s.estimate(ctx, run, o.Err)
		}
		if o.Err != nil && o.Err.invalid() || o.Err == nil && run.satisfied(o.Measurement, len(tried) == 1) {
			break
		}
	}

	best := bestOf(tried)
	o := tried[best]
	if o.Err != nil && !o.Err.invalid() && !run.Estimate {
		// No values let it run. Its plan can still be judged.
		for i := range tried {
			run.values = sets[i]
			if estimate, err := s.estimate(ctx, run, tried[i].Err); err != nil || estimate.Err == nil {
				return estimate, err
			}
		}
	}
	if o.Revalued = best > 0 && run.keepsValues(); o.Revalued {
		o.Stale = tried[0].Measurement
	}
	if o.Err != nil {
		return o, nil
	}
	if run.Fit != nil {
		o.Measurement = conceal(run.Probe, o.Measurement)
	}
	if o.Measurement.Order, err = s.findOrder(ctx, run, o.Measurement); err == nil {
		o.Measurement.Unfiltered, err = s.measureUnfiltered(ctx, run, o.Measurement)
	}
	return o, err
}

const whyNotExecuted = "it writes; --allow-dml executes writes and rolls them back"

// satisfied reports whether there is no need to try other values.
func (t trial) satisfied(m *Measurement, first bool) bool {
	if m.Rows > 0 || !m.Executed {
		return true
	}
	return first && t.keepsValues() && t.Last.Executed && t.Last.Rows == 0
}

func (t trial) keepsValues() bool {
	return t.Last != nil && len(t.Params) > 0 && len(t.Last.Values) == len(t.Params)
}

// bestOf prefers an outcome with rows to one without, and that to an error.
func bestOf(tried []Outcome) int {
	last := tried[len(tried)-1]
	if last.Err == nil && last.Measurement.Rows > 0 {
		return len(tried) - 1
	}
	if i := slices.IndexFunc(tried, func(o Outcome) bool { return o.Err == nil }); i >= 0 {
		return i
	}
	if last.Err.invalid() {
		return len(tried) - 1
	}
	return 0
}

// estimate plans a query that could not be executed, and records why not.
func (s *session) estimate(ctx context.Context, run trial, refusal *QueryError) (Outcome, error) {
	run.Estimate, run.why = true, refusal.Message
	o, err := s.sample(ctx, run)
	if m := o.Measurement; m != nil {
		m.Refusal, m.TimedOut = refusal.Code, refusal.Code == codeTimeout
	}
	return o, err
}

// describe asks the server for the types of the query's parameters.
func (s *session) describe(ctx context.Context, run trial) ([]uint32, *QueryError, error) {
	if len(run.Params) == 0 {
		return nil, nil, nil
	}
	var types []uint32
	body := append(s.configure(run), step{sql: run.sql, describe: &types, own: true})
	fault, err := s.transact(ctx, run, body, nil)
	return types, fault, err
}

// candidates yields the sets of values to try: the last ones, then the chooser's.
func (s *session) candidates(ctx context.Context, run trial, types []uint32) iter.Seq2[[]query.Value, error] {
	return func(yield func([]query.Value, error) bool) {
		if len(run.Params) == 0 {
			yield(nil, nil)
			return
		}
		if run.keepsValues() {
			kept := slices.Clone(run.Last.Values)
			for i := range kept {
				kept[i].Name = run.Params[i].Name
				if t := s.db.catalog.Types[types[i]]; t != nil {
					kept[i].Type = t.SQL
				}
			}
			if run.Fit != nil && !yield(s.fitted(run, types, kept), nil) {
				return
			}
			if !yield(kept, nil) || s.conn.TxStatus() != 'I' {
				return
			}
		}
		s.db.chooser.Candidates(ctx, s.conn, s.request(run, types))(yield)
	}
}

func (s *session) fitted(run trial, types []uint32, kept []query.Value) []query.Value {
	fitted, uses := slices.Clone(kept), s.db.chooser.Uses(s.request(run, types))
	for i, v := range kept {
		if _, given := run.Given[v.Name]; !given && v.Text != nil {
			if text, ok := run.Fit(uses, i); ok {
				fitted[i].Text = &text
			}
		}
	}
	return fitted
}

func (s *session) request(run trial, types []uint32) values.Request {
	request := values.Request{
		SQL: run.sql, Params: run.Params, Types: types, Given: run.Given,
		Begin: "BEGIN READ ONLY; " + s.settingsSQL(run), Now: time.Now(),
	}
	if s.db.opts.Scratch {
		request.Now = pin.Now()
	}
	return request
}
