package stats_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/stats"
	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

// database is a test's database, and the model bound to it if there is one.
type database struct {
	t     testing.TB
	url   string
	conn  *pgconn.PgConn
	dir   string
	model *stats.Model
}

func newDatabase(t testing.TB, scripts ...string) *database {
	t.Helper()
	db := &database{t: t, url: scratchtest.URL(t)}
	db.conn = scratchtest.Connect(t, db.url)
	// Parallel plans count too, whatever the server's settings.
	db.exec("SET TimeZone = 'UTC'; SET max_parallel_workers_per_gather = 2")
	db.exec(scripts...)
	db.dir = db.value("SHOW data_directory")
	return db
}

// analyzed is a new database, vacuumed and analyzed after its scripts.
func analyzed(t testing.TB, scripts ...string) *database {
	t.Helper()
	db := newDatabase(t, scripts...)
	db.analyze()
	return db
}

func (db *database) analyze() {
	db.t.Helper()
	db.exec("VACUUM (FREEZE, ANALYZE) " + db.value("SELECT string_agg(oid::regclass::text, ',') FROM pg_class WHERE oid >= 16384 AND relkind IN ('r', 'p', 'm')"))
}

func (db *database) exec(scripts ...string) {
	db.t.Helper()
	scratchtest.Exec(db.t, db.conn, scripts...)
}

func (db *database) value(sql string) string {
	db.t.Helper()
	result := db.conn.ExecParams(context.Background(), sql, nil, nil, nil, nil).Read()
	require.NoError(db.t, result.Err, sql)
	return string(result.Rows[0][0])
}

func (db *database) catalog() *pg.Catalog {
	db.t.Helper()
	cat, err := pg.Load(context.Background(), db.conn)
	require.NoError(db.t, err)
	return cat
}

func (db *database) oid(table string) uint32 { return db.catalog().Find("", table).OID }

func (db *database) capture(realValues bool) (string, stats.Summary) {
	db.t.Helper()
	var b strings.Builder
	summary, err := stats.Capture(context.Background(), db.conn, &b, stats.CaptureOptions{RealValues: realValues})
	require.NoError(db.t, err)
	return b.String(), summary
}

// statistics is a capture with every value.
func (db *database) statistics() string {
	text, _ := db.capture(true)
	return text
}

func (db *database) bind(text string) *database {
	db.t.Helper()
	file, err := stats.Parse("stats.sql", text)
	require.NoError(db.t, err)
	db.exec("CREATE SCHEMA IF NOT EXISTS " + pg.OwnSchema) // a scratch database has it, for the clock
	db.model, err = stats.Bind(context.Background(), db.conn, db.catalog(), file)
	require.NoError(db.t, err)
	return db
}

func (db *database) migrate(scripts ...string) {
	db.t.Helper()
	db.exec(scripts...)
	db.analyze()
	require.NoError(db.t, db.model.Follow(context.Background(), db.conn, db.catalog()))
}

// with calls f under the model, if there is one.
func (db *database) with(f func(), tables ...uint32) {
	db.t.Helper()
	if db.model == nil {
		f()
		return
	}
	require.NoError(db.t, db.model.With(context.Background(), db.conn, db.dir, func() error { f(); return nil }, tables...))
}

func (db *database) explain(sql string) *plan.Plan {
	db.t.Helper()
	p, err := plan.FromJSON([]byte(db.value("EXPLAIN (FORMAT JSON) " + sql)))
	require.NoError(db.t, err)
	return p
}

func (db *database) plans(queries ...string) []*plan.Plan {
	db.t.Helper()
	plans := make([]*plan.Plan, len(queries))
	db.with(func() {
		for i, sql := range queries {
			plans[i] = db.explain(sql)
		}
	})
	return plans
}

// rows returns the planner's estimate for a query.
func (db *database) rows(sql string) float64 {
	db.t.Helper()
	return db.plans(sql)[0].Root.PlanRows
}

func (db *database) notes() string { return strings.Join(db.model.Notes(), "\n") }
