// Package action is the logic of planguard's GitHub Action. action.yml only gets
// a binary and calls [Run] through the hidden command "planguard action".
//
// A run reads the inputs and the event (inputs.go), runs the check as a child
// process (check.go), sets the step's outputs and summary (action.go), and keeps
// one comment on the pull request (comment.go) through the REST API (api.go).
//
// The check alone decides the outcome. A comment that cannot be written is a
// warning, since the summary holds the same report.
package action
