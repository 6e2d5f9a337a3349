package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
)

// execution is one attempt on its way through the server, and what it has brought back.
type execution struct {
	*session
	attempt
	prepare, execute string

	// planText is the plan in full before it ran, and explained the one that is reported.
	planText, explained strings.Builder
	before, after       counters
	rows                resultReader
	// standing is an earlier measurement that made running it needless.
	standing *Measurement
	// bulk is the table of a write that was not run, because it may be over the budget.
	bulk *pg.Table
}

// run makes one attempt. This is the one place where a query is measured.
//
// The query is prepared with its values in place and planned first. The measured run then reuses the
// plan, so neither the planner's index probes nor the first reads of metapages count as its pages.
// Where that is not enough, because a function makes plans of its own, a run comes before it to warm up.
func (s *session) run(ctx context.Context, at attempt) (Outcome, error) {
	if at.binding == nil && len(s.db.guard.tables) > 0 {
		return s.runGuarded(ctx, at)
	}
	prepare, execute, err := at.prepareAndExecute()
	if err != nil {
		return unusable("%v", err), nil
	}
	at.writable = at.writable && !at.Estimate
	at.noDigest = at.noDigest || !s.db.opts.Scratch || at.writable || at.Prelude != "" || at.generic || at.timed
	at.warm = at.warm || at.timed || at.writable && (!s.db.opts.Scratch || at.Prelude != "")
	// EXPLAIN leaves out the pages of triggers, so for a write it cannot show a need to sweep.
	at.sweep = at.sweep || at.writable
	if at.writable && at.primed == nil {
		at.primed = s.likelyTables(at, at.Last)
	}
	if slices.ContainsFunc(at.values, func(v query.Value) bool { return v.Text != nil && pg.NamesPresent(*v.Text) }) {
		prepare = s.db.Catalog().Clock.Pin(prepare)
	}
	x := &execution{session: s, attempt: at, prepare: prepare, execute: execute, before: counters{}, after: counters{}}
	fault, err := x.send(ctx)
	if errors.Is(err, errOptional) {
		at.noDigest = true
		return s.run(ctx, at)
	} else if fault != nil || err != nil {
		return Outcome{Err: fault}, err
	}
	if x.bulk != nil {
		o, err := s.runWithinBudget(ctx, at, x.bulk)
		if m := o.Profile.First(); m != nil && m.Sampled {
			m.Basis = x.basis(o.work)
		}
		return o, err
	}
	if m := x.standing; m != nil {
		o := x.outcome(m.Plan, m.Basis.Work)
		o.Profile[0].Result, o.Profile[0].Basis, o.Profile[0].Sampled = m.Result, m.Basis, m.Sampled
		return o, nil
	}

	p, err := plan.FromJSON([]byte(pg.Unpin(x.explained.String())))
	if err != nil {
		return unusable("its plan cannot be read: %v", err), nil
	}
	maps.DeleteFunc(p.Settings, func(name, _ string) bool { return !strings.HasPrefix(name, "enable_") || at.set == Indexed })
	work := x.after.since(x.before, p.Analyzed())
	o := x.outcome(p, work)
	if m := o.Profile[0]; m.Executed {
		if again, needed := x.again(m, work); needed {
			return s.run(ctx, again)
		}
		m.Result, m.Basis = x.rows.result(), x.basis(work)
		if at.writable && !x.warm {
			sharePages(m, s.db.Catalog())
		}
		s.db.model(m, work)
	}
	return o, nil
}

// again returns the attempt to make instead, if this one's figures may be incomplete or depend on what ran before it.
func (x *execution) again(m *Measurement, work counters) (attempt, bool) {
	at, indexed := x.attempt, x.indexedIn(work)
	primable := !slices.ContainsFunc(indexed, func(oid uint32) bool { return !x.canPrime(x.db.Catalog().ByOID(oid)) })
	if at.writable && !at.warm {
		missed := slices.DeleteFunc(indexed, func(oid uint32) bool { return slices.Contains(at.primed, oid) })
		at.warm, at.primed = !primable, slices.Concat(at.primed, missed)
		return at, !primable || len(missed) > 0
	}
	needed := !at.sweep && m.Pages != m.Plan.Pages() || !at.warm && (len(x.after) > len(x.before) || !primable && x.db.opts.Scratch)
	at.warm, at.sweep = true, true
	return at, needed
}

// cleans reports whether the attempt may leave traces that are to be removed.
func (x *execution) cleans() bool { return x.writable && x.db.opts.Scratch && !x.planOnly }

