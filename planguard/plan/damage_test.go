package plan_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/textfile"
)

// The limits of a plan's depth and of a text's length.
const maxDepth, maxLines = 1000, 10_000_000

// tree lists the steps of a plan with their depths.
func tree(p *plan.Plan) string {
	var b strings.Builder
	for v := range p.Walk() {
		fmt.Fprintln(&b, v.Depth, v.Node.Name(), v.Node.Relation)
	}
	return b.String()
}

// refusedOrSame requires that damaged text is refused with a line, or still
// gives the tree that it gave before.
func refusedOrSame(t *testing.T, want *plan.Plan, damaged string) {
	t.Helper()
	plans, err := plan.Read("plan.txt", damaged)
	if err == nil {
		require.Len(t, plans, 1, damaged)
		if plans[0].Abridged {
			require.Contains(t, damaged, "Time: ", "only a plan with its summary can be abridged")
			require.Equal(t, want.Cost(), plans[0].Cost(), damaged)
			return
		}
		require.Equal(t, tree(want), tree(plans[0]), damaged)
		return
	}
	var located *textfile.Error
	require.ErrorAs(t, err, &located)
	if located.Line == 0 {
		require.ErrorIs(t, err, plan.ErrNoPlan)
		require.NotContains(t, damaged, "(cost=0", "a piece of a plan was taken for none")
	}
	require.LessOrEqual(t, located.Line, strings.Count(damaged, "\n")+1)
}

func TestDamagedPlansAreNeverAnotherTree(t *testing.T) {
	db := newDatabase(t)
	random := rand.New(rand.NewPCG(1, 2))
	for _, s := range samples() {
		t.Run(s.name, func(t *testing.T) {
			for _, format := range []string{"TEXT", "JSON", "YAML", "XML"} {
				text := db.explain(t, "ANALYZE, VERBOSE, FORMAT "+format, s)
				want := readOne(t, text)
				lines := slices.Collect(strings.Lines(text))
				trials := 6
				if format == "TEXT" {
					trials = 60
				}
				for range trials {
					at, i := random.IntN(len(text)), random.IntN(len(lines))
					for _, cut := range []int{at, len(strings.Join(lines[:i+1], ""))} {
						// A scan's headline is a whole plan by itself, as is a name without figures.
						if format != "TEXT" || cut >= len(lines[0])+len(lines[1]) || cut > len(lines[0]) && (want.Root.Relation == "" || want.Root.Type == "ModifyTable") {
							refusedOrSame(t, want, text[:cut])
						}
					}
					refusedOrSame(t, want, strings.Join(lines[i:], ""))
				}
				if format != "TEXT" {
					continue
				}
				for i, l := range lines[1:] {
					before, after := strings.Join(lines[:i+1], ""), strings.Join(lines[i+2:], "")
					refusedOrSame(t, want, before+l[:random.IntN(len(l))]+"\n"+after)
					refusedOrSame(t, want, before+l[random.IntN(len(l)):]+after)
					refusedOrSame(t, want, before+strings.TrimSuffix(l, "\n")+after)
					if !strings.Contains(l, "->  Result") { // two alike are a valid UNION ALL
						refusedOrSame(t, want, before+l+l+after)
					}
					refusedOrSame(t, want, before+after)
				}
			}
		})
	}
}

