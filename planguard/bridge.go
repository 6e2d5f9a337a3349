package planguard

import (
	"github.com/planguard/planguard/planguard/internal/digest"
	"github.com/planguard/planguard/planguard/internal/values"
)

// Use is a parameter's main use in a statement.
type Use = values.Use

// The uses that production's statistics have values for.
const (
	Equality = values.Equality
	Range    = values.Range
)

// CompareResults says how a query's rows differ.
var CompareResults = digest.Compare
