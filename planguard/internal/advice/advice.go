package advice

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
)

// Input is what is known about one query.
type Input struct {
	Plan *plan.Plan
	// SQL is the query's text, with its parameters as placeholders. A plan shows
	// parameters as constants, so only a constant found here may go into a
	// partial index's predicate.
	SQL string
	// Catalog is nil for a captured plan. Existing indexes and column types are
	// then known only as far as the plan shows them.
	Catalog *pg.Catalog
	Hidden  []HiddenScan
	// Before is the locked plan, or nil.
	Before  *plan.Plan
	Removed []Removed
	// Regressed says that the query has become worse, so that a smaller saving
	// is worth an index.
	Regressed bool
	// Generated reports whether the table with that label holds generated rows,
	// which stand for a large table. It may be nil.
	Generated func(table string) bool
	// Secured lists the tables whose row-level security binds the query.
	Secured []string
}

// HiddenScan sums the sequential scans of one table that happened inside
// triggers, foreign-key checks or functions, and so are not in the plan.
type HiddenScan struct {
	Table              string // as [pg.Label] spells it
	Scans, Rows, Pages int64
}

// Removed is an index that the locked plan used and that a migration dropped
// or redefined.
type Removed struct {
	Table      string // as [pg.Label] spells it
	Name       string
	Definition string // its former CREATE INDEX statement
}

// ForeignKey is a foreign key of the referencing table.
type ForeignKey struct {
	Table      string // as [pg.Label] spells it
	Constraint string
	Columns    []string
}

const (
	maxSuggestions = 5
	// maxAccesses bounds the work on a plan with very many bad scans.
	maxAccesses = 20
	// minShare is the part of a statement's work below which a scan is left
	// alone, unless the query regressed.
	minShare = 0.05
)

// adviser collects the suggestions for one query.
type adviser struct {
	in        Input
	breakdown *breakdown.Plan
	queryText *queryText
	indexes   map[string][]index // by table, the existing and the suggested
	out       []Suggestion
}

func newAdviser(in Input, s *breakdown.Plan) *adviser {
	sql := in.SQL
	if sql == "" && in.Plan != nil {
		sql = in.Plan.QueryText
	}
	return &adviser{in: in, breakdown: s, queryText: &queryText{sql: sql}, indexes: map[string][]index{}}
}

// Suggest returns up to five ways to make a query cheaper: removed indexes
// first, then by the work at stake.
func Suggest(in Input) []Suggestion {
	ad := newAdviser(in, breakdown.New(in.Plan, in.Catalog, in.Generated))
	ad.breakdown.Secured = in.Secured
	ad.restoreRemoved()
	ad.adviseHiddenScans()

	var costly []*breakdown.Access
	share := func(a *breakdown.Access) float64 { return ad.breakdown.Share(a.Scans...) }
	for _, a := range ad.breakdown.Accesses {
		if ad.wasteful(a) {
			costly = append(costly, a)
		}
	}
	slices.SortStableFunc(costly, func(a, b *breakdown.Access) int { return cmp.Compare(share(b), share(a)) })
	for _, a := range costly[:min(len(costly), maxAccesses)] {
		ad.advise(a)
	}
	ad.explainUnpruned()
	ad.explainLateFilters()
	return ad.out[:min(len(ad.out), maxSuggestions)]
}

// Assess says, for package rules, what an index could do for a scan. It is
// indexable if a new index would serve it. It is excused if the planner passed
// over an index that fits, or if it keeps few rows only because of how they
// were generated. It is neither if no index fits its conditions as written.
func Assess(p *breakdown.Plan, a *breakdown.Access) (indexable, excused bool) {
	o := newAdviser(Input{Catalog: p.Catalog}, p).advise(a)
	return o == needsIndex, o == hasExcuse
}

// An outlook is one of the three answers of [Assess].
type outlook int

const (
	noIndexFits outlook = iota
	hasExcuse
	needsIndex
)

// add records a suggestion, unless an earlier one makes it redundant.
func (ad *adviser) add(s Suggestion) {
	// Leave out an index that only adds keys to one that is being restored.
	if s.Restores == "" && slices.ContainsFunc(ad.out, func(earlier Suggestion) bool {
		return earlier.Restores != "" && strings.HasPrefix(s.SQL, strings.TrimSuffix(earlier.SQL, ")")+",")
	}) {
		return
	}
	if !slices.Contains(ad.out, s) {
		ad.out = append(ad.out, s)
	}
}
