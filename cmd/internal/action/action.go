package action

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/planguard/planguard/reports"
)

// Config is the process in which the Action runs.
type Config struct {
	// Executable is the planguard binary that runs the check.
	Executable string
	// Env holds the runner's variables and the inputs, as NAME=value.
	Env []string
	// Log is the job's log, from which the runner reads workflow commands.
	Log io.Writer
	// Sleep waits before a request is repeated. The default is the clock.
	Sleep func(context.Context, time.Duration) error
}

// Run runs the Action and returns the check's exit code. An error means that the
// step's files could not be written.
func Run(ctx context.Context, c Config) (int, error) {
	env := environment(c.Env)
	dir, err := os.MkdirTemp(env.get("RUNNER_TEMP"), "planguard-report-")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return exitError, err
	}
	report, sarif := filepath.Join(dir, "planguard.md"), filepath.Join(dir, "planguard.sarif")

	// What is logged here holds the user's text, which must not pass for a workflow command.
	resume := rand.Text()
	fmt.Fprintf(c.Log, "::stop-commands::%s\n", resume)
	in, err := readInputs(env)
	var out outcome
	if err != nil {
		out = broken(err.Error())
	} else {
		if err := fetchBase(ctx, env, in); err != nil {
			fmt.Fprintln(c.Log, "The base was not fetched:", err)
		}
		out = check(ctx, c, in, sarif)
	}
	fmt.Fprintf(c.Log, "\n%s\n::%s::\n", out.report, resume)

	if _, err := os.Stat(sarif); err != nil {
		sarif = ""
	}
	err = errors.Join(
		os.WriteFile(report, []byte(out.report), 0o644),
		appendTo(env.get("GITHUB_STEP_SUMMARY"), out.report),
		appendTo(env.get("GITHUB_OUTPUT"), output("result", string(out.status()))+output("exit-code", strconv.Itoa(out.code))+
			output("report", report)+output("sarif", sarif)),
	)
	// A cancelled job has no verdict, and a newer one may have commented already.
	if in.comment && ctx.Err() == nil {
		if err := publish(ctx, c, in, out); err != nil {
			annotate(c.Log, "warning", "The pull request's comment was not written: "+err.Error())
		}
	}
	switch out.code {
	case exitFailed:
		annotate(c.Log, "error", "The check failed. The job summary has the report.")
	case exitError:
		annotate(c.Log, "error", "Something could not be checked. The job summary has the report.")
	}
	return out.code, err
}

// output writes a step's output in the form that takes any value.
func output(name, value string) string {
	end := rand.Text()
	return name + "<<" + end + "\n" + value + "\n" + end + "\n"
}

// appendTo adds to one of the runner's files, if it has that file.
func appendTo(path, text string) error {
	if path == "" {
		return nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

func annotate(log io.Writer, level, message string) {
	fmt.Fprintf(log, "::%s title=planguard::%s\n", level, strings.NewReplacer("%", "%25", "\n", "%0A").Replace(reports.Clean(message)))
}