// send takes the attempt through one transaction, and cleans up after it.
func (x *execution) send(ctx context.Context) (*QueryError, error) {
	var closing []statement
	var traces []trace
	if !x.Estimate {
		closing = append(closing, statement{sql: "SELECT pg_advisory_unlock_all()"})
	}
	if x.cleans() {
		closing = append(closing, listTraces(&traces)...)
	}
	fault, err := x.converse(ctx, x.begin(x.attempt, closing))
	if err == nil && x.cleans() {
		err = x.cleanUp(ctx, traces)
	}
	return fault, err
}

// converse sends the attempt's statements, and ends the transaction.
func (x *execution) converse(ctx context.Context, tx *transaction) (*QueryError, error) {
	x.db.turnstile.measuring.RLock()
	defer x.db.turnstile.measuring.RUnlock()
	if x.cleans() {
		if err := errors.Join(x.prepareCleanUp(ctx, x.attempt), x.prime(ctx, x.primed)); err != nil {
			return nil, err
		}
	}
	body := x.configure(x.attempt)
	if x.writable {
		body = append(body, statement{sql: "SET CONSTRAINTS ALL IMMEDIATE"})
	}
	body = append(body, statement{sql: x.prepare, own: true, undo: "DEALLOCATE planguard"})
	switch {
	case x.Estimate:
		return tx.end(ctx, append(body, x.explain("SETTINGS, FORMAT JSON", &x.explained), x.after.statement(false))...)
	case !x.db.opts.Scratch:
		return tx.end(ctx, slices.Concat(body, []statement{x.explain("COSTS OFF", &x.planText)}, x.measured())...)
	}
	if fault, err := tx.send(ctx, append(body, x.explain("VERBOSE, SETTINGS", &x.planText))...); fault != nil || err != nil {
		return fault, err
	}
	if x.standing = x.repeated(); x.standing != nil {
		return tx.end(ctx)
	}
	if x.planOnly {
		_, err := tx.end(ctx)
		return nil, cmp.Or(err, errWrites)
	}
	if x.writable && !x.unbudgeted && !x.timed {
		if x.bulk = bulkTarget(x.planText.String(), x.db.Catalog()); x.bulk != nil {
			return tx.end(ctx)
		}
	}
	x.warm = x.warm || !x.writable && x.db.Catalog().CalledIn(x.planText.String())
	return tx.end(ctx, x.measured()...)
}

// measured returns the statements that execute the planned query and count its work.
func (x *execution) measured() (body []statement) {
	warmUp := statement{sql: x.execute}
	if !x.noDigest {
		body = x.rows.statements(&warmUp, strings.TrimPrefix(x.prepare, prepareAs), x.db.Catalog())
	}
	switch x.warm = x.warm || warmUp.read != nil; {
	case x.warm && x.writable:
		body = append(body, statement{sql: "SAVEPOINT warm_up"}, warmUp, x.before.statement(true), statement{sql: "ROLLBACK TO warm_up"})
	case x.warm:
		body = append(body, warmUp, x.before.statement(x.sweep))
	default:
		body = append(body, x.before.statement(false))
	}
	return append(body, x.explain("ANALYZE, BUFFERS, SETTINGS, TIMING OFF, FORMAT JSON", &x.explained), x.after.statement(x.sweep))
}

func (x *execution) explain(options string, into *strings.Builder) statement {
	return statement{sql: "EXPLAIN (" + options + ") " + x.execute, read: func(r *pgconn.ResultReader) {
		for r.NextRow() {
			into.Write(r.Values()[0])
			into.WriteByte('\n')
		}
	}}
}

// outcome describes a plan that did some work, by the present catalog.
func (x *execution) outcome(p *plan.Plan, work counters) Outcome {
	m := totalsOf(p)
	m.Set, m.Frugal, m.Ties = x.set, x.frugal, ties(p, x.db.Catalog())
	m.Values, m.Estimated, m.Tables = x.values, x.why, x.db.accesses(work, p)
	if m.Executed {
		m.Pages, m.Rows = totalPages(m.Tables), min(m.Rows, mostWritten(m, x.db.Catalog()))
	}
	return Outcome{Profile: Profile{m}, Relations: x.db.names(work), work: work, elapsed: time.Duration(p.ExecutionTime * float64(time.Millisecond))}
}

// mostWritten bounds the rows of a write to a table. Its plan counts those that it
// was offered, of which a trigger may skip some and a join repeat others.
func mostWritten(m *Measurement, cat *pg.Catalog) int64 {
	if t := cat.Find("", m.Plan.Root.Relation); m.Plan.Root.Type == "ModifyTable" && t != nil && (t.Kind == pg.Ordinary || t.Kind == pg.Partitioned) {
		return m.Access(cat.Root(t).String()).Written
	}
	return m.Rows
}

// unusable is the outcome of a query that planguard itself cannot handle.
func unusable(format string, args ...any) Outcome {
	return Outcome{Err: &QueryError{Code: pg.FeatureNotSupported, Message: fmt.Sprintf(format, args...)}}
}
