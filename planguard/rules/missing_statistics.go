package rules

import (
	"strings"

	"github.com/planguard/planguard/planguard/judge"
)

func missingStatistics() Rule {
	return Rule{
		ID:    MissingStatistics,
		Title: "A migration leaves a column without statistics",
		Help: "A new column, a changed type or a new expression index has no statistics until the table is " +
			"analyzed, and a query filters on it. The planner then guesses, and may choose a far worse plan. Autovacuum may not come until many rows have " +
			"changed.",
		Fix:      "End the migration with ANALYZE on that table.",
		Severity: judge.Medium,
		check:    findMissingStatistics,
	}
}

// Unanalyzed names the columns of a query's conditions that a migration left without statistics.
type Unanalyzed struct {
	// File and Line name the migration's statement.
	File string
	Line int
	// Columns are named as for a reader, and Tables as in SQL.
	Columns, Tables []string
}

func findMissingStatistics(c *checker) {
	for _, u := range c.in.Unanalyzed {
		c.reportAt(u.File, u.Line, "end the migration with: ANALYZE "+strings.Join(u.Tables, ", ")+";",
			"this migration leaves %s without statistics, so until the next ANALYZE the planner guesses how many rows the query finds", strings.Join(u.Columns, ", "))
	}
}
