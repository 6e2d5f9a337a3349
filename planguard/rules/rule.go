package rules

import (
	"slices"

	"github.com/planguard/planguard/planguard/judge"
)

// Rule is one kind of finding.
type Rule struct {
	ID    string
	Title string
	Help  string // plain text: when it fires, and why that matters
	Fix   string // the general remedy; a finding may have a more exact one
	// Severity is that of the rule's findings, or their highest if Scaled.
	Severity judge.Severity
	// Scaled is set when severity follows the share of the statement's work.
	Scaled bool

	check func(*checker)
}

// The IDs of the rules whose evidence is not gathered when they are turned off.
const (
	BlocksQueries       = "blocks-queries"
	BreaksDeployedQuery = "breaks-deployed-query"
	BrokenDown          = "broken-down"
	HealedRegression    = "healed-regression"
	SlowsDeployedQuery  = "slows-deployed-query"
	ChangedResult       = "changed-result"
	GenericPlan         = "generic-plan"
	MissingStatistics   = "missing-statistics"
)

// All returns every rule.
func All() []Rule { return slices.Concat(planRules(), changeRules()) }

// planRules read one plan, and are not run without one.
func planRules() []Rule {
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
	}
}

// changeRules read what migrations did, or compare two measurements.
func changeRules() []Rule {
	return []Rule{
		blocksQueries(),
		breaksDeployedQuery(),
		slowsDeployedQuery(),
		healedRegression(),
		brokenDown(),
		migrationNeedsEmptyTable(),
		slowMigration(),
		unindexedForeignKey(),
		luringIndex(),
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

// Exists reports whether a rule has that ID.
func Exists(id string) bool {
	_, ok := Lookup(id)
	return ok
}
