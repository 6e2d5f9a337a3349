package rules

import (
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/plan"
)

func luringIndex() Rule {
	return Rule{
		ID:    "luring-index",
		Title: "The planner may leave a good index for a new one",
		Help: "The query's index is still there, but for some values the planner prefers a new one that only filters " +
			"where the old one narrowed, such as an index on a time for ORDER BY with LIMIT. That is fast while matching " +
			"rows come soon, and reads most of the table when they do not.",
		Fix:      "Put the query's equality columns first in the new index, or make it partial so that this query cannot use it.",
		Severity: judge.High,
		check:    findLures,
	}
}

func findLures(c *checker) {
	if c.in.After == nil {
		return
	}
	for _, lure := range c.in.After.Lures {
		when := ""
		if lure.When != "" {
			when = ", " + lure.When
		}
		c.reportAt(lure.File, lure.Line, "", "the planner leaves %s for the new %s, which filters where that narrowed: rows read %s → %s%s",
			lure.Left, lure.Index, plan.Number(float64(lure.Without)), plan.Number(float64(lure.With)), when)
	}
}
