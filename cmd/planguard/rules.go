package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/planguard/planguard/planguard/rules"
)

func newRulesCommand() *cobra.Command {
	var ids []string
	for _, rule := range rules.All() {
		ids = append(ids, rule.ID)
	}
	return &cobra.Command{
		Use:       "rules [RULE]",
		Short:     "List the findings that planguard can raise, or explain one",
		Example:   "  planguard rules\n  planguard rules selective-seq-scan",
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		ValidArgs: ids,
		RunE: func(cmd *cobra.Command, args []string) error {
			out := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, rule := range rules.All() {
				if len(args) == 0 {
					fmt.Fprintf(out, "%s\t%s\t%s\n", rule.ID, rule.Severity, rule.Title)
				} else if args[0] == rule.ID {
					fmt.Fprintf(out, "%s: %s\n\n%s\n\nFix: %s\n", rule.ID, rule.Title, rule.Help, rule.Fix)
				}
			}
			return out.Flush()
		},
	}
}
