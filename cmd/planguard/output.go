package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/planguard/planguard/planguard"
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

// acceptCommand returns the command line that writes this run's plans into the
// lock. It never repeats a database's URL.
func acceptCommand(cmd *cobra.Command, name string, args []string) string {
	words := []string{"planguard", name}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch flag.Name {
		case "database-url":
			words = append(words, "-d", "URL")
		case "directory", "config", "lock", "migrations", "goose-table", "setup", "seeds", "stats", "rows", "postgres", "to":
			words = append(words, "--"+flag.Name, shellQuote(flag.Value.String()))
		case "no-analyze", "allow-dml":
			words = append(words, "--"+flag.Name)
		}
	})
	for _, arg := range args {
		words = append(words, shellQuote(arg))
	}
	return strings.Join(append(words, "--update"), " ")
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
func newProgress() (planguard.Progress, func()) {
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
