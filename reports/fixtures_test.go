package reports_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/reports"
)

func render(t testing.TB, format string, r *planguard.Result, opts ...reports.Options) string {
	t.Helper()
	var b strings.Builder
	require.NoError(t, reports.Write(&b, format, r, append(opts, reports.Options{})[0]))
	return b.String()
}

func measured(shape string, pages int64, scan *plan.Node) *measure.Measurement {
	id := "4711"
	scan.SharedHit, scan.PlanRows, scan.ActualRows, scan.ActualLoops, scan.TotalCost = pages, 2, 2, 1, float64(pages)*2.5
	root := &plan.Node{Type: "Limit", SharedHit: pages, PlanRows: 2, ActualRows: 2, ActualLoops: 1, TotalCost: scan.TotalCost, Children: []*plan.Node{scan}}
	return &measure.Measurement{
		Executed: true, Shape: shape, Rows: 2, Pages: pages, NodeRows: 4, QError: 1, Cost: root.TotalCost,
		Values: []query.Value{{Name: "customer_id", Type: "bigint", Text: &id}, {Name: "2", Type: "text"}},
		Plan:   &plan.Plan{Root: root},
	}
}

func indexed(pages int64) *measure.Measurement {
	return measured("a1", pages, &plan.Node{Type: "Index Scan", Relation: "orders", Alias: "orders", Index: "orders_customer_idx", IndexCond: "(customer_id = 4711)"})
}

func scanned(pages int64) *measure.Measurement {
	return measured("b2", pages, &plan.Node{Type: "Seq Scan", Relation: "orders", Alias: "orders", Filter: "(customer_id = 4711)"})
}

func steady(name string) planguard.QueryResult {
	m := indexed(5)
	return planguard.QueryResult{
		ID: "db/queries/orders.sql#" + name, Name: name, File: "db/queries/orders.sql", Line: 1,
		SQL: "SELECT * FROM orders WHERE customer_id = $1 LIMIT 10", Status: planguard.Passed, Before: m, After: m,
		Timeline: []planguard.Point{{State: judge.StateOK, Measurement: m}},
	}
}

func regressed(name string) planguard.QueryResult {
	q := steady(name)
	q.Status, q.After = planguard.Failed, scanned(74)
	q.Reasons = []judge.Reason{{Label: "pages", Text: "5 → 74 (14.8×)"}}
	q.Changes = []plan.Change{{Kind: plan.AccessChanged, Subject: "orders", Before: "Index Scan using orders_customer_idx", After: "Seq Scan"}}
	q.Blame = []judge.Blame{{
		Cause: judge.CauseMigration, Version: 90, File: "db/migrations/00090_cleanup.sql", Line: 3,
		Statement: "DROP INDEX CONCURRENTLY orders_customer_idx;",
	}}
	q.Advice = []planguard.Suggestion{{SQL: "CREATE INDEX CONCURRENTLY ON orders (customer_id)", Reason: "the locked plan used it", Restores: "orders_customer_idx"}}
	q.Timeline = append(q.Timeline, planguard.Point{Version: 90, State: judge.StateWorse, Measurement: q.After})
	return q
}

// example is a run in which one of three new migrations regresses one query.
func example() *planguard.Result {
	r := &planguard.Result{Command: "migrate-and-check", Server: "PostgreSQL 18.6, private server", Accept: "planguard migrate-and-check --update"}
	for i := range int64(7) {
		r.Migrations = append(r.Migrations, planguard.Migration{Version: 10 + 10*i, File: fmt.Sprintf("db/migrations/%05d_base.sql", 10+10*i), Status: planguard.Locked})
	}
	r.Migrations = append(r.Migrations,
		planguard.Migration{Version: 80, File: "db/migrations/00080_phone.sql", Status: planguard.Passed, Step: true, SQL: "-- +goose Up\nALTER TABLE customers ADD phone text;\n"},
		planguard.Migration{Version: 90, File: "db/migrations/00090_cleanup.sql", Status: planguard.Failed, Step: true, SQL: "-- +goose NO TRANSACTION\n-- +goose Up\nDROP INDEX CONCURRENTLY orders_customer_idx;\n"},
		planguard.Migration{Version: 100, File: "db/migrations/00100_coupons.sql", Status: planguard.Passed, Step: true, SQL: "-- +goose Up\nCREATE TABLE coupons (code text PRIMARY KEY);\n"},
	)
	r.Queries = append(r.Queries, regressed("OrdersByCustomer"))
	for i := range 18 {
		r.Queries = append(r.Queries, steady(fmt.Sprint("Steady", i)))
	}
	return r
}

