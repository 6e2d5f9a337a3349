package reports_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/owenrumney/go-sarif/v2/sarif"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/reports"
)

func readSARIF(t *testing.T, r *planguard.Result, dir string) *sarif.Run {
	t.Helper()
	log, err := sarif.FromString(render(t, "sarif", r, reports.Options{Dir: dir}))
	require.NoError(t, err)
	require.Len(t, log.Runs, 1)
	return log.Runs[0]
}

func spot(l *sarif.Location) string {
	return fmt.Sprintf("%s:%d", *l.PhysicalLocation.ArtifactLocation.URI, *l.PhysicalLocation.Region.StartLine)
}

func fingerprints(run *sarif.Run) []any {
	var prints []any
	for _, result := range run.Results {
		prints = append(prints, result.PartialFingerprints["planguard/v1"])
	}
	return prints
}

// The schema is OASIS's, and not ours to distribute: see docs/reports.md.
func TestSARIFFollowsTheOfficialSchema(t *testing.T) {
	path := os.Getenv("PLANGUARD_TEST_SARIF_SCHEMA")
	if path == "" {
		t.Skip("set PLANGUARD_TEST_SARIF_SCHEMA to a copy of sarif-schema-2.1.0.json")
	}
	schema := loadSchema(t, path, func(any) {})
	for _, r := range []*planguard.Result{{}, example(), everything(), spoil(everything(), awkward)} {
		require.NoError(t, schema.Validate(parseJSON(t, render(t, "sarif", r, reports.Options{Version: "v1.2.3"}))))
	}
}

func TestSARIFResults(t *testing.T) {
	run := readSARIF(t, everything(), t.TempDir())
	var got []string
	for _, result := range run.Results {
		got = append(got, fmt.Sprint(*result.Level, " ", *result.RuleID, " ", spot(result.Locations[0])))
	}
	require.Equal(t, []string{
		"error plan-regression db/migrations/00090_cleanup.sql:3",
		"warning selective-seq-scan db/queries/orders.sql:1",
		"error broken-query db/migrations/00090_cleanup.sql:1",
		"error plan-regression db/queries/orders.sql:1",
		"warning selective-seq-scan db/queries/orders.sql:1",
		"error plan-regression db/queries/orders.sql:1",
		"note inconclusive db/queries/orders.sql:1",
		"error check-error db/queries/orders.sql:1",
		"note slow-migration db/migrations/00080_phone.sql:1",
		"error unindexed-foreign-key db/migrations/00100_coupons.sql:2",
		"error check-error db/migrations/00110_typo.sql:2",
	}, got)
	require.Equal(t, "db/queries/orders.sql:1", spot(run.Results[0].RelatedLocations[0]))
	require.False(t, *run.Invocations[0].ExecutionSuccessful)
}

func TestSARIFMeetsGitHubsRequirements(t *testing.T) {
	r := everything()
	r.Queries[1].Findings = []judge.Finding{{Rule: "a-library-user's-rule", Severity: judge.Low, Message: "one"}, {Rule: "a-library-user's-rule", Severity: judge.Low, Message: "two"}}
	run := readSARIF(t, r, t.TempDir())
	for _, rule := range run.Tool.Driver.Rules {
		for _, text := range []*sarif.MultiformatMessageString{rule.ShortDescription, rule.FullDescription, rule.Help} {
			require.NotEmpty(t, *text.Text, rule.ID)
		}
	}
	seen := map[any]bool{}
	for i, result := range run.Results {
		require.Equal(t, *result.RuleID, run.Tool.Driver.Rules[*result.RuleIndex].ID)
		require.NotEmpty(t, *result.Message.Text)
		region := result.Locations[0].PhysicalLocation.Region
		require.Positive(t, min(*region.StartLine, *region.EndLine, *region.StartColumn, *region.EndColumn))
		require.NotContains(t, result.PartialFingerprints, "primaryLocationLineHash", "the upload computes it")
		seen[fingerprints(run)[i]] = true
	}
	require.Len(t, seen, len(run.Results))
}

func TestSARIFFingerprintsSurviveEditsAndCheckouts(t *testing.T) {
	moved := everything()
	moved.Queries[0].Line, moved.Queries[0].Blame[0].Line, moved.Queries[0].Reasons[0].Text = 30, 9, "5 → 99"
	require.Equal(t, fingerprints(readSARIF(t, everything(), t.TempDir())), fingerprints(readSARIF(t, moved, t.TempDir())))
}

func TestSARIFPathsStartAtTheRepository(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "my service#1")
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "db", "migrations"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(root, ".git"), []byte("gitdir: elsewhere"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "db", "migrations", "00090_cleanup.sql"), []byte("a\r\nb\r\nDROP é;\r\n"), 0o644))
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(dir, link))

	r := example()
	r.Queries[0].File = "../../outside.sql"
	result := readSARIF(t, r, link).Results[0]
	require.Equal(t, "my%20service%231/db/migrations/00090_cleanup.sql:3", spot(result.Locations[0]))
	require.Equal(t, 8, *result.Locations[0].PhysicalLocation.Region.EndColumn)
	require.Regexp(t, `^file:///.*/outside.sql:1$`, spot(result.RelatedLocations[0]))
}

func TestSARIFMessagesHoldNoPlaceholdersOrLinks(t *testing.T) {
	r := example()
	r.Queries[0].Name = "{0} [x](1)"
	require.Contains(t, *readSARIF(t, r, t.TempDir()).Results[0].Message.Text, `{{0}} \[x\](1) was regressed by`)
}

func TestAFailureByAFindingIsToldOnce(t *testing.T) {
	q := steady("Spills")
	q.Status, q.Reasons = planguard.Failed, []judge.Reason{{Kind: judge.KindFinding, Label: "finding", Text: "sort-spill is medium"}}
	q.Findings = []judge.Finding{{Rule: "sort-spill", Severity: judge.Medium, Message: "the sort spills"}}
	r := &planguard.Result{FailOn: judge.Medium, Queries: []planguard.QueryResult{q}}
	results := readSARIF(t, r, t.TempDir()).Results
	require.Len(t, results, 1)
	require.Equal(t, "error sort-spill", *results[0].Level+" "+*results[0].RuleID)
	require.Contains(t, render(t, "text", r), ":1\n  medium  the sort spills [sort-spill] (fails at --fail-on medium)\n\n")
}
