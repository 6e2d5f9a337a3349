package pg

import (
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Discreet words a server's error for a database whose rows are private. A
// message that can only name things is kept; one that may quote a value is cut
// where the value would start. Valued says that the statement's text holds such values too.
func Discreet(err *pgconn.PgError, valued bool) string {
	code := SQLState(err.Code)
	// The statement that a function builds may hold values.
	built := strings.Contains(err.Where, " at EXECUTE") || strings.Contains(err.Where, " over EXECUTE")
	aboutText := !built && (err.InternalPosition > 0 || err.Position > 0 && (!valued || code.In("42P01", "42804", "42883")))
	switch {
	case strings.HasPrefix(err.Routine, "exec_stmt_"), code.In("P0", "38", "39", "XX"):
		// A function or an extension chose the words.
	case code.In("23", "21", "25", "2B", "2F", "40", "54", "55", "57", "42501", "42P07", "42701", "42710"),
		code.In("42703", "0A") && !built, code.In("42", "3F") && aboutText:
		return Message(err, code.In("2B"))
	default:
		end := strings.IndexFunc(err.Message, func(r rune) bool { return !strings.ContainsRune(" /-", r) && (r < 'a' || r > 'z') })
		if end < 0 {
			return err.Message
		} else if end > 0 {
			return strings.TrimSpace(err.Message[:end]) + " … (SQLSTATE " + err.Code + "; the rest may quote a row)"
		}
	}
	return "an error with SQLSTATE " + err.Code + ", whose message may quote a row"
}
