package textfile

import (
	"context"
	"errors"
	"io/fs"
)

// Problem is an error as reports show it, with its place where it has one.
type Problem struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

// NewProblem words an error for a report, with its file relative to dir.
func NewProblem(dir string, err error) Problem {
	if errors.Is(err, context.Canceled) {
		return Problem{Message: "interrupted"}
	}
	switch err := err.(type) { //nolint:errorlint // unwrapping would drop what the wrapper says
	case *Error:
		return Problem{File: Relative(dir, err.File), Line: err.Line, Message: err.Err.Error()}
	case *fs.PathError:
		return Problem{File: Relative(dir, err.Path), Message: err.Err.Error()}
	}
	return Problem{Message: err.Error()}
}

func (p Problem) String() string {
	if p.File == "" {
		return p.Message
	}
	return Place(p.File, p.Line) + ": " + p.Message
}
