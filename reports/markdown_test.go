package reports_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/reports"
)

// rendered returns a report's elements other than code and line breaks, and its
// text outside code, as GitHub Flavored Markdown gives them.
func rendered(t *testing.T, r *planguard.Result) (outline, text string) {
	t.Helper()
	var page bytes.Buffer
	gfm := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldhtml.WithUnsafe()))
	require.NoError(t, gfm.Convert([]byte(render(t, "md", r, reports.Options{Verbose: true})), &page))
	root, err := html.Parse(&page)
	require.NoError(t, err)
	var walk func(n *html.Node)
	walk = func(n *html.Node) {
		switch {
		case n.Type == html.TextNode:
			text += n.Data + " "
		case n.Data != "code" && n.Data != "br":
			outline += "<" + n.Data + " "
			for child := range n.ChildNodes() {
				walk(child)
			}
			outline += ">"
		}
	}
	walk(root)
	return outline, text
}

func TestMarkdownOfAFailure(t *testing.T) {
	require.Equal(t, strings.ReplaceAll(`<!-- planguard check -->
### ❌ planguard: 1 failed, 18 passed · caused by ´00090_cleanup.sql´

PostgreSQL 18.6, private server · 19 queries · 7 migrations locked, 3 new

| Result | Migration | Query | Work |
| --- | --- | --- | --- |
| ❌ failed | ´00090_cleanup.sql:3´ | ´OrdersByCustomer´ | pages 5 → 74 (14.8×) |

- ´00090_cleanup.sql:3´, 1 query: ´DROP INDEX CONCURRENTLY orders_customer_idx;´

<details><summary>❌ failed: <code>OrdersByCustomer</code> in <code>db/queries/orders.sql:1</code></summary>

Regressed by ´db/migrations/00090_cleanup.sql:3´

´´´sql
DROP INDEX CONCURRENTLY orders_customer_idx;
´´´

- pages: 5 → 74 (14.8×)
- rows: 2
- orders: Index Scan using ´orders_customer_idx´ → Seq Scan
- values: ´customer_id = '4711', $2 = NULL´

´´´diff
  Limit
-   Index Scan using orders_customer_idx on orders
-       Index Cond: (customer_id = 4711)
+   Seq Scan on orders
+       Filter: (customer_id = 4711)
´´´

**Fix:** keep ´orders_customer_idx´, or build it again

´´´sql
CREATE INDEX CONCURRENTLY ON orders (customer_id);
´´´

</details>

Coverage: 19 executed, 0 estimated only, 0 inconclusive, 0 skipped.

If this is intended, run ´planguard migrate-and-check --update´ and commit the lock.
`, "´", "`"), render(t, "md", example()))
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	want, _ := rendered(t, spoil(everything(), "x"))
	pieces := []string{"`", "```", "~~~", "|", `\`, "\n", "\n\n", " ", ";", "@octocat", "#1", "</details>", "<b>", "<!--", "*", "_", "[a](b)", "1.", "-", "=", "&lt;", "www.example.com", "x"}
	texts := []string{awkward}
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		var b strings.Builder
		for range 8 {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		texts = append(texts, b.String())
	}
	for _, text := range texts {
		outline, outsideCode := rendered(t, spoil(everything(), text))
		require.Equal(t, want, outline, "%q", text)
		require.NotRegexp(t, "[@#<>|`$*_\\\\]|www|:tada:", outsideCode, "%q", text)
	}
}

func TestMarkdownKeepsAnExpressionInOneSpan(t *testing.T) {
	for _, expr := range []string{
		"(ROW(created_at, id) < ROW('2026-01-15 12:07:36+00'::timestamp with time zone, '1'::bigint))",
		"(id = 5)", "(name IS NULL)", "(name = 'a ) → b''s'::text)", "(state = ANY ('{a, b, c…",
	} {
		q := regressed("Paged")
		q.Changes = []plan.Change{{Subject: "orders", Before: "index condition " + expr, After: "filter " + expr}}
		report := render(t, "md", &planguard.Result{Queries: []planguard.QueryResult{q}}, reports.Options{})
		require.Contains(t, report, "orders: index condition `"+expr+"` → filter `"+expr+"`\n")
	}
}

