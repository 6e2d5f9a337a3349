package populate_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/populate"
)

const shop = `
	CREATE TYPE status AS ENUM ('open', 'paid', 'cancelled');
	CREATE TABLE customers (
		id uuid PRIMARY KEY DEFAULT gen_random_uuid(), email text NOT NULL UNIQUE, slug varchar(40) NOT NULL, bio text,
		score int, tags text[], prefs jsonb, words tsvector, vip boolean NOT NULL,
		created_at timestamptz NOT NULL DEFAULT now(), updated_at timestamptz, deleted_at timestamptz);
	CREATE TABLE orders (
		id bigserial PRIMARY KEY, customer uuid NOT NULL REFERENCES customers ON DELETE CASCADE, status status NOT NULL,
		channel_type text NOT NULL DEFAULT 'web', expires_at timestamptz NOT NULL);
	CREATE INDEX ON orders (customer);
	CREATE TABLE events (order_id int NOT NULL, "customerId" uuid NOT NULL, customer_slug text NOT NULL, owner_email text NOT NULL)`

func TestRowsAreSelectiveAndJoin(t *testing.T) {
	t.Parallel()
	db := open(t, shop)
	db.cfg.Rows = 0
	require.Equal(t, []string{"customers", "events", "orders"}, db.fill())
	db.requireFilled()
	require.Equal(t, populate.Table{OID: db.oid("orders"), Name: "orders", Rows: 10000, Source: "generated", Generated: true}, db.table("orders"))

	for column, large := range map[string]int{"email": 0, "slug": 2, "bio": 0, "words": 0, "created_at": 0, "updated_at": 0, "score": 2, "tags": 2, "prefs": 2} {
		require.Equal(t, large, db.count(fmt.Sprintf("(SELECT FROM customers WHERE %[1]s IS NOT NULL GROUP BY %[1]s HAVING count(*) > 10) r", column)), column)
	}
	for _, query := range []string{
		"SELECT count(*) BETWEEN 1 AND 10 FROM customers WHERE tags @> (SELECT tags[1:1] FROM customers LIMIT 1)",
		"SELECT count(*) = 1 FROM customers WHERE to_tsvector('english', bio) @@ (SELECT plainto_tsquery('english', bio) FROM customers LIMIT 1)",
		"SELECT count(deleted_at) BETWEEN 500 AND 1500 AND count(bio) = 10000 AND count(DISTINCT vip) = 2 FROM customers",
		"SELECT bool_and(created_at BETWEEN now() - interval '1 year' AND updated_at AND updated_at < now()) FROM customers",
		"SELECT min(expires_at) < now() AND max(expires_at) BETWEEN now() AND now() + interval '60 days' AND count(DISTINCT status) = 3 FROM orders",
		// A few children each, on as many pages, for the lowest parents only; and two large keys.
		"SELECT count(*) = 2000 AND avg(pages) FILTER (WHERE n <= 5) > 3.5 AND count(*) FILTER (WHERE n > 5) = 2 AND max(n) > 1000 FROM (SELECT count(*), count(DISTINCT (ctid::text::point)[0]) FROM orders GROUP BY customer) r (n, pages)",
		// The large keys of one crowd go together, and those of two crowds never do.
		"SELECT count(*) = 2 AND min(n) > 700 FROM (SELECT count(*) FROM orders GROUP BY customer, channel_type HAVING count(*) > 5) r (n)",
		// Siblings have other large keys, so that joining them multiplies no crowds.
		`SELECT count(*) < 100000 FROM orders JOIN events ON "customerId" = customer`,
		"SELECT max(order_id) = 2000 FROM events",
		// Links that nobody declared join, and agree with each other on the low rows.
		`SELECT count(*) = 10000 FROM events JOIN customers ON "customerId" = id`,
		`SELECT count(*) >= 2000 FROM events e JOIN orders o ON o.id = e.order_id
		 JOIN customers c ON (c.id, c.id, c.slug, c.email) = (o.customer, e."customerId", e.customer_slug, e.owner_email)`,
	} {
		require.Equal(t, "t", db.text(query), query)
	}
}

