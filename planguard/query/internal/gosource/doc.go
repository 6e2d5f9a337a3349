// Package gosource finds the SQL that a Go program sends to its database. It
// reads source files with go/parser alone, so it needs no build and no module.
//
// [Read] starts from the calls that take a statement (sink.go). For each, it runs
// the function around the call in a small interpreter (stmt.go, expr.go, call.go and
// their neighbours), in which whatever comes from outside is a symbol (value.go).
// The first run leaves every option off, and each later one turns on one more
// (explore.go, cond.go); the texts that reach the call are its variants.
//
// A symbol that is written into a text leaves a hole. A hole that a parameter or
// the receiver left is filled by running the function's callers or the type's
// constructors (trace.go). One that stands for a value becomes a parameter of the
// statement (render.go). A text with any other hole is a fragment, and is never
// returned as SQL: its [Site] says why it was not read.
package gosource
