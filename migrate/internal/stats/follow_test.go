package stats_test

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/stats"
)

const shopSchema = `
	CREATE TYPE state AS ENUM ('new', 'done');
	CREATE TABLE users (id int PRIMARY KEY);
	CREATE TABLE orders (id int PRIMARY KEY, kind int, code text, state state);
	CREATE INDEX orders_kind ON orders (kind)`

// shop returns a database of 20,000 orders, 90% of them of kind 1, and a small
// copy that is bound to its statistics.
func shop(t *testing.T) (production, db *database) {
	production = analyzed(t, shopSchema, `
		INSERT INTO users SELECT generate_series(1, 4000);
		INSERT INTO orders SELECT i, CASE WHEN i % 10 > 0 THEN 1 ELSE i END, CASE WHEN i % 2 = 0 THEN 'even' ELSE 'n' || i END,
		                          CASE WHEN i % 100 = 0 THEN 'new' ELSE 'done' END::state FROM generate_series(1, 20000) i`)
	db = analyzed(t, shopSchema, `
		INSERT INTO users SELECT generate_series(1, 500);
		INSERT INTO orders SELECT i, i, i, 'new' FROM generate_series(1, 500) i`)
	return production, db.bind(production.statistics())
}

func (db *database) pages(relation string) (pages float64) {
	db.with(func() {
		pages, _ = strconv.ParseFloat(db.value("SELECT pg_relation_size('"+relation+"') / 8192"), 64)
	})
	return pages
}

func TestRenamesKeepStatistics(t *testing.T) {
	t.Parallel()
	production, db := shop(t)
	want := production.plans("SELECT * FROM orders WHERE kind = 10")[0].Cost()
	db.migrate(`CREATE SCHEMA s; ALTER TABLE orders SET SCHEMA s; ALTER TABLE s.orders RENAME TO sales; ALTER INDEX s.orders_kind RENAME TO other;
		ALTER TABLE s.sales RENAME kind TO x; ALTER TABLE s.sales RENAME id TO kind; ALTER TABLE s.sales RENAME x TO id;
		CREATE TABLE orders (kind int)`)
	require.Equal(t, 18000.0, db.rows("SELECT * FROM s.sales WHERE id = 1"))
	require.Equal(t, want, db.plans("SELECT * FROM s.sales WHERE id = 10")[0].Cost())
	require.Equal(t, "The statistics lack these tables, which are planned on their scratch rows: orders.", db.notes())
}

func TestWhatIsMadeAgainKeepsStatistics(t *testing.T) {
	t.Parallel()
	production, db := shop(t)
	db.migrate("DROP INDEX orders_kind")
	db.migrate("CREATE INDEX again ON orders (kind)", "REINDEX TABLE CONCURRENTLY orders")
	require.Equal(t, production.pages("orders_kind"), db.pages("again"))
	require.Empty(t, db.notes())

	db.migrate("CREATE TABLE copy (extra int, state state, kind bigint); INSERT INTO copy VALUES (1)")
	db.migrate("DROP TABLE orders; ALTER TABLE copy RENAME TO orders")
	require.Equal(t, 18000.0, db.rows("SELECT * FROM orders WHERE kind = 1"))

	db.migrate("CREATE INDEX orders_kind ON orders (state, extra)")
	require.Contains(t, db.notes(), "since the statistics lack them: orders.extra, orders_kind.")
}

