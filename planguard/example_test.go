package planguard_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/reports"
)

const (
	indexScan = `Index Scan using by_email on users  (cost=0.29..8.30 rows=1 width=4) (actual time=0.010..0.011 rows=1 loops=1)
  Index Cond: (email = 'a'::text)
  Buffers: shared hit=3`
	seqScan = `Seq Scan on users  (cost=0.00..219.00 rows=1 width=4) (actual time=0.010..0.900 rows=1 loops=1)
  Filter: (email = 'a'::text)
  Rows Removed by Filter: 9999
  Buffers: shared hit=94`
)

func ExampleCheck() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	ctx := context.Background()
	cfg := planguard.CheckConfig{
		Selection: planguard.Selection{Dir: dir, Root: dir, Paths: []string{"-"}},
		Policy:    planguard.Policy{Limits: planguard.DefaultLimits(), Update: true},
		Stdin:     strings.NewReader(indexScan),
	}
	accepted := planguard.Check(ctx, cfg)
	_ = lock.Update(ctx, dir+"/"+lock.DefaultName, func(f *lock.File) { f.Accept(accepted) })

	locked, _, _ := lock.Open(dir, "", false)
	cfg.Policy.Update, cfg.Baselines, cfg.Stdin = false, locked.Queries, strings.NewReader(seqScan)
	q := planguard.Check(ctx, cfg).Queries[0]
	fmt.Println(q.Status, q.Reasons[0].Label, q.Reasons[0].Text)
	// Output: failed pages 3 → 94 (31.3×)
}

func ExampleDiff() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	_ = os.WriteFile(dir+"/before.txt", []byte(indexScan), 0o666)

	result := planguard.Diff(dir, "before.txt", "-", strings.NewReader(seqScan), planguard.Policy{Limits: planguard.DefaultLimits()})
	var report strings.Builder
	_ = reports.Write(&report, "text", result, reports.Options{})
	fmt.Println(result.Status(), strings.Contains(report.String(), "Index Scan using by_email → Seq Scan"))
	// Output: failed true
}
