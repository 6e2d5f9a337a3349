package measure

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// statement is one statement of a pipeline. The extended protocol carries it, so it
// cannot smuggle in a second one.
type statement struct {
	sql string
	// prepared names a statement to execute in place of sql, if the session has prepared it.
	prepared string
	// describe, if set, receives the parameter types of sql, which is not run.
	describe *[]uint32
	// own marks the user's own text, in which errors have a place.
	own bool
	// optional marks a statement of planguard's making, whose failure is not the query's.
	optional bool
	// read consumes the rows; done receives the command's tag.
	read func(*pgconn.ResultReader)
	done func(pgconn.CommandTag)
	// undo reverses an effect that outlives the transaction.
	undo string
}

var errOptional = errors.New("an optional statement failed")

// transaction is one that is rolled back in the end, or as soon as a statement fails.
type transaction struct {
	session *session
	at      attempt
	// opening is sent with the first statements. After runs between the rollback and last.
	opening, after []statement
	last           statement
	// undo reverses what has run so far and outlives a rollback.
	undo []statement
}

// begin returns a transaction, for which nothing has been sent yet.
func (s *session) begin(at attempt, after []statement) *transaction {
	first, last := "BEGIN READ ONLY", "ROLLBACK"
	switch {
	case s.conn.TxStatus() != 'I':
		first, last = "SAVEPOINT planguard_outer", "RELEASE planguard_outer"
	case at.writable || at.setsUp():
		first = "BEGIN READ WRITE"
	}
	return &transaction{session: s, at: at, opening: []statement{{sql: first}, {sql: "SAVEPOINT planguard"}}, after: after, last: statement{sql: last}}
}

// transact runs body in a transaction of its own.
func (s *session) transact(ctx context.Context, at attempt, body ...statement) (*QueryError, error) {
	return s.begin(at, nil).end(ctx, body...)
}

// send runs statements in one round trip, and leaves the transaction open unless one fails.
func (t *transaction) send(ctx context.Context, body ...statement) (*QueryError, error) {
	return t.exchange(ctx, body, nil)
}

// end runs statements and rolls back, in one round trip.
func (t *transaction) end(ctx context.Context, body ...statement) (*QueryError, error) {
	return t.exchange(ctx, body, t.closing(body))
}

// closing returns the statements that end the transaction once those have run too.
func (t *transaction) closing(ran []statement) []statement {
	return slices.Concat([]statement{{sql: "ROLLBACK TO planguard"}}, t.undo, undoing(ran), t.after, []statement{t.last})
}

func undoing(ran []statement) (statements []statement) {
	for _, st := range ran {
		if st.undo != "" {
			statements = append(statements, statement{sql: st.undo})
		}
	}
	return statements
}

func (t *transaction) exchange(ctx context.Context, body, closing []statement) (*QueryError, error) {
	s, at, start, opened := t.session, t.at, time.Now(), len(t.opening)
	body, t.opening = slices.Concat(t.opening, body), nil
	failed, err := s.pipeline(ctx, slices.Concat(body, closing))
	if err == nil {
		t.undo = append(t.undo, undoing(body)...)
		return nil, nil
	}
	refusal := pg.Refusal(err)
	canceled := refusal != nil && pg.SQLState(refusal.Code) == pg.QueryCanceled
	// A statement that was cancelled before its time is up has not timed out.
	if refusal == nil || canceled && time.Since(start) < s.db.opts.Timeout || failed < opened || failed >= len(body) {
		return nil, fmt.Errorf("measure %s: %w", at.Name, err)
	}
	if _, err := s.pipeline(ctx, t.closing(body[:failed])); err != nil {
		return nil, fmt.Errorf("roll back %s: %w", at.Name, err)
	}
	switch {
	case body[failed].optional:
		return nil, errOptional
	case canceled:
		return &QueryError{Code: pg.QueryCanceled, Message: "it ran for more than " + s.db.opts.Timeout.String()}, nil
	case body[failed].own:
		return newQueryError(refusal, body[failed].sql, len(at.values) > 0), nil
	}
	return newQueryError(refusal, "", len(at.values) > 0), nil
}

// pipeline sends the statements at once. With an error it returns the failing statement's index.
func (s *session) pipeline(ctx context.Context, statements []statement) (int, error) {
	p := s.conn.StartPipeline(ctx)
	for _, st := range statements {
		switch {
		case st.describe != nil:
			p.SendPrepare("", st.sql, nil)
		case st.prepared != "" && s.direct:
			p.SendQueryPrepared(st.prepared, nil, nil, nil)
		default:
			p.SendQueryParams(st.sql, nil, nil, nil, nil)
		}
	}
	at, err := 0, p.Sync()
	for err == nil && at < len(statements) {
		if err = statements[at].receive(p); err == nil {
			at++
		}
	}
	if closeErr := p.Close(); err == nil {
		err = closeErr
	}
	return at, err
}

func (st statement) receive(p *pgconn.Pipeline) error {
	result, err := p.GetResults()
	switch result := result.(type) {
	case *pgconn.StatementDescription:
		if err == nil {
			*st.describe = result.ParamOIDs
		}
	case *pgconn.ResultReader:
		if st.read != nil {
			st.read(result)
		}
		var tag pgconn.CommandTag
		if tag, err = result.Close(); err == nil && st.done != nil {
			st.done(tag)
		}
	}
	return err
}

// configure returns the statements that put a transaction in the query's circumstances.
func (s *session) configure(at attempt) []statement {
	var statements []statement
	if at.Prelude != "" {
		statements = append(statements, statement{sql: at.Prelude, undo: at.Epilogue})
	}
	if at.sampler != "" {
		statements = append(statements, statement{sql: at.sampler})
	}
	return append(append(statements, at.enter()...), statement{sql: s.settingsSQL(at)})
}

// pinned returns the settings that would make pages differ from run to run or
// hide them from the counters, with the values that planguard insists on.
func pinned(timeout time.Duration) map[string]string {
	return map[string]string{
		"statement_timeout":    strconv.FormatInt(max(timeout.Milliseconds(), 1), 10),
		"max_parallel_workers": "0",
		"synchronize_seqscans": "off",
		// Otherwise a function's statements change plans at their sixth call in a session.
		"plan_cache_mode": "force_custom_plan",
	}
}

// Pinned reports whether measuring depends on a setting, so that a query's own value for it is ignored.
func Pinned(setting string) bool { return pinned(0)[strings.ToLower(setting)] != "" }

// settingsSQL gives the transaction the query's role and settings. SET ROLE
// does not bring the role's own settings, as logging in would.
func (s *session) settingsSQL(at attempt) string {
	settings := map[string]string{}
	maps.Copy(settings, s.db.Catalog().RoleSettings[at.Role])
	settings["jit"] = "off"
	for name, value := range at.Settings {
		settings[strings.ToLower(name)] = value
	}
	if at.binding != nil {
		maps.Copy(settings, at.binding.Chosen())
	}
	if at.frugal {
		maps.Copy(settings, frugalCosts(at.set))
	}
	maps.Copy(settings, pinned(s.db.opts.Timeout))
	if at.generic {
		settings["plan_cache_mode"] = "force_generic_plan"
	}
	sql := pg.SetConfig(true, settings)
	if at.Role != "" {
		sql += ", set_config('role', " + sqltext.Literal(at.Role) + ", true)"
	}
	if s.db.opts.Scratch {
		sql += ", setseed(0)"
	}
	return sql
}
