package plan_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/textfile"
)

// portrait returns the plan as JSON, less what the text format does not say
// and what differs between two runs.
func portrait(t testing.TB, p *plan.Plan) string {
	t.Helper()
	p = p.Stable()
	for n := range p.Nodes() {
		n.InnerUnique = false
		if n.ScanDirection != "Backward" {
			n.ScanDirection = ""
		}
		if n.Strategy == "Mixed" {
			n.GroupKey = nil
		}
	}
	for i := range p.Triggers {
		p.Triggers[i].Relation = ""
	}
	data, err := json.MarshalIndent(p, "", " ")
	require.NoError(t, err)
	return string(data)
}

func TestFormatsAgree(t *testing.T) {
	db := newDatabase(t)
	for _, s := range samples() {
		t.Run(s.name, func(t *testing.T) {
			writes := db.analyze(t, s.setup, s.sql).Root.Type == "ModifyTable" || s.name == "backward"
			shape := db.analyze(t, s.setup, s.sql).Shape()
			for _, options := range []string{
				"COSTS", "COSTS OFF", "VERBOSE, SETTINGS, SUMMARY", "ANALYZE, BUFFERS",
				"ANALYZE, VERBOSE, WAL, BUFFERS", "ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF, BUFFERS OFF",
			} {
				if writes && strings.Contains(options, "ANALYZE") {
					// Each run leaves dead rows, which cost the next one pages.
					options = strings.Replace(options+",", "BUFFERS,", "BUFFERS OFF,", 1) + " SETTINGS OFF"
				}
				want, err := plan.FromJSON([]byte(db.explain(t, options+", FORMAT JSON", s)))
				require.NoError(t, err)
				require.Equal(t, shape, want.Shape(), options)
				for _, format := range []string{"TEXT", "JSON", "YAML", "XML"} {
					text := db.explain(t, options+", FORMAT "+format, s)
					got := readOne(t, text)
					require.Equal(t, shape, got.Shape(), text)
					require.Equal(t, want.Rows(), got.Rows(), text)
					require.Equal(t, want.ExecutionTime > 0, got.ExecutionTime > 0, text)
					if !writes || !want.Analyzed() {
						require.Equal(t, portrait(t, want), portrait(t, got), text)
						require.Empty(t, plan.Diff(want, got), text)
					}
				}
			}
		})
	}
}

// The system views are the largest and most varied queries that every server has.
func TestSystemViews(t *testing.T) {
	db := database{conn: scratchtest.Connect(t, scratchtest.URL(t))}
	views := db.conn.ExecParams(t.Context(), "SELECT oid::regclass FROM pg_class WHERE relkind = 'v' ORDER BY oid", nil, nil, nil, nil).Read()
	require.NoError(t, views.Err)
	require.Greater(t, len(views.Rows), 100)
	for _, view := range views.Rows {
		s := sample{sql: "SELECT * FROM " + string(view[0])}
		want, err := plan.FromJSON([]byte(db.explain(t, "FORMAT JSON", s)))
		require.NoError(t, err)
		for _, options := range []string{"COSTS OFF", "VERBOSE"} {
			text := db.explain(t, options, s)
			got := readOne(t, text)
			require.Equal(t, want.Shape(), got.Shape(), text)
			require.Empty(t, lines(plan.Diff(want, got)), text)
		}
	}
}

func TestWorkersAndJIT(t *testing.T) {
	db := newDatabase(t)
	s := sample{
		setup: parallel + "; SET LOCAL max_parallel_workers = 2; SET LOCAL parallel_leader_participation = off;" +
			"SET LOCAL work_mem = '64kB'; SET LOCAL jit = on; SET LOCAL jit_above_cost = 0",
		sql: "SELECT * FROM orders WHERE total > 1 ORDER BY total",
	}
	want := db.analyze(t, s.setup, s.sql)
	for _, format := range []string{"TEXT", "TEXT, VERBOSE", "YAML, VERBOSE", "XML"} {
		text := db.explain(t, "ANALYZE, BUFFERS, FORMAT "+format, s)
		p := readOne(t, text)
		require.Equal(t, want.Shape(), p.Shape(), text)
		require.Equal(t, want.Rows(), p.Rows(), text)
		require.Len(t, p.Root.Outer().Workers, int(*p.Root.WorkersLaunched), text)
		require.True(t, p.Root.Outer().Spilled(), text)
		require.True(t, p.Stable().Root.Outer().Spilled(), text)
		require.Equal(t, want.JIT != nil && want.JIT.Timing.Total > 0, p.JIT != nil && p.JIT.Timing.Total > 0, text)
	}
}

