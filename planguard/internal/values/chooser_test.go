package values_test

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/internal/values"
	"github.com/planguard/planguard/planguard/query"
)

func TestValuesDoNotDependOnPlansOrIndexes(t *testing.T) {
	t.Parallel()
	plain := open(t, shop)
	indexed := open(t, shop, `DROP INDEX orders_person_id_idx;
		CREATE INDEX ON orders (placed_at DESC); CREATE INDEX ON orders (state, total DESC); CREATE INDEX ON lines (sku DESC);
		CREATE INDEX ON people (name DESC); CREATE INDEX ON people USING gin (tags); CREATE INDEX ON events (kind)`)
	for _, c := range append(reads(), writes()...) {
		want := plain.all(t, plain.request(t, c.sql))
		require.LessOrEqual(t, len(want), 6, c.name)
		for i, set := range want {
			require.NotContains(t, want[:i], set, c.name)
		}
		req := indexed.request(t, c.sql)
		req.Begin += "; SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off"
		require.Equal(t, want, indexed.all(t, req), c.name)
	}
}

func TestGivenValuesWinAndTheOthersFit(t *testing.T) {
	t.Parallel()
	db := open(t, shop)
	for _, c := range []struct {
		sql   string
		given map[string]*string
		want  []string
	}{
		{`SELECT * FROM people p JOIN orders o ON person_id = p.id WHERE o.id = $1 AND email = $2`,
			map[string]*string{"1": new("1999")}, []string{"1999", "p400@example.com"}},
		{`SELECT * FROM items WHERE sku = ANY($1::text[]) AND title = $2 LIMIT $3`,
			map[string]*string{"1": new("{S00400,S00401}"), "3": new("7")}, []string{"{S00400,S00401}", "item 400", "7"}},
		{`SELECT * FROM items WHERE ($1::text IS NULL OR title = $1) AND sku = $2`,
			map[string]*string{"1": new("item 77")}, []string{"item 77", "S00077"}},
		{`SELECT * FROM items WHERE ($1::text IS NULL OR title = $1) AND sku = $2`,
			map[string]*string{"1": nil}, []string{"NULL", "S00001"}},
		{`SELECT * FROM items WHERE title = $1 AND sku = $2`,
			map[string]*string{"1": new(`'); DROP TABLE items; -- 100% \`)}, []string{`'); DROP TABLE items; -- 100% \`, "S00001"}},
		{`INSERT INTO items VALUES ($1, $2)`, map[string]*string{"1": new("S00001")}, []string{"S00001", "item 1"}},
	} {
		req := db.request(t, c.sql)
		req.Given = c.given
		require.Equal(t, c.want, texts(db.first(t, req)), c.sql)
		for _, set := range db.all(t, req) {
			for _, v := range set {
				if text, ok := c.given[v.Name]; ok {
					require.Equal(t, text, v.Text, c.sql)
				}
			}
		}
	}
}

func TestDeletePrefersARowWithChildren(t *testing.T) {
	t.Parallel()
	db := open(t, `CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents SELECT generate_series(1, 50);
		CREATE TABLE children (parent int REFERENCES parents ON DELETE CASCADE); INSERT INTO children VALUES (30)`)
	require.Equal(t, []query.Value{{Name: "1", Type: "integer", Text: new("30")}}, db.first(t, db.request(t, `DELETE FROM parents WHERE id = $1`)))
}

func TestLaterCandidatesGetPastATrigger(t *testing.T) {
	t.Parallel()
	db := open(t, `CREATE TABLE jobs (id int PRIMARY KEY); INSERT INTO jobs SELECT generate_series(1, 50);
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'reserved'; END$$;
		CREATE TRIGGER reserved BEFORE DELETE ON jobs FOR EACH ROW WHEN (OLD.id < 20) EXECUTE FUNCTION refuse()`)
	req := db.request(t, `DELETE FROM jobs WHERE id = $1`)
	sets := db.all(t, req)
	require.Error(t, db.run(t, req, sets[0]).Err)
	require.True(t, slices.ContainsFunc(sets, func(set []query.Value) bool { return db.run(t, req, set).CommandTag.RowsAffected() == 1 }))
}

func TestNamesStandInForColumns(t *testing.T) {
	t.Parallel()
	db := open(t, shop, `DELETE FROM orders WHERE person_id = 1`)
	req := db.request(t, `SELECT * FROM orders_of($1)`)
	req.Params[0].Name = "person_id"
	require.Len(t, db.run(t, req, db.first(t, req)).Rows, 5)
}

func TestPlainValuesSuitTheirTypes(t *testing.T) {
	t.Parallel()
	db := open(t, `CREATE TYPE mood AS ENUM ('so, "so"'); CREATE TYPE pair AS (a mood, b date[]); CREATE DOMAIN code AS int CHECK (VALUE > 0)`)
	for _, typ := range strings.Fields(`bool int2 numeric float8 money text char name bytea uuid date time timetz timestamp timestamptz
		interval json jsonb jsonpath inet cidr macaddr point varbit tsvector tsquery int4range tstzrange datemultirange mood mood[] pair pair[] code`) {
		req := db.request(t, "SELECT $1::"+typ)
		set := db.first(t, req)
		require.NotNil(t, set[0].Text, typ)
		require.NoError(t, db.run(t, req, set).Err, typ)
	}
}

func TestAlwaysACandidate(t *testing.T) {
	t.Parallel()
	db := open(t, `CREATE TABLE empty (id int)`)
	require.Equal(t, [][]query.Value{nil}, db.all(t, db.request(t, `TABLE empty`)))

	req := db.request(t, `SELECT * FROM empty WHERE id = $1 LIMIT $2`)
	require.Equal(t, []string{"1", "20"}, texts(db.first(t, req)))
	for _, req.SQL = range []string{`not SQL $1 $2`, `SELECT * FROM gone WHERE id = $1 AND $7`, `UPDATE empty SET gone = $1 WHERE empty.gone = $2`} {
		require.Equal(t, []string{"1", "1"}, texts(db.first(t, req)), req.SQL)
	}
}

func TestLostConnectionIsAnError(t *testing.T) {
	t.Parallel()
	db := open(t, `CREATE TABLE t (id int)`)
	req := db.request(t, `SELECT * FROM t WHERE id = $1`)
	require.NoError(t, db.conn.Close(t.Context()))
	var errs []error
	for _, err := range db.chooser.Candidates(t.Context(), db.conn, req) {
		errs = append(errs, err)
	}
	require.Len(t, errs, 1)
	require.Error(t, errs[0])
}

func TestLockedTableGivesPlainValues(t *testing.T) {
	t.Parallel()
	db := open(t, `CREATE TABLE t (id int); INSERT INTO t VALUES (4)`)
	req := db.request(t, `SELECT * FROM t WHERE id = $1`)
	req.Begin = "BEGIN READ ONLY; SET LOCAL lock_timeout = '10ms'"
	scratchtest.Exec(t, scratchtest.Connect(t, db.url), "BEGIN; LOCK t")
	sets := db.all(t, req)
	require.Len(t, sets, 1)
	require.Equal(t, []string{"1"}, texts(sets[0]))
}

func TestLookupsLeaveNoLocks(t *testing.T) {
	t.Parallel()
	db := open(t, `CREATE TABLE jobs (id int); INSERT INTO jobs VALUES (4)`)
	require.Equal(t, []string{"4"}, texts(db.all(t, db.request(t, `SELECT * FROM jobs WHERE id = $1 AND pg_try_advisory_lock(id)`))[0]))
	require.Empty(t, db.conn.ExecParams(t.Context(), `SELECT FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()`, nil, nil, nil, nil).Read().Rows)
}

func TestRoleSeesOnlyWhatItMay(t *testing.T) {
	t.Parallel()
	role := "reader_" + strings.ToLower(rand.Text())
	db := open(t, shop, "CREATE ROLE "+role, "GRANT SELECT ON receipts, items TO "+role, "GRANT SELECT (id, email) ON people TO "+role,
		`ALTER TABLE items ENABLE ROW LEVEL SECURITY; CREATE POLICY late ON items USING (sku > 'S00450')`)
	t.Cleanup(func() { scratchtest.Exec(t, db.conn, "DROP OWNED BY "+role, "DROP ROLE "+role) })
	for _, sql := range []string{
		`SELECT * FROM receipts WHERE buyer = $1 AND total = $2`,
		`SELECT id FROM people WHERE email = $1`,
		`SELECT * FROM items WHERE sku = $1 AND sku > 'S00450'`,
	} {
		req := db.request(t, strings.TrimSuffix(sql, ` AND sku > 'S00450'`))
		req.Begin += "; SET LOCAL ROLE " + role
		require.Len(t, db.run(t, db.request(t, sql), db.first(t, req)).Rows, 1, sql)
	}
}

func TestLookupsReadLittleOfALargeTable(t *testing.T) {
	t.Parallel()
	// One row a page.
	db := open(t, `CREATE TABLE log (id int, state text, pad text) WITH (fillfactor = 10, autovacuum_enabled = off);
		INSERT INTO log SELECT n, CASE WHEN n = 11990 THEN 'queued' ELSE 'done' END, repeat('x', 500) || n FROM generate_series(1, 12000) n; ANALYZE log`)
	read := func() int { return db.counted(t, `pg_stat_get_blocks_fetched('log'::regclass)`) }
	for _, c := range []struct {
		sql, want string
		pages     int
	}{
		{`SELECT * FROM log WHERE id = $1`, "1", 2},
		{`SELECT * FROM log WHERE id = $1 AND state = 'queued'`, "11990", 8400},
		{`SELECT * FROM log WHERE id >= $1`, "12000", 4200},
	} {
		before := read()
		require.Equal(t, []string{c.want}, texts(db.first(t, db.request(t, c.sql))), c.sql)
		pages := read() - before
		require.True(t, pages > 0 && pages <= c.pages, "%d pages for %s", pages, c.sql)
	}
}

func TestLookupsTryFewPairsWhereNoEqualityJoins(t *testing.T) {
	t.Parallel()
	// Ten rows a page. A lookup's transaction is read-only, so the pairs that it tries are counted as scans of a table.
	db := open(t, `CREATE TABLE rules (id int, least int, pad text); CREATE TABLE devices (id int, build int, pad text); CREATE TABLE pairs ();
		INSERT INTO rules SELECT n, CASE WHEN n = 1500 THEN 0 ELSE 9999 END, repeat('x', 750) FROM generate_series(1, 2000) n;
		INSERT INTO devices SELECT n, n, repeat('x', 750) FROM generate_series(1, 2000) n; ANALYZE;
		CREATE FUNCTION reaches(build int, low int) RETURNS bool LANGUAGE plpgsql STABLE AS $$ BEGIN PERFORM FROM pairs; RETURN build > low; END $$`)
	req := db.request(t, `SELECT d.id FROM rules r JOIN devices d ON reaches(d.build, r.least) WHERE r.id = $1`)
	require.Equal(t, []string{"1500"}, texts(db.first(t, req)))
	pairs := db.counted(t, `pg_stat_get_numscans('pairs'::regclass)`)
	require.True(t, pairs > 0 && pairs < 100_000, "%d of the 4,000,000 pairs", pairs)
}

func TestDeepChainsStaySmall(t *testing.T) {
	t.Parallel()
	db := open(t, `CREATE TABLE t (id int); INSERT INTO t VALUES (4)`)
	for _, link := range []string{"SELECT id + id AS id FROM c%[1]d", "SELECT a.id FROM c%[1]d a, c%[1]d b WHERE a.id = b.id"} {
		req := db.request(t, `SELECT * FROM t WHERE id = $1`)
		req.SQL = "WITH c0 AS (TABLE t)"
		for i := range 60 {
			req.SQL += fmt.Sprintf(", c%[2]d AS ("+link+")", i, i+1)
		}
		req.SQL += " SELECT * FROM t, c60 WHERE t.id = $1 AND c60.id > 0"
		require.Equal(t, []string{"4"}, texts(db.first(t, req)))
	}
}

func TestChooserIsShared(t *testing.T) {
	t.Parallel()
	db := open(t, shop)
	req := db.request(t, `INSERT INTO lines VALUES ($1, $2, $3)`)
	uses := make([][]values.Use, 8)
	var wg sync.WaitGroup
	for i := range uses {
		wg.Go(func() { uses[i] = db.chooser.Uses(req) })
	}
	wg.Wait()
	require.Equal(t, slices.Repeat([][]values.Use{db.chooser.Uses(req)}, len(uses)), uses)
}

func BenchmarkFirstCandidate(b *testing.B) {
	db := open(b, shop)
	for _, c := range append(reads(), writes()...) {
		if slices.Contains([]string{"key", "join", "keyset", "insert_fresh_keys", "delete_unreferenced"}, c.name) {
			req := db.request(b, c.sql)
			b.Run(c.name, func(b *testing.B) {
				for b.Loop() {
					db.first(b, req)
				}
			})
		}
	}
}
