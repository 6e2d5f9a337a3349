package measure

import (
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/internal/digest"
	"github.com/planguard/planguard/planguard/pg"
)

// resultReader takes a read's digest from the run that warms it up.
type resultReader struct {
	first, second *digest.Result
	// candidates is the number of rows that a LIMIT chose among.
	candidates int64
}

// statements makes the warm-up keep its rows, and returns the statements that must
// come before it to tell which of them can be relied on.
func (f *resultReader) statements(warmUp *statement, sql string, cat *pg.Catalog) []statement {
	method := digest.For(sql, cat)
	if !method.Possible {
		return nil
	}
	var statements []statement
	if method.Twice {
		statements = append(statements, statement{sql: warmUp.sql, read: func(r *pgconn.ResultReader) { f.second = digest.Read(r, method.Loosely) }})
	}
	if method.Candidates != "" {
		statements = append(statements, statement{sql: method.Candidates, optional: true, read: func(r *pgconn.ResultReader) {
			for r.NextRow() {
				f.candidates = number(r.Values()[0])
			}
		}})
	}
	warmUp.read = func(r *pgconn.ResultReader) { f.first = digest.Read(r, method.Loosely) }
	return statements
}

func (f *resultReader) result() *digest.Result {
	switch {
	case f.first == nil:
		return nil
	case f.candidates > f.first.Rows:
		return f.first.Counted()
	case f.second != nil:
		return digest.Steady(f.first, f.second)
	}
	return f.first
}
