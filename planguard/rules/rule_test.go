package rules_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/rules"
)

var update = flag.Bool("update", false, "rewrite docs/rules.md")

func TestTable(t *testing.T) {
	for _, rule := range rules.All() {
		require.Regexp(t, `^[a-z]+(-[a-z]+)+$`, rule.ID)
		found, ok := rules.Lookup(rule.ID)
		require.True(t, ok)
		require.Equal(t, rule.Title, found.Title, "two rules have the ID %s", rule.ID)
		require.True(t, rule.Severity.Reaches(judge.Low), rule.ID)
		for _, text := range []string{rule.Title, rule.Help, rule.Fix} {
			require.NotEmpty(t, text, rule.ID)
			require.Less(t, len(text), 1024, "GitHub's limit for SARIF")
		}
	}
	_, ok := rules.Lookup("no-such-rule")
	require.False(t, ok)
}

func TestRulesAboutChanges(t *testing.T) {
	pages := func(n int64, shape string) *measure.Measurement {
		return &measure.Measurement{Executed: true, Pages: n, Shape: shape}
	}
	drop, add := &judge.Event{Migration: "80_drop.sql"}, &judge.Event{Migration: "90_add.sql"}
	blame := judge.Blame{Cause: judge.CauseMigration, File: "db/80_drop.sql", Line: 3}
	healed := blame
	healed.HealedBy = 90
	for want, in := range map[string]rules.Input{
		"healed-regression: worse from 80_drop.sql until 90_add.sql":    {Harms: []rules.Harm{{Culprit: judge.Culprit{Event: drop, HealedBy: add}, Blame: healed}}},
		"changed-result: this migration changed its result: 2 → 1 rows": {Harms: []rules.Harm{{Culprit: judge.Culprit{Difference: "2 → 1 rows"}, Blame: blame}}},
		"migration-needs-empty-table: it fails on generated rows: no":   {Rejection: &rules.Rejection{Message: "no"}},
		"slow-migration: on generated rows it took long":                {Rejection: &rules.Rejection{Message: "it took long", Slow: true}},
		"generic-plan: as a prepared statement it can settle":           {After: pages(3, "a"), Generic: pages(90, "b")},
		"missing-statistics: this migration leaves t.c without":         {Unanalyzed: []rules.Unanalyzed{{Columns: []string{"t.c"}}}},
		"luring-index: the planner leaves old for the new by_time":      {After: &measure.Measurement{Lures: []measure.Lure{{Index: "by_time", Left: "old"}}}},
	} {
		in.Limits = judge.DefaultLimits()
		found := rules.Check(in)
		require.Len(t, found, 1, want)
		require.Contains(t, found[0].Rule+": "+found[0].Message, want)
		in.Off = []string{found[0].Rule}
		require.Empty(t, rules.Check(in))
	}
	require.Empty(t, rules.Check(rules.Input{Limits: judge.DefaultLimits(), After: pages(30, "a"), Generic: pages(90, "b")}))
}

func TestManualIsCurrent(t *testing.T) {
	const path = "../../docs/rules.md"
	intro, err := os.ReadFile("testdata/intro.md")
	require.NoError(t, err)
	var table, sections strings.Builder
	for _, rule := range rules.All() {
		severity := string(rule.Severity)
		if rule.Scaled {
			severity = "by share"
		}
		fmt.Fprintf(&table, "| [%s](#%[1]s) | %s | %s |\n", rule.ID, rule.Title, severity)
		fmt.Fprintf(&sections, "\n### %s\n\n%s\n\n**Fix:** %s\n", rule.ID, rule.Help, rule.Fix)
	}
	want := string(intro) + table.String() + sections.String()
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	unix := strings.NewReplacer("\r\n", "\n")
	require.Equal(t, unix.Replace(want), unix.Replace(string(got)), "run: go test ./planguard/rules -update")
}
