// Package stats lets the planner of a scratch database see production's
// statistics and sizes.
//
// [Parse] reads what pg_dump --statistics-only or [Capture] wrote. [Bind] ties
// that [File] to a database as a [Model], and [Model.Follow] keeps the tie
// through each migration: it matches tables, columns and indexes (follow.go),
// fits production's values to the current types (fit.go) and estimates what
// production has not seen yet (estimate.go). None of these changes the database.
//
// [Model.With] does, inside one transaction that cannot commit. It writes
// pg_statistic and pg_class directly, which works alike on PostgreSQL 15 to 18.
// The planner takes a relation's size from its file, so With also truncates
// each table, which gives the table and its indexes new, empty files, and grows
// those sparsely (resize.go, btree.go). The files that hold the rows are never
// touched, and the server itself discards the new ones when the transaction
// ends, however it ends.
package stats
