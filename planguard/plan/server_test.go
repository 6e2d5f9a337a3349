package plan_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/plan"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

const schema = `
CREATE TABLE customers (id int PRIMARY KEY, email text NOT NULL, "Odd ""Name""" text);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int REFERENCES customers ON DELETE CASCADE,
	status text, total numeric, at timestamptz);
CREATE TABLE "On (the) Shelf" (id int PRIMARY KEY);
CREATE TABLE events (id int, kind int, note text) PARTITION BY HASH (id);
DO $$ BEGIN FOR i IN 0..11 LOOP
	EXECUTE format('CREATE TABLE events_p%s PARTITION OF events FOR VALUES WITH (MODULUS 12, REMAINDER %s)', i, i);
END LOOP; END $$;
INSERT INTO customers SELECT g, 'c' || g || '@example.com' FROM generate_series(1, 1000) g;
INSERT INTO orders SELECT g, 1 + g % 1000, 's' || g % 5, g % 97, '2024-01-01Z'::timestamptz + g * interval '1 hour'
	FROM generate_series(1, 10000) g;
INSERT INTO events SELECT g, g % 2000, repeat('x', 40) FROM generate_series(1, 12000) g;
CREATE INDEX orders_customer_idx ON orders (customer_id);
CREATE INDEX orders_status_at_idx ON orders (status, at);
CREATE INDEX customers_email_idx ON customers (lower(email));
CREATE INDEX events_kind_idx ON events (kind);`

// parallel makes the planner use a Gather, with the leader doing all the work.
const parallel = `SET LOCAL parallel_setup_cost = 0; SET LOCAL parallel_tuple_cost = 0; SET LOCAL min_parallel_table_scan_size = 0;
	SET LOCAL max_parallel_workers_per_gather = 2; SET LOCAL max_parallel_workers = 0`

// A sample is a query, and what to run before it in its transaction.
type sample struct{ name, setup, sql string }