func TestRefusalsNameLineAndCause(t *testing.T) {
	const (
		join  = "Nested Loop  (cost=0.00..9.00 rows=1 width=4)\n"
		scan  = "  ->  Seq Scan on a  (cost=0.00..1.00 rows=50 width=4)\n"
		other = "  ->  Seq Scan on b  (cost=0.00..1.00 rows=50 width=4)\n"
	)
	for text, want := range map[string]string{
		"title\n" + join + scan:                              "f:2: Nested Loop has 1 input where it needs 2",
		"Sort\n  Sort Key: a\n":                              "f:1: Sort has 0 inputs where it needs 1",
		join + scan + scan[:40]:                              `f:3: the figures "(cost=0.00..1.00`,
		join + scan + scan[:19]:                              "f:3: this step does not have the same figures",
		join + scan + other + "        Filter: (a = 'x":      "f:4: Filter has a bracket or quote without its pair",
		join + scan + other + "        Buffers: shared hit=": `f:4: Buffers: "" is not a number`,
		join + scan + other + "(7 rows)\n":                   "f:4: psql printed 7 lines of this plan, but only 3 are here",
		join + scan + "...\n" + scan:                         "f:3: lines were left out",
		join + scan + strings.Replace(scan, "Seq", "Sq", 1):  "f:3: \"Sq Scan on a\" is cut off, damaged or not a step",
		scan + scan: "f:1: this line belongs to a plan whose start is missing",
		"Append  (cost=0.00..9.00 rows=150 width=4)\n" + scan: "f:1: Append expects 150 rows, more than its inputs give",
		"Seq Scan on a\n  Filter: (SubPlan 1)\n":              "f:1: Seq Scan on a uses SubPlan 1, which is missing",
		"Seq Scan on a\n  SubPlan 1\n":                        "f:2: SubPlan 1 has no plan",
		"  QUERY PLAN\n--------------\n":                      "f:1: the plan that should follow is missing",
		"LOG:  duration: 1.0 ms  plan:\n\tQuery Text: SELECT": "f:1: the plan that should follow is missing",
		"\"[\n  {\n": "f:1: the quoted cell that starts here never ends",
		"[{\"Plan\": {\n\"Node Type\": \"Result\",\n":            "f:2: the JSON plan that starts at line 1 is cut off",
		"[{\"Plan\": {\n\"Node Type\": Result\n}}]":              "f:2: the JSON plan is damaged",
		"{\"Plan\": {\"Node Type\": \"R\",\n\"Plan Rows\": []}}": `f:2: the JSON plan is damaged: "Plan Rows" cannot be`,
		`{"Plan": {"Node Type": "Limit", "Plans": [null]}}`:      `f:1: a node has no "Node Type"`,
		"<explain>\n<Query>\n<Plan>\n":                           "f:3: the XML plan is cut off",
		"- Plan:\n    Node Type: \"Res":                          "f:2: this line of the YAML plan is cut off",
	} {
		_, err := plan.Read("f", text)
		require.ErrorContains(t, err, want, text)
	}
}

// chain returns a plan of the given depth in each format.
func chain(depth int) map[string]string {
	var text, yaml strings.Builder
	text.WriteString("Limit\n")
	yaml.WriteString("- Plan:\n    Node Type: \"Limit\"\n")
	for i := 1; i < depth; i++ {
		kind := "Limit"
		if i == depth-1 {
			kind = "Result"
		}
		fmt.Fprintf(&text, "%*s->  %s\n", 6*i-4, "", kind)
		fmt.Fprintf(&yaml, "%*sPlans:\n%*s- Node Type: %q\n", 4*i, "", 4*i+2, "", kind)
	}
	return map[string]string{
		"text": text.String(),
		"yaml": yaml.String(),
		"json": `{"Plan": ` + strings.Repeat(`{"Node Type": "Limit", "Plans": [`, depth-1) + `{"Node Type": "Result"}` + strings.Repeat("]}", depth-1) + "}",
		"xml": "<explain><Query>" + strings.Repeat("<Plan><Node-Type>Limit</Node-Type><Plans>", depth-1) +
			"<Plan><Node-Type>Result</Node-Type></Plan>" + strings.Repeat("</Plans></Plan>", depth-1) + "</Query></explain>",
	}
}

func TestLimits(t *testing.T) {
	for format, text := range chain(maxDepth) {
		plans, err := plan.Read(format, text)
		require.NoError(t, err)
		require.Len(t, slices.Collect(plans[0].Nodes()), maxDepth)
	}
	for format, text := range chain(maxDepth + 1) {
		_, err := plan.Read(format, text)
		require.ErrorContains(t, err, "nests more than 1000 levels deep")
	}
	_, err := plan.Read("json", `{"Plan": `+strings.Repeat(`{"Node Type": "Limit", "Plans": [`, 100_000))
	require.ErrorContains(t, err, "nests more than 1000 levels deep")
	_, err = plan.Read("long", strings.Repeat("\n", maxLines+1))
	require.EqualError(t, err, "long: longer than the limit of 10000000 lines")
}

