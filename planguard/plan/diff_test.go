package plan_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/plan"
)

func lines(changes []plan.Change) []string {
	var texts []string
	for _, c := range changes {
		texts = append(texts, fmt.Sprintf("%s: %s: %s → %s", c.Kind, c.Subject, c.Before, c.After))
	}
	return texts
}

func TestDiff(t *testing.T) {
	db := newDatabase(t)
	const byCustomer = "SELECT * FROM orders WHERE customer_id = 7"
	for _, c := range []struct {
		name, sql, change string
		want              []string // regular expressions
	}{
		{"nothing", byCustomer, "ALTER TABLE orders ADD note text", nil},
		{"dropped index", byCustomer, "DROP INDEX orders_customer_idx",
			[]string{"access: orders: Bitmap Heap Scan using orders_customer_idx → Seq Scan"}},
		{"changed type", "SELECT * FROM orders WHERE status = 's9'::text",
			"ALTER TABLE orders ALTER status TYPE char(9); ANALYZE orders",
			[]string{
				"access: orders: .* using orders_status_at_idx → Seq Scan",
				`condition: orders: index condition \(status = 's9'::text\) → filter \(\(status\)::text = 's9'::text\)`,
			}},
		{"narrower index", "SELECT * FROM orders WHERE status = 's1' AND at = '2024-01-02Z'",
			"DROP INDEX orders_status_at_idx; CREATE INDEX orders_status_at_idx ON orders (at)",
			[]string{`condition: orders: index condition \(status = 's1'::text\) → filter \(status = 's1'::text\)`}},
		{"partitions", "SELECT * FROM events WHERE kind = 5", "DROP INDEX events_kind_idx",
			[]string{`access: events \(12 partitions\): .*Index Scan.* using events_p\*_kind_idx → Seq Scan`}},
		{"lost pruning", "SELECT * FROM events WHERE id = 5", "SET LOCAL enable_partition_pruning = off",
			[]string{`access: events: Seq Scan → Seq Scan \(12 partitions\)`}},
		{"self join", "SELECT * FROM orders a JOIN orders b ON b.customer_id = a.total::int WHERE a.id = 5", "DROP INDEX orders_customer_idx; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off",
			[]string{"access: orders b: .* using orders_customer_idx → Seq Scan"}},
		{"second use", "SELECT * FROM orders WHERE id = (SELECT max(id + 0) FROM orders WHERE customer_id = 5)", "DROP INDEX orders_customer_idx",
			[]string{`access: orders \(second use\): .* using orders_customer_idx → Seq Scan`}},
		{"sort", "SELECT * FROM orders ORDER BY customer_id LIMIT 5", "DROP INDEX orders_customer_idx",
			[]string{"access: orders: Index Scan using orders_customer_idx → Seq Scan", "sort: sort: none → Sort by customer_id"}},
		{"join method", "SELECT * FROM orders o JOIN customers c ON c.email = o.total::text", "SET LOCAL enable_hashjoin = off",
			[]string{"join: join of orders, customers: Hash Join → Merge Join", "sort: sort: none → Sort by c.email, Sort by .*total.*"}},
		{"join order", "SELECT * FROM orders o JOIN customers c ON c.email = o.status",
			"INSERT INTO customers SELECT g, g FROM generate_series(2000, 29000) g; UPDATE orders SET status = 'x' || id; ANALYZE customers, orders",
			[]string{"join-order: join order: orders, customers → customers, orders"}},
		{"grouping", "SELECT total, count(*) FROM orders GROUP BY 1", "SET LOCAL enable_hashagg = off",
			[]string{"sort: sort: none → Sort by total", "step: grouping: HashAggregate → GroupAggregate"}},
		{"spill", "SELECT * FROM orders ORDER BY total", "SET LOCAL work_mem = '64kB'",
			[]string{"spill: spill to disk: none → Sort"}},
		{"stale estimate", "SELECT * FROM orders WHERE total = 3", "UPDATE orders SET total = 3",
			[]string{`estimate: row estimate: close → \d+× off \(Seq Scan on orders: \d+ rows expected, 10,000 found\)`, "rows: result: 104 rows → 10,000 rows"}},
		{"more rows", "SELECT count(email) FROM customers", "INSERT INTO customers SELECT g, g FROM generate_series(2000, 3999) g; ANALYZE customers",
			[]string{"rows: customers: 1,000 rows read → 3,000 rows read"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if strings.Contains(c.change, "ANALYZE") || strings.HasPrefix(c.change, "UPDATE") {
				// Dead rows and the tables' recorded sizes outlast the rollback.
				defer scratchtest.Exec(t, db.conn, "VACUUM FULL ANALYZE orders, customers")
			}
			before, after := db.analyze(t, "", c.sql), db.analyze(t, c.change, c.sql)
			changes := plan.Diff(before.Stable(), after)
			got := lines(changes)
			require.Len(t, got, len(c.want), strings.Join(got, "\n"))
			for i, want := range c.want {
				require.Regexp(t, "^"+want+"$", got[i])
				require.NotNil(t, changes[i].AfterNode)
			}
			require.Len(t, plan.Diff(after, before), len(got))
		})
	}
}

