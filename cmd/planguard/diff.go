package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/planguard/planguard/planguard"
)

func newDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Say what changed between two captured plans",
		Long: `Compares two files of EXPLAIN output, in any format that check reads. One of
them may be - for standard input. It exits with 1 if the second plan is worse.`,
		Example: "  planguard diff before.txt after.json",
		Args:    cobra.ExactArgs(2),
	}
	load := newSettings(cmd, verdictFlags, reportFlags)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := load(args)
		if err != nil {
			return s.refuse(cmd, err)
		}
		return s.report(planguard.Diff(".", args[0], args[1], os.Stdin, s.Policy()))
	}
	return cmd
}
