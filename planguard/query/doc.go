// Package query reads the statements that planguard checks.
//
// A [Source] gives a list of [Query], and a [Selection] applies the user's
// options to them and makes a [Probe] of each case. The source [SQLFiles] expands
// paths with [Files] and reads each file with [Parse]. A file holds one statement, or several under sqlc's
// "-- name:" comments. Whatever the style of its parameters, a query comes out
// numbered from $1, as the server takes it, with its [Kind] and the [Options]
// from its "-- planguard:" comments.
//
// The source [GoFiles] takes the statements from Go code, each with its [Call], and
// [Admit] keeps them from a project that is locked without them.
//
// A fault belongs to one query, in its Err, and never costs the others. Only
// what planguard itself cannot make sense of is a fault: the server is the
// judge of the SQL.
//
// [Hash], [Words] and [Bind] work on a query's SQL: to notice an edit, to tell
// what it may depend on, and to write values into it.
package query
