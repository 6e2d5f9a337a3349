package planguard

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pin"
	"github.com/planguard/planguard/planguard/textfile"
)

// The SQLSTATE codes that change what planguard does next.
const (
	codeTimeout   = "57014"
	codeReadOnly  = "25006"
	codeForbidden = "42501"
	codeNotNull   = "23502"
)

// QueryError is the server's refusal of one query.
type QueryError struct {
	Code    string // SQLSTATE
	Message string
	// Line counts from the first line of the query's SQL. It is 0 when the
	// server named no place.
	Line int
	// Static is set when the server refused the text itself, before any planning.
	Static bool
}

func (e *QueryError) Error() string { return e.Message }

// invalid reports whether the query itself is at fault, whatever its values.
func (e *QueryError) invalid() bool {
	return hasClass(e.Code, "42", "0A", "3F", "3D", "26")
}

// ServerFault reports whether err tells of a failing server or connection
// rather than of the statement that met it.
func ServerFault(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return !ok || pgErr.SeverityUnlocalized != "ERROR" || hasClass(pgErr.Code, "08", "53", "57P", "58", "XX001", "XX002")
}

func hasClass(code string, classes ...string) bool {
	for _, class := range classes {
		if strings.HasPrefix(code, class) {
			return true
		}
	}
	return false
}

// ServerMessage words a server's error with its hint, which
// [pgconn.PgError.Error] leaves out. The detail may quote rows, so it is
// included only on request.
func ServerMessage(err *pgconn.PgError, detail bool) string {
	message := err.Message
	if detail && err.Detail != "" {
		message += ". " + strings.TrimSuffix(err.Detail, ".")
	}
	if err.Hint != "" {
		message += ". Hint: " + err.Hint
	}
	return pin.Restore(message)
}

// ErrorLine returns the line of sql at which the server placed its error, or 0.
func ErrorLine(err *pgconn.PgError, sql string) int {
	chars := int32(0)
	for offset := range sql {
		if chars++; chars == err.Position {
			return textfile.LineAt(sql, offset)
		}
	}
	return 0
}

// NewProblem words an error for a report, with its file relative to dir.
func NewProblem(dir string, err error) Problem {
	if errors.Is(err, context.Canceled) {
		return Problem{Message: "interrupted"}
	}
	if placed, ok := errors.AsType[*textfile.Error](err); ok && placed.Error() == err.Error() {
		return Problem{File: Relative(dir, Absolute(dir, placed.File)), Line: placed.Line, Message: placed.Err.Error()}
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok && path.Error() == err.Error() {
		return Problem{File: Relative(dir, Absolute(dir, path.Path)), Message: path.Err.Error()}
	}
	return Problem{Message: err.Error()}
}

func (p Problem) String() string {
	if p.File == "" {
		return p.Message
	}
	return textfile.Place(p.File, p.Line) + ": " + p.Message
}
