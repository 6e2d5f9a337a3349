// Package judge is the one place where a status is decided. It is pure: it
// reads no database, file or clock.
//
// [Decide] takes all the [Evidence] about a query and gives its [Verdict]. It
// follows the query's history to the reference to judge against and to the
// events that did harm (history.go), and compares the last measurements with
// that reference. [Compare] and [Grew] are the only definitions of "worse"
// (compare.go); allowance.go says which growth has a harmless cause.
// [DecideMigration] gives a migration its status.
package judge