func TestValuesIgnoreTheRestOfTheSchema(t *testing.T) {
	t.Parallel()
	plain, grown := open(t, shop), open(t, "CREATE TABLE aardvarks (id int)", shop, `
		ALTER TABLE customers ADD phone text NOT NULL, ADD referrer uuid REFERENCES customers;
		CREATE INDEX ON customers (score, vip); CREATE INDEX ON customers USING gin (tags); DROP INDEX orders_customer_idx`)
	plain.fill()
	grown.fill()
	grown.exec("ALTER TABLE customers DROP phone, DROP referrer; DROP TABLE aardvarks")
	for _, name := range []string{"customers", "orders", "events"} {
		rows := "SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM " + name + " t"
		require.Equal(t, plain.text(rows), grown.text(rows), name)
	}
}

func TestAnOwnerGetsTheSameRowsPastTriggersAndRowSecurity(t *testing.T) {
	t.Parallel()
	const guarded = `
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END';
		CREATE TRIGGER a BEFORE INSERT OR UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION refuse();
		CREATE TRIGGER b AFTER INSERT ON orders EXECUTE FUNCTION refuse();
		CREATE TRIGGER c AFTER INSERT ON orders EXECUTE FUNCTION refuse();
		ALTER TABLE orders ENABLE ALWAYS TRIGGER b, DISABLE TRIGGER c;
		CREATE RULE frozen AS ON UPDATE TO customers DO INSTEAD NOTHING;
		ALTER TABLE customers ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
		CREATE TABLE log (id int NOT NULL) PARTITION BY RANGE (id);
		CREATE TABLE log1 PARTITION OF log DEFAULT;
		CREATE TRIGGER d BEFORE INSERT ON log FOR EACH ROW EXECUTE FUNCTION refuse()`
	var contents []map[string]string
	for _, owner := range []bool{false, true} {
		db := openAs(t, owner, shop, guarded)
		require.Equal(t, map[bool]string{false: "on", true: "off"}[owner], db.conn.ParameterStatus("is_superuser"))
		db.fill()
		db.fill("ALTER TABLE customers ADD code text UNIQUE; ALTER TABLE orders ADD payer uuid REFERENCES customers")
		db.requireFilled()
		require.Equal(t, 500, db.count("orders JOIN customers c ON c.id = payer AND code IS NOT NULL"))
		require.Equal(t, "OADOO", db.text("SELECT string_agg(tgenabled::text, '' ORDER BY tgname) FROM pg_trigger WHERE NOT tgisinternal"))
		require.Equal(t, 1, db.count("pg_class WHERE relforcerowsecurity"))
		require.Equal(t, 1, db.count("pg_rewrite WHERE rulename = 'frozen' AND ev_enabled = 'O'"))
		contents = append(contents, db.contents())
	}
	require.Equal(t, contents[0], contents[1])
}

func TestLaterMigrations(t *testing.T) {
	t.Parallel()
	db := open(t, shop)
	db.fill()

	require.Empty(t, db.fill("ALTER TABLE events RENAME TO happenings; CREATE INDEX ON orders (status)"))
	require.Equal(t, "generated", db.table("happenings").Source)

	require.Equal(t, []string{"notes"}, db.fill("CREATE TABLE notes (order_id bigint NOT NULL REFERENCES orders)"))
	require.Equal(t, []string{"notes", "orders"}, db.fill("TRUNCATE orders CASCADE"))
	require.Equal(t, []string{"happenings"}, db.fill("DELETE FROM happenings"))

	require.Empty(t, db.fill("CREATE TABLE archive AS SELECT * FROM orders WHERE status = 'paid'; DROP TABLE notes"))
	require.Equal(t, "migrations", db.table("archive").Source)
	require.Len(t, db.state.Tables(), 4)
	db.requireFilled()
}

func TestUntouchedTablesCostNoSession(t *testing.T) {
	t.Parallel()
	db := open(t, shop, "CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM orders; CREATE TABLE never (x int NOT NULL CHECK (x IS NULL))")
	db.cfg.Touched = func(uint32) bool { return false }
	require.Len(t, db.fill(), 4)
	before, connect := db.state.Tables(), db.connect

	db.connect = func(context.Context) (*pgconn.PgConn, error) { return nil, errors.New("no session expected") }
	require.Empty(t, db.fill("CREATE INDEX ON orders (status)"))
	require.Equal(t, before, db.state.Tables())

	orders := db.oid("orders")
	db.connect, db.cfg.Touched = connect, func(oid uint32) bool { return oid == orders }
	require.Equal(t, []string{"orders", "total"}, db.fill("DELETE FROM orders"))
}

