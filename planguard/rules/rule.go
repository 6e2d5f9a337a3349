package rules

import "slices"

// Rule is one kind of finding.
type Rule struct {
	ID    string
	Title string
	Help  string // plain text: when it fires, and why that matters
	Fix   string // the general remedy; a finding may have a more exact one
	// Severity is that of the rule's findings, or their highest if Scaled.
	Severity Severity
	// Scaled is set when severity follows the share of the statement's work.
	Scaled bool

	check func(*checker) // nil for a rule that is raised from a run's history
}

// All returns every rule: those that read one plan, then those that are raised
// from the history of a run.
func All() []Rule {
	return []Rule{
		selectiveSeqScan(),
		rowMisestimate(),
		sortSpill(),
		hashSpill(),
		repeatedInnerScan(),
		filteringIndexScan(),
		heapFetches(),
		lossyBitmap(),
		foreignKeyTrigger(),
		cartesianProduct(),
		workersNotLaunched(),
		jitOverhead(),
		forcedPlan(),

		healedRegression(),
		migrationNeedsEmptyTable(),
		slowMigration(),
		unindexedForeignKey(),
		missingStatistics(),
		genericPlan(),
		changedResult(),
	}
}

// Lookup returns the rule with that ID.
func Lookup(id string) (Rule, bool) {
	all := All()
	i := slices.IndexFunc(all, func(r Rule) bool { return r.ID == id })
	if i < 0 {
		return Rule{}, false
	}
	return all[i], true
}

// New returns a finding of the rule with that ID, one of this package's
// constants, with the rule's severity and general fix.
func New(id, message string) Finding {
	rule, _ := Lookup(id)
	return Finding{Rule: id, Severity: rule.Severity, Message: message, Fix: rule.Fix}
}
