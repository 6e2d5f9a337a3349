package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/planguard/planguard/reports"
)

func (b *bench) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = b.dir
	cmd.Env = append(os.Environ(), "PLANGUARD_CACHE_DIR="+b.cache, "PLANGUARD_POSTGRES="+b.postgres)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

// exec runs a program, which must exit with one of the codes.
func (b *bench) exec(ctx context.Context, codes []int, program string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := b.command(ctx, program, args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if cmd.ProcessState == nil || !slices.Contains(codes, cmd.ProcessState.ExitCode()) {
		return nil, errors.Join(err, fmt.Errorf("want exit code %v: %s%s", codes, output[max(len(output)-1000, 0):], &stderr))
	}
	return output, nil
}

// report is the part of planguard's JSON report that shows that it did its job.
type report struct {
	Result   string
	Coverage struct{ Executed int }
	Queries  []struct{ Tables []struct{ Table string } }
}

// check runs planguard, and makes sure that it executed every query.
func (b *bench) check(ctx context.Context, code int, args ...string) error {
	output, err := b.exec(ctx, []int{code}, b.planguard, append(args, "--format", "json")...)
	if err != nil {
		return err
	}
	var r report
	if err := json.Unmarshal(output, &r); err != nil {
		return err
	} else if r.Coverage.Executed != len(r.Queries) {
		return fmt.Errorf("only %d of %d queries were executed", r.Coverage.Executed, len(r.Queries))
	}
	return nil
}

// pullRequest locks the project, adds the new migrations, and times their check.
func (b *bench) pullRequest(ctx context.Context, extras bool) error {
	if err := b.time("--update", func() error { return b.check(ctx, 0, "migrate-and-check", "--update") }); err != nil {
		return err
	}
	rival, err := b.startRival(ctx)
	if err != nil {
		return err
	}
	defer rival.close()
	if err := rival.timeChecks(ctx); err != nil {
		return err
	}

	baseOnly := b.cache + "-base"
	if err := os.Rename(b.cache, baseOnly); err != nil {
		return err
	}
	if err := os.CopyFS(filepath.Join(b.dir, "db/migrations"), os.DirFS(filepath.Join(b.dir, "next"))); err != nil {
		return err
	}
	for range b.runs {
		// A cold run has an empty cache, and pays for filling it.
		err := errors.Join(
			os.RemoveAll(b.cache),
			b.time(coldRun, func() error { return b.check(ctx, 1, "migrate-and-check") }),
			os.RemoveAll(b.cache),
			os.CopyFS(b.cache, os.DirFS(baseOnly)),
			b.time(cachedRun, func() error { return b.check(ctx, 1, "migrate-and-check") }),
			b.time(repeatedRun, func() error { return b.check(ctx, 1, "migrate-and-check") }),
			rival.timeLoop(ctx),
		)
		if err != nil {
			return err
		}
	}
	if !extras {
		return nil
	}
	variants := [][]string{{"--exhaustive"}, {"--prove"}, {"--all"}}
	for _, format := range reports.Formats() {
		variants = append(variants, []string{"--format=" + format})
	}
	for _, flags := range variants {
		if err := b.time("cached, "+flags[0], func() error {
			_, err := b.exec(ctx, []int{1}, b.planguard, append([]string{"migrate-and-check"}, flags...)...)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}
