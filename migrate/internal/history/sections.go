package history

import (
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/sqltext"
)

// batches is a run of a migration's batches, by their numbers.
type batches struct{ first, last int }

// Part returns a migration that applies only the batches from first to last, and that
// goose does not record. It needs a [Session] with a [Sender].
func (m *Migration) Part(first, last int) *Migration {
	part := *m
	part.part = &batches{first, last}
	return &part
}

// Reversed returns a migration that applies m's Down section, with the line on which that
// starts. It is nil if there is no such section, or nothing in it but a placeholder.
func (m *Migration) Reversed() (*Migration, int) {
	down := *m
	if down.reversed = true; !slices.ContainsFunc(down.Statements(), acts) {
		return nil, 0
	}
	return &down, strings.Count(m.Up(), "\n") + 1
}

// acts reports whether a statement is more than one like goose's template has: SELECT 'down SQL query'.
func acts(s sqltext.Statement) bool {
	code, _ := sqltext.Code(s.Text) // what cannot be read is left for the server to refuse
	return len(code) != 2 || code[0].Word() != "select"
}

// Expands reports whether the migration takes values from the environment.
func (m *Migration) Expands() bool { return len(m.variables) > 0 }
