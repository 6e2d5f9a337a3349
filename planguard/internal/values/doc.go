// Package values chooses a query's parameter values from the data, so that the
// query finds or writes a few rows. It only reads the database.
//
// The work has three stages.
//
// Reading (select.go, from.go, expr.go, write.go) flattens the statement, with
// its views, CTEs and subqueries, into blocks of base tables and conditions. A
// write adds the table's own constraints, as conditions on the row it would
// leave behind.
//
// Inference (infer.go, invert.go, guard.go) gives each parameter its sources:
// expressions over those tables that would make a condition true. The source
// of $1 in "placed_at < $1" is a little more than placed_at.
//
// The search (search.go, lookup.go, render.go, pick.go) asks the server, one
// table at a time, for a row on which every condition holds once the
// parameters are replaced by their sources. So a source may be a guess: the
// server judges it. Last, fresh.go replaces the values that a unique key would
// refuse.
package values
