package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/reports"
)

func newStatsCommand() *cobra.Command {
	var url string
	var options migrate.CaptureOptions
	cmd := &cobra.Command{
		Use:   "stats -d URL",
		Short: "Capture a database's planner statistics, for --stats",
		Long: `Writes what pg_dump --statistics-only would, from PostgreSQL 15 and later. It
reads only catalogs, in a read-only transaction.

Statistics hold real values. All but those of booleans and enums are left out
unless you ask for them; what was kept is said on standard error.`,
		Example: "  planguard stats -d postgres://reader@replica/shop > db/production.stats",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("stats takes no arguments; give the database with -d")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if url = cmp.Or(url, os.Getenv("PLANGUARD_DATABASE_URL")); url == "" {
				return errors.New("give the database with -d or PLANGUARD_DATABASE_URL")
			}
			summary, err := migrate.CaptureStatistics(cmd.Context(), url, os.Stdout, options)
			if err == nil {
				fmt.Fprintln(os.Stderr, reports.Clean(summary))
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&url, "database-url", "d", "", "the database at `URL`")
	cmd.Flags().BoolVar(&options.RealValues, "real-values", false, "keep the common values and histograms of every column")
	cmd.Flags().BoolVar(&options.RealValues, "text-values", false, "the same as --real-values")
	return cmd
}
