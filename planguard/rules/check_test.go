package rules_test

import (
	_ "embed"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/internal/advice"
	"github.com/planguard/planguard/planguard/internal/breakdown/breakdowntest"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/rules"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

//go:embed testdata/schema.sql
var schema string

// A source is a set of ways to come by a plan.
type source int

const (
	measured  source = 1 << iota // with the catalog, pages and hidden scans
	captured                     // with times, and nothing else known
	estimated                    // with the catalog
	executed  = measured | captured
	anyhow    = executed | estimated
)

type ruleCase struct {
	name, setup, sql string
	from             source
	generated        bool
	scratch          bool
	want             judge.Severity // "" for a near miss
	says             string
}

const (
	loopsOnly = "SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;"
	tinyMem   = "SET LOCAL work_mem = '64kB';"
	parallel  = `SET LOCAL max_parallel_workers_per_gather = 2; SET LOCAL parallel_setup_cost = 0;
		SET LOCAL parallel_tuple_cost = 0; SET LOCAL min_parallel_table_scan_size = 0;`
)

func ruleCases() map[string][]ruleCase {
	return map[string][]ruleCase{
		"selective-seq-scan": {
			{name: "lookup", sql: "SELECT * FROM events WHERE team_id = 7", from: anyhow, want: judge.High, says: "of 30,000 rows"},
			{name: "in_parallel", setup: parallel, sql: "SELECT * FROM events WHERE team_id = 7", from: executed, want: judge.High, says: "of 30,000 rows"},
			{name: "limit_that_reads_all", sql: "SELECT * FROM events WHERE note = 'none' LIMIT 1", from: anyhow, want: judge.High},
			{name: "join_key", sql: "SELECT * FROM teams t JOIN events e ON e.team_id = t.id WHERE t.name = 'team 7'",
				from: measured | estimated, want: judge.High, says: "feeds a join"},
			{name: "partitions_add_up", sql: "SELECT * FROM readings WHERE sensor = 7", from: anyhow, want: judge.High, says: "of 16,000 rows"},
			{name: "small_but_generated", sql: "SELECT * FROM users WHERE email = '7@example.com'", generated: true, from: anyhow, want: judge.High},
			{name: "lucky_limit_on_generated", sql: "SELECT * FROM users WHERE email = '7@example.com' LIMIT 1", generated: true, from: measured | estimated, want: judge.High},
			{name: "minor_share", sql: "SELECT (SELECT count(*) FROM readings WHERE sensor = 7), count(body) FROM pages", from: measured, want: judge.Low},
			{name: "small_table", sql: "SELECT * FROM users WHERE email = '7@example.com'", from: anyhow},
			{name: "keeps_six_percent", sql: "SELECT * FROM events WHERE city < 3", from: anyhow},
			{name: "stopped_early", sql: "SELECT * FROM events WHERE city = 7 LIMIT 40", generated: true, from: anyhow},
			{name: "generated_nulls", sql: "SELECT * FROM readings WHERE sensor IS NULL", generated: true, from: anyhow},
			{name: "exists", sql: "SELECT EXISTS (SELECT FROM events WHERE city = 7)", from: anyhow},
			{name: "index_passed_over_on_generated", setup: "SET LOCAL random_page_cost = 400", sql: "SELECT * FROM events WHERE user_id = 7",
				generated: true, from: measured | estimated},
			{name: "indexed_join_key", setup: "SET LOCAL enable_nestloop = off; SET LOCAL enable_mergejoin = off",
				sql: "SELECT * FROM users u JOIN events e ON e.user_id = u.id WHERE u.team_id = 7", from: anyhow},
			{name: "preserved_side_of_a_join", sql: "SELECT * FROM events e WHERE NOT EXISTS (SELECT FROM colours c WHERE c.id / 9 = e.kind / 20)", from: anyhow},
		},
		"row-misestimate": {
			{name: "under_a_join", sql: "SELECT * FROM events e JOIN teams t ON t.id = e.team_id WHERE city = 7 AND country = 7",
				from: executed, want: judge.High, says: "gave 600 rows where"},
			{name: "without_consequence", sql: "SELECT note FROM events WHERE city = 7 AND country = 7 GROUP BY note", from: executed, want: judge.Low},
			{name: "well_estimated", sql: "SELECT * FROM events WHERE city = 7", from: anyhow},
			{name: "few_rows", sql: "SELECT * FROM events WHERE team_id = 8 AND city = 7", from: executed},
			{name: "stopped_early", sql: "SELECT * FROM events LIMIT 5", from: executed},
			{name: "function_default", sql: "SELECT * FROM jsonb_array_elements('[1]')", from: executed},
			{name: "generated", sql: "SELECT * FROM events WHERE city = 7 AND country = 7", generated: true, from: executed},
		},
		"sort-spill": {
			{name: "external", setup: tinyMem, sql: "SELECT * FROM events ORDER BY note", from: measured, want: judge.High, says: "30,000 rows by note"},
			{name: "in_memory", setup: "SET LOCAL work_mem = '16MB'", sql: "SELECT * FROM events ORDER BY note", from: executed},
			{name: "top_n", setup: tinyMem, sql: "SELECT * FROM events ORDER BY note LIMIT 5", from: executed},
		},
		"hash-spill": {
			{name: "join", setup: tinyMem + "SET LOCAL enable_mergejoin = off", sql: "SELECT count(*) FROM events a JOIN events b USING (note)",
				from: measured, want: judge.Medium, says: "batches"},
			{name: "aggregate", setup: tinyMem + "SET LOCAL enable_sort = off", sql: "SELECT note, count(*) FROM events GROUP BY note",
				from: measured, want: judge.High, says: "30,000 groups"},
			{name: "in_memory", setup: "SET LOCAL work_mem = '16MB'", sql: "SELECT count(*) FROM events a JOIN events b USING (note) GROUP BY a.note", from: executed},
		},
		"repeated-inner-scan": {
			{name: "subquery", sql: "SELECT (SELECT count(*) FROM events e WHERE e.city = c.id) FROM colours c", from: anyhow, want: judge.High, says: "events is scanned 8 times"},
			{name: "join_filter", sql: "SELECT * FROM teams a JOIN teams b ON abs(a.id - b.id) < 2", from: executed, want: judge.High, says: "250,000 pairs"},
			{name: "estimated_join_filter", setup: loopsOnly, sql: "SELECT * FROM teams a JOIN teams b USING (name)", from: estimated, want: judge.High},
			{name: "indexed", sql: "SELECT (SELECT count(*) FROM events e WHERE e.user_id = t.id) FROM teams t", from: anyhow},
			{name: "tiny_inner_table", sql: "SELECT (SELECT name FROM colours c WHERE c.id = e.kind) FROM events e", from: anyhow},
			{name: "hashed_subquery", sql: "SELECT * FROM teams WHERE id NOT IN (SELECT team_id FROM events WHERE city = 7)", from: anyhow},
		},
		"filtering-index-scan": {
			{name: "second_condition", sql: "SELECT * FROM events WHERE kind = 7 AND team_id = 8", from: anyhow, want: judge.High, says: "using events_kind"},
			{name: "keeps_a_fifth", sql: "SELECT * FROM events WHERE kind = 7 AND city = 7", from: executed},
			{name: "few_rows", sql: "SELECT * FROM events WHERE user_id = 7 AND note = ''", generated: true, from: anyhow},
			{name: "many_single_lookups", sql: "SELECT (SELECT 1 FROM events e WHERE e.id = u.id AND note = '') FROM users u", from: anyhow},
		},
		"heap-fetches": {
			{name: "unvacuumed", setup: freshTable, sql: "SELECT id FROM fresh WHERE id <= 500", from: executed, want: judge.High, says: "500 times"},
			{name: "on_scratch", setup: freshTable, sql: "SELECT id FROM fresh WHERE id <= 500", scratch: true, from: measured},
			{name: "few_rows", setup: freshTable, sql: "SELECT id FROM fresh WHERE id <= 50", from: executed},
		},
		"lossy-bitmap": {
			{name: "overflow", setup: bitmapsOnly + tinyMem, sql: "SELECT * FROM pages WHERE bucket = 1", from: executed, want: judge.High, says: "of 2,000 pages"},
			{name: "exact", setup: bitmapsOnly, sql: "SELECT * FROM pages WHERE bucket = 1", from: executed},
			{name: "brin", setup: bitmapsOnly, sql: "SELECT * FROM pages WHERE id < 100", from: executed},
		},
		"foreign-key-trigger": {
			{name: "unindexed", sql: "DELETE FROM teams WHERE id <= 20", from: executed, want: judge.High, says: "events_team_id_fkey"},
			{name: "estimate", sql: "DELETE FROM teams WHERE id = 7", from: estimated, want: judge.Medium, says: "events_team_id_fkey"},
			{name: "indexed", sql: "DELETE FROM users WHERE id <= 400", from: anyhow},
			{name: "insert", sql: "INSERT INTO events SELECT -i, 1, 1, 1, 1, 1, '' FROM generate_series(1, 2000) i", from: anyhow},
			{name: "update_of_another_column", sql: "UPDATE teams SET name = '' WHERE id = 7", from: anyhow},
		},
		"cartesian-product": {
			{name: "forgotten_condition", sql: "SELECT * FROM teams t, colours c", from: anyhow, want: judge.High, says: "4,000 rows"},
			{name: "with_filters", sql: "SELECT * FROM teams t, users u WHERE t.plan = 3 AND u.id < 100", from: anyhow, want: judge.High},
			{name: "small", sql: "SELECT * FROM teams t, colours c WHERE t.id < 100", from: anyhow},
			{name: "single_row", sql: "SELECT * FROM users u, teams t WHERE t.id = 1", from: anyhow},
			{name: "index_lookup", setup: loopsOnly, sql: "SELECT * FROM teams t JOIN events e ON e.user_id = t.id", from: anyhow},
			{name: "condition_became_a_constant", sql: "SELECT * FROM teams a JOIN teams b USING (plan) WHERE a.plan = 3", from: anyhow},
			{name: "condition_became_a_subquery", sql: "SELECT * FROM teams a JOIN teams b USING (plan) WHERE a.plan = (SELECT 3)", from: anyhow},
			{name: "lateral_function", sql: "SELECT * FROM teams t, generate_series(0, t.plan)", from: anyhow},
		},
		"workers-not-launched": {
			{name: "none_to_spare", setup: parallel + "SET LOCAL max_parallel_workers = 0", sql: "SELECT count(note) FROM events", from: measured, want: judge.High, says: "0 of 2"},
			{name: "on_scratch", setup: parallel + "SET LOCAL max_parallel_workers = 0", sql: "SELECT count(note) FROM events", scratch: true, from: anyhow},
			{name: "not_executed", setup: parallel, sql: "SELECT count(note) FROM events", from: estimated},
		},
		"forced-plan": {
			{name: "setting", setup: "SET LOCAL enable_seqscan = off", sql: "SELECT * FROM teams", from: anyhow, want: judge.Medium, says: "enable_"},
			{name: "other_settings", setup: tinyMem + "SET LOCAL enable_partitionwise_join = on", sql: "SELECT * FROM teams", from: anyhow},
		},
	}
}

const (
	bitmapsOnly = "SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off;"
	freshTable  = `CREATE TABLE fresh AS SELECT id FROM users; CREATE INDEX ON fresh (id);
		SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off`
)

func only(id string, findings []judge.Finding) []judge.Finding {
	return slices.DeleteFunc(findings, func(f judge.Finding) bool { return f.Rule != id })
}

func TestCheck(t *testing.T) {
	db := breakdowntest.Open(t, schema)
	cat := db.Catalog(t)
	for id, cases := range ruleCases() {
		for _, c := range cases {
			t.Run(id+"/"+c.name, func(t *testing.T) {
				db.Begin(t, c.setup)
				for _, from := range []source{measured, captured, estimated} {
					if c.from&from == 0 {
						continue
					}
					in := rules.Input{Catalog: cat, Measured: c.scratch, Generated: func(string) bool { return c.generated }}
					switch from {
					case measured:
						var hidden []breakdowntest.Work
						in.Plan, in.Pages, hidden = db.Measure(t, c.sql)
						for _, h := range hidden {
							in.Hidden = append(in.Hidden, advice.HiddenScan(h))
						}
					case captured:
						in.Plan, in.Catalog = db.Explain(t, breakdowntest.Captured, c.sql), nil
					default:
						in.Plan = db.Explain(t, breakdowntest.Estimated, c.sql)
					}
					found := only(id, rules.Check(in))
					if c.want == "" {
						require.Empty(t, found, "source %d", from)
						continue
					}
					require.Len(t, found, 1, "source %d", from)
					t.Log(found[0].Message)
					require.Contains(t, found[0].Message, c.says)
					require.NotEmpty(t, found[0].Fix)
					if from != captured { // times vary
						require.Equal(t, c.want, found[0].Severity, "source %d", from)
					}
				}
			})
		}
	}

	// Another session's snapshot can keep VACUUM from marking pages, but none
	// can see a temporary table.
	t.Run("heap-fetches/vacuumed", func(t *testing.T) {
		db.Run(t, "CREATE TEMP TABLE ids AS SELECT id FROM events; CREATE INDEX ON ids (id)")
		db.Run(t, "VACUUM ANALYZE ids")
		db.Begin(t, "")
		p := db.Explain(t, breakdowntest.Measured, "SELECT id FROM ids WHERE id <= 500")
		require.Equal(t, "Index Only Scan", p.Root.Type)
		require.Empty(t, rules.Check(rules.Input{Plan: p}))
	})
}

// These depend on the server's build or its load, so their plans were captured
// once, from PostgreSQL 15.
func TestCheckCaptured(t *testing.T) {
	for file, want := range map[string][]string{
		"jit_dominates.json":    {"jit-overhead"},
		"jit_pays_off.json":     nil,
		"workers_launched.json": nil,
	} {
		t.Run(file, func(t *testing.T) {
			data, err := os.ReadFile("testdata/" + file)
			require.NoError(t, err)
			p, err := plan.FromJSON(data)
			require.NoError(t, err)
			var got []string
			for _, f := range rules.Check(rules.Input{Plan: p}) {
				got = append(got, f.Rule)
			}
			require.Equal(t, want, got)
			require.Empty(t, rules.Check(rules.Input{Plan: p, Measured: true}))
		})
	}
}

func TestCheckWithoutPlan(t *testing.T) {
	require.Empty(t, rules.Check(rules.Input{}))
	require.Empty(t, rules.Check(rules.Input{Plan: &plan.Plan{}}))
}

// BenchmarkWidePlan shows that the time per node does not grow with the plan.
func BenchmarkWidePlan(b *testing.B) {
	for _, size := range []int{500, 5000} {
		p := &plan.Plan{Root: &plan.Node{Type: "Append", ActualLoops: 1}}
		for i := range size {
			table := "t" + strconv.Itoa(i)
			p.Root.Children = append(p.Root.Children, &plan.Node{
				Type: "Seq Scan", Relation: table, Alias: table, Filter: "(a = 1)", ActualLoops: 1, RemovedByFilter: 50_000,
			})
		}
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			for b.Loop() {
				rules.Check(rules.Input{Plan: p})
				advice.Suggest(advice.Input{Plan: p, Regressed: true})
			}
		})
	}
}

func BenchmarkHealthyPlan(b *testing.B) {
	db := breakdowntest.Open(b, schema)
	db.Begin(b, "")
	const sql = "SELECT * FROM events e JOIN users u ON u.id = e.user_id JOIN teams t ON t.id = u.team_id WHERE u.id = $1 ORDER BY e.id LIMIT 5"
	p, cat := db.Explain(b, breakdowntest.Measured, sql, "7"), db.Catalog(b)
	generated := func(string) bool { return true }
	b.Run("Check", func(b *testing.B) {
		for b.Loop() {
			rules.Check(rules.Input{Plan: p, Catalog: cat, Generated: generated})
		}
	})
	b.Run("Suggest", func(b *testing.B) {
		for b.Loop() {
			advice.Suggest(advice.Input{Plan: p, SQL: sql, Catalog: cat, Generated: generated})
		}
	})
}
