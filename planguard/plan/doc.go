// Package plan holds PostgreSQL's EXPLAIN output as a tree, and answers
// questions about it.
//
// [FromJSON] reads what a server just returned. [Read] finds every plan in a
// file as people save them: JSON, text, YAML or XML, bare or inside psql's
// frames, CSV cells, Markdown or a server log. Either way the result is a
// [Plan] of [Node] values with the fields of the JSON format.
//
// A plan gives its figures ([Plan.Pages], [Plan.Rows], [Plan.QError]), its work
// in each table ([Plan.Scans]) and a hash of its structure ([Plan.Shape]).
// [Plan.Stable] strips what varies from run to run, and [Diff] says in a few
// lines how two plans differ.
//
// Reading goes in three passes over numbered lines. psql.go takes off what
// psql draws, quotes.go takes off quotes, and read.go hands each document to
// its format's reader: json.go, xml_yaml.go or text.go. damage.go then
// looks for signs that steps are missing.
package plan
