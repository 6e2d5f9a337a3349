package advice

import (
	"github.com/planguard/planguard/planguard/catalog"
	"github.com/planguard/planguard/planguard/plan"
)

// Input is what is known about one query.
type Input struct {
	Plan *plan.Plan
	// SQL is the query's text, with its parameters as placeholders. A plan shows
	// parameters as constants, so only a constant found here may go into a
	// partial index's predicate.
	SQL string
	// Catalog is nil for a captured plan. Existing indexes and column types are
	// then known only as far as the plan shows them.
	Catalog *catalog.Catalog
	Hidden  []HiddenScan
	// Before is the locked plan, or nil.
	Before  *plan.Plan
	Removed []Removed
	// Regressed lowers the bar: the query is known to have become worse, so a
	// smaller saving is worth an index.
	Regressed bool
	// Generated reports whether the table with that label holds generated rows,
	// which stand for a large table. It may be nil.
	Generated func(table string) bool
}

// HiddenScan sums the sequential scans of one table that happened inside
// triggers, foreign-key checks or functions, and so are not in the plan.
type HiddenScan struct {
	Table              string // as [catalog.Label] spells it
	Scans, Rows, Pages int64
}

// Removed is an index that the locked plan used and that a migration dropped
// or redefined.
type Removed struct {
	Table      string // as [catalog.Label] spells it
	Name       string
	Definition string // its former CREATE INDEX statement
}

// ForeignKey is a foreign key of the referencing table.
type ForeignKey struct {
	Table      string // as [catalog.Label] spells it
	Constraint string
	Columns    []string
}

// Suggest returns the ways to make a query cheaper, the most promising first.
func Suggest(in Input) []Suggestion { return nil }

// UnindexedKeys returns the foreign keys without an index that explain the
// statement's hidden scans.
func UnindexedKeys(in Input) []ForeignKey { return nil }
