// Package measure runs queries and counts their work.
//
// A [Database] takes a [Task] for each query and gives an [Outcome]: the query's
// own error, or a [Profile], which is one [Measurement] for each set of parameter
// values. Every query runs in a transaction that is rolled back, and on a scratch
// database whatever a rollback leaves behind is removed too (cleanup.go).
//
// session.go finds values that a query works with, sets.go adds the other sets
// of values, run.go executes the query, and counters.go turns the server's
// counters into work by table. Nothing here compares two measurements; package
// judge does that.
package measure
