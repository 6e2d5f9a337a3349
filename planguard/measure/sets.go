package measure

import (
	"context"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/internal/values"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
)

// Set names one of the sets of values that a query is measured with. Most are
// named after a table and a column; see [Measurement.When].
type Set string

// The sets that have fixed names.
const (
	// Main holds the values that were chosen to find a few rows.
	Main Set = ""
	// Unfiltered switches off the optional filters, such as "$3 IS NULL OR created_at > $3".
	Unfiltered Set = values.Unfiltered
	// Indexed has the main values, planned so that it shows which indexes could serve an empty table.
	Indexed Set = "indexed"
	// LargeTenant has the main values, and gives the settings that row-level security reads those of the largest tenant.
	LargeTenant Set = values.Large + "tenant"
)

// Large reports whether the set starts from a key that has many rows.
func (s Set) Large() bool { return strings.HasPrefix(string(s), values.Large) }

// frugalCosts make the planner take the path that reads the fewest rows. On a small
// table it would rightly scan for a large key, which says nothing of whether an
// index could serve that key in a large one.
func frugalCosts(set Set) map[string]string {
	costs := map[string]string{
		"seq_page_cost": "0.0001", "random_page_cost": "0.0001", "cpu_tuple_cost": "0.01", "cpu_index_tuple_cost": "0.005",
		"cpu_operator_cost": "0.00005", "max_parallel_workers_per_gather": "0",
	}
	if set == Indexed {
		costs["enable_seqscan"] = "off"
	}
	return costs
}

// profile measures the query with its other sets of values, given its outcome
// with the main one. A set that the server refuses is left out.
func (s *session) profile(ctx context.Context, at attempt, types []uint32, o Outcome) (Outcome, error) {
	main := o.Profile[0]
	if !s.db.opts.Scratch || at.repeats() || at.Fit != nil || main.Refusal != nil || s.conn.TxStatus() != 'I' {
		return o, nil
	}
	var sets []values.Set
	if len(at.Params) > 0 {
		var err error
		if sets, err = s.db.chooser.Sets(ctx, s.conn, s.request(at, types), describeMain(at, main)); err != nil {
			return o, err
		}
	}
	if slices.ContainsFunc(main.Tables, func(a Access) bool { return a.Planned && a.Empty }) {
		sets = append(sets, values.Set{Name: string(Indexed), Values: main.Values})
	}
	if at.Role == "" && main.Binding != nil && len(main.Binding.Bound) > 0 {
		sets = append(sets, values.Set{Name: string(LargeTenant), Values: main.Values})
	}
	// The user's own rows are evidence of what the planner will really do.
	at.frugal = !at.Estimate && !slices.ContainsFunc(main.Tables, func(a Access) bool { return a.Planned && !a.Generated && a.TableRows >= fewRows })
	at.noDigest, main.AllSets = true, !at.Estimate
	if at.writable {
		at.primed = s.likelyTables(at, slices.Concat(at.Last, o.Profile))
	}
	for _, set := range sets {
		// An estimate is judged by its cost, which another plan for a large key would change for no harm.
		if at.set, at.values = Set(set.Name), set.Values; at.Estimate && at.set != Unfiltered {
			continue
		}
		other, err := s.runOrEstimate(ctx, at)
		if err != nil {
			return o, err
		}
		if m := other.Profile.First(); m != nil {
			m.When = when(set, m)
			o.Profile, o.Relations = append(o.Profile, m), append(o.Relations, other.Relations...)
		}
	}
	slices.Sort(o.Relations)
	o.Relations = slices.Compact(o.Relations)
	return o, nil
}

// when words a set by the key that the plan searches by.
func when(set values.Set, m *Measurement) string {
	if b := m.Binding; b != nil && b.Large != "" {
		return "for a tenant that has " + plan.Number(float64(b.LargeRows)) + " " + b.Large
	}
	for _, scan := range m.Plan.Scans() {
		if len(scan.Columns) == 1 && set.ByColumn[scan.Columns[0]] != "" {
			return set.ByColumn[scan.Columns[0]]
		}
	}
	return set.When
}

// fewRows is the size below which a table that planguard did not fill says nothing of production's.
const fewRows = 1000

// runOrEstimate makes an attempt, and keeps the plan of one that times out.
func (s *session) runOrEstimate(ctx context.Context, at attempt) (Outcome, error) {
	o, err := s.run(ctx, at)
	if err == nil && o.Err != nil && o.Err.Code == pg.QueryCanceled {
		return s.estimate(ctx, at, o.Err)
	}
	return o, err
}

// repeat measures the task's last measurement again, with the same values and planner costs.
func (s *session) repeat(ctx context.Context, at attempt) (Outcome, error) {
	last := at.Last[0]
	at.set, at.values, at.frugal, at.noDigest = last.Set, last.Values, last.Frugal, true
	o, err := s.runOrEstimate(ctx, at)
	switch {
	case o.Err != nil && o.Err.Code == pg.ReadOnlySQLTransaction && !at.writable && s.db.mayWrite():
		return o, errWrites
	case o.Err != nil && !o.Err.Invalid() && !at.Estimate:
		o, err = s.estimate(ctx, at, o.Err)
	}
	if m := o.Profile.First(); m != nil {
		m.When = last.When
	}
	return o, err
}

func describeMain(at attempt, m *Measurement) values.Main {
	main := values.Main{Values: m.Values, Writes: at.Kind == query.Write || at.writable}
	planned := map[string]bool{}
	for n := range m.Plan.Nodes() {
		planned[n.Index] = true
		for _, index := range n.ConflictIndexes {
			planned[index] = true
		}
		main.StopsEarly = main.StopsEarly || n.Type == "Limit" || n.JoinType == "Semi" || n.JoinType == "Anti" ||
			n.Relationship == "SubPlan" || n.Relationship == "InitPlan"
	}
	for _, a := range m.Tables {
		for _, index := range a.Indexes {
			if !planned[index.Name] {
				main.Hidden, main.StopsEarly = append(main.Hidden, index.Name), main.StopsEarly || !main.Writes
			}
		}
	}
	return main
}
