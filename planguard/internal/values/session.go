package values

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/pg"
)

// lookupSettings keep a lookup light. None of them changes its result.
const lookupSettings = "SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0"

// session runs the lookups of one request.
type session struct {
	conn    *pgconn.PgConn
	begin   string
	answers map[string]answer // by SQL, since strategies share many lookups

	lost   error // the connection is gone
	failed bool  // the server refused a lookup; later ones are plainer
	denied bool  // a lookup lacked a privilege
	// After one timeout only the cheapest lookups are made, and after two none.
	timeouts int
}

type answer struct {
	rows [][]*string
	ok   bool
}

// ask runs one SELECT in a transaction of its own, in one round trip, and leaves
// the connection idle.
func (s *session) ask(ctx context.Context, sql string) answer {
	if a, known := s.answers[sql]; known || s.lost != nil || s.timeouts > 1 {
		return a
	}
	begin := cmp.Or(s.begin, "BEGIN READ ONLY")
	results, err := s.conn.Exec(ctx, begin+"\n;"+lookupSettings+";\n"+sql+";\nROLLBACK").ReadAll()
	a := answer{ok: err == nil}
	if a.ok {
		for _, row := range results[len(results)-2].Rows {
			texts := make([]*string, len(row))
			for i, value := range row {
				if value != nil {
					texts[i] = new(string(value))
				}
			}
			a.rows = append(a.rows, texts)
		}
	} else {
		s.recover(ctx, err)
	}
	s.answers[sql] = a
	return a
}

// recover notes what a failed lookup means for later ones, and ends its
// transaction. Any error that leaves the connection open is survivable, even
// one for want of memory, since a plainer lookup may need less.
func (s *session) recover(ctx context.Context, err error) {
	code := pg.Code(err)
	if code == "" || s.conn.IsClosed() {
		s.lost = err
		return
	}
	s.failed, s.denied = true, s.denied || code == pg.InsufficientPrivilege
	if code.In(pg.QueryCanceled, pg.LockNotAvailable) {
		s.timeouts++
	}
	if s.conn.TxStatus() != 'I' {
		s.lost = pg.Exec(ctx, s.conn, "ROLLBACK")
	}
}
