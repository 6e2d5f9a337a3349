package reports

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/planguard/planguard/planguard"
)

// Options adjust a report. The zero value gives a plain one.
type Options struct {
	// Color adds terminal colours to the text report.
	Color bool
	// Verbose makes the text report show everything about every query, and
	// gives Markdown all the room that a comment has.
	Verbose bool
	// Version is planguard's own.
	Version string
	// Dir is the directory that the Result's paths are relative to; the default
	// is the current one. SARIF finds the repository's root from it.
	Dir string
}

// A format writes to a buffer that remembers its first error, so it need not
// check each write.
type format struct {
	name  string
	write func(*bufio.Writer, *view) error
}

func formats() []format {
	return []format{
		{"text", writeText},
		{"md", writeMarkdown},
		{"sarif", writeSARIF},
		{"json", writeJSON},
		{"junit", writeJUnit},
		{"html", writeHTML},
	}
}

// Formats returns the names that [Write] takes. The first is the default.
func Formats() []string {
	var names []string
	for _, f := range formats() {
		names = append(names, f.name)
	}
	return names
}

// Write renders r in the named format. The same Result gives the same bytes.
func Write(w io.Writer, format string, r *planguard.Result, opts Options) error {
	for _, f := range formats() {
		if f.name != format {
			continue
		}
		out := bufio.NewWriter(w)
		if err := f.write(out, newView(r, opts)); err != nil {
			return err
		}
		return out.Flush()
	}
	return fmt.Errorf("unknown report format %q: use one of %s", format, strings.Join(Formats(), ", "))
}
