package judge

import "github.com/planguard/planguard/planguard/pg"

// Doubt says how far a query may not be one that the application runs on this database.
type Doubt int

// The degrees of doubt.
const (
	// Written is a query that the user gave as such.
	Written Doubt = iota
	// Found is one from the application's code, which may use other databases and tables too.
	Found
	// Guessed is one that the application may never send as it is.
	Guessed
	// Unasked is one from the code of a project that keeps its queries in files. Its findings fail nothing.
	Unasked
)

// excuse skips a query that is in error, if it has never worked and may not be meant to.
func (v *Verdict) excuse(e Evidence) {
	if v.Status != Errored || e.Doubt == Written || e.Measured.Baseline != nil {
		return
	}
	refusal := e.Measured.last().Err
	for _, event := range e.Measured.Events {
		if refusal != nil && event.Outcome.Err == nil {
			return
		}
	}
	// A driver may state the types of parameters, or write their values into the text.
	elsewhere := refusal != nil && refusal.Code.In(pg.UndefinedTable, pg.InvalidSchemaName, pg.IndeterminateDatatype, pg.AmbiguousParameter)
	if e.Doubt >= Guessed || elsewhere {
		v.set(Skipped, unjudged(v.Reasons[0].Text))
		v.Decisive, v.Excused = Pair{}, true
	}
}