// everything is a run with one of each thing that a Result can hold.
func everything() *planguard.Result {
	r := example()
	r.Found = []string{"Found the migrations and queries in sqlc.yaml."}
	r.Notes = []string{"The lock was made on PostgreSQL 17."}
	r.Gone = []string{"db/queries/old.sql#OldReport"}
	r.FailOn = judge.High
	r.Problems = []planguard.Problem{{File: "db/migrations/00110_typo.sql", Line: 2, Message: `relation "ordres" does not exist`}}
	r.Tables = []planguard.Table{{Name: "orders", Rows: 10000, Source: "generated"}, {Name: "shapes", Problem: "no generator for type geometry", Fix: "add seeds for shapes"}}
	r.Migrations[2].Note = "edited since the lock"
	r.Migrations[7].Findings = []judge.Finding{{Rule: "slow-migration", Severity: judge.Low, Message: "it sleeps between batches"}}
	r.Migrations[9].Status = planguard.Failed
	r.Migrations[9].Findings = []judge.Finding{{
		Rule: "unindexed-foreign-key", Severity: judge.High, Message: "coupons.order_id has no index",
		Fix: "CREATE INDEX CONCURRENTLY ON coupons (order_id);", File: "db/migrations/00100_coupons.sql", Line: 2,
	}}
	r.Migrations = append(r.Migrations, planguard.Migration{Version: 110, File: "db/migrations/00110_typo.sql", Status: planguard.Errored, Step: true, SQL: "-- +goose Up\nALTER TABLE ordres ADD x int;\n"})
	seqScan := judge.Finding{Rule: "selective-seq-scan", Severity: judge.Medium, Message: "the scan of orders keeps 2 of 10,000 rows", Fix: "index customer_id"}

	failed := &r.Queries[0]
	failed.Findings = []judge.Finding{seqScan}
	failed.Blame[0].Contributors = []int64{80}
	failed.Advice[0].Proved, failed.Advice[0].Proof = true, &planguard.Proof{Unit: "pages", Before: 74, After: 5}
	failed.Production = &judge.Pair{Before: indexed(4), After: scanned(480000), Changes: failed.Changes}

	broken := steady("CustomerPhone")
	broken.Status, broken.After = planguard.Failed, nil
	broken.Reasons = []judge.Reason{{Label: "error", Text: `column "tel" does not exist`}}
	broken.Blame = []judge.Blame{{Cause: judge.CauseMigration, Version: 90, File: "db/migrations/00090_cleanup.sql", Broke: true}}
	broken.Timeline = append(broken.Timeline, planguard.Point{Version: 90, State: judge.StateBroken, Error: broken.Reasons[0].Text})

	edited := regressed("Edited")
	edited.Blame, edited.Advice = []judge.Blame{{Cause: judge.CauseQuery}}, []planguard.Suggestion{{Reason: "compare created_at itself, not date(created_at)"}}
	edited.After.Temp = 120
	edited.Timeline = []planguard.Point{{State: judge.StateWorse, Measurement: edited.After}}

	healed := steady("Healed")
	healed.Blame = []judge.Blame{{Cause: judge.CauseMigration, Version: 80, File: "db/migrations/00080_phone.sql", Line: 2, Statement: "ALTER TABLE customers ADD phone text", HealedBy: 100}}
	healed.Timeline = append(healed.Timeline,
		planguard.Point{Version: 80, State: judge.StateWorse, Measurement: scanned(900)},
		planguard.Point{Version: 100, State: judge.StateHealed, Measurement: healed.After})

	accepted := steady("Accepted")
	accepted.Blame = []judge.Blame{{Cause: judge.CauseMigration, Version: 30, File: "db/migrations/00030_base.sql", Accepted: true}}

	reshaped := regressed("Reshaped")
	reshaped.Status, reshaped.After, reshaped.Reasons, reshaped.Blame, reshaped.Advice = planguard.Passed, scanned(4), nil, nil, nil
	reshaped.Notes = []string{"the plan changed and is no worse"}
	reshaped.Timeline[1] = planguard.Point{Version: 90, State: judge.StateOK, Measurement: reshaped.After}
	reshaped.Production = &judge.Pair{Before: indexed(40), After: scanned(30), Changes: reshaped.Changes}
	reshaped.Timing = &measure.Timing{Verdict: "slower", Before: 0.21, After: 0.48, Noise: 0.08, Runs: 30}

	fresh := steady("Fresh")
	fresh.Status, fresh.Before, fresh.After, fresh.Findings = planguard.New, nil, scanned(74), []judge.Finding{seqScan}
	fresh.Timeline = []planguard.Point{{State: judge.StateInvalid, Error: `relation "coupons" does not exist`}, {Version: 100, State: judge.StateOK, Measurement: fresh.After}}

	estimated := steady("Estimated")
	estimated.After.Executed, estimated.After.Estimated = false, "it violates a check constraint"

	unjudged := func(name string, status planguard.Status, why string) planguard.QueryResult {
		q := steady(name)
		q.Status, q.Before, q.After, q.Timeline, q.Reasons = status, nil, nil, nil, []judge.Reason{{Text: why}}
		return q
	}
	slow := steady("Slow")
	slow.Status, slow.After, slow.Reasons = planguard.Failed, scanned(0), []judge.Reason{{Text: "it now times out"}}
	slow.After.Executed, slow.After.TimedOut = false, true
	slow.Blame = []judge.Blame{{Cause: judge.CauseData}}
	slow.Timeline = []planguard.Point{{State: judge.StateWorse, Measurement: slow.After}}

	r.Queries = append(r.Queries[:3], broken, edited, healed, accepted, reshaped, fresh, estimated, slow,
		unjudged("ShapesNear", planguard.Inconclusive, "table shapes has no rows"),
		unjudged("Refresh", planguard.Skipped, "a utility statement has no plan"),
		unjudged("Misspelt", planguard.Errored, `syntax error at or near "FORM"`))
	return r
}

