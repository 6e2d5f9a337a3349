package main

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
)

func newAcceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "accept NAME... --reason TEXT",
		Short: "Accept some queries' regressions or findings, and leave the others failing",
		Long: `Runs migrate-and-check, and writes into the lock only the entries of the named
queries, with the reason. The pull request's report shows both.

A NAME is a query's name or ID, or a migration's file for its findings. A rule's
name narrows it to that rule's findings. What no longer runs cannot be accepted.

It exits with 0 once the lock is written, whatever else still fails.`,
		Example: `  planguard accept OrdersByCustomer --reason "the join is intended"
  planguard accept ExportOrders selective-seq-scan --reason "runs once a night"`,
		Args: cobra.MinimumNArgs(1),
	}
	reason := cmd.Flags().String("reason", "", "the `TEXT` that tells a reviewer why")
	paths := cmd.Flags().StringArray("queries", nil, "a `PATH` of queries, in place of those that are found; may be repeated")
	load := newSettings(cmd, lockFlags, verdictFlags, historyFlags, reportFlags, serverFlags, projectFlags, measureFlags)
	_ = cmd.Flags().MarkHidden("update") // the flag is there
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		s, err := load(*paths)
		if err != nil {
			return s.refuse(cmd, err)
		}
		progress, finish := newProgress()
		s.Progress, s.command = progress, commandLine(cmd, cmd.Name(), names, func(string) bool { return true })
		result := migrate.Accept(cmd.Context(), s.Config, *reason, names...)
		finish()
		err = s.report(result)
		if result.Updated != "" && errors.As(err, new(exitCode)) {
			return nil
		}
		return err
	}
	return cmd
}

// shapesLock lists the flags without which a command would write other entries.
func shapesLock(flag string) bool {
	return slices.Contains([]string{"directory", "config", "database-url", "lock", "migrations", "goose-table", "setup", "seeds", "stats",
		"rows", "postgres", "to", "no-analyze", "allow-dml", "timeout"}, flag)
}

// updateHint returns the command that writes this run's plans into the lock, if that would accept anything.
func updateHint(cmd *cobra.Command, name string, args []string, r *planguard.Result) string {
	if !r.Updatable() {
		return ""
	}
	return commandLine(cmd, name, args, shapesLock) + " --update"
}

// acceptHint returns the command that accepts all that can be accepted of a run of migrate-and-check.
func acceptHint(cmd *cobra.Command, args []string, r *planguard.Result) string {
	// Beyond this many regressions, an update is the shorter command.
	const mostNames = 12
	fails := func(f judge.Finding) bool { return f.Fails(r.FailOn, r.FailOnNew) }
	uses := map[string]int{}
	for i := range r.Queries {
		uses[r.Queries[i].Name]++
	}
	var names []string
	findings := false
	for i := range r.Queries {
		if q := &r.Queries[i]; q.Status == planguard.Failed && q.Baseline != nil {
			name := q.Name
			if uses[name] > 1 || strings.HasPrefix(name, "-") {
				name = q.ID
			}
			names, findings = append(names, name), findings || slices.ContainsFunc(q.Findings, fails)
		}
	}
	for _, m := range r.Migrations {
		if slices.ContainsFunc(m.Findings, func(f judge.Finding) bool { return fails(f) && !m.Past }) {
			names, findings = append(names, path.Base(m.File)), true
		}
	}
	switch {
	case len(names) == 0 || len(r.Problems) > 0:
		return ""
	case len(names) > mostNames && !findings && r.Updatable():
		return updateHint(cmd, "migrate-and-check", args, r)
	}
	hint := commandLine(cmd, "accept", names, func(flag string) bool {
		return shapesLock(flag) || slices.Contains([]string{"since", "threshold", "min-pages", "strict", "fail-on", "fail-on-new", "check-rows"}, flag)
	})
	for _, arg := range args {
		hint += " --queries " + shellQuote(arg)
	}
	return hint + " --reason 'why'"
}