func findPsql(t *testing.T, db database) string {
	t.Helper()
	result := db.conn.ExecParams(t.Context(), "SELECT setting FROM pg_config WHERE name = 'BINDIR'", nil, nil, nil, nil).Read()
	require.NoError(t, result.Err)
	for _, name := range []string{filepath.Join(string(result.Rows[0][0]), "psql"), "psql"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("psql is not installed")
	return ""
}

func TestPsqlFrames(t *testing.T) {
	db := newDatabase(t)
	psql := findPsql(t, db)
	styles := []string{"-A", "-At", "-Ax", "-t", "-tx", "--csv", "--csv -t", "--csv -x", "-P footer=off", "-e", "-t -P format=wrapped -P columns=71"}
	for _, lines := range []string{"ascii", "old-ascii", "unicode", "unicode -P unicode_border_linestyle=double -P unicode_column_linestyle=double -P unicode_header_linestyle=double"} {
		for border := range 3 {
			for _, layout := range []string{"", " -x", " -P format=wrapped -P columns=67", " -x -P format=wrapped -P columns=74"} {
				styles = append(styles, fmt.Sprintf("-P border=%d -P linestyle=%s%s", border, lines, layout))
			}
		}
	}
	queries := []sample{sampleNamed("joins"), sampleNamed("subplans"), sampleNamed("casts")}
	var want []*plan.Plan
	for _, s := range queries {
		db.analyze(t, "", s.sql)
		want = append(want, readOne(t, db.explain(t, "COSTS", s)))
	}
	for _, style := range styles {
		t.Run(style, func(t *testing.T) {
			formats := []string{"TEXT", "JSON", "YAML", "XML"}
			if strings.Contains(style, "old-ascii") && strings.Contains(style, "wrapped") && (!strings.Contains(style, "-x") || strings.Contains(style, "border=0")) {
				formats = formats[:2] // nothing marks the wraps, so a broken YAML or XML line is refused
			}
			args := append(strings.Fields(style), "-X", "-d", db.url, "-c", `\timing on`)
			for _, format := range formats {
				for _, s := range queries {
					args = append(args, "-c", "EXPLAIN (FORMAT "+format+") "+s.sql)
				}
			}
			cmd := exec.Command(psql, args...)
			cmd.Env = append(cmd.Environ(), "PGCLIENTENCODING=UTF8")
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, string(out))
			plans, err := plan.Read("psql.txt", string(out))
			require.NoError(t, err, string(out))
			require.Len(t, plans, len(formats)*len(queries), string(out))
			for i, p := range plans {
				require.Equal(t, portrait(t, want[i%len(want)]), portrait(t, p), "plan at line %d of\n%s", p.Line, out)
			}
		})
	}
}

func eachLine(text string, f func(string) string) string {
	var b strings.Builder
	for l := range strings.Lines(text) {
		b.WriteString(f(strings.TrimSuffix(l, "\n")) + "\n")
	}
	return b.String()
}

