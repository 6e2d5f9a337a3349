package record

import (
	"context"
	"database/sql/driver"
	"errors"
)

// conn notes statements, and passes everything on. Where the driver lacks an
// optional method, it does what database/sql would.
type conn struct {
	driver.Conn
	journal *journal
	release func() error
	// broken is driver.ErrBadConn once the driver has said so.
	broken error
}

func (c *conn) watch(err error) error {
	if errors.Is(err, driver.ErrBadConn) {
		c.broken = driver.ErrBadConn
	}
	return err
}

func (c *conn) Close() error { return c.release() }

func (c *conn) QueryContext(ctx context.Context, sql string, args []driver.NamedValue) (driver.Rows, error) {
	inner, ok := c.Conn.(driver.QueryerContext)
	if !ok {
		return nil, driver.ErrSkip
	}
	c.journal.note(sql)
	rows, err := inner.QueryContext(ctx, sql, args)
	return rows, c.watch(err)
}

func (c *conn) ExecContext(ctx context.Context, sql string, args []driver.NamedValue) (driver.Result, error) {
	inner, ok := c.Conn.(driver.ExecerContext)
	if !ok {
		return nil, driver.ErrSkip
	}
	c.journal.note(sql)
	result, err := inner.ExecContext(ctx, sql, args)
	return result, c.watch(err)
}

func (c *conn) PrepareContext(ctx context.Context, sql string) (prepared driver.Stmt, err error) {
	if inner, ok := c.Conn.(driver.ConnPrepareContext); ok {
		prepared, err = inner.PrepareContext(ctx, sql)
	} else {
		prepared, err = c.Prepare(sql)
	}
	if err != nil {
		return nil, c.watch(err)
	}
	return stmt{prepared, c, sql}, nil
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (tx driver.Tx, err error) {
	if inner, ok := c.Conn.(driver.ConnBeginTx); ok {
		tx, err = inner.BeginTx(ctx, options)
	} else {
		tx, err = c.Begin()
	}
	return tx, c.watch(err)
}

func (c *conn) Ping(ctx context.Context) error {
	if inner, ok := c.Conn.(driver.Pinger); ok {
		return c.watch(inner.Ping(ctx))
	}
	return nil
}

func (c *conn) ResetSession(ctx context.Context) error {
	if inner, ok := c.Conn.(driver.SessionResetter); ok {
		return c.watch(inner.ResetSession(ctx))
	}
	return nil
}

func (c *conn) IsValid() bool {
	inner, ok := c.Conn.(driver.Validator)
	return !ok || inner.IsValid()
}

func (c *conn) CheckNamedValue(value *driver.NamedValue) error {
	if inner, ok := c.Conn.(driver.NamedValueChecker); ok {
		return inner.CheckNamedValue(value)
	}
	return driver.ErrSkip
}

// stmt is noted where it runs, since whoever prepared it may be a cache or a constructor.
type stmt struct {
	driver.Stmt
	conn *conn
	sql  string
}

func (s stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (rows driver.Rows, err error) {
	s.conn.journal.note(s.sql)
	if inner, ok := s.Stmt.(driver.StmtQueryContext); ok {
		rows, err = inner.QueryContext(ctx, args)
	} else {
		rows, err = s.Query(unnamed(args))
	}
	return rows, s.conn.watch(err)
}

func (s stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (result driver.Result, err error) {
	s.conn.journal.note(s.sql)
	if inner, ok := s.Stmt.(driver.StmtExecContext); ok {
		result, err = inner.ExecContext(ctx, args)
	} else {
		result, err = s.Exec(unnamed(args))
	}
	return result, s.conn.watch(err)
}

func (s stmt) CheckNamedValue(value *driver.NamedValue) error {
	if inner, ok := s.Stmt.(driver.NamedValueChecker); ok {
		return inner.CheckNamedValue(value)
	}
	return s.conn.CheckNamedValue(value)
}

func unnamed(args []driver.NamedValue) []driver.Value {
	values := make([]driver.Value, len(args))
	for i, arg := range args {
		values[i] = arg.Value
	}
	return values
}