// large is a run of many queries over many steps, in which every fifth query
// regresses and every other one of those heals.
func large(queries, migrations int) *planguard.Result {
	r := &planguard.Result{Command: "migrate-and-check", Server: "PostgreSQL 18.6, private server"}
	for i := range migrations {
		r.Migrations = append(r.Migrations, planguard.Migration{
			Version: int64(i + 1), File: fmt.Sprintf("db/migrations/%05d_change_number_%d.sql", i+1, i+1),
			Status: planguard.Passed, Step: true, SQL: "-- +goose Up\nDROP INDEX orders_customer_idx;\n",
		})
	}
	for i := range queries {
		name := fmt.Sprintf("Query%04d", i)
		q := steady(name)
		if i%5 == 0 {
			q = regressed(name)
			m := &r.Migrations[(i*7+1)%(migrations-1)]
			q.Blame[0].Version, q.Blame[0].File, q.Blame[0].Line, q.Timeline[1].Version = m.Version, m.File, 2, m.Version
			if i%10 == 0 {
				m.Status = planguard.Failed
			} else {
				q.Status, q.After, q.Reasons, q.Changes, q.Advice = planguard.Passed, q.Before, nil, nil, nil
				q.Blame[0].HealedBy = min(m.Version+9, int64(migrations))
				q.Timeline = append(q.Timeline, planguard.Point{Version: q.Blame[0].HealedBy, State: judge.StateHealed, Measurement: q.After})
			}
		} else {
			q.Before = indexed(int64(3 + i*i%400))
			q.After, q.Timeline[0].Measurement = q.Before, q.Before
		}
		r.Queries = append(r.Queries, q)
	}
	return r
}
