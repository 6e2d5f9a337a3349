package stats_test

import (
	"flag"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/sqltext"
)

var (
	accuracyOrders = flag.Int("orders", 0, "run TestAccuracy at full size, with this many orders; there are 3.8 rows for each")
	accuracyDump   = flag.String("pg_dump", "", "a pg_dump of version 18 or later; by default the server's own, if it is one")
)

func accuracyFile(t testing.TB, name string, n int) string {
	text, err := os.ReadFile(filepath.Join("testdata", "accuracy", name+".sql"))
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "{n}", strconv.Itoa(n))
}

// dump returns pg_dump's output, or "" if there is none that knows statistics.
func (db *database) dump(options ...string) string {
	program := *accuracyDump
	if program == "" {
		program = filepath.Join(db.value("SELECT setting FROM pg_config WHERE name = 'BINDIR'"), "pg_dump")
		if _, err := exec.LookPath(program); err != nil || db.value("SHOW server_version_num") < "180000" {
			return ""
		}
	}
	out, err := exec.Command(program, append(options, "--dbname", db.url)...).Output()
	require.NoError(db.t, err)
	return string(out)
}

// TestAccuracy compares the plans on a database of skewed rows with those on a
// small copy of its schema that has only its statistics. At the default size
// ANALYZE reads every row, so the outcome is the same each time.
func TestAccuracy(t *testing.T) {
	t.Parallel()
	orders, scratchRows := 15_000, 500
	if *accuracyOrders > 0 {
		orders, scratchRows = *accuracyOrders, 10_000
	}
	var queries []string
	for _, s := range sqltext.Split(accuracyFile(t, "queries", 0)) {
		queries = append(queries, s.Text)
	}
	schema := accuracyFile(t, "schema", 0)
	production := analyzed(t, schema, accuracyFile(t, "production", orders))
	t.Logf("PostgreSQL %s, %s rows in %s, %d queries", production.value("SHOW server_version"),
		production.value("SELECT sum(reltuples::int8) FROM pg_class WHERE oid >= 16384 AND relkind = 'r'"),
		production.value("SELECT pg_size_pretty(pg_database_size(current_database()))"), len(queries))

	withheld, _ := production.capture(false)
	sources := []struct {
		name, text string
		sized      bool
		least      float64 // the share of plans that must match
	}{
		{"pg_dump", production.dump("--statistics-only"), true, 0.95},
		{"capture with real values", production.statistics(), true, 0.95},
		{"capture", withheld, true, 0.7},
		{"capture with real values, files not sized", production.statistics(), false, 0},
		{"no statistics", "", false, 0},
	}
	steps := []struct{ name, migration string }{
		{"base", "SELECT"},
		{"indexes added", accuracyFile(t, "add", 0) + "ANALYZE products"},
		{"indexes dropped", accuracyFile(t, "drop", 0)},
	}
	truth := make([][]*plan.Plan, len(steps))
	for i, step := range steps {
		production.exec("BEGIN", step.migration)
		truth[i] = production.plans(queries...)
		production.exec("ROLLBACK")
		if i > 0 {
			changed := len(queries) - len(matches(truth[0], truth[i]))
			t.Logf("%s: %d of production's plans change", step.name, changed)
			require.Greater(t, changed, 5)
		}
	}

	for i, step := range steps {
		db := analyzed(t, schema, accuracyFile(t, "scratch", scratchRows))
		copies := make([]database, len(sources))
		for j, source := range sources {
			if copies[j] = *db; source.text != "" {
				copies[j].bind(source.text)
			}
		}
		db.exec(step.migration)
		for j, source := range sources {
			scratch := &copies[j]
			if scratch.model != nil {
				scratch.migrate()
			} else if source.sized {
				continue
			}
			if !source.sized {
				scratch.dir = ""
			}
			got := scratch.plans(queries...)
			same, near := matches(truth[i], got), 0
			for q, sql := range queries {
				if math.Abs(got[q].Cost()/truth[i][q].Cost()-1) <= 0.1 {
					near++
				} else if source.least > 0.9 {
					t.Logf("    cost %.2f, really %.2f: %s", got[q].Cost(), truth[i][q].Cost(), sql)
				}
				if !same[q] && source.sized {
					t.Logf("    another plan: %s", sql)
				}
			}
			t.Logf("%s, %s: %d same plans, %d costs within 10%%", step.name, source.name, len(same), near)
			if float64(len(same)) < source.least*float64(len(queries)) {
				t.Errorf("%s, %s: only %d of %d plans match", step.name, source.name, len(same), len(queries))
			}
		}
	}
}

func matches(a, b []*plan.Plan) map[int]bool {
	same := map[int]bool{}
	for i := range a {
		if a[i].Shape() == b[i].Shape() {
			same[i] = true
		}
	}
	return same
}
