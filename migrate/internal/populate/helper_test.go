package populate_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

// database is a scratch database with what has been filled in it.
type database struct {
	t       testing.TB
	admin   *pgconn.PgConn
	conn    *pgconn.PgConn // as the role that owns the schema
	connect populate.Connect
	cfg     populate.Config
	state   *populate.State
	wanted  func(string) bool
}

// open returns a superuser's database, whose tables get 500 rows.
func open(t testing.TB, schema ...string) *database { return openAs(t, false, schema...) }

func openAs(t testing.TB, owner bool, schema ...string) *database {
	t.Helper()
	url := scratchtest.URL(t)
	config, err := pgconn.ParseConfig(url)
	require.NoError(t, err)
	db := &database{t: t, admin: scratchtest.Connect(t, url), cfg: populate.Config{Rows: 500, Jobs: 2}, state: &populate.State{}}
	if owner {
		role := "owner_" + strings.ToLower(rand.Text())
		scratchtest.Exec(t, db.admin, "CREATE ROLE "+role, "GRANT ALL ON SCHEMA public TO "+role, "GRANT ALL ON DATABASE "+config.Database+" TO "+role)
		t.Cleanup(func() { scratchtest.Exec(t, db.admin, "DROP OWNED BY "+role+" CASCADE", "DROP ROLE "+role) })
		config.RuntimeParams["role"] = role
	}
	db.connect = func(ctx context.Context) (*pgconn.PgConn, error) { return pgconn.ConnectConfig(ctx, config) }
	db.conn, err = db.connect(context.Background())
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.conn.Close(context.Background()) })
	scratchtest.Exec(t, db.conn, pg.StandIns())
	db.exec(schema...)
	return db
}

func (db *database) exec(scripts ...string) {
	db.t.Helper()
	for _, sql := range scripts {
		scratchtest.Exec(db.t, db.conn, sql)
	}
}

func (db *database) catalog() *pg.Catalog {
	db.t.Helper()
	cat, err := pg.Load(context.Background(), db.conn)
	require.NoError(db.t, err)
	return cat
}

// fill runs the scripts, fills and settles, and returns the names of the tables that changed.
func (db *database) fill(scripts ...string) []string {
	db.t.Helper()
	db.exec(scripts...)
	cat := db.catalog()
	changed, err := populate.Fill(context.Background(), db.connect, cat, db.cfg, db.state, db.wanted)
	require.NoError(db.t, err)
	require.NoError(db.t, populate.Settle(context.Background(), db.connect, changed, nil, db.cfg.Jobs))
	var names []string
	for _, oid := range changed {
		names = append(names, cat.ByOID(oid).String())
	}
	return names
}

// text returns the first value of a query's first row, as a superuser sees it.
func (db *database) text(sql string) string {
	db.t.Helper()
	result := db.admin.ExecParams(context.Background(), sql, nil, nil, nil, nil).Read()
	require.NoError(db.t, result.Err, sql)
	require.NotEmpty(db.t, result.Rows, sql)
	return string(result.Rows[0][0])
}

// count returns the number of rows that a FROM clause gives.
func (db *database) count(from string) int {
	db.t.Helper()
	n, err := strconv.Atoi(db.text("SELECT count(*) FROM " + from))
	require.NoError(db.t, err)
	return n
}

func (db *database) oid(name string) uint32 {
	db.t.Helper()
	oid, err := strconv.ParseUint(db.text("SELECT "+sqltext.Literal(name)+"::regclass::oid"), 10, 32)
	require.NoError(db.t, err)
	return uint32(oid)
}

func (db *database) table(name string) populate.Table {
	db.t.Helper()
	for _, t := range db.state.Tables() {
		if t.Name == name {
			return t
		}
	}
	db.t.Fatalf("no table %s in %v", name, db.state.Tables())
	return populate.Table{}
}

// contents digests each table's rows, in the order in which they are stored.
func (db *database) contents() map[string]string {
	db.t.Helper()
	digests := map[string]string{}
	for _, t := range db.catalog().Tables {
		if t.Kind == pg.Ordinary {
			digests[t.String()] = db.text(fmt.Sprintf("SELECT md5(string_agg((whole.*)::text, '' ORDER BY ctid)) FROM ONLY %s whole", t.SQL()))
		}
	}
	return digests
}

// requireValid has the server check every constraint afresh, however the rows got in.
func (db *database) requireValid() {
	db.t.Helper()
	for _, t := range db.catalog().Tables {
		for _, ix := range t.Indexes {
			require.True(db.t, ix.Valid, ix.Name)
		}
		if t.Kind == pg.Ordinary {
			scratchtest.Exec(db.t, db.admin, "REINDEX TABLE "+t.SQL())
		}
		for _, c := range t.Constraints {
			if c.Kind == pg.Check || c.Kind == pg.ForeignKey {
				scratchtest.Exec(db.t, db.admin, "BEGIN; ALTER TABLE "+t.SQL()+" ADD "+strings.TrimSuffix(c.Definition, " NOT VALID")+"; ROLLBACK")
			}
		}
	}
}

// requireFilled checks that every table has valid rows, as many as the state says.
func (db *database) requireFilled() {
	db.t.Helper()
	db.requireValid()
	cat := db.catalog()
	for _, t := range db.state.Tables() {
		require.Empty(db.t, t.Problem, t.Name)
		require.Positive(db.t, t.Rows, t.Name)
		require.Equal(db.t, t.Rows, db.count(cat.ByOID(t.OID).SQL()), t.Name)
	}
}
