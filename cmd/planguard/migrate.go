package main

import (
	"github.com/spf13/cobra"

	"github.com/planguard/planguard/migrate"
)

func newMigrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate-and-check [QUERY_PATH...]",
		Short: "Apply the migrations to a scratch database, and check every query after each",
		Long: `Applies the locked migrations to a scratch database, fills it with rows, then
applies each new migration and checks every query against the lock. A failure
names the migration that caused it.

Migrations and queries are found from sqlc's config or the folder layout. With
no lock, each migration is judged against the one before.`,
		Example: `  planguard migrate-and-check --update
  planguard migrate-and-check --format md --sarif planguard.sarif
  planguard migrate-and-check --migrations db/migrations db/queries --prove`,
	}
	load := newSettings(cmd, lockFlags, verdictFlags, historyFlags, reportFlags, serverFlags, projectFlags, measureFlags)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := load(args)
		if err != nil {
			return s.refuse(cmd, err)
		}
		progress, finish := newProgress()
		s.Progress = progress
		result := migrate.Check(cmd.Context(), s.Config)
		finish()
		result.Accept = acceptHint(cmd, args, result)
		return s.report(result)
	}
	return cmd
}
