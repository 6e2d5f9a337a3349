package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/internal/advice"
	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
)

// Input is what is known about one query or migration. A rule finds nothing
// where the fields that it reads are empty.
type Input struct {
	// Off lists the rules that the user turned off.
	Off []string

	Plan *plan.Plan
	// Catalog is nil for a captured plan.
	Catalog *pg.Catalog
	// Generated reports whether the table with that label holds generated rows,
	// which stand for a large table. It may be nil.
	Generated func(table string) bool
	// Secured lists the tables whose row-level security binds the query.
	Secured []string
	// Measured is set for a plan that planguard ran itself, with parallel workers and JIT switched off.
	Measured bool
	Hidden   []advice.HiddenScan
	// Pages is the statement's total, hidden work included, or 0 if unknown.
	Pages int64

	Limits judge.Limits
	// After is the measurement that has the Plan. Before is what it was judged
	// against, and Generic the same values under a generic plan that the server
	// can settle on.
	Before, After, Generic *measure.Measurement
	Harms                  []Harm
	Unanalyzed             []Unanalyzed

	// Rejection is set for a migration that failed on generated rows.
	Rejection *Rejection
	Rollout   Rollout
}

// Harm is a regression or a changed result, with the change that is blamed for it.
type Harm struct {
	Culprit judge.Culprit
	Blame   judge.Blame
}

// The shares of a statement's work from which a finding is of that severity.
const (
	mediumShare = 0.2
	highShare   = 0.5
)

const (
	// maxPerRule is how many findings one rule gives for one plan.
	maxPerRule = 3
	// maxCandidates is how many are collected to choose those from.
	maxCandidates = 50
)

// Check returns what the rules find, the most severe first.
func Check(in Input) []judge.Finding {
	c := &checker{in: in, plan: breakdown.New(in.Plan, in.Catalog, in.Generated)}
	c.plan.Secured = in.Secured
	rules := changeRules()
	if len(c.plan.Steps) > 0 {
		var pages, rows int64
		for _, h := range in.Hidden {
			pages, rows = pages+h.Pages, rows+h.Rows
		}
		c.plan.AddHidden(in.Pages, pages, rows)
		rules = All()
	}

	var all []judge.Finding
	for _, rule := range rules {
		if !slices.Contains(in.Off, rule.ID) {
			c.rule, c.found = rule, nil
			rule.check(c)
			slices.SortStableFunc(c.found, judge.BySeverity)
			// Each of a migration's statements needs its own fix.
			if in.Rollout.File == "" {
				c.found = c.found[:min(len(c.found), maxPerRule)]
			}
			all = append(all, c.found...)
		}
	}
	slices.SortStableFunc(all, judge.BySeverity)
	return all
}

// checker is what a rule reads and reports to.
type checker struct {
	plan  *breakdown.Plan
	in    Input
	rule  Rule
	found []judge.Finding
}

// report adds a finding of the current rule. If the rule is Scaled, share, the
// part of the statement's work at stake, sets its severity. An empty fix stands
// for the rule's general one.
func (c *checker) report(share float64, fix, format string, args ...any) {
	f := judge.Finding{Rule: c.rule.ID, Severity: c.rule.Severity, Message: fmt.Sprintf(format, args...), Fix: cmp.Or(fix, c.rule.Fix)}
	switch {
	case !c.rule.Scaled || share >= highShare:
	case share >= mediumShare:
		f.Severity = judge.Medium
	default:
		f.Severity = judge.Low
	}
	if !c.full() && !slices.Contains(c.found, f) {
		c.found = append(c.found, f)
	}
}

// reportAt adds a finding about a migration's statement.
func (c *checker) reportAt(file string, line int, fix, format string, args ...any) {
	c.found = append(c.found, judge.Finding{
		Rule: c.rule.ID, Severity: c.rule.Severity, Message: fmt.Sprintf(format, args...), Fix: cmp.Or(fix, c.rule.Fix), File: file, Line: line,
	})
}

// full reports whether the rule has maxCandidates findings, and may stop looking.
func (c *checker) full() bool { return len(c.found) >= maxCandidates }

// excused reports whether a scan wastes work only because its rows are
// generated, so that it would not on the real table.
func (c *checker) excused(a *breakdown.Access) bool {
	if !a.Generated {
		return false
	}
	_, excused := advice.Assess(c.plan, a)
	return excused
}

// estimated returns a suffix for a message whose figures were not measured.
func (c *checker) estimated() string {
	if c.plan.Executed {
		return ""
	}
	return " (estimated)"
}

// tableName returns what to call the table of an access.
func tableName(a *breakdown.Access) string {
	if a.Table == nil && len(a.Scans) > 1 {
		return fmt.Sprintf("%s (with %d more partitions)", a.Label, len(a.Scans)-1)
	}
	return a.Label
}

// sideName returns what to call one input of a join: the first table that it reads.
func sideName(step *breakdown.Step) string {
	for step.Access == nil && step.Outer != nil {
		step = step.Outer
	}
	if step.Access != nil {
		return step.Access.Label
	}
	return cmp.Or(step.CTE, step.Alias, step.Name())
}

// shorten cuts an expression for a message, and drops the schema of the
// functions with which planguard fixes the clock.
func shorten(expr string) string {
	const limit = 60
	runes := []rune(strings.ReplaceAll(expr, "_planguard.", ""))
	if len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return string(runes)
}