func TestNewColumns(t *testing.T) {
	t.Parallel()
	const added = `
		ALTER TABLE customers ADD phone text, ADD tier text NOT NULL DEFAULT 'free' CHECK (tier IN ('free', 'pro')), ADD code int,
			ADD since timestamptz, ADD CHECK (since IS NULL OR vip), ADD mentor uuid REFERENCES customers`
	db := open(t, shop)
	db.fill()
	order := func() string { return db.text("SELECT md5(string_agg(email, '' ORDER BY ctid)) FROM customers") }
	before := order()

	require.Equal(t, []string{"customers"}, db.fill(added), "a foreign key is filled at once")
	require.Equal(t, []string{"code", "phone", "since", "tier"}, db.state.Unfilled())
	require.Equal(t, 480, db.count("customers WHERE mentor <> id"), "all but the roots")
	require.Empty(t, db.fill("ALTER TABLE customers RENAME phone TO mobile"))

	db.fill("CREATE INDEX ON customers (abs(code))")
	require.Equal(t, []string{"mobile", "since", "tier"}, db.state.Unfilled())

	db.wanted = func(string) bool { return true }
	db.fill()
	require.Empty(t, db.state.Unfilled())
	require.Equal(t, "t", db.text("SELECT count(DISTINCT tier) = 2 AND count(since) > 100 AND count(DISTINCT mobile) > 350 FROM customers"))
	require.Equal(t, before, order())
	db.requireFilled()

	fresh := open(t, shop, added, "ALTER TABLE customers RENAME phone TO mobile")
	fresh.fill()
	const values = "SELECT md5(string_agg(concat(id, mobile, tier, code, mentor), '' ORDER BY ctid)) FROM customers"
	require.Equal(t, fresh.text(values), db.text(values), "a column gets the same values late as it would have at first")

	require.Empty(t, db.fill("ALTER TABLE orders ADD label text; UPDATE orders SET label = 'o' || id"), "a backfill stays")
	require.Empty(t, db.fill("ALTER TABLE orders ADD never int CHECK (never IS NULL)"))
	require.Equal(t, []string{"never"}, db.state.Unfilled())
}

func TestACrossJoinedTableIsShort(t *testing.T) {
	t.Parallel()
	db := open(t, `CREATE TABLE shops (id int PRIMARY KEY); CREATE TABLE regions (name text PRIMARY KEY);
		CREATE VIEW outlets AS SELECT * FROM shops CROSS JOIN regions`)
	db.fill()
	require.Equal(t, 20, db.count("regions"))
	require.Equal(t, 20*db.count("shops"), db.count("outlets"))
	require.Greater(t, db.count("shops"), 20)
}

func TestConfig(t *testing.T) {
	t.Parallel()
	db := open(t, shop, "CREATE SCHEMA audit; CREATE TABLE audit.log (id int); CREATE TABLE versions (id int)")
	db.cfg.Ignore = []string{"versions"}
	db.cfg.Tables = map[string]populate.TableConfig{
		"audit.log": {Rows: new(0)},
		"events":    {Rows: new(7)},
		"customers": {Columns: map[string]string{"slug": "'c' || n % 3 -- skewed", "score": "random() * 100", "updated_at": "now()"}},
	}
	require.Equal(t, []string{"customers", "events", "orders"}, db.fill())
	require.Equal(t, populate.Table{OID: db.oid("audit.log"), Name: "audit.log"}, db.table("audit.log"))
	require.Len(t, db.state.Tables(), 4)
	require.Equal(t, 7, db.count("events"))
	require.Equal(t, 167, db.count("customers WHERE slug = 'c1' AND updated_at = now()"))
	require.Empty(t, db.fill())

	db.cfg.Rows = populate.MaxRows + 1
	_, err := populate.Fill(t.Context(), db.connect, db.catalog(), db.cfg, db.state, nil)
	require.ErrorContains(t, err, "rows must be between")
}

