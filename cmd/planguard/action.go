package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/planguard/planguard/cmd/internal/action"
)

// newActionCommand is the step that action.yml runs. It takes everything from
// the environment, so that no input passes through a shell.
func newActionCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "action",
		Short:  "Run as the GitHub Action",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			code, err := action.Run(cmd.Context(), action.Config{Executable: self, Env: os.Environ(), Log: cmd.OutOrStdout()})
			if err != nil || code == 0 {
				return err
			}
			return exitCode(code)
		},
	}
}
