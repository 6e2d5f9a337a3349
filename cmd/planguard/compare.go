package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planguard/planguard/migrate"
)

func newCompareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare --base SERVER --target SERVER [QUERY_PATH...]",
		Short: "Run the same migrations, rows and queries on two servers",
		Long: `The upgrade check. A SERVER is a major version, a folder of binaries, or the URL
of a server on which to create, then drop, a scratch database.

It fails when a query is worse on the target or returns other rows there. Costs
are not compared across major versions.`,
		Example: `  planguard compare --base 15 --target 18
  planguard compare --base 18 --target 18 --target-set random_page_cost=1.1 --timing`,
	}
	var sides [2]struct {
		server   string
		settings []string
	}
	for i, name := range []string{"base", "target"} {
		cmd.Flags().StringVar(&sides[i].server, name, "", "the "+name+" `SERVER`")
		cmd.Flags().StringArrayVar(&sides[i].settings, name+"-set", nil, "run the queries on the "+name+" with `NAME=VALUE`; may be repeated")
		_ = cmd.MarkFlagRequired(name) // the flag is there
	}
	load := newSettings(cmd, verdictFlags, reportFlags, projectFlags, measureFlags)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := load(args)
		if err != nil {
			return s.refuse(cmd, err)
		}
		var servers [2]migrate.Server
		for i, side := range sides {
			servers[i] = migrate.Server{Config: s.Server, Settings: map[string]string{}}
			if looksLikeConnection(side.server) || strings.Contains(side.server, "=") {
				servers[i].Config.URL = side.server
			} else {
				servers[i].Config.Postgres = side.server
			}
			for _, setting := range side.settings {
				name, value, ok := strings.Cut(setting, "=")
				if !ok {
					return fmt.Errorf("a setting is written NAME=VALUE, not %q", setting)
				}
				servers[i].Settings[name] = value
			}
		}
		progress, finish := newProgress()
		s.Progress = progress
		result := migrate.Compare(cmd.Context(), s.Config, servers[0], servers[1])
		finish()
		return s.report(result)
	}
	return cmd
}
