// Package measure runs queries and counts their work.
//
// A [Database] takes a [Task] for each query and gives an [Outcome]: the query's
// own error, or a [Profile], which is one [Measurement] for each set of parameter
// values. Every query runs in a transaction that is rolled back, and on a scratch
// database whatever a rollback leaves behind is removed too (cleanup.go).
//
// schedule.go hands the tasks to sessions and replicas. session.go finds values
// that a query works with, and sets.go adds the other sets of values. run.go plans
// the query, and executes it unless basis.go shows that its work is known; prime.go
// and budget.go prepare a write. counters.go turns the server's
// counters into work by table. Nothing here compares two measurements; package
// judge does that.
package measure
