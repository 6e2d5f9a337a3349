package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"

	"github.com/planguard/planguard/migrate/scratch"
	"github.com/planguard/planguard/migrate/stats"
	"github.com/planguard/planguard/reports"
)

func newStatsCommand() *cobra.Command {
	var url string
	var options stats.CaptureOptions
	cmd := &cobra.Command{
		Use:   "stats -d URL",
		Short: "Capture a database's planner statistics, for --stats",
		Long: `Writes what pg_dump --statistics-only would, from PostgreSQL 15 and later. It
reads only catalogs, in a read-only transaction.

Statistics hold real values. Text-like ones are left out unless you ask for
them; what was kept is said on standard error.`,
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
			config, err := scratch.ParseURL(url)
			if err != nil {
				return err
			}
			conn, err := pgconn.ConnectConfig(cmd.Context(), &config.Config)
			if err != nil {
				return err
			}
			defer conn.Close(cmd.Context())
			summary, err := stats.Capture(cmd.Context(), conn, os.Stdout, options)
			if err == nil {
				fmt.Fprintln(os.Stderr, reports.Clean(summary.String()))
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&url, "database-url", "d", "", "the database at `URL`")
	cmd.Flags().BoolVar(&options.TextValues, "text-values", false, "keep the common values and histograms of text-like columns too")
	return cmd
}
