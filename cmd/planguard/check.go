package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/textfile"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [-d URL] PATH...",
		Short: "Check captured plans, or queries on a live database, against the lock",
		Long: `Without -d, reads EXPLAIN output from files, folders or standard input (-), in
any of PostgreSQL's formats, bare or as psql, logs and Markdown wrap it.

With -d, runs SQL files, or the SQL in Go code, on that database, each query in a
READ ONLY transaction that is rolled back. Writes are only estimated, unless you
give --allow-dml.`,
		Example: `  planguard check plans/ --fail-on high
  psql -c 'EXPLAIN (ANALYZE, BUFFERS) SELECT ...' | planguard check -
  planguard check -d postgres://app@staging/shop db/queries --lock staging.lock --update`,
	}
	load := newSettings(cmd, liveFlags, lockFlags, verdictFlags, reportFlags, measureFlags)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := load(args)
		if err != nil {
			return s.refuse(cmd, err)
		}
		result, err := s.check(cmd.Context())
		if err != nil {
			result.Problems = append(result.Problems, textfile.NewProblem(".", err))
		}
		result.Accept = updateHint(cmd, cmd.Name(), args, result)
		return s.report(result)
	}
	return cmd
}

// check returns a result even with an error.
func (s *settings) check(ctx context.Context) (*planguard.Result, error) {
	failed := &planguard.Result{Command: "check"}
	var project migrate.Layout
	if len(s.Queries) == 0 {
		if s.Server.URL == "" {
			return failed, errors.New("name the plans to check, or give a database for the project's queries with -d")
		}
		var err error
		if project, err = migrate.FindQueries("."); err != nil {
			return failed, err
		}
		s.Queries = project.Queries
	}
	locked, path, err := lock.Open(".", s.Lock, s.Update)
	if err != nil {
		return failed, err
	}

	progress, finish := newProgress()
	defer finish()
	cfg := planguard.CheckConfig{
		Selection: planguard.Selection{
			Dir: ".", Root: textfile.Absolute(path, ".."), Paths: s.Queries, Go: project.Go,
			Whole: !s.Partial, Defaults: s.Defaults, PerQuery: s.PerQuery,
		},
		Policy: s.Policy(), Prove: s.Prove, Stdin: os.Stdin, Baselines: locked.Baselines(judge.Live),
		Options: planguard.Options{Timeout: s.Timeout, Jobs: s.Jobs, NoAnalyze: s.NoAnalyze, AllowDML: s.allowDML, Progress: progress},
	}
	if s.Server.URL != "" {
		config, err := pg.ParseURL(s.Server.URL)
		if err != nil {
			return failed, err
		}
		cfg.Database = &config.Config
	}
	result := planguard.Check(ctx, cfg)
	result.Found, result.Provenance.Inputs = project.Found, append(result.Provenance.Inputs, locked.Source...)
	if s.Update && len(result.Problems) == 0 {
		if err := lock.Refuse(result); err != nil {
			return result, err
		}
		if err := lock.Update(ctx, path, func(f *lock.File) { f.Accept(result) }); err != nil {
			return result, err
		}
		result.Updated = textfile.Relative(".", path)
	}
	return result, nil
}
