// Command planguard says which goose migration regressed which query.
//
// This package only wires things together: it turns flags, the environment and
// planguard.yaml into a configuration, calls one library function, writes the
// Result as a report, and exits.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/planguard/planguard/reports"
)

// exitCode is an error that ends the program with that code, and says nothing more.
type exitCode int

const (
	exitFailed exitCode = 1
	exitError  exitCode = 2
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func main() {
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	args := hideSecrets(os.Args[1:])
	err := refuseMisplaced(args)
	if err == nil {
		root := newRootCommand()
		root.SetArgs(args)
		err = root.ExecuteContext(ctx)
	}
	stop()
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "planguard:", reports.Clean(withoutSecrets(err.Error(), args)))
		os.Exit(int(exitError))
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "planguard",
		Short: "Find the goose migration that regressed a query's plan",
		Long: `planguard applies your goose migrations to a scratch PostgreSQL database, checks
every query's plan against a committed lock after each one, and says which
migration regressed which query.

It exits with 0 if nothing failed, 1 if a query failed, and 2 if something could
not be checked.

Flags can also be set as PLANGUARD_<FLAG> or in planguard.yaml, except --update,
--reason, --real-values, --log, --output, and --base and --target with their
-set forms.`,
		Example: `  planguard migrate-and-check --update   # once; commit planguard.lock
  planguard migrate-and-check            # in CI
  planguard watch                        # while you work`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	var dir string
	root.PersistentFlags().StringVarP(&dir, "directory", "C", "", "run as if started in `DIR`")
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		if dir == "" {
			return nil
		}
		return os.Chdir(dir)
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		newMigrateCommand(), newAcceptCommand(), newWatchCommand(), newCheckCommand(), newDiffCommand(), newCompareCommand(),
		newRecordCommand(), newResolveCommand(), newStatsCommand(), newInitCommand(), newRulesCommand(), newActionCommand(),
	)
	return root
}

// version returns the module version that the go command stamped into the binary.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
