package measure

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/internal/values"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
)

// session is one connection of a [Database].
type session struct {
	db   *Database
	conn *pgconn.PgConn
	// sequences holds the sequences' positions before the first write.
	sequences map[uint32]pg.Sequence
	// direct is set if no pooler stands before the server.
	direct bool
	copies Copies
	// tainted is set once it has had the settings that policies read.
	tainted bool
}

// errWrites says that a query which was run beside others has to be run as a write, alone.
var errWrites = errors.New("the query writes")

// measure finds values that the task's query works with, and measures it.
func (s *session) measure(ctx context.Context, task Task, writable bool) (Outcome, error) {
	at := attempt{Task: task, sql: task.SQL, writable: writable}
	var err error
	if at.sql, err = s.pin(ctx, at); err != nil {
		return Outcome{}, err
	}
	if writable {
		at.words = query.Words(at.sql)
	}
	switch {
	case task.Estimate || s.db.opts.NoAnalyze:
		at.Estimate = true
	case task.Kind == query.Write && !writable:
		at.Estimate, at.why = true, whyNotExecuted
	}
	if at.repeats() {
		return s.repeat(ctx, at)
	}
	types, fault, err := s.describe(ctx, at)
	if fault != nil || err != nil {
		return Outcome{Err: fault}, err
	}

	var tried []Outcome
	var sets [][]query.Value
	for set, err := range s.candidates(ctx, at, types) {
		if err != nil {
			return Outcome{}, err
		}
		at.values = set
		o, err := s.run(ctx, at)
		if err != nil {
			return Outcome{}, err
		}
		if o.Err != nil && o.Err.Code == pg.ReadOnlySQLTransaction && !writable && !at.Estimate {
			if s.db.mayWrite() {
				return Outcome{}, errWrites
			}
			at.Estimate, at.why = true, whyNotExecuted
			return s.run(ctx, at)
		}
		tried, sets = append(tried, o), append(sets, set)
		if o.Err != nil && o.Err.Code == pg.QueryCanceled {
			return s.estimate(ctx, at, o.Err)
		}
		if o.Err != nil && o.Err.Invalid() || o.Err == nil && at.satisfied(o.Profile[0], len(tried) == 1) {
			break
		}
	}

	best := bestOf(tried)
	o := tried[best]
	if o.Err != nil && !o.Err.Invalid() && !at.Estimate {
		// No values let it run. Its plan can still be judged.
		for i := range tried {
			at.values = sets[i]
			if estimate, err := s.estimate(ctx, at, tried[i].Err); err != nil || estimate.Err == nil {
				return estimate, err
			}
		}
	}
	if o.Revalued = best > 0 && at.keepsValues(); o.Revalued {
		o.Stale = tried[0].Profile.First()
	}
	if o.Err != nil {
		return o, nil
	}
	if o, err = s.profile(ctx, at, types, o); at.Fit != nil {
		o.Profile = o.Profile.Conceal(at.Probe)
	}
	return o, err
}

const whyNotExecuted = "it writes; --allow-dml executes writes and rolls them back"

// satisfied reports whether there is no need to try other values.
func (t attempt) satisfied(m *Measurement, first bool) bool {
	if m.Rows > 0 || !m.Executed {
		return true
	}
	return first && t.keepsValues() && t.Last[0].Executed && t.Last[0].Rows == 0
}

func (t Task) keepsValues() bool {
	return t.Last != nil && len(t.Params) > 0 && len(t.Last[0].Values) == len(t.Params)
}

// bestOf prefers an outcome with rows to one without, and that to an error.
func bestOf(tried []Outcome) int {
	last := tried[len(tried)-1]
	if last.Err == nil && last.Profile[0].Rows > 0 {
		return len(tried) - 1
	}
	if i := slices.IndexFunc(tried, func(o Outcome) bool { return o.Err == nil }); i >= 0 {
		return i
	}
	if last.Err.Invalid() {
		return len(tried) - 1
	}
	return 0
}

// estimate plans a query that could not be executed, and records why not.
func (s *session) estimate(ctx context.Context, at attempt, refusal *QueryError) (Outcome, error) {
	at.Estimate, at.why = true, refusal.Message
	o, err := s.run(ctx, at)
	if m := o.Profile.First(); m != nil {
		m.Refusal, m.TimedOut = refusal, refusal.Code == pg.QueryCanceled
	}
	return o, err
}

// describe asks the server for the types of the query's parameters.
func (s *session) describe(ctx context.Context, at attempt) ([]uint32, *QueryError, error) {
	if len(at.Params) == 0 {
		return nil, nil, nil
	}
	var types []uint32
	body := append(s.configure(at), statement{sql: at.sql, describe: &types, own: true})
	fault, err := s.transact(ctx, at, body...)
	return types, fault, err
}

// candidates yields the sets of values to try: the last ones, then the chooser's.
func (s *session) candidates(ctx context.Context, at attempt, types []uint32) iter.Seq2[[]query.Value, error] {
	return func(yield func([]query.Value, error) bool) {
		if len(at.Params) == 0 {
			yield(nil, nil)
			return
		}
		if at.keepsValues() {
			kept := slices.Clone(at.Last[0].Values)
			for i := range kept {
				kept[i].Name = at.Params[i].Name
				if t := s.db.Catalog().Types[types[i]]; t != nil {
					kept[i].Type = t.SQL
				}
			}
			if at.Fit != nil && !yield(s.fitted(at, types, kept), nil) {
				return
			}
			if !yield(kept, nil) || s.conn.TxStatus() != 'I' {
				return
			}
		}
		s.db.chooser.Candidates(ctx, s.conn, s.request(at, types))(yield)
	}
}

func (s *session) fitted(at attempt, types []uint32, kept []query.Value) []query.Value {
	fitted, uses := slices.Clone(kept), s.db.chooser.Uses(s.request(at, types))
	for i, v := range kept {
		if _, given := at.Given[v.Name]; !given && v.Text != nil {
			if text, ok := at.Fit(uses, i); ok {
				fitted[i].Text = &text
			}
		}
	}
	return fitted
}

func (s *session) request(at attempt, types []uint32) values.Request {
	request := values.Request{
		SQL: at.sql, Params: at.Params, Types: types, Given: at.Given,
		Begin: s.beginLookup(at), Now: cmp.Or(s.db.Catalog().Clock.Now, time.Now()),
	}
	return request
}
