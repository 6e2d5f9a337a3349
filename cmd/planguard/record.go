package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
	"github.com/planguard/planguard/reports"
)

func newRecordCommand() *cobra.Command {
	var r query.Recording
	cmd := &cobra.Command{
		Use:   "record [flags] -- COMMAND...",
		Short: "Write down the SQL that a query builder or an ORM sends",
		Long: `Runs your tests, and writes the application's statements to a sorted file to
commit, which checks then find. The tests' connections need one line from
github.com/planguard/planguard/planguard/record. With --log, it reads a server's
log instead.

Statements from test code and migrations are left out, and no value is stored
that your code does not spell out.`,
		Example: "  planguard record -- go test ./...\n  planguard record --log postgresql.log",
	}
	load := newSettings(cmd, func(s *settings, f *pflag.FlagSet) {
		f.StringVar(&s.Migrations, "migrations", "", "the `DIR` of goose migrations (default: found)")
		f.StringVar(&s.Table, "goose-table", "", "the `NAME` of goose's version table")
	})
	cmd.Flags().StringArrayVar(&r.Logs, "log", nil, "read the statements in this PostgreSQL log `FILE`; may be repeated")
	cmd.Flags().StringVarP(&r.File, "output", "o", "", "write to `FILE` (default "+query.RecordedName+")")
	cmd.Flags().SetInterspersed(false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && len(r.Logs) == 0 {
			return errors.New("give a command, as in planguard record -- go test ./..., or --log FILE")
		}
		s, err := load(nil)
		if err != nil {
			return err
		}
		if len(args) > 0 {
			r.Command = exec.CommandContext(cmd.Context(), args[0], args[1:]...)
			r.Command.Stdin, r.Command.Stdout, r.Command.Stderr = os.Stdin, os.Stdout, os.Stderr
			r.Command.Cancel = func() error { return r.Command.Process.Signal(os.Interrupt) } // so that tests can clean up
			r.Command.WaitDelay = 10 * time.Second
		}
		summary, err := s.Record(cmd.Context(), r)
		if err != nil {
			return errors.New(textfile.NewProblem(".", err).String())
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), reports.Clean(strings.Join(summary, "\n")))
		return err
	}
	return cmd
}
