// Package rules holds planguard's findings: one file a rule, and one table of
// them, [All], that feeds the help, docs/rules.md and SARIF.
//
// Every rule carries its own check, and [Check] runs them all on an [Input]. No
// rule touches a database or a status: the pipeline gathers the evidence, and
// package judge weighs the findings. Rules about one plan work on a breakdown of
// it, which gives each step's rows and its share of the statement's work.
//
// To add a rule, write its file, list it in rule.go, and run
//
//	go test ./planguard/rules -update
package rules