func TestChangedTypes(t *testing.T) {
	t.Parallel()
	_, db := shop(t)
	db.migrate("ALTER TABLE orders ALTER kind TYPE bigint, ALTER code TYPE varchar(20), ALTER id TYPE numeric")
	require.Equal(t, 18000.0, db.rows("SELECT * FROM orders WHERE kind = 1"))
	require.Equal(t, 10000.0, db.rows("SELECT * FROM orders WHERE code = 'even'"))
	require.InEpsilon(t, 5000, db.rows("SELECT * FROM orders WHERE id > 15000"), 0.01)
	require.Empty(t, db.notes())

	db.migrate("ALTER TYPE state RENAME VALUE 'new' TO 'fresh'")
	require.Equal(t, 19800.0, db.rows("SELECT * FROM orders WHERE state = 'done'"))
	require.Equal(t, 200.0, db.rows("SELECT * FROM orders WHERE state = 'fresh'"))

	db.migrate("ALTER TABLE orders ALTER kind TYPE text, ALTER code TYPE uuid USING md5(code)::uuid, ALTER state TYPE json USING '1'")
	require.Equal(t, 18000.0, db.rows("SELECT * FROM orders WHERE kind = '1'"))
	require.Equal(t, 1.0, db.rows("SELECT * FROM orders WHERE code = md5('even')::uuid"))
	require.InEpsilon(t, 1e8, db.rows("SELECT * FROM orders a JOIN orders b USING (code)"), 0.01, "the skew survives")
	require.Contains(t, db.notes(), "do not fit the type of orders.code, orders.state,")
}

func TestHistogramsFollowTheirType(t *testing.T) {
	t.Parallel()
	production, _ := shop(t)
	db := analyzed(t, "CREATE TABLE users (id text PRIMARY KEY)").bind(production.statistics())
	db.migrate("ALTER TABLE users ALTER id TYPE int USING id::int")
	const last = "SELECT * FROM users WHERE id > 3600"
	require.Equal(t, production.plans(last)[0].Cost(), db.plans(last)[0].Cost(), "the file is newer than the base")

	db.bind(production.statistics()).migrate("ALTER TABLE users ALTER id TYPE text")
	require.InEpsilon(t, 1111, db.rows("SELECT * FROM users WHERE id < '2'"), 0.1)
}

func TestLaterObjectsAreBoundWhenTheyAppear(t *testing.T) {
	t.Parallel()
	production, _ := shop(t)
	db := analyzed(t, "CREATE TYPE state AS ENUM ('done'); CREATE TABLE users (id int PRIMARY KEY)").bind(production.statistics())
	require.Contains(t, db.notes(), "tables that the schema lacks: orders.")
	require.Contains(t, db.notes(), "indexes or empty tables that the schema lacks: orders_kind, orders_pkey.")
	db.migrate("CREATE TABLE orders (state state, id int PRIMARY KEY)")
	require.Equal(t, 19800.0, db.rows("SELECT * FROM orders WHERE state = 'done'"))
	db.migrate("ALTER TABLE orders ADD kind int; CREATE INDEX orders_kind ON orders (kind); ALTER TYPE state ADD VALUE 'new'")
	require.Equal(t, 18000.0, db.rows("SELECT * FROM orders WHERE kind = 1"))
	require.Equal(t, 200.0, db.rows("SELECT * FROM orders WHERE state = 'new'"))
	require.Empty(t, db.notes())
}

func TestNewColumnsAreScaled(t *testing.T) {
	t.Parallel()
	_, db := shop(t)
	db.migrate("ALTER TABLE orders ADD token text, ADD flag bool, ADD buyer int REFERENCES users, ADD batch int")
	require.Equal(t, 20000.0, db.rows("SELECT * FROM orders WHERE token IS NULL"))
	db.migrate("UPDATE orders SET token = md5(id::text), flag = id % 4 = 0, buyer = 1 + id % 20, batch = id / 4")
	for condition, rows := range map[string]float64{"token = 'x'": 1, "flag": 5000, "buyer = 3": 5, "batch = 3": 4} {
		require.Equal(t, rows, db.rows("SELECT * FROM orders WHERE "+condition), condition)
	}
}