func csvQuote(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

// fold breaks lines as a terminal of that width does.
func fold(text string, width int) string {
	return eachLine(text, func(l string) string {
		var b strings.Builder
		for ; len(l) > width; l = l[width:] {
			b.WriteString(l[:width] + "\n")
		}
		return b.String() + l
	})
}

func TestWrappers(t *testing.T) {
	db := newDatabase(t)
	all := []string{"TEXT", "JSON", "YAML", "XML"}
	for _, c := range []struct {
		name    string
		formats []string
		wrap    func(string) string
	}{
		{"no final newline", all, strings.TrimSpace},
		{"title and prompt", all, func(s string) string {
			return "Result\n\nUpdate on orders\nshop=# explain select 1;\n" + s + "shop=# \n"
		}},
		{"markdown", all, func(s string) string { return "# Slow\n\nIt's this (see below):\n\n```sql\n" + s + "```\n\n- fix it\n" }},
		{"indented", all, func(s string) string { return eachLine(s, func(l string) string { return "    " + l }) }},
		{"trailing spaces", all, func(s string) string { return eachLine(s, func(l string) string { return l + "  " }) }},
		{"double spaced", all, func(s string) string { return strings.ReplaceAll(s, "\n", "\n\n") }},
		{"one cell", all, func(s string) string { return "\"QUERY PLAN\"\n" + csvQuote(strings.TrimSpace(s)) + "\n" }},
		{"cell in a row", all[1:], func(s string) string { return "id,plan,n\n7," + csvQuote(strings.TrimSpace(s)) + ",3\n" }},
		{"a cell a line", all[:1], func(s string) string { return eachLine(s, csvQuote) }},
		{"single quotes", all[:1], func(s string) string { return eachLine(s, func(l string) string { return "'" + l + "'" }) }},
		{"tabs", all[:1], func(s string) string {
			return eachLine(s, func(l string) string {
				n := len(l) - len(strings.TrimLeft(l, " "))
				return strings.Repeat("\t", n/8) + l[n/8*8:]
			})
		}},
		{"right bars", all[:1], func(s string) string {
			return eachLine("QUERY PLAN\n---------\n"+s, func(l string) string { return fmt.Sprintf("%-300s|", l) })
		}},
		{"terminal", all[:2], func(s string) string { return fold(s, 80) }},
		{"one line", all[1:2], func(s string) string { return strings.ReplaceAll(s, "\n", "") }},
		{"JSON result", all[1:2], func(s string) string { return `[{"QUERY PLAN": ` + s + "}]" }},
		{"JSON rows", all[:1], func(s string) string {
			return "[" + strings.TrimSuffix(eachLine(s, func(l string) string { return fmt.Sprintf(`{"QUERY PLAN": %q},`, l) }), ",\n") + "]"
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, format := range c.formats {
				for _, name := range []string{"result", "expression", "subplans", "joins", "recursive", "delete", "update"} {
					text := db.explain(t, "ANALYZE, BUFFERS, FORMAT "+format, sampleNamed(name))
					want := portrait(t, readOne(t, text))
					require.Equal(t, want, portrait(t, readOne(t, c.wrap(text))), c.wrap(text))

					plans, err := plan.Read("two.txt", c.wrap(text)+"\n"+c.wrap(text))
					require.NoError(t, err, c.wrap(text))
					require.Len(t, plans, 2, c.wrap(text))
					require.Equal(t, want, portrait(t, plans[1]), c.wrap(text))
					require.Greater(t, plans[1].Line, plans[0].Line)
				}
			}
		})
	}
}

func TestServerLogs(t *testing.T) {
	for _, name := range []string{"auto_explain.log", "auto_explain.csv", "auto_explain.json"} {
		t.Run(name, func(t *testing.T) {
			text, err := textfile.Read(filepath.Join("testdata", name))
			require.NoError(t, err)
			plans, err := plan.Read(name, text)
			require.NoError(t, err)
			var got []string
			for _, p := range plans {
				require.Positive(t, p.ExecutionTime)
				got = append(got, fmt.Sprintf("%s|%s|%s|%d", strings.TrimSpace(p.QueryText), p.QueryParameters, p.Root.Label(), p.NodeRows()))
			}
			require.Equal(t, []string{
				"SELECT count(*)\n------------\nFROM orders \"o\" WHERE note <> 'a \"b\",\nc';||Aggregate|1001",
				"SELECT id FROM orders WHERE customer = $1|$1 = '7'|Seq Scan on orders|10",
				"SELECT 1;||Result|1",
				"SELECT 2 < 3;||Result|1",
			}, got)
			require.Equal(t, "(note <> 'a \"b\",\nc'::text)", plans[0].Root.Outer().Filter)
		})
	}
}

func TestRuleMakesSeveralPlans(t *testing.T) {
	db := newDatabase(t)
	scratchtest.Exec(t, db.conn, `CREATE RULE r AS ON UPDATE TO customers DO ALSO (DELETE FROM orders WHERE id = old.id; NOTIFY changed)`)
	for _, format := range []string{"TEXT", "JSON", "YAML", "XML"} {
		text := db.explain(t, "FORMAT "+format, sample{sql: "UPDATE customers SET email = '' WHERE id = 1"})
		plans, err := plan.Read("rule.txt", text)
		require.NoError(t, err, text)
		require.Len(t, plans, 2, text)
		require.Equal(t, "Update on customers", plans[1].Root.Label())
	}
}

func TestNoPlan(t *testing.T) {
	for _, text := range []string{
		"", "\n\n", "SELECT 1;\n", "# Result\n\nLimit\n\nSort the list -> done\n", `{"name": "app"}`, "[1, 2]",
		`{"Settings": {"a": 1}}`, "{\n\"queries\": [{\"plan\": {\n\"Plan\": {\n\"Node Type\": \"Result\"}}}]}",
		"version: 2\nPlan:\n  price: 3\n", "<html></html>", "a,b\n\"x\",\"y\n", " id\n----\n  1\n(1 row)\n",
	} {
		_, err := plan.Read("other.txt", text)
		require.ErrorIs(t, err, plan.ErrNoPlan, text)
		require.EqualError(t, err, "other.txt: no EXPLAIN output found")
	}
	require.True(t, plan.IsPlanFile("plans/Slow.JSON"))
	require.False(t, plan.IsPlanFile("queries/slow.sql"))
}
