// Package footprint observes what each statement of a migration does to the tables
// that were there before it: which locks its transaction holds, and how many rows it reads and writes.
//
// Only the migration's own session can see its transaction's counters, and a statement
// outside a transaction has let go of its locks by the time it returns. So a [Recorder]
// sends each of goose's batches with a SELECT after every statement, in the same message.
package footprint

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// Statement is one statement of a migration, with what it did.
type Statement struct {
	// Text is abridged, if it is long.
	Text string
	Line int
	// Batch is the number of the batch that it came in. Commits is set when others see its changes as soon as that ends.
	Batch   int
	Commits bool
	// Locks lists the strongest lock on each table that the transaction holds while
	// the statement runs, if that can stop a query.
	Locks []Lock
	Work  []Work
}

// Tree parses the statement. A migration's trees would take many times the memory of its text, so none is kept.
func (s Statement) Tree() *ast.Node { return sqltext.Tree(s.Text) }

// Mode is a table lock that can stop a query. The stronger is the greater.
type Mode int

// The modes. The weaker ones stop only other DDL.
const (
	Share Mode = iota + 1
	ShareRowExclusive
	Exclusive
	AccessExclusive
)

func (m Mode) String() string {
	return [...]string{"", "SHARE", "SHARE ROW EXCLUSIVE", "EXCLUSIVE", "ACCESS EXCLUSIVE"}[m]
}

// Lock is a lock on a table or view, or on an index, which no query of its table can do without.
type Lock struct {
	Table *pg.Table `json:"-"`
	Mode  Mode
	// Line is that of the statement which took it.
	Line int
}

// Work is what a statement did in one table.
type Work struct {
	// Table is nil for one that the migration made itself.
	Table *pg.Table `json:"-"`
	Name  string
	// Rows is the table's size.
	Rows                 int64
	Scans, Read, Written int64
	// Rewrote is set when the table got a new file, and Built when an index of it did.
	Rewrote, Built bool
}

// Recorder observes one migration.
type Recorder struct {
	Statements []Statement

	catalog *pg.Catalog
	// indexed holds the table of each index in the catalog.
	indexed map[uint32]*pg.Table
	// last is the latest that is known of each relation. It is current while nothing has run since.
	last    reading
	current bool
	// taken holds the line that took each lock which is still held.
	taken map[heldLock]int
	// inserted counts the rows that the migration has put in its own tables.
	inserted map[uint32]int64
	// head is what the last batch had before its VALUES, and alike counts the batches in a row that had it.
	head  string
	alike int
}

// NewRecorder returns a Recorder for a migration of the schema that cat describes.
func NewRecorder(cat *pg.Catalog) *Recorder {
	r := &Recorder{catalog: cat, indexed: map[uint32]*pg.Table{}, last: reading{}, inserted: map[uint32]int64{}}
	for _, t := range cat.Tables {
		for _, index := range t.Indexes {
			r.indexed[index.OID] = t
		}
	}
	return r
}

// Send is a [history.Sender]. The server runs the batch as it would without it, and refuses it with the same error.
func (r *Recorder) Send(ctx context.Context, conn *pgconn.PgConn, batch history.Batch) (err error) {
	var parts []sqltext.Statement
	if !r.repeats(batch.SQL) && len(r.catalog.Tables) > 0 && conn.ParameterStatus("standard_conforming_strings") == "on" {
		parts = sqltext.Split(batch.SQL)
	}
	statements := make([]Statement, len(parts))
	for i, part := range parts {
		statements[i] = Statement{Text: strings.Clone(sqltext.Abridge(part.Text)), Line: batch.Line(part.Start), Batch: batch.Number}
	}
	if len(parts) == 0 || slices.ContainsFunc(statements, func(s Statement) bool { return s.Tree() == nil }) {
		r.current = false
		return conn.Exec(ctx, batch.SQL).Close()
	}
	if len(parts) == 1 && conn.TxStatus() == 'I' && !r.fitsTransaction(statements[0]) {
		err = r.sendAlone(ctx, conn, batch.SQL, &statements[0])
	} else {
		err = r.sendWithReadings(ctx, conn, batch.SQL, parts, statements)
	}
	if err != nil {
		return err
	}
	if conn.TxStatus() == 'I' {
		statements[len(statements)-1].Commits, r.current = true, false
	}
	r.Statements = append(r.Statements, statements...)
	return nil
}

