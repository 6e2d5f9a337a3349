package rules_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/advice"
	"github.com/planguard/planguard/planguard/rules"
)

var update = flag.Bool("update", false, "rewrite docs/rules.md")

func TestTable(t *testing.T) {
	for _, rule := range rules.All() {
		require.Regexp(t, `^[a-z]+(-[a-z]+)+$`, rule.ID)
		found, ok := rules.Lookup(rule.ID)
		require.True(t, ok)
		require.Equal(t, rule.Title, found.Title, "two rules have the ID %s", rule.ID)
		require.True(t, rule.Severity.Reaches(rules.Low), rule.ID)
		for _, text := range []string{rule.Title, rule.Help, rule.Fix} {
			require.NotEmpty(t, text, rule.ID)
			require.Less(t, len(text), 1024, "GitHub's limit for SARIF")
		}
	}
	_, ok := rules.Lookup("no-such-rule")
	require.False(t, ok)
}

func TestHistoryFindings(t *testing.T) {
	healed := rules.Healed("00080_drop.sql", "00090_add.sql")
	require.Equal(t, rules.HealedRegression, healed.Rule)
	require.Equal(t, rules.Medium, healed.Severity)
	require.Contains(t, healed.Message, "from 00080_drop.sql until 00090_add.sql")

	key := rules.UnindexedKey(advice.ForeignKey{Table: "views", Constraint: "views_fkey", Columns: []string{"a", "b"}})
	require.Equal(t, rules.UnindexedForeignKey, key.Rule)
	require.Contains(t, key.Fix, "views (a, b)")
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
