package rules

import "github.com/planguard/planguard/planguard/judge"

func migrationNeedsEmptyTable() Rule {
	return Rule{
		ID:    "migration-needs-empty-table",
		Title: "A migration fails on a table with rows",
		Help: "The migration works on an empty database and fails once the tables hold rows, as a new NOT NULL " +
			"column without a default does. A new constraint that only rejects the values that planguard generated " +
			"for existing columns is a note, since those say nothing of production's.",
		Fix:      "Give existing rows valid values first, or confirm that production's rows already have them.",
		Severity: judge.Medium,
		check:    findRejectedRows,
	}
}

// Rejection says how a migration failed on generated rows.
type Rejection struct {
	File    string
	Line    int
	Message string
	// Slow is set when it ran out of time.
	Slow bool
}

func findRejectedRows(c *checker) {
	if r := c.in.Rollout.Unfilled; r != nil {
		c.reportAt(r.File, r.Line, "Fill the column first, in a migration of its own between the two.",
			"it fails on the rows as the migrations before it leave them: %s", r.Message)
	}
	if r := c.in.Rejection; r != nil && !r.Slow {
		c.reportAt(r.File, r.Line, "", "it fails on generated rows: %s", r.Message)
	}
}
