package planguard

import (
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
)

// Measurement is what one query did on one database. It holds no timings, so
// the same inputs give the same Measurement.
type Measurement struct {
	Values []query.Value `json:"values,omitempty"`
	// Executed is false when the plan is only an estimate; Estimated says why.
	Executed  bool   `json:"executed"`
	Estimated string `json:"estimated,omitempty"`
	TimedOut  bool   `json:"timed_out,omitempty"`

	Shape string `json:"shape"`
	// Rows is the number of rows returned or written.
	Rows int64 `json:"rows"`
	// Pages counts the pages hit or read in the user's tables and indexes,
	// inside triggers, foreign-key checks and functions too.
	Pages int64 `json:"pages"`
	// Temp counts the pages written to temporary files.
	Temp int64 `json:"temp"`
	// NodeRows sums the rows that the plan's nodes produced.
	NodeRows int64   `json:"node_rows"`
	QError   float64 `json:"q_error"`
	Cost     float64 `json:"cost"`

	Tables []Access   `json:"tables,omitempty"`
	Plan   *plan.Plan `json:"plan"`
}

// Access is a query's work in one table, with its partitions.
type Access struct {
	Table string `json:"table"`
}