func TestEveryChangeOfShapeHasALine(t *testing.T) {
	db := newDatabase(t)
	for _, s := range samples() {
		before := readOne(t, db.explain(t, "COSTS", s))
		for _, off := range []string{"seqscan", "indexscan", "bitmapscan", "hashjoin", "nestloop", "sort", "hashagg", "memoize", "material"} {
			after := readOne(t, db.explain(t, "VERBOSE", sample{setup: s.setup + "; SET LOCAL enable_" + off + " = off", sql: s.sql}))
			changes := lines(plan.Diff(before, after))
			require.Equal(t, before.Shape() != after.Shape(), len(changes) > 0, "%s without %s: %q", s.name, off, changes)
			require.LessOrEqual(t, len(changes), 6, "%s without %s: %q", s.name, off, changes)
		}
	}
}

func TestShape(t *testing.T) {
	db := newDatabase(t)
	shape := func(setup, sql string) string { return db.analyze(t, setup, sql).Shape() }
	want := shape("", "SELECT * FROM orders WHERE status = 's1' AND at = '2024-01-02Z'")
	require.Equal(t, want, shape("ALTER INDEX orders_status_at_idx RENAME TO other",
		"SELECT total FROM orders x WHERE at = '2024-03-01Z' AND status = 's2'"))
	require.NotEqual(t, want, shape("DROP INDEX orders_status_at_idx; CREATE INDEX orders_status_at_idx ON orders (at)",
		"SELECT * FROM orders WHERE status = 's1' AND at = '2024-01-02Z'"))
	// Locks hold shapes, so the hash of a given plan must never change.
	require.Equal(t, "3e95ac43bb9c3733", want)
}

func TestFigures(t *testing.T) {
	db := newDatabase(t)
	for name, rows := range map[string]int64{"seq": 10000, "update": 6, "delete": 1, "upsert": 2, "merge": 2, "backward": 5} {
		require.Equal(t, rows, db.analyze(t, "", sampleNamed(name).sql).Rows(), name)
	}
	require.EqualValues(t, 1, db.analyze(t, "", "INSERT INTO customers VALUES (1, 'a'), (0, 'b') ON CONFLICT DO NOTHING").Rows())

	unread := db.analyze(t, "", "WITH w AS (UPDATE orders SET total = 0 WHERE id = 1) SELECT 1")
	require.Zero(t, unread.Root.Pages())
	require.Equal(t, unread.Root.Children[0].Pages(), unread.Pages())
	read := db.analyze(t, "", "WITH w AS (UPDATE orders SET total = 0 WHERE id = 1 RETURNING id) SELECT * FROM w")
	require.Equal(t, read.Root.Pages(), read.Pages())

	require.Positive(t, db.analyze(t, sampleNamed("spills").setup, sampleNamed("spills").sql).Temp())
	require.EqualValues(t, 1001, db.analyze(t, "", "SELECT count(email) FROM customers").NodeRows())

	require.InDelta(t, 200, db.analyze(t, "", "SELECT * FROM orders WHERE id + 0 = id").QError(), 10)
	for _, sql := range []string{
		"SELECT * FROM orders LIMIT 1", "SELECT EXISTS (SELECT FROM orders)", "SELECT * FROM orders WHERE random() > 2 AND id < 200",
	} {
		require.Less(t, db.analyze(t, "", sql).QError(), 1.1, sql)
	}
}

