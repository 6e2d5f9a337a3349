package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/reports"
)

func newInitCommand() *cobra.Command {
	var migrations string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a planguard.yaml from what the project holds",
		Long: `Finds the migrations, queries and seeds, writes them into a short commented
config, and says what a check will not cover. It needs no database, and never
replaces a config. Most projects need no config at all.`,
		Example: "  planguard init\n  planguard init --migrations services/billing/migrations",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s := &settings{}
			s.Migrations = migrations
			found, err := s.Layout()
			if err != nil {
				return err
			}
			s.Located = &found
			gaps, err := s.Gaps()
			if err != nil {
				return err
			}
			file, err := os.OpenFile(s.configPath(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s exists already", s.configPath())
			} else if err != nil {
				return err
			}
			_, err = file.WriteString(configText(found))
			if err := errors.Join(err, file.Close()); err != nil {
				return err
			}
			lines := slices.Concat(found.Found, []string{"", "Wrote " + configName + ". Not covered:"})
			for _, gap := range gaps {
				lines = append(lines, "  - "+gap)
			}
			lines = append(lines, "", "Next: planguard migrate-and-check --update")
			_, err = fmt.Fprintln(cmd.OutOrStdout(), reports.Clean(strings.Join(lines, "\n")))
			return err
		},
	}
	cmd.Flags().StringVar(&migrations, "migrations", "", "the `DIR` of goose migrations, where there are several")
	return cmd
}

func configText(found migrate.Layout) string {
	paths, _ := yaml.Marshal(struct { // strings always marshal
		Migrations string
		Queries    []string
		Seeds      string `yaml:",omitempty"`
		Table      string `yaml:"goose_table,omitempty"`
	}{found.Migrations, slices.Concat(found.Queries, found.Go.Paths), found.Seeds, found.Table})
	beside := reports.Clean(strings.ReplaceAll(path.Dir(found.Migrations), "\n", " "))
	return "# planguard's settings. Most flags can be keys here; flags and PLANGUARD_* variables win.\n" + string(paths) + `
# setup: ` + path.Join(beside, "setup.sql") + `   # roles, extensions and tables that goose does not make
# migrate_command: [go, run, ./cmd/migrate, -url, "{url}", -up-to, "{version}"]   # for Go migrations that do not register with goose
# fail_on: high   # fail on findings too, not only on regressions
# role: app   # run the queries as the application does

# tables:
#   orders:
#     rows: 50000
#     columns:
#       reference: "'REF-' || n"   # SQL over the row number n

# overrides:
#   GetOrder:
#     values: {id: 42}
#   NightlyReport:
#     skip: it reads everything on purpose
`
}
