package reports_test

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/reports"
)

func TestTextTellsTheCulpritAndTheFix(t *testing.T) {
	require.Equal(t, `PostgreSQL 18.6, private server · 19 queries · 7 migrations locked, 3 new

  ok    00080_phone.sql
  FAIL  00090_cleanup.sql       1 query regressed
  ok    00100_coupons.sql

OrdersByCustomer  db/queries/orders.sql:1
  regressed by db/migrations/00090_cleanup.sql:3
      DROP INDEX CONCURRENTLY orders_customer_idx;
  pages   5 → 74 (14.8×)
  orders  Index Scan using orders_customer_idx → Seq Scan
  fix     keep that index, or: CREATE INDEX CONCURRENTLY ON orders (customer_id);

Coverage: 19 executed, 0 estimated only, 0 inconclusive, 0 skipped.
1 failed, 18 passed. To accept: planguard migrate-and-check --update
`, render(t, "text", example()))
}

func TestTextLeavesNothingOut(t *testing.T) {
	for _, verbose := range []bool{false, true} {
		text := render(t, "text", everything(), reports.Options{Verbose: verbose})
		for _, want := range []string{
			"in sqlc.yaml", "edited since the lock", "ERR   00110_typo.sql", "on top of 00080_phone.sql",
			"pages 74 → 5 (-93%) with the index built", "broken by db/migrations/00090_cleanup.sql", "an edit to the query",
			"fails at --fail-on high", "sleeps between batches", "a utility statement", "healed by 00100_coupons.sql",
			"accepted in the lock", "add seeds for shapes", "keeps 2 of 10,000 rows", "made on PostgreSQL 17", "is no worse",
			"OldReport", "estimated cost 100 → 75 (-25%)", "slower: 0.210 → 0.480 ms", "2 errors, 1 migration failed, 4 failed",
		} {
			require.Contains(t, text, want, "verbose: %v", verbose)
		}
	}
}

func TestEveryFormatNamesCulpritsErrorsAndInconclusiveQueries(t *testing.T) {
	for _, format := range reports.Formats() {
		report := render(t, format, everything())
		for _, want := range []string{"00090_cleanup.sql", "ordres", "Misspelt", "FORM", "ShapesNear", "table shapes has no rows"} {
			require.Contains(t, report, want, format)
		}
		require.Equal(t, report, render(t, format, everything()), "%s differs between runs", format)
	}
}

func TestTextKeepsAFailureInSight(t *testing.T) {
	r := example()
	for i := range 400 {
		q := steady(fmt.Sprint("Noisy", i))
		q.Notes = []string{"its rows became wider"}
		q.Findings = []judge.Finding{{Rule: "sort-spill", Severity: judge.High, Message: "the sort spills"}}
		r.Queries = append(r.Queries, q)
		r.Migrations = append(r.Migrations, planguard.Migration{Version: int64(200 + i), File: fmt.Sprint(200+i, "_x.sql"), Status: planguard.Passed, Step: true})
	}
	brief := render(t, "text", r)
	require.Less(t, strings.Count(brief, "\n"), 35, brief)
	require.Contains(t, brief, "00100_coupons.sql … 599_x.sql (401 migrations)")
	require.Contains(t, brief, "sort-spill  Noisy0, Noisy1, Noisy2 and 397 more")
	require.Contains(t, brief, "--verbose")

	verbose := render(t, "text", r, reports.Options{Verbose: true})
	require.Equal(t, 400, strings.Count(verbose, "the sort spills"))
	require.Equal(t, 400, strings.Count(verbose, "_x.sql"))
}

func TestAComparisonShowsWhatPassed(t *testing.T) {
	better := regressed("Better")
	better.Status, better.Reasons, better.Blame, better.After = planguard.Passed, nil, nil, scanned(4)
	for command, same := range map[string]string{"diff": "plan   unchanged", "compare": "1 query with the same plan and pages on both"} {
		text := render(t, "text", &planguard.Result{Command: command, Queries: []planguard.QueryResult{better, steady("Same")}})
		require.Contains(t, text, "5 → 4 (-20%)")
		require.Contains(t, text, "→ Seq Scan")
		require.Contains(t, text, same)
	}
}

func TestUpdatedReplacesAccept(t *testing.T) {
	r := example()
	r.Updated = "planguard.lock"
	require.True(t, strings.HasSuffix(render(t, "text", r), "18 passed. Updated planguard.lock.\n"))
}

func TestAnErrorCannotBeAccepted(t *testing.T) {
	r := &planguard.Result{Accept: "planguard check --update", Problems: []planguard.Problem{{Message: "interrupted"}}}
	for _, format := range []string{"text", "md", "html"} {
		require.NotContains(t, render(t, format, r), "--update", format)
	}
}

func TestColourChangesNothingElse(t *testing.T) {
	plain, coloured := render(t, "text", everything()), render(t, "text", everything(), reports.Options{Color: true})
	require.NotEqual(t, plain, coloured)
	require.Equal(t, plain, regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, ""))
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestWriteReportsFaults(t *testing.T) {
	for _, format := range reports.Formats() {
		require.ErrorContains(t, reports.Write(fullDisk{}, format, example(), reports.Options{}), "no space left", format)
		require.NotEmpty(t, render(t, format, &planguard.Result{}), format)
	}
	require.ErrorContains(t, reports.Write(io.Discard, "pdf", example(), reports.Options{}), "text, md, sarif, json, junit, html")
}

func BenchmarkWrite(b *testing.B) {
	r := large(500, 200)
	for _, format := range reports.Formats() {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, reports.Write(io.Discard, format, r, reports.Options{}))
			}
		})
	}
}

func TestHealedHarmDoesNotHideTheCulprit(t *testing.T) {
	r := example()
	for line := range 5 {
		healed := judge.Blame{Cause: judge.CauseMigration, Version: 80, File: "80.sql", Line: line + 1, Statement: "INSERT INTO orders", HealedBy: 100}
		for i := range 3 {
			r.Queries[i].Blame = append(r.Queries[i].Blame, healed)
		}
	}
	require.Contains(t, render(t, "md", r), "DROP INDEX CONCURRENTLY")
	require.Equal(t, 5, strings.Count(render(t, "text", r), "healed by 00100_coupons.sql\n      INSERT INTO orders;\n      Steady0, Steady1\n"))
}
