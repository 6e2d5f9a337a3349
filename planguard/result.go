package planguard

import (
	"slices"

	"github.com/planguard/planguard/planguard/advice"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/rules"
)

// Status is the state of a query, a migration or a whole run.
type Status string

// A query is passed, new, failed, inconclusive, skipped or error. A migration
// is locked, passed, failed or error. A run is passed, failed or error.
const (
	Passed       Status = "passed"
	New          Status = "new"
	Failed       Status = "failed"
	Inconclusive Status = "inconclusive"
	Skipped      Status = "skipped"
	Errored      Status = "error"
	Locked       Status = "locked"
)

// Result is the outcome of any command. Every report is a view of it. Paths
// use forward slashes and are relative to the working directory.
type Result struct {
	// Command is "migrate-and-check", "check", "diff" or "compare".
	Command string
	// Server describes what the queries ran on, such as "PostgreSQL 18.6,
	// private server". It is empty for captured plans.
	Server string
	// Found says what was discovered rather than given, a sentence each.
	Found []string
	// Migrations are in the order in which they were applied.
	Migrations []Migration
	Queries    []QueryResult
	Tables     []Table
	// Gone lists the IDs of locked queries that no longer exist.
	Gone  []string
	Notes []string
	// Problems are the errors that belong to no single query.
	Problems []Problem
	Evidence Evidence
	// Updated is the lock file that the run wrote, if any.
	Updated string
	// FailOn is the severity from which findings fail; it is empty when none do.
	FailOn rules.Severity
	// Accept is the command that accepts the failures, if there is one.
	Accept string
}

// Migration is one goose migration and what came of it.
type Migration struct {
	Version int64
	File    string
	Status  Status
	// Step is set when the queries were checked after this migration. The other
	// migrations only built the base.
	Step bool
	// Note is a remark such as "edited since the lock" or "out of order".
	Note string
	// SQL is the file's text; variables are not expanded.
	SQL      string
	Findings []rules.Finding
}

// QueryResult is the verdict on one query.
type QueryResult struct {
	ID, Name, File string
	Line           int
	SQL            string
	Status         Status
	// Reasons say why the status is failed, inconclusive, skipped or error. Each
	// shows as a label and its text, such as "pages" and "5 → 74 (14.8×)".
	Reasons []Reason
	// Notes are remarks that fail nothing.
	Notes []string
	// Before is what the query was judged against, and After its last
	// measurement. Before is nil for a new query, After for one that did not run.
	Before, After *Measurement
	Changes       []plan.Change
	Blame         []Blame
	Findings      []rules.Finding
	Advice        []advice.Suggestion
	// Timeline holds the query's state at the base and wherever that state
	// changed. At any other step it is that of the point before.
	Timeline []Point
	// Production compares estimates under production statistics.
	Production *Estimates
	Timing     *Timing
	// Baseline is what a lock would store for the query. It is nil when there is
	// nothing to store.
	Baseline *Baseline
}

// Reason is one ground for a verdict. Label may be empty.
type Reason struct {
	Label string `json:"label,omitempty"`
	Text  string `json:"text"`
}

// Cause is the kind of change that made a query worse.
type Cause string

// The causes.
const (
	CauseMigration   Cause = "migration"
	CauseQuery       Cause = "query"
	CauseData        Cause = "data"
	CauseEnvironment Cause = "environment"
)

// Blame names a change that made a query worse or broke it.
type Blame struct {
	Cause Cause `json:"cause"`
	// Version and File name the migration. Line and Statement name its culprit
	// statement, where that can be told.
	Version   int64  `json:"version,omitempty"`
	File      string `json:"file,omitempty"`
	Line      int    `json:"line,omitempty"`
	Statement string `json:"statement,omitempty"`
	// Broke is set when the query no longer runs.
	Broke bool `json:"broke,omitempty"`
	// HealedBy is the later migration that undid the harm.
	HealedBy int64 `json:"healed_by,omitempty"`
	// Accepted is set for history that the lock has accepted. It fails nothing.
	Accepted bool `json:"accepted,omitempty"`
	// Contributors are earlier migrations whose small steps added up with this one.
	Contributors []int64 `json:"contributors,omitempty"`
}

// Open reports whether the harm is still there and counts against the run.
func (b Blame) Open() bool { return b.HealedBy == 0 && !b.Accepted }

// State is how a query stands at a [Point].
type State string

// The states.
const (
	StateInvalid State = "invalid" // not valid yet
	StateOK      State = "ok"
	StateWorse   State = "worse"
	StateBroken  State = "broken"
	StateHealed  State = "healed" // as good as it was before it became worse
)

// Point is a query's state after one migration.
type Point struct {
	// Version is the migration's; 0 stands for the base.
	Version int64
	State   State
	// Measurement is nil when the query did not run; Error then says why.
	Measurement *Measurement
	Error       string
}

// Estimates compares two plans that were made from production statistics and
// never executed. Before is nil for a new query.
type Estimates struct {
	Before, After *Measurement
	Changes       []plan.Change
}

// Timing is evidence from the clock. It never changes a verdict.
type Timing struct {
	// Verdict is "slower", "faster", "noise" or "unstable".
	Verdict string `json:"verdict"`
	// Before and After are medians, in milliseconds.
	Before float64 `json:"before_ms"`
	After  float64 `json:"after_ms"`
	// Noise is the relative difference that chance alone stays under.
	Noise float64 `json:"noise"`
	Runs  int     `json:"runs"`
}

// Table says where a table's rows came from.
type Table struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
	// Source is "generated", "seeds" or "migrations"; it is empty for a table
	// that has no rows.
	Source string `json:"source,omitempty"`
	// Problem says why the table could not be filled, and Fix what would help.
	Problem string `json:"problem,omitempty"`
	Fix     string `json:"fix,omitempty"`
}

// Problem is an error, with its place where it has one.
type Problem struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

// Coverage counts how thoroughly a run's queries were checked. Each query is
// counted once.
type Coverage struct {
	Executed     int `json:"executed"`
	Estimated    int `json:"estimated"`
	Inconclusive int `json:"inconclusive"`
	Skipped      int `json:"skipped"`
	// Errors counts the queries that did not run: broken ones too.
	Errors int `json:"errors"`
}

// Status sums up the run. An error outranks a failure.
func (r *Result) Status() Status {
	switch {
	case len(r.Problems) > 0 || r.Count(Errored) > 0:
		return Errored
	case r.Count(Failed) > 0 || slices.ContainsFunc(r.Migrations, func(m Migration) bool { return m.Status == Failed }):
		return Failed
	}
	return Passed
}

// Count returns the number of queries with that status.
func (r *Result) Count(status Status) int {
	n := 0
	for i := range r.Queries {
		if r.Queries[i].Status == status {
			n++
		}
	}
	return n
}

// Coverage counts the run's queries by how far they were checked.
func (r *Result) Coverage() Coverage {
	var c Coverage
	for i := range r.Queries {
		switch q := &r.Queries[i]; {
		case q.Status == Skipped:
			c.Skipped++
		case q.Status == Inconclusive:
			c.Inconclusive++
		case q.After == nil:
			c.Errors++
		case q.After.Executed:
			c.Executed++
		default:
			c.Estimated++
		}
	}
	return c
}
