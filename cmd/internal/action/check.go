package action

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/reports"
)

// The exit codes of planguard, and of the Action.
const (
	exitPassed = 0
	exitFailed = 1
	exitError  = 2
)

// An outcome is a check's exit code and Markdown report.
type outcome struct {
	code   int
	report string
}

func (o outcome) status() planguard.Status {
	return [...]planguard.Status{planguard.Passed, planguard.Failed, planguard.Errored}[o.code]
}

// calledFor reports whether the outcome is worth a comment: it did not pass, or passed by what the branch has accepted.
func (o outcome) calledFor() bool {
	return o.code != exitPassed || strings.HasSuffix(o.report, reports.AcceptedMarker+"\n")
}

// broken is the outcome of a check that gave no verdict.
func broken(message string) outcome {
	var report strings.Builder
	// A strings.Builder takes every write.
	_ = reports.Write(&report, "md", &planguard.Result{Problems: []planguard.Problem{{Message: message}}}, reports.Options{})
	return outcome{exitError, report.String()}
}

// check runs planguard without a shell. Whatever does not end in both a report
// and one of planguard's exit codes is an error, never a pass.
func check(ctx context.Context, c Config, in inputs, sarif string) outcome {
	args := slices.Concat([]string{in.command, "--format=md", "--sarif=" + sarif}, in.flags, []string{"--"}, in.paths)
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, c.Executable, args...)
	cmd.Dir, cmd.Env = in.dir, childEnvironment(c.Env, in)
	cmd.Stdout, cmd.Stderr = &stdout, io.MultiWriter(&stderr, c.Log)
	// An interrupt lets the check stop its server.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second

	if info, err := os.Stat(in.dir); err != nil || !info.IsDir() {
		return broken(fmt.Sprintf("input working-directory: %s is not a folder", in.dir))
	}
	err := cmd.Run()
	code := cmd.ProcessState.ExitCode()
	if code >= exitPassed && code <= exitError && strings.HasPrefix(stdout.String(), reports.Marker) {
		return outcome{code, stdout.String()}
	}
	why := "planguard wrote no report"
	if err != nil {
		why += ": " + err.Error()
	}
	return broken(cmp.Or(lastError(stderr.String()), why))
}

// lastError returns the message with which planguard gave up.
func lastError(stderr string) string {
	const prefix = "\nplanguard: "
	stderr = "\n" + stderr
	if at := strings.LastIndex(stderr, prefix); at >= 0 {
		return strings.TrimSpace(stderr[at+len(prefix):])
	}
	return ""
}

// childEnvironment leaves out the inputs and the runner's tokens: a migration
// under ENVSUB can read any variable, and quote it in an error.
func childEnvironment(env environment, in inputs) []string {
	child := slices.DeleteFunc(append([]string{}, env...), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "INPUT_") || strings.HasPrefix(name, "ACTIONS_") ||
			name == "GITHUB_TOKEN" || name == "GH_TOKEN" || in.token != "" && value == in.token
	})
	if in.databaseURL != "" && in.command == "check" {
		child = append(child, "PLANGUARD_DATABASE_URL="+in.databaseURL)
	} else if in.databaseURL != "" {
		child = append(child, "PLANGUARD_SERVER_URL="+in.databaseURL)
	}
	if in.cacheDir != "" {
		child = append(child, "PLANGUARD_CACHE_DIR="+in.cacheDir, "PLANGUARD_SHARED_CACHE=true")
	}
	return child
}