func TestProblems(t *testing.T) {
	t.Parallel()
	db := open(t, `
		CREATE TABLE "Hard one" (id int PRIMARY KEY, x text NOT NULL CONSTRAINT secret CHECK (md5(x) LIKE '5ebe2294%'));
		CREATE TABLE child (id int NOT NULL REFERENCES "Hard one");
		CREATE TABLE optional (id int REFERENCES "Hard one");
		CREATE TABLE never (a int NOT NULL, b int NOT NULL, CHECK (a < b), CHECK (b < a));
		CREATE TABLE bare (day date) PARTITION BY RANGE (day);
		CREATE TABLE typo (x int)`)
	db.cfg.Tables = map[string]populate.TableConfig{"typo": {Columns: map[string]string{"x": "m); DROP TABLE never; SELECT (1"}}}
	require.Equal(t, []string{"optional"}, db.fill())

	const fix = "tables:\n  \"Hard one\":\n    columns:\n      x: \"<SQL of type text over the row number n>\""
	require.Equal(t, "no value was found for column x that satisfies constraint secret", db.table("Hard one").Problem)
	require.Equal(t, fix, db.table("Hard one").Fix)
	require.Equal(t, "column id must refer to Hard one, which has no rows to refer to", db.table("child").Problem)
	require.Equal(t, fix, db.table("child").Fix)
	require.Contains(t, db.table("never").Problem, "constraint never_check")
	require.Contains(t, db.table("bare").Problem, "no partitions")
	require.Contains(t, db.table("typo").Problem, "the configured expression for column x fails")

	// With nothing changed, nothing is tried again, which would take a second session.
	problems, connect, sessions := db.state.Tables(), db.connect, 0
	db.connect = func(ctx context.Context) (*pgconn.PgConn, error) { sessions++; return connect(ctx) }
	require.Empty(t, db.fill())
	require.Equal(t, 1, sessions)
	require.Equal(t, problems, db.state.Tables())

	db.connect = connect
	db.cfg.Tables = map[string]populate.TableConfig{"Hard one": {Columns: map[string]string{"x": "'secret'"}}}
	require.Equal(t, []string{"Hard one", "bare", "child", "never", "optional", "typo"},
		db.fill("ALTER TABLE never DROP CONSTRAINT never_check; CREATE TABLE bare1 PARTITION OF bare DEFAULT"))
	db.requireFilled()
	require.Equal(t, 500, db.count("optional WHERE id IS NOT NULL"))
}

func TestACycleThatCannotCloseKeepsItsConstraint(t *testing.T) {
	t.Parallel()
	db := open(t, `
		CREATE TABLE a (id int PRIMARY KEY, b int NOT NULL, x int NOT NULL CHECK (x IS NULL));
		CREATE TABLE b (id int PRIMARY KEY, a int NOT NULL REFERENCES a);
		CREATE TABLE c (b int NOT NULL REFERENCES b);
		ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES b`)
	db.fill()
	db.requireValid()
	require.Equal(t, 3, db.count("pg_constraint WHERE contype = 'f'"))
	for _, table := range db.state.Tables() {
		require.NotEmpty(t, table.Problem, table.Name)
		require.Zero(t, db.count(table.Name))
	}
	require.Empty(t, db.fill())
}

func TestASeededTableStaysSmallOnlyIfTheConfigSaysSo(t *testing.T) {
	t.Parallel()
	db := open(t, shop, "INSERT INTO customers (email, slug, vip) VALUES ('a@b.c', 'a', true), ('d@e.f', 'd', false)")
	db.state.MarkSeeded([]uint32{db.oid("customers")})
	db.wanted, db.cfg.Tables = func(string) bool { return true }, map[string]populate.TableConfig{"customers": {Rows: new(2)}}
	require.Equal(t, []string{"events", "orders"}, db.fill())
	require.Empty(t, db.fill("ALTER TABLE customers ADD phone text UNIQUE"))
	require.Equal(t, populate.Table{OID: db.oid("customers"), Name: "customers", Rows: 2, Source: "seeds"}, db.table("customers"))
	require.Equal(t, "2", db.text("SELECT count(DISTINCT customer) FROM orders"))

	db.cfg.Tables = nil
	require.Equal(t, []string{"customers"}, db.fill())
	require.Equal(t, populate.Table{OID: db.oid("customers"), Name: "customers", Rows: 500, Source: "seeds", Generated: true}, db.table("customers"))
	require.Empty(t, db.fill())
	db.requireFilled()
}

