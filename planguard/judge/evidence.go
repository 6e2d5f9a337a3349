package judge

import (
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
)

// Origin says what a query was measured on.
type Origin string

// The origins.
const (
	Scratch  Origin = "scratch"  // a database that planguard built
	Live     Origin = "live"     // the user's database, whose rows and statistics move
	Captured Origin = "captured" // a plan in a file
)

// Evidence is all that is known about one query.
type Evidence struct {
	Origin Origin
	// Skip is the reason for which the query was left out, and Fault the reason
	// for which it could not be tried. With either, nothing else counts.
	Skip, Fault string
	Doubt       Doubt

	// Measured is what the query did. It has at least one event.
	Measured History
	// Production holds its estimates under production's statistics, if there are any.
	Production History
	// Repeat is a second measurement on a live database, taken when the first was worse.
	Repeat *measure.Measurement

	// Catalog is the schema after the last event. It is nil for a captured plan.
	Catalog *pg.Catalog
	// Unfinished is set when the run stopped before the last migration.
	Unfinished bool

	// Acceptance is nil unless the lock has an entry for the query as it is now written.
	Acceptance *Acceptance

	// ResultMayChange is set when the user wants no word of changed rows.
	ResultMayChange bool
	Findings        []Finding
}

// DroppedIndex is an index that a migration removed.
type DroppedIndex struct {
	Migration string // the file's name
	Table     string
	Index     pg.Index
}

// History is a query's accepted state, and what has happened to it since.
type History struct {
	// Baseline is nil for a query that has no accepted state.
	Baseline measure.Profile
	Events   []*Event

	// Replayed is set when the first event measures the accepted state again, on
	// a database built for this run, and so can stand in for the baseline.
	Replayed bool
	// Foreign is set when the first event is to take the baseline's place. If it is
	// worse, it does so only without Edited, which says that more than the server
	// or the row generator may account for the difference.
	Foreign, Edited bool
	// SameRows is set when the first event must return the baseline's rows.
	SameRows bool
	// Ran is set when the text is the baseline's and what changed since is under
	// review, so that a refusal is a regression and not the query's own fault.
	Ran bool
}

// Event is a change that a query went through, with its outcome afterwards.
type Event struct {
	// Cause is empty if it is not known what changed.
	Cause Cause
	// Version and Migration name the last migration applied. They are empty at the base.
	Version   int64
	Migration string
	Outcome   measure.Outcome

	// Accepted is set when the lock's entry was written with this change in place.
	Accepted bool
	// OldText is set when it was the query's accepted text that ran.
	OldText bool
	// NewRows is set when the rows were not carried over from the event before.
	// Refresh is set too if planguard only generated its own rows again, which
	// can neither cause a regression nor heal one.
	NewRows, Refresh bool
}

// Cause is the kind of change that a query went through.
type Cause string

// The causes.
const (
	CauseMigration   Cause = "migration"
	CauseQuery       Cause = "query"
	CauseData        Cause = "data"
	CauseEnvironment Cause = "environment"
)

func (h History) last() measure.Outcome { return h.Events[len(h.Events)-1].Outcome }