// exercise requires that whatever was read can be used, and that an error has a place.
func exercise(t *testing.T, text string) {
	plans, err := plan.Read("fuzz", text)
	if err != nil {
		var located *textfile.Error
		require.ErrorAs(t, err, &located)
		require.LessOrEqual(t, located.Line, strings.Count(text, "\n")+1)
		return
	}
	for _, p := range plans {
		require.Positive(t, p.Line)
		require.Equal(t, p.Shape(), p.Stable().Shape())
		require.Empty(t, plan.Diff(p, p))
		if changes := plan.Diff(plans[0], p); p.Shape() != plans[0].Shape() && !p.Abridged && !plans[0].Abridged {
			require.NotEmpty(t, changes)
		}
		require.GreaterOrEqual(t, p.QError(), 1.0)
		require.LessOrEqual(t, len(p.Scans()), len(slices.Collect(p.Nodes())))
	}
}

const fuzzSeed = `Hash Left Join  (cost=1.09..32.08 rows=32 width=224) (actual time=0.5..0.6 rows=2.00 loops=1)
  Hash Cond: (o.id = "c c".id)
  Buffers: shared hit=5 read=1, temp written=2
  InitPlan 1 (returns $0)
    ->  Result  (cost=0.00..0.01 rows=1 width=4) (never executed)
  ->  Index Scan Backward using i on public.orders o  (cost=0.00..29.84 rows=64 width=73) (actual rows=128 loops=1)
        Index Cond: ((a = 'x'::text) AND (b > $0))
        Worker 0:  Sort Method: external merge  Disk: 25kB
  ->  Hash  (cost=1.07..1.07 rows=2 width=68) (actual rows=2 loops=1)
        Buckets: 1024 (originally 8)  Batches: 2 (originally 1)  Memory Usage: 9kB
        ->  Seq Scan on c "c c"  (cost=0.00..1.07 rows=2 width=68) (actual rows=2 loops=1)
Settings: a = 'b', c = 'd'
Trigger t for constraint c on r: time=0.1 calls=1
JIT:
  Timing: Total 1.0 ms
Execution Time: 0.1 ms
`

func FuzzText(f *testing.F) {
	f.Add(fuzzSeed)
	f.Add(fold(fuzzSeed, 40))
	f.Add(fuzzSeed + strings.Replace(fuzzSeed, "Index Scan Backward using i", "Seq Scan", 1))
	f.Add("Update on t\n  Update on t1 t_1\n  ->  Append\n        ->  Seq Scan on t1 t_1\n        ->  Seq Scan on t2 t_2\nSeq Scan on t1 t\n")
	f.Fuzz(exercise)
}

func FuzzWrappers(f *testing.F) {
	for _, name := range []string{"auto_explain.log", "auto_explain.csv", "auto_explain.json"} {
		data, err := os.ReadFile(filepath.Join("testdata", name))
		require.NoError(f, err)
		f.Add(string(data))
	}
	for _, text := range chain(3) {
		f.Add(text)
		f.Add(csvQuote(text))
		f.Add(" QUERY PLAN\n───────────\n" + eachLine(text, func(l string) string { return " " + l + " ↵" }) + "(1 row)\n")
		f.Add("+---+\n" + eachLine(text, func(l string) string { return "| " + l + " |" }) + "+---+\n")
	}
	f.Add(eachLine(fuzzSeed, csvQuote))
	f.Add("-[ RECORD 1 ]---\nQUERY PLAN | Seq Sc.\n           |.an on t\n* Record 2\nQUERY PLAN   Filter: a\n")
	f.Add(`[{"QUERY PLAN": "Seq Scan on t"}, {"QUERY PLAN": [{"Plan": {"Node Type": "Result"}}]}] {"Plan": {"Node Type": "Result"}}`)
	f.Fuzz(exercise)
}
