package stats_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/pg"
)

// size and column write the calls of a statistics file.
func size(name string, pages int, rows float64) string {
	return fmt.Sprintf("SELECT * FROM pg_catalog.pg_restore_relation_stats('schemaname', 'public', 'relname', '%s', 'relpages', '%d'::integer, 'reltuples', '%g'::real);\n", name, pages, rows)
}

func column(table, name, arguments string) string {
	return fmt.Sprintf("SELECT * FROM pg_catalog.pg_restore_attribute_stats('schemaname', 'public', 'relname', '%s', 'attname', '%s', 'inherited', 'f'::boolean, %s);\n", table, name, arguments)
}

// hundredGB describes a table of 100 GB with an index of 20.
func hundredGB() string {
	return size("big", 100<<17, 1e9) + size("big_pkey", 20<<17, 1e9) +
		column("big", "id", "'avg_width', 8, 'n_distinct', -1, 'histogram_bounds', '{1,500000000,1000000000}', 'correlation', 1")
}

const bigSchema = "CREATE TABLE big (id bigint PRIMARY KEY, note text); INSERT INTO big SELECT generate_series(1, 1000), 'x'"

// files lists the files of the user's relations, and any others made since.
func (db *database) files() map[string]int64 {
	dir := filepath.Join(db.dir, "base", db.value("SELECT oid FROM pg_database WHERE datname = current_database()"))
	entries, err := os.ReadDir(dir)
	require.NoError(db.t, err)
	sizes := map[string]int64{}
	for _, entry := range entries {
		var number int
		_, _ = fmt.Sscan(strings.FieldsFunc(entry.Name(), func(r rune) bool { return r == '.' || r == '_' })[0], &number)
		if info, err := entry.Info(); err == nil && number >= 16384 && info.Size() > 0 {
			sizes[filepath.Join(dir, entry.Name())] = info.Size()
		}
	}
	return sizes
}

// state is all that a measurement could depend on.
func (db *database) state() []any {
	contents := map[string]string{}
	for path, size := range db.files() {
		require.Less(db.t, size, int64(10<<20), path)
		data, err := os.ReadFile(path)
		require.NoError(db.t, err)
		contents[path] = string(data)
	}
	state := []any{contents, db.value("SHOW statement_timeout"), db.value("SHOW transaction_read_only")}
	for _, rows := range []string{
		"SELECT xmin, * FROM pg_class WHERE oid >= 16384",
		"SELECT xmin, * FROM pg_index WHERE indexrelid >= 16384",
		"SELECT xmin, * FROM pg_statistic WHERE starelid >= 16384",
		"SELECT xmin, stxdndistinct::text FROM pg_statistic_ext_data",
		"SELECT xmin, prosrc FROM pg_proc WHERE oid >= 16384",
	} {
		state = append(state, db.value("SELECT coalesce(md5(string_agg(r::text, ',' ORDER BY r::text)), '') FROM ("+rows+") r"))
	}
	return state
}

func TestWithLeavesNoTrace(t *testing.T) {
	t.Parallel()
	db := analyzed(t, pg.StandIns(), bigSchema, `
		CREATE STATISTICS together ON id, note FROM big;
		CREATE UNLOGGED TABLE child (id bigint REFERENCES big, created_at timestamptz); INSERT INTO child VALUES (1);
		CREATE TABLE unlisted (id bigint REFERENCES big); INSERT INTO unlisted VALUES (1);
		CREATE MATERIALIZED VIEW summary AS SELECT id FROM big; CREATE INDEX ON summary (id);
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE division_by_zero; END';
		CREATE TRIGGER refuse BEFORE TRUNCATE ON big EXECUTE FUNCTION refuse();
		ALTER TABLE big ENABLE ALWAYS TRIGGER refuse; SET statement_timeout = '77s'`)
	db.bind(hundredGB() + size("child", 500, 1e5) + size("summary", 3000, 1e6) +
		column("child", "created_at", `'histogram_bounds', '{"2020-01-01 00:00:00+00","2021-01-01 00:00:00+00"}'`))
	db.exec("CHECKPOINT")
	before, broken := db.state(), errors.New("broken")
	run := func(ctx context.Context, sql string) error { return db.conn.Exec(ctx, sql).Close() }

	for _, c := range []struct {
		name, err string
		explain   func(ctx context.Context, cancel func()) error
	}{
		{"success", "", func(context.Context, func()) error {
			require.Equal(t, 1e6, db.explain("TABLE summary").Root.PlanRows)
			require.Equal(t, "77s", db.value("SHOW statement_timeout"))
			return nil
		}},
		{"error", "broken", func(context.Context, func()) error { return broken }},
		{"failed_statement", "nowhere", func(ctx context.Context, _ func()) error { return run(ctx, "TABLE nowhere") }},
		{"write", "read-only", func(ctx context.Context, _ func()) error { return run(ctx, "INSERT INTO big VALUES (0)") }},
		{"commit", "division by zero", func(ctx context.Context, _ func()) error { return run(ctx, "COMMIT") }},
		{"cancelled", "canceled", func(ctx context.Context, cancel func()) error { cancel(); return ctx.Err() }},
		{"cancelled_in_a_statement", "canceled", func(ctx context.Context, cancel func()) error {
			time.AfterFunc(20*time.Millisecond, cancel)
			return run(ctx, "SELECT planguard_pg_sleep(20)")
		}},
	} {
		for _, dir := range []string{db.dir, ""} {
			ctx, cancel := context.WithCancel(context.Background())
			err := db.model.With(ctx, db.conn, dir, func() error { return c.explain(ctx, cancel) })
			cancel()
			if c.err == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.err, c.name)
			}
			if db.conn.IsClosed() {
				db.conn = scratchtest.Connect(t, db.url)
				db.exec("SET statement_timeout = '77s'; SET TimeZone = 'UTC'")
				require.Eventually(t, func() bool { return len(db.files()) == len(before[0].(map[string]string)) }, 20*time.Second, 10*time.Millisecond)
			}
			require.True(t, fmt.Sprint(before) == fmt.Sprint(db.state()), "%s changed the database", c.name)
			require.Equal(t, "1000", db.value("SELECT count(*) FROM big"))
		}
	}
	require.Contains(t, db.notes(), "sizes cannot be reproduced")
	require.Contains(t, db.notes(), "extended statistics of big")
}

