package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/reports"
	"github.com/planguard/planguard/watch"
)

func newWatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch [QUERY_PATH...]",
		Short: "Check again whenever a migration, query or seed is saved",
		Long: `Runs migrate-and-check, keeps the scratch server, and after each save redoes only
what that save made stale. The verdict is always that of a fresh run.

On a terminal, r reruns, a accepts the plans into the lock, j and k scroll, and
q quits. In a pipe, it prints one report for each run.`,
		Example: "  planguard watch\n  planguard watch --poll --format json db/queries",
	}
	load := newSettings(cmd, watchFlags, lockFlags, verdictFlags, historyFlags, reportFlags, serverFlags, projectFlags, measureFlags)
	_ = cmd.Flags().MarkHidden("update") // the flag is there
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := load(args)
		if err != nil {
			return err
		} else if s.Update {
			return errors.New("watch does not take --update; press a to accept the plans")
		}
		ctx, quit := context.WithCancel(cmd.Context())
		defer quit()
		cfg := watch.Config{Dir: ".", Poll: s.poll, Files: []string{s.configPath(), configName, "planguard.yml"}}
		adjust := func(*settings) {}

		if s.format == "text" && term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("TERM") != "dumb" {
			screen, err := openScreen(s.reportOptions(), quit)
			if err != nil {
				return err
			}
			defer screen.close()
			go screen.followSize(ctx)
			cfg.Commands, cfg.Started, cfg.Finished = screen.commands, screen.started, screen.finished
			adjust = func(s *settings) { s.Progress, s.Server.Log = screen.progress, screen.log }
		} else {
			cfg.Started = func(changed []string) { fmt.Fprintln(os.Stderr, "planguard:", checking(changed)) }
			cfg.Finished = func(o watch.Outcome) {
				o.Result.Accept = acceptHint(cmd, args, o.Result)
				if err := s.report(o.Result); err != nil && !errors.As(err, new(exitCode)) {
					quit() // nobody reads the reports any more
				}
				for _, change := range o.Changes {
					fmt.Fprintln(os.Stderr, "planguard:", reports.Clean(change.String()))
				}
				fmt.Fprintf(os.Stderr, "planguard: %s in %s; watching\n", o.Result.Status(), o.Elapsed.Round(time.Millisecond))
			}
		}
		cfg.Load = func() (migrate.Config, error) {
			s, err := load(args)
			if err != nil {
				return migrate.Config{}, err
			}
			adjust(s)
			return s.Config, nil
		}
		// Without this, a closed pipe would end the process before it has cleaned up.
		signal.Ignore(syscall.SIGPIPE)
		return watch.Run(ctx, cfg)
	}
	return cmd
}

// checking says why a check has started.
func checking(changed []string) string {
	const most = 3
	switch {
	case len(changed) == 0:
		return "checking"
	case len(changed) > most:
		changed = append(changed[:most:most], fmt.Sprintf("%d more", len(changed)-most))
	}
	return reports.Clean("checking after a change to " + strings.Join(changed, ", "))
}
