package planguard

import (
	"crypto/sha256"
	"fmt"
	"strconv"
)

// Evidence is what it takes to reproduce a verdict, beside the server's version
// and each query's values.
type Evidence struct {
	// Command is the command line, without any database URL.
	Command string `json:"command,omitempty"`
	// Settings holds the run's limits and the server's settings that shape plans.
	Settings map[string]string `json:"settings"`
	Inputs   []Input           `json:"inputs"`
}

// Input is a file that a run read.
type Input struct {
	File string `json:"file"`
	// SHA256 is that of the text as UTF-8 with LF line ends.
	SHA256 string `json:"sha256"`
}

// NewInput hashes a file's text.
func NewInput(file, text string) Input {
	return Input{File: file, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(text)))}
}

// NewEvidence starts the evidence of a run with its own settings.
func NewEvidence(limits Limits, opts Options) Evidence {
	settings := map[string]string{
		"threshold": figure(limits.Threshold), "min_pages": strconv.FormatInt(limits.MinPages, 10),
		"strict": strconv.FormatBool(limits.Strict), "no_analyze": strconv.FormatBool(opts.NoAnalyze),
	}
	if opts.Timeout > 0 {
		settings["timeout"] = opts.Timeout.String()
	}
	return Evidence{Settings: settings}
}
