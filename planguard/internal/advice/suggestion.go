package advice

import "strings"

// Suggestion is a way to make a query cheaper.
type Suggestion struct {
	// SQL is a ready CREATE INDEX CONCURRENTLY statement, without a semicolon.
	// A partitioned table does not allow CONCURRENTLY, so there it is left out.
	// SQL is empty when the advice is to rewrite the query.
	SQL string `json:"sql,omitempty"`
	// Reason says why, or how to rewrite the query.
	Reason string `json:"reason"`
	// Restores names the removed index that SQL brings back.
	Restores string `json:"restores,omitempty"`
	// Proved is set when the index was tried and helped; Proof has the figures.
	Proved bool   `json:"proved"`
	Proof  *Proof `json:"proof,omitempty"`
}

// BlockingSQL returns SQL without CONCURRENTLY, to be built inside a transaction or
// given to HypoPG. It is empty for a rewrite.
func (s Suggestion) BlockingSQL() string {
	if rest, ok := strings.CutPrefix(s.SQL, create+concurrently); ok {
		return create + rest
	}
	return s.SQL
}

// Proof holds a query's work without and with a suggested index.
type Proof struct {
	// Unit is "pages" for an index that was really built, and "cost" for a
	// hypothetical one.
	Unit   string  `json:"unit"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}
