package rules

import "github.com/planguard/planguard/planguard/judge"

func slowsDeployedQuery() Rule {
	return Rule{
		ID:    SlowsDeployedQuery,
		Title: "A migration slows the release that is still running",
		Help: "The migration makes a deployed query worse that the branch has edited or removed. The new code is fine, " +
			"but the old release runs that query until the new one has replaced it.",
		Fix:      "Keep what the deployed query relies on until it is gone, and remove that in a later release.",
		Severity: judge.Medium,
		check:    findSlowedDeployed,
	}
}

func findSlowedDeployed(c *checker) {
	for _, i := range c.in.Rollout.Slowed {
		c.reportAt(c.in.Rollout.File, i.Line, i.Fix, "as deployed, %s", i.harm(""))
	}
}
