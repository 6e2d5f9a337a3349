package rules

import "github.com/planguard/planguard/planguard/judge"

func breaksDeployedQuery() Rule {
	return Rule{
		ID:    BreaksDeployedQuery,
		Title: "A migration breaks the release that is still running",
		Help: "After the migration a deployed query fails, or returns other columns or types than its code expects. " +
			"The branch may have edited or removed that query, but the old release runs until the new one has replaced it.",
		Fix:      "Expand, then contract: add the new form now, deploy the code that uses it, and remove the old form in a later release.",
		Severity: judge.High,
		check:    findBrokenDeployed,
	}
}

func findBrokenDeployed(c *checker) {
	for _, i := range c.in.Rollout.Broken {
		c.reportAt(c.in.Rollout.File, i.Line, i.Fix, "as deployed, %s", i.harm(""))
	}
}
