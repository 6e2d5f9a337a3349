package rules

import (
	"fmt"
	"strings"

	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
)

func missingStatistics() Rule {
	return Rule{
		ID:    MissingStatistics,
		Title: "A migration leaves a column without statistics",
		Help: "A new column, a changed type or a new expression index has no statistics until the table is " +
			"analyzed, and a query's plan is worse until then. Autovacuum may not come until many rows have " +
			"changed.",
		Fix:      "End the migration with ANALYZE on that table.",
		Severity: judge.Medium,
		check:    findMissingStatistics,
	}
}

// Unanalyzed is a query's work with and without the statistics of columns that
// a migration left without any.
type Unanalyzed struct {
	// File and Line name the migration's statement.
	File string
	Line int
	// Columns are named as for a reader, and Tables as in SQL.
	Columns, Tables []string
	With, Without   *measure.Measurement
}

func findMissingStatistics(c *checker) {
	for _, u := range c.in.Unanalyzed {
		work, grew := judge.Grew(u.With, u.Without, c.in.Limits)
		if !grew || u.With.Shape == u.Without.Shape {
			continue
		}
		pages := plan.Growth(work.Before, work.After)
		if u.Without.TimedOut {
			pages = fmt.Sprintf("%d → a timeout", u.With.Pages)
		}
		c.reportAt(u.File, u.Line, "end the migration with: ANALYZE "+strings.Join(u.Tables, ", ")+";",
			"this migration leaves %s without statistics; until the next ANALYZE, pages go %s", strings.Join(u.Columns, ", "), pages)
	}
}
