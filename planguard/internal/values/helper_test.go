package values_test

import (
	_ "embed"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/internal/values"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

//go:embed testdata/shop.sql
var shop string

// database is a filled database with a Chooser for it.
type database struct {
	url     string
	conn    *pgconn.PgConn
	chooser *values.Chooser
}

func open(t testing.TB, scripts ...string) database {
	t.Helper()
	url := scratchtest.URL(t)
	conn := scratchtest.Connect(t, url)
	scratchtest.Exec(t, conn, "SET TimeZone = 'UTC'", pg.StandIns())
	scratchtest.Exec(t, conn, scripts...)
	cat, err := pg.Load(t.Context(), conn)
	require.NoError(t, err)
	return database{url, conn, values.New(cat)}
}

func (db database) request(t testing.TB, sql string) values.Request {
	t.Helper()
	described, err := db.conn.Prepare(t.Context(), "", sql, nil)
	require.NoError(t, err)
	req := values.Request{SQL: sql, Types: described.ParamOIDs, Begin: "BEGIN READ ONLY; SET LOCAL statement_timeout = '20s'", Now: time.Date(2026, time.January, 15, 12, 0, 0, 0, time.UTC)}
	for i := range req.Types {
		req.Params = append(req.Params, query.Param{Name: strconv.Itoa(i + 1)})
	}
	return req
}

func (db database) first(t testing.TB, req values.Request) []query.Value {
	t.Helper()
	for set, err := range db.chooser.Candidates(t.Context(), db.conn, req) {
		require.NoError(t, err)
		return set
	}
	require.Fail(t, "no candidate")
	return nil
}

func (db database) all(t testing.TB, req values.Request) (sets [][]query.Value) {
	t.Helper()
	for set, err := range db.chooser.Candidates(t.Context(), db.conn, req) {
		require.NoError(t, err)
		require.EqualValues(t, 'I', db.conn.TxStatus())
		require.Len(t, set, len(req.Params))
		sets = append(sets, set)
	}
	return sets
}

// run executes the query and rolls it back.
func (db database) run(t testing.TB, req values.Request, set []query.Value) *pgconn.Result {
	t.Helper()
	args := make([][]byte, len(set))
	for i, v := range set {
		if v.Text != nil {
			args[i] = []byte(*v.Text)
		}
	}
	scratchtest.Exec(t, db.conn, "BEGIN")
	defer scratchtest.Exec(t, db.conn, "ROLLBACK")
	return db.conn.ExecParams(t.Context(), req.SQL, args, req.Types, nil, nil).Read()
}

// counted returns one of the server's counters, with all that the connection has done so far.
func (db database) counted(t testing.TB, call string) int {
	t.Helper()
	scratchtest.Exec(t, db.conn, `SELECT pg_stat_force_next_flush()`)
	counts, err := pg.Rows[int](t.Context(), db.conn, "SELECT "+call)
	require.NoError(t, err)
	return counts[0]
}

func texts(set []query.Value) []string {
	texts := make([]string, len(set))
	for i, v := range set {
		texts[i] = "NULL"
		if v.Text != nil {
			texts[i] = *v.Text
		}
	}
	return texts
}
