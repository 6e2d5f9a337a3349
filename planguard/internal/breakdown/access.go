package breakdown

import (
	"strings"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
)

const (
	largeRows  = 10_000
	largePages = 1_000
	// A generated table stands for a large one, unless its keys or the config
	// kept it small.
	largeGenerated = 1_000
	// costPerRow turns a scan's cost into rows when nothing else gives the
	// table's size. It suits wide rows, so it errs on the small side.
	costPerRow = 0.05
)

// Access is one reading of a table: a scan, or like scans of its partitions.
type Access struct {
	Scans []*Step
	// Top is the scan, or the Append above the partitions' scans.
	Top *Step
	// Table is the root of the partition tree, or nil if it is unknown.
	Table *pg.Table
	// Label names Table, or else the relation of the first scan.
	Label      string
	Generated  bool
	Sequential bool
	Runs       float64
	// Read and Kept are the rows that one run examines and gives.
	Read, Kept float64
	// Size is the number of rows in the scanned relations, or 0 if unknown.
	Size float64

	pages float64 // of one run
}

// Large reports whether a table of that many rows is worth an index.
func Large(rows float64, generated bool) bool {
	return rows >= largeRows || generated && rows >= largeGenerated
}

// Large reports whether one run reads enough to matter, or would on the large
// table that a generated one stands for. A scan that is stopped early reads no
// more of a larger table.
func (a *Access) Large() bool {
	if a.Generated && (!a.Top.StopsEarly || a.Size > 0) {
		return Large(a.Read, true) && (!a.Top.StopsEarly || a.Read >= a.Size/2)
	}
	return Large(a.Read, false) || a.Sequential && a.pages >= largePages && a.Read >= largeGenerated
}

// Selective reports whether a sequential scan's own condition keeps under 5% of
// a large table.
func (a *Access) Selective() bool {
	return a.Sequential && a.Scans[0].Filter != "" && a.Large() && a.Kept < a.Read/20
}

// Repeated reports whether a sequential scan runs over and over to find a few
// rows each time. Rescanning a table of a page or two is as good as an index.
func (a *Access) Repeated() bool {
	return a.Sequential && a.Runs >= 2 && a.Kept < a.Read/10 &&
		(a.Large() || a.Read >= 200 && a.Read*a.Runs >= 10*largeRows)
}

// Filtering reports whether an index scan discards 90% of what it fetches.
// Lookups that fetch a row or two each cannot be improved, however many fail.
func (a *Access) Filtering() bool {
	discarded := a.Read - a.Kept
	return !a.Sequential && a.Scans[0].Filter != "" && discarded >= 0.9*a.Read && discarded >= 10 &&
		Large(10*discarded*a.Runs, a.Generated)
}

// ReadsFarInIndex reports whether an index scan reads far more pages than rows, as when
// its condition does not include the index's first column.
func (a *Access) ReadsFarInIndex() bool {
	return !a.Sequential && a.pages >= 25*float64(len(a.Scans)) && a.pages > 10*a.Read
}

// Join returns the join that the rows go straight into and its other input,
// or nils. It gives nils too if the join must keep the rows without a match.
func (a *Access) Join() (join, other *Step) {
	side := a.Top
	for side.Parent != nil && !side.Subplan && side.Parent.PassesThrough() {
		side = side.Parent
	}
	join = side.Parent
	if join == nil || side.Subplan || !join.Joins() {
		return nil, nil
	}
	outer := side == join.Outer
	switch join.JoinType {
	case "Full":
		return nil, nil
	case "Left", "Anti":
		if outer {
			return nil, nil
		}
	case "Right", "Right Anti":
		if !outer {
			return nil, nil
		}
	}
	if outer {
		return join, join.Inner
	}
	return join, join.Outer
}

// FeedsSelectiveJoin reports whether a large table is scanned for a join that wants only
// the few rows that match a small other side.
func (a *Access) FeedsSelectiveJoin() bool {
	if !a.Sequential || !a.Large() {
		return false
	}
	join, other := a.Join()
	if join == nil || other.Source().Returned > a.Read/100 {
		return false
	}
	// Without the catalog, an index may exist and a hash join simply be cheaper,
	// so the join must keep too few rows for that to be likely.
	return join.Returned < a.Kept/20 && (a.Table != nil || join.Returned < a.Read/500)
}

