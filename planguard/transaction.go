package planguard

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

	"github.com/planguard/planguard/planguard/sqltext"
)

// step is one statement of a pipeline. The extended protocol carries it, so it
// cannot smuggle in a second one.
type step struct {
	sql string
	// prepared names a statement to execute in place of sql.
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

// transact runs body in a transaction, rolls back, and runs after. It takes
// one round trip, and a second if a statement fails.
func (s *session) transact(ctx context.Context, run trial, body, after []step) (*QueryError, error) {
	begin, end := "BEGIN READ ONLY", "ROLLBACK"
	switch {
	case s.conn.TxStatus() != 'I':
		begin, end = "SAVEPOINT planguard_outer", "RELEASE planguard_outer"
	case run.writable:
		begin = "BEGIN READ WRITE"
	}
	body = slices.Concat([]step{{sql: begin}, {sql: "SAVEPOINT planguard"}}, body)
	closing := func(ran []step) []step {
		steps := []step{{sql: "ROLLBACK TO planguard"}}
		for _, st := range ran {
			if st.undo != "" {
				steps = append(steps, step{sql: st.undo})
			}
		}
		return slices.Concat(steps, after, []step{{sql: end}})
	}

	start := time.Now()
	at, err := s.pipeline(ctx, slices.Concat(body, closing(body)))
	if err == nil {
		return nil, nil
	}
	pgErr, _ := errors.AsType[*pgconn.PgError](err)
	cancelled := pgErr != nil && pgErr.Code == codeTimeout && time.Since(start) < s.db.opts.Timeout
	if ServerFault(err) || cancelled || at < 2 || at >= len(body) {
		return nil, fmt.Errorf("measure %s: %w", run.Name, err)
	}
	if _, err := s.pipeline(ctx, closing(body[:at])); err != nil {
		return nil, fmt.Errorf("roll back %s: %w", run.Name, err)
	}

	if body[at].optional {
		return nil, errOptional
	}
	fault := &QueryError{Code: pgErr.Code, Message: ServerMessage(pgErr, false)}
	switch {
	case fault.Code == codeTimeout:
		fault.Message = "it ran for more than " + s.db.opts.Timeout.String()
	case body[at].own:
		fault.Line, fault.Static = ErrorLine(pgErr, body[at].sql), fault.invalid()
	default:
		// The context may quote rows, but not in the line that names a function.
		for line := range strings.Lines(pgErr.Where) {
			if strings.HasPrefix(line, "PL/pgSQL function ") || strings.HasPrefix(line, "SQL function ") {
				fault.Message += " (in " + strings.TrimSpace(line) + ")"
				break
			}
		}
	}
	return fault, nil
}

// pipeline sends the steps at once. With an error it returns the failing step's index.
func (s *session) pipeline(ctx context.Context, steps []step) (int, error) {
	p := s.conn.StartPipeline(ctx)
	for _, st := range steps {
		switch {
		case st.describe != nil:
			p.SendPrepare("", st.sql, nil)
		case st.prepared != "":
			p.SendQueryPrepared(st.prepared, nil, nil, nil)
		default:
			p.SendQueryParams(st.sql, nil, nil, nil, nil)
		}
	}
	at, err := 0, p.Sync()
	for err == nil && at < len(steps) {
		if err = steps[at].receive(p); err == nil {
			at++
		}
	}
	if closeErr := p.Close(); err == nil {
		err = closeErr
	}
	return at, err
}

func (st step) receive(p *pgconn.Pipeline) error {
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

// configure returns the steps that put a transaction in the query's circumstances.
func (s *session) configure(run trial) []step {
	var steps []step
	if run.Prelude != "" {
		steps = append(steps, step{sql: run.Prelude, undo: run.Epilogue})
	}
	return append(steps, step{sql: s.settingsSQL(run)})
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

// settingsSQL gives the transaction the query's role and settings. SET ROLE
// does not bring the role's own settings, as logging in would.
func (s *session) settingsSQL(run trial) string {
	settings := map[string]string{}
	maps.Copy(settings, s.db.catalog.RoleSettings[run.Role])
	settings["jit"] = "off"
	for name, value := range run.Settings {
		settings[strings.ToLower(name)] = value
	}
	maps.Copy(settings, pinned(s.db.opts.Timeout))
	if run.Generic {
		settings["plan_cache_mode"] = "force_generic_plan"
	}
	var calls []string
	set := func(name, value string) {
		calls = append(calls, "set_config("+sqltext.Literal(name)+", "+sqltext.Literal(value)+", true)")
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		set(name, settings[name])
	}
	if run.Role != "" {
		set("role", run.Role)
	}
	if s.db.opts.Scratch {
		calls = append(calls, "setseed(0)")
	}
	return "SELECT " + strings.Join(calls, ", ")
}
