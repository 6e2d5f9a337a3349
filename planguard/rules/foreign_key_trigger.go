package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/plan"
)

func foreignKeyTrigger() Rule {
	return Rule{
		ID:    "foreign-key-trigger",
		Title: "Foreign-key checks dominate a write",
		Help: "Looking for the rows that refer to a deleted or changed row took at least 20% of the statement's " +
			"work. Without an index on the referencing columns, each such row costs a scan of the referencing " +
			"table.",
		Fix:      "Index the foreign key's columns in the referencing table.",
		Severity: judge.High,
		Scaled:   true,
		check:    findForeignKeyTriggers,
	}
}

// An indexed check takes some hundredths of a millisecond, and the first in a
// session up to a few milliseconds.
const (
	minTriggerTime = 5.0 // ms in all
	minCallTime    = 0.5 // ms
)

func findForeignKeyTriggers(c *checker) {
	if c.plan.Timed && len(c.in.Hidden) == 0 {
		c.timedTriggers()
		return
	}
	for _, key := range slices.DeleteFunc(c.unindexedKeys(), c.newlyScanned) {
		fix := fmt.Sprintf("Index %s (%s).", key.Table, strings.Join(key.Columns, ", "))
		if !c.plan.Executed {
			c.report(mediumShare, fix, "foreign key %s has no index, so %s would be scanned for each deleted row", key.Constraint, key.Table)
		}
		for _, h := range c.in.Hidden {
			share := c.plan.HiddenShare(h.Pages, h.Rows)
			if h.Table == key.Table && share >= mediumShare && breakdown.Large(float64(h.Rows), c.in.Generated != nil && c.in.Generated(h.Table)) {
				c.report(share, fix, "checking foreign key %s scans %s, reading %s", key.Constraint, key.Table, breakdown.Rows(float64(h.Rows)))
			}
		}
	}
}

func (c *checker) timedTriggers() {
	total := c.in.Plan.ExecutionTime
	if total == 0 { // auto_explain gives none
		total = c.plan.Steps[0].Time()
		for _, t := range c.in.Plan.Triggers {
			total += t.Time
		}
	}
	for _, t := range c.in.Plan.Triggers {
		if c.looksForReferrers(t) && t.Time >= minTriggerTime && t.Time >= minCallTime*t.Calls && t.Time >= mediumShare*total {
			c.report(t.Time/total, "", "checking foreign key %s took %s ms of %s", t.Constraint, breakdown.Count(t.Time), breakdown.Count(total))
		}
	}
}

// looksForReferrers tells a foreign key's trigger on the referenced table from
// the one on the referencing table, whose lookup always has an index.
func (c *checker) looksForReferrers(t plan.Trigger) bool {
	if t.Name != "" {
		return strings.HasPrefix(t.Name, "RI_ConstraintTrigger_a_")
	}
	return t.Constraint != "" && c.plan.Steps[0].Operation != "Insert"
}
