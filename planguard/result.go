package planguard

import (
	"slices"
	"strconv"

	"github.com/planguard/planguard/planguard/internal/advice"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
)

// Status is the state of a query, a migration or a whole run.
type Status = judge.Status

// A query is passed, new, failed, inconclusive, skipped or error. A migration
// is locked, passed, failed or error. A run is passed, failed or error.
const (
	Passed       = judge.Passed
	New          = judge.New
	Failed       = judge.Failed
	Inconclusive = judge.Inconclusive
	Skipped      = judge.Skipped
	Errored      = judge.Errored
	Locked       = judge.Locked
)

type (
	// Problem is an error, with its place where it has one.
	Problem = textfile.Problem
	// Suggestion is an index or a rewrite that makes a query cheaper.
	Suggestion = advice.Suggestion
	// Proof holds a query's work without and with a suggested index.
	Proof = advice.Proof
)

// Result is the outcome of any command. Every report is a view of it. Paths
// use forward slashes and are relative to the working directory.
type Result struct {
	// Command is "migrate-and-check", "check", "diff" or "compare".
	Command string
	// Server describes what the queries ran on, such as "PostgreSQL 18.6,
	// private server". It is empty for captured plans.
	Server string
	// Since is the commit that the project was judged against, if any.
	Since *Since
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
	Problems   []Problem
	Provenance Provenance
	// Updated is the lock file that the run wrote, if any.
	Updated string
	// FailOn is the severity from which findings fail, and FailOnNew that from
	// which new ones do. Each is empty when none do.
	FailOn, FailOnNew judge.Severity
	// Accept is the command that accepts the failures, if there is one.
	Accept string
}

// Since is the merge base with a git revision.
type Since struct {
	Ref    string `json:"ref"`
	Commit string `json:"commit"`
}

// NewResult starts the result of a command.
func NewResult(command string, policy Policy, opts Options) *Result {
	settings := map[string]string{
		"threshold": strconv.FormatFloat(policy.Limits.Threshold, 'f', -1, 64), "min_pages": strconv.FormatInt(policy.Limits.MinPages, 10),
		"strict": strconv.FormatBool(policy.Limits.Strict), "no_analyze": strconv.FormatBool(opts.NoAnalyze),
	}
	if opts.Timeout > 0 {
		settings["timeout"] = opts.Timeout.String()
	}
	return &Result{Command: command, FailOn: policy.FailOn, FailOnNew: policy.FailOnNew, Provenance: Provenance{Settings: settings}}
}

// Provenance is what it takes to reproduce a verdict, beside the server's
// version and each query's values.
type Provenance struct {
	// Command is the command line, without any database URL.
	Command string `json:"command,omitempty"`
	// Settings holds the run's limits and the server's settings that shape plans.
	Settings map[string]string `json:"settings"`
	Inputs   []textfile.Input  `json:"inputs"`
}

// Migration is one goose migration and what came of it.
type Migration struct {
	Version int64
	File    string
	Status  Status
	// Step is set when the queries were checked after this migration. The other
	// migrations only built the base.
	Step bool
	// Past is set for a step that is part of the base too, and was checked only to show the history.
	Past bool
	// Note is a remark such as "edited since the lock" or "out of order".
	Note string
	// SQL is the file's text; variables are not expanded.
	SQL      string
	Findings []judge.Finding
}

// QueryResult is the verdict on one query.
type QueryResult struct {
	ID, Name, File string
	Line           int
	SQL            string
	// Call is set for a query from Go code.
	Call   *query.Call
	Status Status
	// Accepted is set for a query that is worse, and passes because the lock has
	// accepted that. Reasons and Blame are then those that it would fail with.
	Accepted bool
	// Was is the ID that a moved or renamed query had.
	Was string
	// Reasons say why the status is failed, inconclusive, skipped or error. Each
	// shows as a label and its text, such as "pages" and "5 → 74 (14.8×)".
	Reasons []judge.Reason
	// Notes are remarks that fail nothing.
	Notes []string
	// Before is what the query was judged against, and After its last
	// measurement. Before is nil for a new query, After for one that did not run.
	Before, After *measure.Measurement
	Changes       []plan.Change
	Blame         []judge.Blame
	Findings      []judge.Finding
	Advice        []Suggestion
	// Timeline holds the query's state at the base and wherever that state
	// changed. At any other step it is that of the point before.
	Timeline []Point
	// Production compares estimates under production statistics.
	Production *judge.Pair
	Timing     *measure.Timing
	// Baseline is what a lock would store for the query. It is nil for one that
	// was skipped or does not run.
	Baseline *Baseline

	// excused is set when it is skipped because it may not be meant to run.
	excused bool
	// stopped is set when it ran before, and the server now refuses it.
	stopped bool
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

// Coverage counts how thoroughly a run's queries were checked. Each query is
// counted once.
type Coverage struct {
	Executed     int `json:"executed"`
	Estimated    int `json:"estimated"`
	Inconclusive int `json:"inconclusive"`
	Skipped      int `json:"skipped"`
	// Errors counts the queries that did not run: broken ones too.
	Errors int `json:"errors"`
	// CallSites counts the calls in Go code that send SQL, and CallSitesChecked those with a variant that ran.
	CallSites        int `json:"call_sites,omitempty"`
	CallSitesChecked int `json:"call_sites_checked,omitempty"`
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
	c.CallSitesChecked, c.CallSites = r.countCalls()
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
