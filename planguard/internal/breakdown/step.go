package breakdown

import (
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
)

// Plan is a plan with the rows and the work of each of its steps.
type Plan struct {
	Steps    []*Step // parents before their children
	Accesses []*Access
	Catalog  *pg.Catalog // may be nil
	// Secured lists the tables whose row-level security binds the statement. The caller sets it.
	Secured []string
	// Executed is false for an estimate; Timed is set when steps have times.
	Executed, Timed bool

	total float64 // the statement's work
}

// Step is a node in its context.
type Step struct {
	*plan.Node
	Parent *Step
	Below  []*Step // the children, subplans included
	// Outer and Inner are the first two children that are not subplans, or nil.
	Outer, Inner *Step
	// Subtree is this step and all below it, parents first.
	Subtree []*Step
	// These are as in [plan.Visit].
	Subplan, StopsEarly, EstimateCounts bool
	// Access is the reading of a table that this step is part of, or nil.
	Access *Access
	// Runs is how often the step is started. Parallel workers share a run.
	Runs float64
	// Returned is the number of rows that one run gives.
	Returned float64

	processes float64 // the leader and the workers that take part
	split     bool    // each process handles a different part of the rows
	fraction  float64 // the part of its rows that the planner expects to be asked for
	own, all  float64 // work, without and with the steps below
}

// New breaks a plan down. The catalog and generated, which tells by its label
// whether a table holds generated rows, may be nil.
func New(p *plan.Plan, cat *pg.Catalog, generated func(string) bool) *Plan {
	b := &Plan{Catalog: cat}
	var path []*Step
	for v := range p.Walk() {
		step := &Step{
			Node: v.Node, Subplan: v.Subplan, StopsEarly: v.StopsEarly, EstimateCounts: v.EstimateCounts,
			Runs: 1, processes: 1, fraction: 1,
		}
		if v.Depth > 0 {
			path[v.Depth-1].adopt(step)
		}
		path = append(path[:v.Depth], step)
		b.Steps = append(b.Steps, step)
		b.Timed = b.Timed || step.ActualTotalTime > 0
	}
	if len(b.Steps) == 0 {
		return b
	}
	for i, step := range slices.Backward(b.Steps) {
		end := i + 1
		for _, child := range step.Below {
			end += len(child.Subtree)
		}
		step.Subtree = b.Steps[i:end:end]
	}
	b.Executed = p.Analyzed()
	b.count(b.Steps[0])
	b.findAccesses(generated)
	b.divideWork()
	if b.Timed {
		b.total = max(b.total, p.ExecutionTime)
	}
	return b
}

func (s *Step) adopt(child *Step) {
	child.Parent, s.Below = s, append(s.Below, child)
	switch {
	case child.Subplan:
	case s.Outer == nil:
		s.Outer = child
	case s.Inner == nil:
		s.Inner = child
	}
}

// count works out the runs and rows of a step and of those below it.
func (b *Plan) count(step *Step) {
	rows := step.PlanRows * step.fraction
	if b.Executed {
		rows, step.Runs = step.ActualRows, 0
		if step.Executed() {
			step.Runs = max(step.ActualLoops/step.processes, 1)
		}
	}
	step.split = step.ParallelAware
	for _, child := range step.Below {
		child.estimateRuns()
		b.count(child)
		step.split = step.split || child.split && !child.Subplan && !step.Gathers()
	}
	step.Returned = step.PerRun(rows)
}

// estimateRuns works out how the planner expects a step to be driven by its parent.
func (s *Step) estimateRuns() {
	p := s.Parent
	s.Runs, s.processes, s.fraction = p.Runs, p.processes, p.fraction
	switch {
	case s.Relationship == "InitPlan" || s.Subplan && s.hashed():
		s.Runs, s.fraction = 1, 1
	case s.Subplan:
		s.Runs, s.fraction = p.Runs*max(p.PlanRows*p.fraction, 1), 1
	case p.Gathers() && p.Executed():
		s.processes = max(s.ActualLoops/p.ActualLoops, 1)
	case p.Gathers():
		s.processes = float64(p.WorkersPlanned + 1)
	case p.Type == "Limit":
		// The cost tells how far it reads, OFFSET included.
		if run := s.TotalCost - s.StartupCost; run > 0 {
			s.fraction = min(1, max((p.TotalCost-s.StartupCost)/run, p.PlanRows/max(s.PlanRows, 1)))
		}
	case p.Type == "Materialize":
		s.Runs = 1
	case p.Type == "Nested Loop" && s == p.Inner:
		s.Runs, s.fraction = p.Runs*max(p.Outer.Returned, 1), 1
	}
	switch {
	case !s.StopsEarly:
		s.fraction = 1
	case s.Subplan && s.PlanWidth == 0:
		// A subquery without columns is an EXISTS.
		s.fraction = 1 / max(s.PlanRows, 1)
	}
}

// hashed reports whether a subplan is run once, into a hash table.
func (s *Step) hashed() bool {
	p := s.Parent
	for _, cond := range []string{p.Filter, p.JoinFilter, p.HashCond} {
		if strings.Contains(cond, "hashed "+s.SubplanName+")") {
			return true
		}
	}
	return false
}

// PerRun turns a figure that the plan gives per loop into one per run.
func (s *Step) PerRun(perLoop float64) float64 {
	if s.split {
		return perLoop * s.processes
	}
	return perLoop
}

// Time returns the milliseconds spent in and below the step over all its
// loops. Below a Gather, that adds up the workers' time.
func (s *Step) Time() float64 { return s.ActualTotalTime * s.ActualLoops }

// Gathers reports whether the step collects the rows of parallel workers.
func (s *Step) Gathers() bool { return s.Type == "Gather" || s.Type == "Gather Merge" }

// Joins reports whether the step is a join with both of its inputs.
func (s *Step) Joins() bool { return s.IsJoin() && s.Inner != nil }

// PassesThrough reports whether the step only passes on the rows of its input.
func (s *Step) PassesThrough() bool {
	switch s.Type {
	case "Hash", "Sort", "Incremental Sort", "Materialize", "Memoize", "Gather", "Gather Merge", "Result":
		return true
	}
	return false
}

// Source returns the first step at or below s that does more than relay rows.
func (s *Step) Source() *Step {
	for s.PassesThrough() && s.Outer != nil {
		s = s.Outer
	}
	return s
}