func TestScans(t *testing.T) {
	db := newDatabase(t)
	describe := func(setup, sql string) string {
		p := db.analyze(t, setup, sql)
		var texts []string
		var pages int64
		for _, s := range p.Scans() {
			texts = append(texts, fmt.Sprint(s.Table, " ", s.Indexed, " ", s.Columns, " ", s.Rows))
			pages += s.Pages
		}
		require.InDelta(t, p.Pages(), pages, 3, sql)
		return strings.Join(texts, "; ")
	}
	require.Equal(t, "orders true [customer_id] 10", describe("", "SELECT * FROM orders WHERE customer_id = 7"))
	require.Equal(t, "orders false [] 10000", describe("", "SELECT * FROM orders WHERE total = 7"))
	require.Equal(t, "orders true [] 3", describe("", "SELECT id FROM orders ORDER BY id LIMIT 3"))
	require.Equal(t, "orders false [] 10000", describe("SET LOCAL enable_seqscan = off", "SELECT count(id) FROM orders"))
	require.Equal(t, "customers true [email] 1", describe("", sampleNamed("expression").sql))
	require.Equal(t, "orders true [id] 1; orders true [id] 1", describe("", "SELECT * FROM orders a JOIN orders b ON b.id = a.customer_id WHERE a.id = 5"))
}

func TestStable(t *testing.T) {
	encode := func(db database, s sample) string {
		data, err := json.Marshal(db.analyze(t, s.setup, s.sql).Stable())
		require.NoError(t, err)
		return string(data)
	}
	one, other := newDatabase(t), newDatabase(t)
	for _, name := range []string{"delete", "spills", "parallel", "hash spill"} {
		stored := encode(one, sampleNamed(name))
		require.Equal(t, stored, encode(other, sampleNamed(name)))
		again, err := json.Marshal(readOne(t, stored).Stable())
		require.NoError(t, err)
		require.Equal(t, stored, string(again))
	}

	p := one.analyze(t, "", "SELECT * FROM orders WHERE customer_id = 7 ORDER BY total + 7")
	masked := p.MapExpressions(func(s string) string { return strings.ReplaceAll(s, "7", "$1") })
	require.Equal(t, []string{"Sort Key: ((total + '$1'::numeric))"}, masked.Root.Details())
	require.Equal(t, []string{"Sort Key: ((total + '7'::numeric))"}, p.Root.Details())
	require.Equal(t, "Bitmap Heap Scan using orders_customer_idx on orders", p.Root.Outer().Label())
	require.Equal(t, p.Shape(), masked.Shape())
	require.Empty(t, plan.Diff(masked, p))
}

func TestNoChangeReadsTheSameOnBothSides(t *testing.T) {
	const (
		head = "Nested Loop  (cost=0.00..9.00 rows=1 width=4)\n  ->  Seq Scan on a  (cost=0.00..1.00 rows=5 width=4)\n"
		scan = "  ->  Seq Scan on b  (cost=0.00..1.00 rows=5 width=4)\n"
		end  = "Planning Time: 0.1 ms\n"
	)
	whole, abridged := readOne(t, head+scan+end), readOne(t, head+end)
	require.Empty(t, plan.Diff(whole, abridged))
	require.Empty(t, plan.Diff(abridged, whole))
	other := readOne(t, head+strings.Replace(scan, "on b", "on c", 1))
	require.Contains(t, lines(plan.Diff(whole, other)), "join: join: Nested Loop of a, b → Nested Loop of a, c")

	db := newDatabase(t)
	var plans []*plan.Plan
	for _, s := range samples() {
		plans = append(plans, db.analyze(t, s.setup, s.sql))
	}
	for _, before := range plans {
		for _, after := range plans {
			changes := plan.Diff(before, after)
			require.True(t, len(changes) > 0 || before.Shape() == after.Shape())
			for _, c := range changes {
				require.NotEqual(t, c.Before, c.After)
			}
		}
	}
}
