package history

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/pressly/goose/v3"

	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/textfile"
)

// Failure is the cause of a failed migration.
type Failure struct {
	// Message is the server's or goose's own, without the values of ENVSUB variables.
	Message string
	// Statement is the failing statement as the file has it, if it is known.
	Statement string
	cause     error
}

func (f *Failure) Error() string {
	if f.Statement == "" {
		return f.Message
	}
	return f.Message + "\n" + f.Statement
}

func (f *Failure) Unwrap() error { return f.cause }

// InFile places an error, which may already know its line, in a file.
func InFile(file string, err error) error {
	if placed, ok := errors.AsType[*textfile.Error](err); ok {
		return &textfile.Error{File: file, Line: placed.Line, Err: placed.Err}
	}
	return &textfile.Error{File: file, Err: err}
}

// failure places goose's error in the migration. The last of the statements
// that were started is the one that failed.
func (m *Migration) failure(server *scratch.Server, err error, started []string) error {
	f := &Failure{cause: err}
	partial, ran := errors.AsType[*goose.PartialError](err)
	if !ran {
		return m.parseFailure(err)
	}
	f.Message = partial.Err.Error()
	pgErr, _ := errors.AsType[*pgconn.PgError](err)
	if pgErr != nil {
		f.Message = pg.Message(pgErr, true) + hint(server, pgErr)
	}
	if _, recording := errors.AsType[recordingError](err); recording {
		f.Message, started = "goose cannot record this migration: "+f.Message, nil
		if pg.Code(err) == pg.UndefinedTable {
			f.Message += ". Put search_path back at the file's end, or give the version table with its schema, to goose and with --goose-table"
		}
	}
	f.Message = m.hide(f.Message)
	if len(started) == 0 {
		return &textfile.Error{File: m.File, Err: f}
	}

	// goose keeps the number and order of the lines of code, so counting those of the
	// earlier statements finds where the last one starts in the file.
	lines, code := strings.Split(m.Text, "\n"), codeLines(m.Up())
	last := started[len(started)-1]
	first := len(codeLines(strings.Join(started[:len(started)-1], "\n")))
	own := codeLines(last)
	if len(own) == 0 || first+len(own) > len(code) {
		return &textfile.Error{File: m.File, Err: f}
	}
	line := code[first]
	f.Statement = Excerpt(strings.Join(lines[line-1:code[first+len(own)-1]], "\n"))
	if pgErr != nil {
		for i, n := range own {
			if n <= pg.ErrorLine(pgErr, last) {
				line = code[first+i]
			}
		}
	}
	return &textfile.Error{File: m.File, Line: line, Err: f}
}

// hide takes the values of the migration's variables out of a message.
func (m *Migration) hide(message string) string {
	return m.variables.secrets(func(string) bool { return false }).Hide(message)
}

// codeLines returns the numbers of the lines that are neither blank nor comments.
func codeLines(text string) []int {
	var numbers []int
	number := 0
	for line := range strings.Lines(text) {
		if number, line = number+1, strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--") {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// parseFailure words an error that came before any statement ran. goose's parser
// has no error types and gives no line, but its message quotes the text at fault.
func (m *Migration) parseFailure(err error) error {
	message := err.Error()
	_, cause, unparsed := strings.Cut(message, "failed to parse ")
	if !unparsed {
		return &textfile.Error{File: m.File, Err: err}
	}
	cause = strings.TrimPrefix(strings.TrimPrefix(cause, m.Name+": "), "failed to parse migration: ")
	cause, _, _ = strings.Cut(m.hide(cause), ", see http")
	line := 0
	if at := strings.IndexByte(cause, '"'); at >= 0 {
		quoted, _ := strconv.QuotedPrefix(cause[at:])
		text, _ := strconv.Unquote(quoted)
		text, _, _ = strings.Cut(text, "\n")
		if offset := strings.Index(m.Text, text); offset >= 0 && text != "" {
			line = textfile.LineAt(m.Text, offset)
		}
		if len(m.variables) > 0 && quoted != "" {
			cause = strings.Replace(cause, quoted, "(not shown)", 1)
		}
	}
	cause, _, _ = strings.Cut(strings.Replace(cause, "; stateMachine", ", stateMachine", 1), ", stateMachine")
	if _, rest, ok := strings.Cut(cause, "unexpected unfinished SQL query: "); ok {
		cause = "no semicolon ends a line of the statement " + strings.TrimSuffix(rest, ": missing semicolon?")
	}
	if strings.Contains(cause, "unexpected state 0") {
		cause = "only comments may come before '-- +goose Up'"
	}
	return textfile.Errorf(m.File, line, "goose cannot read this migration: %s", cause)
}

// hint says what to do about the commonest failures.
func hint(server *scratch.Server, err *pgconn.PgError) string {
	switch {
	case server.ExtensionHint(err) != "":
		return ". " + server.ExtensionHint(err)
	case err.Routine == "PreventInTransactionBlock":
		return ". Give the statement a line of its own, in a file that starts with -- +goose NO TRANSACTION"
	case strings.HasPrefix(err.Message, "unterminated dollar-quoted string"):
		return ". goose splits at every semicolon that ends a line; put the statement between -- +goose StatementBegin and -- +goose StatementEnd"
	}
	return ""
}

// Excerpt shortens a long statement to its first lines.
func Excerpt(statement string) string {
	const most = 8
	lines := strings.Split(statement, "\n")
	if len(lines) > most {
		lines = append(lines[:most-1], fmt.Sprintf("… %d more lines", len(lines)-most+1))
	}
	for i, line := range lines {
		if runes := []rune(line); len(runes) > 200 {
			lines[i] = string(runes[:200]) + " …"
		}
	}
	return strings.Join(lines, "\n")
}