func TestSizes(t *testing.T) {
	t.Parallel()
	db := analyzed(t, bigSchema, "CREATE TABLE small AS SELECT generate_series(1, 5000) AS id; CREATE TABLE untouched (id int)",
		"CREATE TABLE parts (id int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF parts DEFAULT")
	db.bind(hundredGB() + size("small", 1, 7) + size("untouched", 0, -1) + size("part", 1000, 1e5))
	db.exec("SET max_parallel_workers_per_gather = 0")

	db.with(func() {
		require.Equal(t, "100 GB", db.value("SELECT pg_size_pretty(pg_relation_size('big'))"))
		require.Equal(t, 100<<17+1e9*0.01, db.explain("TABLE big").Cost())
		// As in a real index of four levels: 30 comparisons, and 50 more for each level.
		require.InDelta(t, (30+4*50)*0.0025, db.explain("SELECT * FROM big WHERE id = 5").Root.StartupCost, 0.01)
		// The scratch rows end at 1,000, which a probe of the index must not find.
		require.InEpsilon(t, 1e8, db.explain("SELECT * FROM big WHERE id > 900000000").Root.PlanRows, 0.01)
		require.InEpsilon(t, 1e8, db.explain("SELECT * FROM big WHERE id < 100000000").Root.PlanRows, 0.01)
		require.Equal(t, 1.07, db.explain("TABLE small").Cost(), "a table shrinks too")
		require.Equal(t, 2550.0, db.explain("TABLE untouched").Root.PlanRows, "the planner's guess for a table never analyzed")
	})
	require.NotContains(t, db.notes(), "cannot be reproduced")

	db.with(func() {
		require.Equal(t, 1e5, db.explain("TABLE parts").Root.PlanRows)
		require.Equal(t, 1000.0, db.explain("TABLE big").Root.PlanRows)
	}, db.oid("parts"))

	db.dir = ""
	require.Equal(t, 1e9, db.rows("TABLE big"))
	require.Contains(t, db.notes(), "cannot be reproduced")
}

func TestClockMovesToTheStatistics(t *testing.T) {
	t.Parallel()
	const schema = "CREATE TABLE log (at timestamptz, expires timestamp)"
	production := analyzed(t, schema, "INSERT INTO log SELECT t, t + interval '1 year' FROM generate_series(timestamptz '2030-01-01', '2030-04-11', '1 hour') t")
	db := analyzed(t, pg.StandIns(), schema).bind(production.statistics())
	recent := "SELECT * FROM log WHERE at > now() - interval '10 days'"
	require.InEpsilon(t, 240, db.rows(recent), 0.05)
	require.Contains(t, db.notes(), "2030-04-11 00:00 UTC")
	require.Equal(t, "2026", db.value("SELECT extract(year FROM now())"))
}

func TestWithRefuses(t *testing.T) {
	t.Parallel()
	db := analyzed(t, bigSchema).bind(hundredGB())
	with := func(dir string) error {
		return db.model.With(context.Background(), db.conn, dir, func() error { return errors.New("reached") })
	}
	require.ErrorContains(t, with(t.TempDir()), "is not the server's data directory")
	db.exec("BEGIN")
	require.ErrorContains(t, with(db.dir), "not in a transaction")
	db.exec("ROLLBACK; SET SESSION AUTHORIZATION pg_read_all_data")
	require.ErrorContains(t, with(""), "only be loaded by a superuser")
	require.ErrorContains(t, db.model.Follow(context.Background(), db.conn, db.catalog()), "only be loaded by a superuser")
}

func BenchmarkWith(b *testing.B) {
	for _, tables := range []int{40, 400} {
		db := newDatabase(b)
		for i := range tables {
			db.exec(strings.ReplaceAll(`CREATE TABLE t# (id bigint PRIMARY KEY, owner int, kind int, token uuid, name text, note text, price numeric, created_at timestamptz);
				CREATE INDEX ON t# (owner); CREATE INDEX ON t# (name);
				INSERT INTO t# SELECT i, i / 3, i % 7, md5(i::text)::uuid, 'name ' || i, md5(i::text), i, now() - i * interval '1 hour' FROM generate_series(1, 1000) i`, "#", fmt.Sprint(i)))
		}
		db.analyze()
		text, cat := db.statistics(), db.catalog()
		db.bind(text)
		five := []uint32{db.oid("t0"), db.oid("t1"), db.oid("t2"), db.oid("t3"), db.oid("t4")}
		for _, step := range []struct {
			name string
			run  func()
		}{
			{"Capture", func() { db.statistics() }},
			{"Parse+Bind", func() { db.bind(text) }},
			{"Follow", func() { require.NoError(b, db.model.Follow(context.Background(), db.conn, cat)) }},
			{"With_all", func() { db.with(func() {}) }},
			{"With_5", func() { db.with(func() {}, five...) }},
		} {
			b.Run(fmt.Sprintf("%d_tables/%s", tables, step.name), func(b *testing.B) {
				for b.Loop() {
					step.run()
				}
			})
		}
	}
}
