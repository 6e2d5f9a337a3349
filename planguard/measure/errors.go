package measure

import (
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// QueryError is the server's refusal of one query.
type QueryError struct {
	Code    pg.SQLState
	Message string
	// Line counts from the first line of the query's SQL. It is 0 when the
	// server named no place.
	Line int
	// Static is set when the server refused the text itself, before any planning.
	Static bool
	// Objects names the tables, columns, functions and constraints that the
	// server complained of, and Constraint the one that was violated.
	Objects    []string
	Constraint string

	// Discreet is the message without what it may quote of rows, if that differs.
	Discreet string `json:",omitempty"`
}

// Invalid reports whether the query itself is at fault, whatever its values.
func (e *QueryError) Invalid() bool { return e.Code.In("42", "0A", "3F", "3D", "26") }

// newQueryError describes a refusal. If the server was given the user's own
// text, sql is that text, in which the error has a place. Valued says that
// parameters' values were in it.
func newQueryError(refusal *pgconn.PgError, sql string, valued bool) *QueryError {
	e := &QueryError{Code: pg.SQLState(refusal.Code), Message: pg.Message(refusal, false), Constraint: refusal.ConstraintName}
	e.Objects = objectsIn(e.Message)
	if discreet := pg.Discreet(refusal, valued); discreet != e.Message {
		e.Discreet = discreet
	}
	if sql != "" {
		e.Line, e.Static = pg.ErrorLine(refusal, sql), e.Invalid()
		return e
	}
	// The context may quote rows, but not in the line that names a function.
	for line := range strings.Lines(refusal.Where) {
		if strings.HasPrefix(line, "PL/pgSQL function ") || strings.HasPrefix(line, "SQL function ") {
			place := " (in " + strings.TrimSpace(line) + ")"
			if e.Message += place; e.Discreet != "" {
				e.Discreet += place
			}
			break
		}
	}
	return e
}

// objectsIn returns the names in a server's message: those that are quoted,
// qualified or called. The protocol has no field for a missing object's name.
func objectsIn(message string) []string {
	var names []string
	for _, word := range strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune(`" .(`, r) }) {
		if strings.Contains(message, word+`"`) || strings.Contains(message, "."+word) || strings.Contains(message, word+"(") {
			names = append(names, word)
		}
	}
	return names
}
