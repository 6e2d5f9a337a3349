package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/planguard/textfile"
	"github.com/planguard/planguard/reports"
)

func newResolveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resolve",
		Short: "Resolve a merge conflict in the lock",
		Long: `Merges the two sides of the lock entry by entry. It measures nothing, so it
accepts nothing that neither side had; the next check judges the merged state.`,
		Example: "  planguard resolve",
		Args:    cobra.NoArgs,
	}
	load := newSettings(cmd, func(s *settings, f *pflag.FlagSet) {
		f.StringVar(&s.Lock, "lock", "", "the lock `FILE` (default planguard.lock)")
	})
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := load(nil)
		if err != nil {
			return err
		}
		path, err := migrate.Resolve(cmd.Context(), s.Config)
		if err != nil {
			return errors.New(textfile.NewProblem(".", err).String())
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), reports.Clean("Resolved "+path+". Run the check, and then: git add "+shellQuote(path)))
		return err
	}
	return cmd
}