func TestMarkdownKeepsASentencesBracketsOutOfCode(t *testing.T) {
	for note, want := range map[string]string{
		"found (from sqlc.yaml)":     "found (from `sqlc.yaml`)",
		"found (in db/a.sql:3), too": "found (in `db/a.sql:3`), too",
		"found (sqlc.yaml says so)":  "found (`sqlc.yaml` says so)",
		"found by lower(name)":       "found by `lower(name)`",
	} {
		r := example()
		r.Notes = []string{note}
		require.Contains(t, render(t, "md", r), want)
	}
}

func TestMarkdownHeadsTheQueriesThatChangedAndPassed(t *testing.T) {
	q := regressed("Changed")
	q.Status, q.Blame = planguard.Passed, nil
	report := render(t, "md", &planguard.Result{Queries: []planguard.QueryResult{q}}, reports.Options{})
	require.Contains(t, report, "**Changed, and passed**\n\n| Result |")
}

func TestMarkdownFitsAComment(t *testing.T) {
	r := large(3000, 200)
	for i := range 50 {
		q := regressed(fmt.Sprint("Changed", i))
		q.Status, q.Blame = planguard.Passed, nil
		r.Queries = append([]planguard.QueryResult{q}, r.Queries...)
	}
	for room, opts := range map[int]reports.Options{20_000: {}, 60_000: {Verbose: true}} {
		report := render(t, "md", r, opts)
		require.LessOrEqual(t, len(report), room)
		require.Contains(t, report, "<summary>Changed, and passed (50), at most: pages 5 → 74 (14.8×)")
		left := regexp.MustCompile(`No details are shown for (\d+) more`).FindStringSubmatch(report)
		require.NotNil(t, left)
		require.Equal(t, strconv.Itoa(300-strings.Count(report, "<summary>❌")), left[1])
		require.Equal(t, strings.Count(report, "<details>"), strings.Count(report, "</details>"))
	}

	for _, text := range []string{strings.Repeat("`", 70_000), strings.Repeat("表 _\n", 30_000), strings.Repeat("& x ", 150)} {
		report := render(t, "md", spoil(everything(), text), reports.Options{Verbose: true})
		require.LessOrEqual(t, len(report), 60_000)
		require.True(t, strings.HasPrefix(report, reports.Marker))
		require.Contains(t, report, "00110_typo.sql", "a long error is cut, not dropped")
	}
}

func TestTheWorstFailureIsFirst(t *testing.T) {
	r := everything()
	reading := func(name string, pages, before, after int64) planguard.QueryResult {
		q := regressed(name)
		q.Before, q.After = indexed(5), scanned(pages)
		q.Before.Tables, q.After.Tables = []measure.Access{{Table: "orders", IndexRows: before}}, []measure.Access{{Table: "orders", SeqRows: after}}
		return q
	}
	r.Queries = append([]planguard.QueryResult{reading("Slightly", 15, 2, 2), reading("WholeTenant", 9, 1, 1093), reading("ManyPages", 500, 2, 20)}, r.Queries...)
	for _, format := range []string{"md", "text"} {
		report, last := render(t, format, r), 0
		for _, name := range []string{"CustomerPhone", "Slow", "OrdersByCustomer", "WholeTenant", "ManyPages", "Edited", "Slightly"} {
			at := strings.Index(report, name)
			require.Greater(t, at, last, "%s in %s", name, format)
			last = at
		}
	}
	var table []string
	for _, cells := range regexp.MustCompile(`(?m)^\| ❌ failed \|.*\| (.*) \|$`).FindAllStringSubmatch(render(t, "md", r), -1) {
		table = append(table, cells[1])
	}
	require.Equal(t, "timed out", table[1])
	require.Contains(t, table, "rows read 1 → 1,093, pages 5 → 9")
	require.Equal(t, "pages 5 → 15 (3×)", table[len(table)-1])
}

func TestMarkdownNamesTheMigrationThatChangedAQuery(t *testing.T) {
	require.Contains(t, render(t, "md", everything()), "| changed | `00090_cleanup.sql` | `Reshaped` | pages 5 → 4 (-20%) |")
}
