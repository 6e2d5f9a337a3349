package populate_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/migrate/scratchtest"
)

// physique describes the sizes and statistics of everything in the public schema.
func (db *database) physique() string {
	return db.text(`SELECT (SELECT string_agg(concat_ws(' ', relname, relpages, reltuples, relallvisible, pg_relation_size(oid)), E'\n' ORDER BY relname)
		FROM pg_class WHERE relnamespace = 'public'::regnamespace) || E'\n' ||
		(SELECT string_agg(concat_ws(' ', tablename, attname, md5(s::text)), E'\n' ORDER BY tablename, attname, inherited) FROM pg_stats s WHERE schemaname = 'public')`)
}

func TestSettleGivesOneState(t *testing.T) {
	t.Parallel()
	db := openAs(t, true, `
		CREATE TABLE big AS SELECT n AS id, n * n::int8 % 9973 AS x FROM generate_series(1, 35000) n;
		CREATE INDEX ON big (x);
		CREATE TABLE parts (id int, pad text) PARTITION BY RANGE (id);
		CREATE TABLE dense PARTITION OF parts FOR VALUES FROM (1) TO (26000);
		CREATE TABLE sparse PARTITION OF parts DEFAULT;
		INSERT INTO parts SELECT n, CASE WHEN n >= 26000 THEN repeat('x', 900) END FROM generate_series(1, 28000) n;
		CREATE TABLE tuned AS SELECT x FROM big LIMIT 5000;
		ALTER TABLE tuned ALTER x SET STATISTICS 2;
		CREATE MATERIALIZED VIEW few AS SELECT * FROM big WHERE id < 500;
		CREATE MATERIALIZED VIEW none AS SELECT 1 WITH NO DATA;
		CREATE VIEW seen AS SELECT 1;
		CREATE TABLE empty (id int PRIMARY KEY)`)
	tables := []uint32{1}
	for _, name := range []string{"big", "parts", "tuned", "few", "none", "seen", "empty"} {
		tables = append(tables, db.oid(name))
	}
	require.NoError(t, populate.Settle(t.Context(), db.connect, tables, nil, 3))
	settled := db.physique()
	require.Equal(t, "big 35000, dense 25999, empty 0, few 499, sparse 2001, tuned 5000", db.text(`
		SELECT string_agg(relname || ' ' || reltuples, ', ' ORDER BY relname) FROM pg_class
		WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'm') AND relallvisible = relpages AND reltuples >= 0`))
	require.Zero(t, db.count("pg_statistic_ext"))

	db.exec("BEGIN; UPDATE big SET x = 0 WHERE id % 3 = 0; DELETE FROM parts; INSERT INTO empty SELECT id FROM few; ROLLBACK")
	require.NotEqual(t, settled, db.physique())
	require.NoError(t, populate.Settle(t.Context(), db.connect, tables, nil, 1))
	require.Equal(t, settled, db.physique())

	require.NoError(t, populate.Analyze(t.Context(), db.connect, tables, nil, 2))
	require.Equal(t, settled, db.physique())

	db.exec("CREATE INDEX doubled ON big ((2 * x))")
	require.NoError(t, populate.Analyze(t.Context(), db.connect, []uint32{db.oid("big")}, nil, 2))
	require.Equal(t, 1, db.count("pg_stats WHERE tablename = 'doubled'"))
}

// A transaction in another database holds back what a rewrite may throw away.
func TestSettleBesideAnotherDatabase(t *testing.T) {
	t.Parallel()
	db := open(t)
	other := scratchtest.Connect(t, scratchtest.URL(t))
	scratchtest.Exec(t, other, "BEGIN; SELECT pg_current_xact_id()")
	db.exec("CREATE TABLE a AS SELECT generate_series(1, 3000) n; CREATE TABLE b AS TABLE a; CREATE INDEX ON b (n); UPDATE b SET n = -n")
	require.NoError(t, populate.Settle(t.Context(), db.connect, []uint32{db.oid("a"), db.oid("b")}, nil, 2))
	require.Equal(t, 2, db.count("pg_class WHERE relname IN ('a', 'b') AND relpages = 14 AND relallvisible = 14"))
}

func TestSettleDoesNotPassOverAnOpenSnapshot(t *testing.T) {
	t.Parallel()
	db := open(t)
	scratchtest.Exec(t, db.admin, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	db.exec("CREATE TABLE a AS SELECT 1 n")
	require.ErrorContains(t, populate.Settle(t.Context(), db.connect, []uint32{db.oid("a")}, nil, 1), "an open transaction")
}
