package reports_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/reports"
)

func TestEveryFormatTellsOldAndAcceptedFindings(t *testing.T) {
	r := example()
	r.Queries[1].Findings = []judge.Finding{{Rule: "selective-seq-scan", Severity: judge.High, Message: "a known scan", Old: true}}
	r.Queries[2].Findings = []judge.Finding{{Rule: "selective-seq-scan", Severity: judge.High, Message: "a fresh scan", Accepted: "the table stays small"}}
	for _, format := range reports.Formats() {
		require.Contains(t, render(t, format, r), "the table stays small", format)
	}
	for _, format := range []string{"html", "junit"} {
		require.Contains(t, render(t, format, r), "a known scan [selective-seq-scan] (from before)", format)
	}
}

func TestMarkdownCountsFindingsAndNotTheirLines(t *testing.T) {
	r := example()
	finding := judge.Finding{Rule: "broken-down", Severity: judge.Medium, Message: "a loss", Fix: "Mend it."}
	r.Migrations[0].Findings = []judge.Finding{finding}
	require.Contains(t, render(t, "md", r), "Findings that fail nothing (1)")
	r.Queries[1].Findings = []judge.Finding{finding, finding}
	require.Contains(t, render(t, "md", r), "Findings that fail nothing (3)")
}
