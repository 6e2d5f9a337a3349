package rules

import "github.com/planguard/planguard/planguard/judge"

func brokenDown() Rule {
	return Rule{
		ID:    BrokenDown,
		Title: "A migration cannot be rolled back",
		Help: "The migration's Down section fails, or leaves a deployed query broken or worse than it was before the Up. " +
			"That shows only in an emergency. A migration without a Down section, or whose Down raises an exception of its own, is no finding.",
		Fix:      "Make the Down restore all that the Up removes or changes, or leave it out.",
		Severity: judge.Medium,
		check:    findBrokenDown,
	}
}

func findBrokenDown(c *checker) {
	r := c.in.Rollout
	if f := r.DownFailure; f != nil {
		c.reportAt(r.File, f.Line, "Correct the Down, or leave it out if the migration cannot be undone.", "its Down fails: %s", f.Message)
	}
	for _, i := range r.Down {
		c.reportAt(r.File, i.Line, i.Fix, "%s", i.harm(" after its Down"))
	}
}