func TestMaterializedViews(t *testing.T) {
	t.Parallel()
	db := open(t, shop, `
		CREATE TABLE refunds (id int PRIMARY KEY, reason text);
		CREATE VIEW live AS SELECT * FROM orders;
		CREATE MATERIALIZED VIEW totals AS SELECT customer, count(*) FROM live GROUP BY 1;
		CREATE MATERIALIZED VIEW a_summary AS SELECT max(count) FROM totals;
		CREATE MATERIALIZED VIEW staff AS SELECT c.id FROM customers c JOIN events e ON e."customerId" = c.id WHERE c.slug = 'staff' AND c.vip AND e.order_id > 0 WITH NO DATA;
		CREATE MATERIALIZED VIEW both_kinds AS SELECT id FROM orders WHERE channel_type = 'a' UNION ALL SELECT id FROM refunds WHERE reason = 'b';
		CREATE UNIQUE INDEX ON both_kinds (id)`)
	db.fill()
	db.requireFilled()
	require.Equal(t, db.text("SELECT count(*) FROM orders GROUP BY customer ORDER BY 1 DESC LIMIT 1"), db.text("TABLE a_summary"))
	require.Empty(t, db.fill())
	require.Equal(t, []string{"a_summary", "both_kinds", "orders", "totals"}, db.fill("TRUNCATE orders"))

	require.Empty(t, db.fill("CREATE MATERIALIZED VIEW broken AS SELECT 1 / (id - 7) FROM orders WITH NO DATA"))
	require.Equal(t, "it cannot be refreshed: division by zero", db.table("broken").Problem)
}

func TestStateSurvivesJSONAndClone(t *testing.T) {
	t.Parallel()
	db := open(t, shop)
	db.fill()
	db.fill("ALTER TABLE orders ADD note text")
	clone := db.state.Clone()
	encoded, err := json.Marshal(db.state)
	require.NoError(t, err)

	db.state = &populate.State{}
	require.NoError(t, json.Unmarshal(encoded, db.state))
	require.Equal(t, clone.Tables(), db.state.Tables())
	require.Empty(t, db.fill())
	db.state, db.wanted = clone.Clone(), func(string) bool { return true }
	require.Equal(t, []string{"orders"}, db.fill())
	require.Equal(t, []string{"note"}, clone.Unfilled())
}

func BenchmarkFillAndSettle(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		db := open(b)
		db.cfg = populate.Config{}
		for i := range 40 {
			db.exec(fmt.Sprintf(`
				CREATE TABLE t%[1]d (id bigint PRIMARY KEY, parent_id bigint NOT NULL REFERENCES t%[2]d, code text NOT NULL UNIQUE, title text NOT NULL,
					state text NOT NULL CHECK (state IN ('new', 'open', 'done')), amount int NOT NULL, created_at timestamptz NOT NULL);
				CREATE INDEX ON t%[1]d (parent_id); CREATE INDEX ON t%[1]d (created_at)`, i, i/3))
		}
		b.StartTimer()
		require.Len(b, db.fill(), 40)
	}
}

func TestABackfillHoldsToTheTablesChecks(t *testing.T) {
	t.Parallel()
	db := open(t, "CREATE TABLE marks (id int PRIMARY KEY, n int NOT NULL CHECK (n > 0))")
	db.wanted = func(string) bool { return true }
	db.fill()
	require.Equal(t, []string{"marks"}, db.fill("ALTER TABLE marks ADD remark text"))
	require.Equal(t, "1", db.text("SELECT relchecks FROM pg_class WHERE relname = 'marks'"))

	db.fill("ALTER TABLE marks ADD note text, ADD CHECK (id <> 7) NOT VALID")
	require.Equal(t, 0, db.count("marks WHERE note IS NOT NULL"), "the server refuses to write one of the rows, as it would for an owner")
	require.Equal(t, "2", db.text("SELECT relchecks FROM pg_class WHERE relname = 'marks'"))
}