func TestNewIndexesHaveTheirRealSize(t *testing.T) {
	t.Parallel()
	production, db := shop(t)
	definitions := []string{"(state)", "(id, code)", "(code)", "(state, kind)", "(state) INCLUDE (id, code)", "(id) WHERE kind = 1", "(md5(id::text))"}
	var script strings.Builder
	for i, definition := range definitions {
		script.WriteString("CREATE INDEX i" + strconv.Itoa(i) + " ON orders " + definition + ";")
	}
	production.exec(script.String())
	db.migrate(script.String())
	for i, definition := range definitions {
		name := "i" + strconv.Itoa(i)
		require.InEpsilon(t, production.pages(name), db.pages(name), 0.15, definition)
	}
}

func TestPartitionsWithOtherNames(t *testing.T) {
	t.Parallel()
	const parent = "CREATE TABLE log (day int, kind int) PARTITION BY RANGE (day);"
	production := analyzed(t, parent+`CREATE TABLE log_9 PARTITION OF log DEFAULT; INSERT INTO log SELECT i, least(i % 10, 1) FROM generate_series(1, 20000) i`)
	db := analyzed(t, parent+`CREATE TABLE log_1 PARTITION OF log FOR VALUES FROM (0) TO (100); CREATE TABLE log_2 PARTITION OF log DEFAULT;
		INSERT INTO log SELECT i, i FROM generate_series(0, 199) i`).bind(production.statistics())
	require.Equal(t, 18000.0, db.rows("SELECT * FROM log WHERE kind = 1"))
	require.Equal(t, 10000.0, db.rows("SELECT * FROM log_1"))
	require.InEpsilon(t, production.pages("log_9")/2, db.pages("log_1"), 0.05)
	db.migrate()
	require.Equal(t, 20000.0, db.rows("SELECT * FROM log"))
}

func TestModelSurvivesJSONCloneAndRebuild(t *testing.T) {
	t.Parallel()
	_, db := shop(t)
	const migration = "ALTER TABLE orders RENAME TO sales; ALTER TABLE sales RENAME kind TO sort; ALTER TABLE sales ALTER code TYPE int USING 1; CREATE INDEX ON sales (state)"
	queries := []string{"SELECT * FROM sales WHERE sort = 10", "SELECT * FROM sales WHERE state = 'new'"}
	clone := db.model.Clone()
	before, err := json.Marshal(clone)
	require.NoError(t, err)
	db.migrate(migration)
	want := db.plans(queries...)
	after, err := json.Marshal(clone)
	require.NoError(t, err)
	require.Equal(t, string(before), string(after), "a clone does not follow")

	data, err := json.Marshal(db.model)
	require.NoError(t, err)
	rebuilt := analyzed(t, shopSchema, "INSERT INTO orders SELECT i, i, i, 'new' FROM generate_series(1, 500) i", migration)
	require.NoError(t, json.Unmarshal(data, &rebuilt.model))
	require.Equal(t, db.model, rebuilt.model)
	require.NoError(t, rebuilt.model.Rebind(context.Background(), rebuilt.conn, rebuilt.catalog()))
	require.Equal(t, want, rebuilt.plans(queries...))
	require.Equal(t, db.notes(), rebuilt.notes())
}

func TestTypical(t *testing.T) {
	t.Parallel()
	production, db := shop(t)
	count := func(condition, column string, uses ...stats.Use) string {
		for _, use := range uses {
			value, ok := db.model.Typical(db.oid("orders"), column, use)
			require.True(t, ok)
			condition = strings.Replace(condition, "?", "'"+value+"'", 1)
		}
		return production.value("SELECT count(*) FROM orders WHERE " + condition)
	}
	require.Equal(t, "1", count("kind = ?", "kind", stats.Equal))
	require.Equal(t, "200", count("state = ?", "state", stats.Equal))
	require.Equal(t, "201", count("id >= ?", "id", stats.Lower))
	require.Equal(t, "201", count("id BETWEEN ? AND ?", "id", stats.Lower, stats.Upper))
	require.Equal(t, "200", count("id <= ?", "id", stats.Below))
	_, ok := db.model.Typical(db.oid("orders"), "nothing", stats.Equal)
	require.False(t, ok)
	_, ok = db.model.Typical(0, "id", stats.Equal)
	require.False(t, ok)
}