// mostAlike is how many INSERTs in a row are observed that differ only in their constants.
const mostAlike = 100

// repeats reports whether a batch is one more of a long run of such INSERTs, as in a dump.
func (r *Recorder) repeats(sql string) bool {
	start := strings.ToLower(sql[:min(len(sql), 1<<10)])
	head, _, found := strings.Cut(start, "values")
	if !found || !strings.HasPrefix(head, "insert ") || head != r.head || strings.Contains(start, "select") || strings.Count(sql, ";") > 1 {
		r.head, r.alike = head, 0
	}
	r.alike++
	return r.alike > mostAlike
}

// insertion is a reading that is put into a batch at an offset. It follows a statement, or else comes before one.
type insertion struct {
	at    int
	sql   string
	after *Statement
}

func (r *Recorder) sendWithReadings(ctx context.Context, conn *pgconn.PgConn, sql string, parts []sqltext.Statement, statements []Statement) error {
	var insertions []insertion
	for i, part := range parts {
		switch tree := statements[i].Tree(); {
		case tree.GetTransactionStmt() != nil:
			r.current = false
		case tree.GetVariableSetStmt() != nil: // SET TRANSACTION must come before any SELECT
		default:
			if !r.current {
				insertions = append(insertions, insertion{part.Start, readAll + ";", nil})
			}
			insertions, r.current = append(insertions, insertion{part.Start + len(part.Text), ";" + readLocked, &statements[i]}), true
		}
	}
	var text strings.Builder
	text.Grow(len(sql) + len(insertions)*(len(readAll)+1))
	done := 0
	for _, in := range insertions {
		text.WriteString(sql[done:in.at])
		text.WriteString(in.sql)
		done = in.at
	}
	text.WriteString(sql[done:])
	readings, err := exec(ctx, conn, text.String())
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		for _, in := range insertions {
			if int(refusal.Position) > utf8.RuneCountInString(sql[:in.at])+len(in.sql) {
				refusal.Position -= int32(len(in.sql))
			}
		}
	}
	if err != nil || len(readings) != len(insertions) {
		return err
	}
	for i, in := range insertions {
		r.take(readings[i], in.after)
	}
	return nil
}

// sendAlone sends a statement that may not have another beside it.
func (r *Recorder) sendAlone(ctx context.Context, conn *pgconn.PgConn, sql string, s *Statement) error {
	if s.Tree().GetDoStmt() == nil && s.Tree().GetCallStmt() == nil {
		r.deduce(s)
		return conn.Exec(ctx, sql).Close()
	}
	// It commits as it goes, so it keeps no lock for long. Its work shows in the server's totals.
	var readings []reading
	for _, text := range []string{readTotals, sql, readTotals} {
		more, err := exec(ctx, conn, text)
		if err != nil {
			return err
		}
		readings = append(readings, more...)
	}
	r.take(readings[0], nil)
	r.take(readings[len(readings)-1], s)
	return nil
}

// fitsTransaction reports whether a statement does the same within a transaction as on its own.
func (r *Recorder) fitsTransaction(s Statement) bool {
	switch node := s.Tree().GetNode().(type) {
	case *ast.Node_IndexStmt:
		return !node.IndexStmt.GetConcurrent()
	case *ast.Node_AlterTableStmt:
		return !slices.ContainsFunc(sqltext.Find[*ast.PartitionCmd](s.Tree()), (*ast.PartitionCmd).GetConcurrent)
	case *ast.Node_DoStmt:
		for token := range sqltext.Tokens(doBody(node.DoStmt)) {
			if slices.Contains([]string{"commit", "rollback", "call"}, token.Word()) {
				return false
			}
		}
		return true
	case *ast.Node_SelectStmt, *ast.Node_InsertStmt, *ast.Node_UpdateStmt, *ast.Node_DeleteStmt, *ast.Node_MergeStmt,
		*ast.Node_CreateStmt, *ast.Node_CreateTableAsStmt, *ast.Node_RefreshMatViewStmt, *ast.Node_AlterDomainStmt:
		return true
	}
	return false
}

func doBody(do *ast.DoStmt) string {
	for _, arg := range do.GetArgs() {
		if def := arg.GetDefElem(); def.GetDefname() == "as" {
			return def.GetArg().GetString_().GetSval()
		}
	}
	return ""
}
