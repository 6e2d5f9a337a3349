// Package rules holds planguard's findings: one file a rule, and one table of
// them, [All], that feeds the help, docs/rules.md and SARIF.
//
// [Check] runs the rules that read one plan. They work on a breakdown of it, which
// gives each step's rows and its share of the statement's work. The other rules
// are about the history of a run; their caller raises them with [New].
//
// To add a rule, write its file, list it in [All], and run
//
//	go test ./planguard/rules -update
package rules