// DiscardedPairs returns the rows that a nested loop's condition rejects in all its
// runs, if that is 10 times what it keeps and a hash or an index would clearly
// do better, and else 0.
func (b *Plan) DiscardedPairs(join *Step) float64 {
	if join.Type != "Nested Loop" || join.JoinFilter == "" || !join.Joins() {
		return 0
	}
	outer, inner := join.Outer.Returned, join.Inner.Source().Returned
	discarded := join.PerRun(join.RemovedByJoinFilter)
	if !b.Executed && !join.Inner.StopsEarly {
		discarded = outer*inner - join.Returned
	}
	if min(outer, inner) < 2 || max(outer, inner) < 200 || inner < 20 ||
		discarded < 10*join.Returned || discarded*join.Runs < largeRows {
		return 0
	}
	return discarded * join.Runs
}

// siblings identifies scans that together read one partitioned table.
type siblings struct {
	top           *Step
	table         *pg.Table
	alias, filter string
	sequential    bool
}

// findAccesses groups the scans that ran into accesses.
func (b *Plan) findAccesses(generated func(string) bool) {
	groups := map[siblings]*Access{}
	for _, step := range b.Steps {
		sequential := step.Type == "Seq Scan"
		indexed := step.Type == "Index Scan" || step.Type == "Index Only Scan" || step.Type == "Bitmap Heap Scan"
		if !sequential && !indexed || step.Runs == 0 {
			continue
		}
		table := b.Relation(step)
		key := siblings{top: step, alias: plan.BaseAlias(step.Alias), sequential: sequential}
		label := pg.Label(step.Schema, step.Relation)
		if table != nil {
			key.table = b.Catalog.Root(table)
			label = key.table.String()
		}
		if table != key.table || table == nil && key.alias != step.Alias && step.Alias != step.Relation {
			key.top = step.outermostAppend()
			// VERBOSE puts each partition's own alias into its filter.
			key.filter = strings.ReplaceAll(step.Filter, step.Alias+".", "")
		}
		a := groups[key]
		if a == nil {
			a = &Access{Top: key.top, Table: key.table, Label: label, Sequential: sequential}
			a.Generated = generated != nil && generated(label)
			groups[key] = a
			b.Accesses = append(b.Accesses, a)
		}
		b.add(a, step, table)
	}
}

// outermostAppend returns the outermost Append that the scan is a member of, or the scan.
func (s *Step) outermostAppend() *Step {
	top := s
	for p := s.Parent; p != nil && !s.Subplan; s, p = p, p.Parent {
		if p.Type == "Append" || p.Type == "Merge Append" {
			top = p
		} else if p.Type != "Sort" {
			break
		}
	}
	return top
}

// Relation returns the table or partition that a step names, or nil.
func (b *Plan) Relation(step *Step) *pg.Table {
	if b.Catalog == nil {
		return nil
	}
	return b.Catalog.Find(step.Schema, step.Relation)
}

// add counts a scan of table, which may be nil, towards an access.
func (b *Plan) add(a *Access, scan *Step, table *pg.Table) {
	scan.Access = a
	a.Scans = append(a.Scans, scan)
	a.Runs = max(a.Runs, scan.Runs)
	a.Kept += scan.Returned
	size := 0.0
	if table != nil {
		size = max(table.Rows, 0)
	}
	a.Size += size

	read := scan.Returned
	switch {
	case b.Executed:
		read += scan.PerRun(scan.RemovedByFilter)
		a.pages += float64(scan.Pages()) / scan.Runs
		if a.Generated && a.Sequential && scan.Parent != nil && scan.Parent.Type == "Limit" && scan.fraction == 1 && scan.Returned > 0 && scan.Returned >= scan.PlanRows {
			// The LIMIT wanted every match. That it was met early is an accident of
			// the generated rows' order, so count the whole table.
			read = max(read, size)
		}
	case a.Sequential && size > 0:
		read = size * scan.fraction
	case a.Sequential && len(scan.Below) == 0:
		read = (scan.TotalCost - scan.StartupCost) / costPerRow * scan.fraction
	case scan.Type == "Bitmap Heap Scan" && scan.Outer != nil:
		read = scan.Outer.PlanRows * scan.fraction
	}
	a.Read += max(read, scan.Returned)
}
