package rules

import (
	"github.com/planguard/planguard/planguard/advice"
	"github.com/planguard/planguard/planguard/catalog"
	"github.com/planguard/planguard/planguard/plan"
)

// Input is what is known about one query.
type Input struct {
	Plan *plan.Plan
	// Catalog is nil for a captured plan.
	Catalog *catalog.Catalog
	// Generated reports whether the table with that label holds generated rows,
	// which stand for a large table. It may be nil.
	Generated func(table string) bool
	// Scratch is set on our own database, where workers and JIT are pinned off.
	Scratch bool
	Hidden  []advice.HiddenScan
	// Pages is the statement's total, hidden work included, or 0 if unknown.
	Pages int64
}

// Check returns what the rules find in one plan, the most severe first.
func Check(in Input) []Finding { return nil }