// samples has, between them, nearly every kind of node and detail.
func samples() []sample {
	return []sample{
		{"result", "", `SELECT 1`},
		{"seq", "", `SELECT * FROM orders`},
		{"bitmap", "", `SELECT * FROM orders WHERE customer_id = 7 OR customer_id = 9 OR id < 3`},
		{"backward", "", `SELECT id FROM orders WHERE id < 50 ORDER BY id DESC LIMIT 5 FOR UPDATE`},
		{"expression", "", `SELECT * FROM customers c WHERE lower(email) = 'c1@example.com' AND "Odd ""Name""" IS NULL`},
		{"casts", "", `SELECT at FROM orders WHERE status = ANY ('{s1,s2}') AND at > '2025-02-20'::timestamp(3) with time zone`},
		{"awkward text", "", `SELECT * FROM "On (the) Shelf" "my alias" WHERE id::text NOT IN (E'a\n  b) |', 'it''s "SubPlan 9" <é+', '(cost=')`},
		{"joins", "", `SELECT c.email, sum(total) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3`},
		{"self join", "", `SELECT * FROM orders a JOIN orders b ON b.id = a.customer_id WHERE a.id = 5 AND NOT EXISTS (SELECT FROM customers WHERE id = b.total)`},
		{"merge join", "SET LOCAL enable_hashjoin = off", `SELECT count(*) FROM orders o FULL JOIN customers c ON c.id = o.total::int`},
		{"memoize", "SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off", `SELECT count(email) FROM orders o JOIN customers c ON c.id = o.customer_id`},
		{"subplans", "", `SELECT (SELECT max(total) FROM orders WHERE customer_id = c.id) FROM customers c WHERE id < (SELECT min(id) + 3 FROM orders) AND email NOT IN (SELECT status FROM orders WHERE id < 9)`},
		{"recursive", "", `WITH RECURSIVE "n n"(i) AS (VALUES (1), (2) UNION ALL SELECT i + 2 FROM "n n" WHERE i < 9) SELECT i, generate_series(1, 2) FROM "n n", unnest('{1}'::int[]) u`},
		{"set operations", "", `(SELECT id FROM customers EXCEPT SELECT customer_id FROM orders) UNION SELECT 1`},
		{"window", "", `SELECT * FROM (SELECT id, rank() OVER (ORDER BY status, total) r FROM orders) s WHERE r < 3 AND id > 0`},
		{"grouping sets", "", `SELECT status, total, count(*) FROM orders GROUP BY GROUPING SETS ((status), (total), ())`},
		{"incremental sort", "", `SELECT * FROM orders ORDER BY customer_id, total LIMIT 50`},
		{"sample and tid", "", `SELECT id FROM orders TABLESAMPLE SYSTEM (50) REPEATABLE (1) UNION ALL SELECT id FROM orders WHERE ctid = '(0,1)' UNION ALL SELECT id FROM orders WHERE ctid < '(1,0)'`},
		{"spills", "SET LOCAL work_mem = '64kB'; SET LOCAL enable_mergejoin = off", `SELECT a.* FROM orders a JOIN orders b ON a.at = b.at ORDER BY b.total, a.id`},
		{"hash spill", "SET LOCAL work_mem = '64kB'; SET LOCAL enable_sort = off", `SELECT at, sum(total) FROM orders GROUP BY at`},
		{"partitions", "", `SELECT * FROM events WHERE kind = 5 ORDER BY id`},
		{"pruned", "", `SELECT * FROM events WHERE id = length(current_user::text) * 0 + 5`},
		{"parallel", parallel, `SELECT status, count(*) FROM orders GROUP BY 1`},
		{"update", "", `UPDATE events SET note = 'y' WHERE kind = 5`},
		{"delete", "", `DELETE FROM customers WHERE id = 3`},
		{"upsert", "", `INSERT INTO customers VALUES (1, 'a'), (2, 'b'), (5000, 'c') ON CONFLICT (id) DO UPDATE SET email = 'z' WHERE customers.id = 1`},
		{"merge", "", `MERGE INTO customers c USING (VALUES (1), (2), (6000)) v(id) ON c.id = v.id WHEN MATCHED AND c.id = 1 THEN UPDATE SET email = 'm' WHEN NOT MATCHED THEN INSERT VALUES (v.id, 'n')`},
	}
}

func sampleNamed(name string) sample {
	for _, s := range samples() {
		if s.name == name {
			return s
		}
	}
	panic(name)
}

type database struct {
	url  string
	conn *pgconn.PgConn
}

func newDatabase(t testing.TB) database {
	t.Helper()
	url := scratchtest.URL(t)
	db := database{url, scratchtest.Connect(t, url)}
	scratchtest.Exec(t, db.conn, "SET jit = off; SET synchronous_commit = off", schema, "VACUUM ANALYZE")
	return db
}

// explain returns the server's output for a sample, which it rolls back.
func (db database) explain(t testing.TB, options string, s sample) string {
	t.Helper()
	scratchtest.Exec(t, db.conn, "BEGIN", s.setup)
	defer scratchtest.Exec(t, db.conn, "ROLLBACK")
	result := db.conn.ExecParams(context.Background(), "EXPLAIN ("+options+") "+s.sql, nil, nil, nil, nil).Read()
	require.NoError(t, result.Err)
	var b strings.Builder
	for _, row := range result.Rows {
		b.WriteString(string(row[0]) + "\n")
	}
	return b.String()
}

func (db database) analyze(t testing.TB, setup, sql string) *plan.Plan {
	t.Helper()
	p, err := plan.FromJSON([]byte(db.explain(t, "ANALYZE, BUFFERS, FORMAT JSON", sample{setup: setup, sql: sql})))
	require.NoError(t, err)
	return p
}

func readOne(t testing.TB, text string) *plan.Plan {
	t.Helper()
	plans, err := plan.Read("plan.txt", text)
	require.NoError(t, err, text)
	require.Len(t, plans, 1, text)
	return plans[0]
}
