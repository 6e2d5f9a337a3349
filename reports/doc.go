// Package reports renders a [planguard.Result] for people and for programs.
//
// [Write] is the way in, and [Formats] names what it can write. Each format is
// one file and one row of the table in reports.go. A format decides layout
// only: the sentences come from words.go and the account of a query from
// account.go, so that all formats tell the same story.
//
// Names, SQL and messages are the user's text. Every format keeps them text:
// [Clean] makes control characters visible, and each format adds its own quoting.
//
// The subpackage github publishes a report from GitHub Actions.
package reports
