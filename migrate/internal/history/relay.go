package history

import (
	"context"
	"database/sql/driver"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/planguard/planguard/planguard/textfile"
)

// Batch is what goose sends to the server at once: a statement, or all that
// stands between StatementBegin and StatementEnd.
type Batch struct {
	SQL string
	// Number counts a section's batches from 0.
	Number int
	// lines holds the file's line for each of the batch's lines of code.
	lines []int
}

// Line returns the file's line for an offset in the batch's SQL, or 0 if that is not known.
func (b Batch) Line(offset int) int {
	line := textfile.LineAt(b.SQL, offset)
	for i, own := range codeLines(b.SQL) {
		if own >= line && i < len(b.lines) {
			return b.lines[i]
		}
	}
	return 0
}

// A Sender sends a batch over the migration's own connection, in goose's transaction if there is one.
type Sender func(ctx context.Context, conn *pgconn.PgConn, b Batch) error

// relay stands between goose and the driver, and hands a migration's batches to a Sender.
type relay struct {
	driver.Connector
	send Sender

	// These belong to the migration that is being applied. code holds the lines of code that no batch has taken yet.
	migration *Migration
	log       *statementLog
	code      []int
	sent      int
}

// follow starts on a migration whose statements goose announces in log.
func (r *relay) follow(m *Migration, log *statementLog) {
	r.migration, r.log, r.code, r.sent = m, log, codeLines(m.Up()), 0
}

func (r *relay) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := r.Connector.Connect(ctx)
	// A Go migration may ask for the driver's own connection.
	if own, ok := conn.(*stdlib.Conn); ok && r.send != nil {
		return relayedConn{own, r}, nil
	}
	return conn, err
}

type relayedConn struct {
	*stdlib.Conn
	relay *relay
}

func (c relayedConn) ExecContext(ctx context.Context, sql string, args []driver.NamedValue) (driver.Result, error) {
	r := c.relay
	if r.log == nil || r.sent == len(r.log.statements) || r.log.statements[r.sent] != sql {
		return c.Conn.ExecContext(ctx, sql, args)
	}
	taken := min(len(codeLines(sql)), len(r.code))
	batch := Batch{SQL: sql, Number: r.sent, lines: r.code[:taken]}
	r.code, r.sent = r.code[taken:], r.sent+1
	if part := r.migration.part; part != nil && (batch.Number < part.first || batch.Number > part.last) || strings.TrimSpace(sql) == "" {
		return driver.ResultNoRows, nil
	}
	return driver.ResultNoRows, r.send(ctx, c.Conn.Conn().PgConn(), batch)
}
