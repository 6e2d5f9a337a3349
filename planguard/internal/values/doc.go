// Package values chooses a query's parameter values from the data, so that the
// query finds or writes a few rows. It only reads the database.
//
// [Chooser.Candidates] goes through these steps once for each strategy.
//
// Reading (read_*.go) flattens the statement, with its views, CTEs and
// subqueries, into blocks of base tables and conditions (statement.go, expr.go).
// A write adds its table's constraints, as conditions on the row that it would
// leave behind (constraints.go).
//
// Inference (infer.go, invert.go, optional.go) gives each parameter its sources:
// expressions over those tables that would make a condition true. The source
// of $1 in "placed_at < $1" is a little more than placed_at.
//
// The search (search.go) asks the server, one table at a time, for a row on
// which every condition holds once the parameters are replaced by their
// sources. So a source may be a guess: the server tests it. Each such SELECT is
// a lookup (lookup.go, join.go, render.go, pick.go). A parameter without a
// source gets a value by its type (fallback.go).
//
// Last, values that a unique key would refuse are changed (unique.go, vary.go).
//
// [Chooser.Sets] then derives the other cases from those values (sets.go), with
// the large keys that it finds in the tables (keys.go).
package values
