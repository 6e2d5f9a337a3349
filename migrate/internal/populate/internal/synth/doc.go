// Package synth makes up the rows of one table. It reads from the server and
// asks it questions, but writes nothing.
//
// Every column has a natural value for each row number, which depends only on
// the column's name and type (natural.go, universe.go). A column that a CHECK,
// a partition bound or an index expression mentions also gets other options,
// built from the constants found there (hints.go, options.go).
//
// No SQL is evaluated here. Conditions are cut at AND, OR and NOT (formula.go),
// the server says what each piece gives for each option (probe.go), and a
// search picks options that make the whole hold (solve.go). Foreign keys take
// their values from the parent's rows (link.go). Last, the server judges the
// finished rows against the real expressions, and the few that fail are drawn
// again (judge.go).
//
// To support another type, add a case to natural.go.
package synth
