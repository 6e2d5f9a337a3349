// Package synth makes up the rows of one table. It reads from the server and has
// it evaluate expressions, but writes nothing. [Generate] makes new rows, and
// [Complete] fills some columns of existing ones.
//
// Every column has a natural value for each row number: the one that it takes
// when nothing constrains it. That depends only on the column's name and type
// (types.go, names.go, rownumber.go). A column that a CHECK, a partition bound or
// an index mentions (constraints.go) also gets other options, built from the
// constants found there (hints.go, options.go).
//
// In some rows a column takes the value of another row number instead, which gives
// it large keys beside its rare ones (skew.go).
//
// No SQL is evaluated here. Conditions are cut at AND, OR and NOT (formula.go),
// the server says what each piece gives for each option (probe.go), and a solver
// picks options that make the whole hold (solve.go). Foreign keys take their
// values from the parent's rows (reference.go). Last, the server tests the
// finished rows against the real expressions, and the few that fail are drawn
// again (validate.go).
//
// # Adding a column type
//
// Add a case to traits.natural in types.go, or to traits.layout if one format
// string can write the values. If CHECKs on the type need values other than
// their own constants, add a case to traits.alternatives in options.go. List the
// type in TestGenerateTypes, and raise populate.Version, since the same schema
// now gets other rows.
package synth
