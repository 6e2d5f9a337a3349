package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/textfile"
	"github.com/planguard/planguard/reports"
)

// decorated reports whether a file is a terminal that wants colour and movement.
func decorated(f *os.File) bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(f.Fd()))
}

func (s *settings) reportOptions() reports.Options {
	return reports.Options{Color: decorated(os.Stdout), Verbose: s.verbose, Version: version()}
}

// report writes the result, and returns the exit code that it calls for.
func (s *settings) report(result *planguard.Result) error {
	result.Provenance.Command, result.Provenance.Inputs = s.command, slices.Concat(result.Provenance.Inputs, s.config)
	out := bufio.NewWriter(os.Stdout)
	if err := reports.Write(out, s.format, result, s.reportOptions()); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	if s.sarif != "" {
		var sarif bytes.Buffer
		if err := reports.Write(&sarif, "sarif", result, s.reportOptions()); err != nil {
			return err
		}
		if err := os.WriteFile(s.sarif, sarif.Bytes(), 0o666); err != nil {
			return err
		}
	}
	// A report for a program is often sent to a file, where nobody would see why the run broke.
	if s.format != "text" {
		for _, problem := range result.Problems {
			fmt.Fprintln(os.Stderr, "planguard:", reports.Clean(problem.String()))
		}
	}
	switch result.Status() {
	case planguard.Errored:
		return exitError
	case planguard.Failed:
		return exitFailed
	}
	return nil
}

// refuse returns an error in the settings. A program that waits for a report gets it as one.
func (s *settings) refuse(cmd *cobra.Command, err error) error {
	if s == nil || s.format == "text" && s.sarif == "" {
		return err
	}
	return s.report(&planguard.Result{Command: cmd.Name(), Problems: []planguard.Problem{textfile.NewProblem(".", err)}})
}

// commandLine writes a command for a shell, with those of its flags that keep
// accepts. It never repeats a database's URL.
func commandLine(cmd *cobra.Command, name string, args []string, keep func(flag string) bool) string {
	words := []string{"planguard", name}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !keep(flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case flag.Name == "database-url" || looksLikeConnection(value):
				words = append(words, "--"+flag.Name, "URL")
			case flag.Name == "directory":
				words = append(words, "-C", shellQuote(value))
			case flag.NoOptDefVal == "":
				words = append(words, "--"+flag.Name, shellQuote(value))
			case flag.NoOptDefVal == value:
				words = append(words, "--"+flag.Name)
			default:
				words = append(words, "--"+flag.Name+"="+shellQuote(value))
			}
		}
	})
	for _, arg := range args {
		words = append(words, shellQuote(arg))
	}
	return strings.Join(words, " ")
}

func shellQuote(word string) string {
	if word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// progressBar draws one line on a terminal's standard error.
type progressBar struct {
	mu    sync.Mutex
	drawn time.Time
}

// newProgress returns the function to report progress to, and one that clears the line.
func newProgress() (measure.Progress, func()) {
	if !decorated(os.Stdout) || !decorated(os.Stderr) {
		return nil, func() {}
	}
	return (&progressBar{}).draw, func() { fmt.Fprint(os.Stderr, "\r\x1b[K") }
}

func (b *progressBar) draw(what string, done, total int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.drawn) < 50*time.Millisecond && done > 0 {
		return
	}
	b.drawn = time.Now()
	// Wrapping is off while the line is drawn, so that a long one cannot spill.
	fmt.Fprint(os.Stderr, "\r\x1b[K\x1b[?7l"+reports.Progress(what, done, total)+"\x1b[?7h")
}
