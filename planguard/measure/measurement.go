package measure

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/planguard/planguard/planguard/internal/digest"
	"github.com/planguard/planguard/planguard/internal/policy"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
)

// Profile is what a query did on one database: a measurement for each of its
// sets of values, the [Main] set first. It is nil for a query that did not run.
type Profile []*Measurement

// With returns the measurement with that set of values, or nil.
func (p Profile) With(set Set) *Measurement {
	if i := slices.IndexFunc(p, func(m *Measurement) bool { return m.Set == set }); i >= 0 {
		return p[i]
	}
	return nil
}

// First returns the first measurement, or nil.
func (p Profile) First() *Measurement {
	if len(p) == 0 {
		return nil
	}
	return p[0]
}

// Stable returns a copy whose plans are free of everything that varies between identical runs.
func (p Profile) Stable() Profile {
	var stable Profile
	for _, m := range p {
		m := *m
		m.Plan, m.Basis = m.Plan.Stable(), nil
		stable = append(stable, &m)
	}
	return stable
}

// Measurement is what one query did with one set of values. It holds no
// timings, so the same inputs give the same Measurement.
type Measurement struct {
	Set Set
	// When words the set for a reader, as in "for a tenant_id that has 1,093 orders". It is empty for [Main].
	When string
	// Frugal is set when the planner's costs were set so that it takes the path that reads the fewest rows.
	Frugal bool
	Values []query.Value
	// Concealed is set when the values that planguard chose are left out of Values and Plan.
	Concealed bool
	// Executed is false when the plan is only an estimate; Estimated says why.
	// Refusal is set if the reason is that the server refused to execute it.
	Executed  bool
	Estimated string
	Refusal   *QueryError
	TimedOut  bool
	// Sampled is set for a write over the [RowBudget], whose figures are worked out from some of its rows.
	Sampled bool

	Shape string
	// Rows is the number of rows returned or written.
	Rows int64
	// Pages counts the pages hit or read in the user's tables and indexes,
	// inside triggers, foreign-key checks and functions too.
	Pages int64
	// Temp counts the pages written to temporary files.
	Temp int64
	// NodeRows sums the rows that the plan's nodes produced.
	NodeRows int64
	QError   float64
	Cost     float64

	// Result fingerprints a read's rows. It is nil on a live database, and where
	// SQL leaves open which rows come back.
	Result *Digest
	// AllSets is set on the main measurement of a profile that has every set that applies to the query.
	AllSets bool
	// Lures, on the main measurement, lists the new indexes that the planner left a
	// better path for. The profile's figures are those of the better path.
	Lures []Lure
	// Ties names the columns whose equal rows are all read and sorted before a LIMIT
	// applies, if those can be many. A lock does not keep it.
	Ties string
	// Binding says how row-level security applied, if the query reached any. A lock does not keep it.
	Binding *policy.Binding
	// Basis tells whether it would be the same on another database. A lock does not keep it.
	Basis *basis
	// Tables is sorted by name.
	Tables []Access
	Plan   *plan.Plan
}

// Lure is a new index that the planner prefers to a better one.
type Lure struct {
	Schema, Index string
	// File and Line name the statement that made it.
	File string
	Line int
	// Left names the better index, and When the case in which it is left.
	Left, When string
	// Without and With are the rows that the query reads without the new index and with it.
	Without, With int64
}

// Digest is the fingerprint of a query's rows.
type Digest = digest.Result

// Access is a query's work in one table, with its partitions. A captured plan
// fills in only what it shows.
type Access struct {
	Table string
	// Planned is set when the plan names the table. Other tables were reached
	// by triggers, foreign-key checks or functions.
	Planned   bool
	Generated bool
	Empty     bool

	HeapPages int64
	// IndexPages were read in the indexes that were searched, and UpkeepPages in
	// those that were only kept up to date.
	IndexPages  int64
	UpkeepPages int64

	SeqScans int64
	SeqRows  int64
	// HiddenRows is the part of SeqRows that the plan does not show.
	HiddenRows int64
	Indexes    []Index
	IndexScans int64
	IndexRows  int64
	// Fetched counts the rows that indexes led to in the heap.
	Fetched int64
	// Skipped estimates the index entries that were passed over without being returned.
	Skipped int64
	// JoinedByKey counts the rows that a join read in bulk only to match them by a unique key.
	JoinedByKey int64
	Written     int64

	// The sizes of the table and of the searched indexes.
	TableRows  int64
	TablePages int64
	IndexSize  int64

	// Available lists the indexes that the table has. A lock does not keep them.
	Available []Index `json:"-"`
	// IndexCount is their number, which a lock keeps for a table that was written.
	IndexCount int64
}

// Index is an index as a measurement remembers it, after the schema has moved on.
type Index struct {
	Name       string
	Definition string
}

// Is reports whether a definition is that of the same index, under any name.
func (i Index) Is(definition string) bool {
	if i.Definition == definition {
		return true
	}
	was, _ := pg.ParseIndex(i.Definition) // what cannot be read equals nothing
	now, _ := pg.ParseIndex(definition)
	return was.Equal(now)
}

// Pages returns all the pages read in the table and its indexes.
func (a Access) Pages() int64 { return a.HeapPages + a.IndexPages + a.UpkeepPages }

// RowsRead returns the rows that scans read and the entries that index searches did.
func (a Access) RowsRead() int64 { return a.scanned() + max(a.IndexRows, a.Fetched) + a.Skipped }

// scanned returns the rows that scans went through. The server does not count those that
// the statement itself has deleted, though a cascade's later scans still pass over each of them.
func (a Access) scanned() int64 {
	if a.Written == 0 || a.HiddenRows == 0 || a.TablePages == 0 {
		return a.SeqRows
	}
	return max(a.SeqRows, min(a.SeqScans, a.HeapPages/a.TablePages)*a.TableRows)
}

// RowsRead sums [Access.RowsRead] over the tables.
func (m *Measurement) RowsRead() (rows int64) {
	for _, a := range m.Tables {
		rows += a.RowsRead()
	}
	return rows
}

// Access returns the work in the named table, which is none if it was not used.
func (m *Measurement) Access(table string) Access {
	if i, ok := slices.BinarySearchFunc(m.Tables, Access{Table: table}, byTable); ok {
		return m.Tables[i]
	}
	return Access{Table: table}
}

func byTable(a, b Access) int { return cmp.Compare(a.Table, b.Table) }

// RemovedIndexes returns, by table, the indexes that the query relied on and
// that the catalog no longer holds under any name.
func (m *Measurement) RemovedIndexes(cat *pg.Catalog) iter.Seq2[string, Index] {
	return func(yield func(string, Index) bool) {
		if cat == nil {
			return
		}
		for _, a := range m.Tables {
			t := cat.Labelled(a.Table)
			for _, used := range a.Indexes {
				// The first test spares nearly all the parsing of the second.
				same := func(index pg.Index) bool { return index.Valid && used.Definition == index.Definition }
				kept := func(index pg.Index) bool { return index.Valid && used.Is(index.Definition) }
				if t != nil && !slices.ContainsFunc(t.Indexes, same) && !slices.ContainsFunc(t.Indexes, kept) && !yield(a.Table, used) {
					return
				}
			}
		}
	}
}

// Generated reports whether any of the rows were made by planguard.
func (m *Measurement) Generated() bool {
	return slices.ContainsFunc(m.Tables, func(a Access) bool { return a.Generated })
}

// FromPlan returns what a plan that was captured elsewhere tells of its query.
func FromPlan(p *plan.Plan) *Measurement {
	m := totalsOf(p)
	at := map[string]int{}
	for _, scan := range p.Scans() {
		// The schema shows only under VERBOSE, and so is no part of the name.
		if _, listed := at[scan.Table]; !listed {
			at[scan.Table] = len(m.Tables)
			m.Tables = append(m.Tables, Access{Table: scan.Table, Planned: true})
		}
		a := &m.Tables[at[scan.Table]]
		a.HeapPages += scan.Pages
		if scan.Indexed {
			a.IndexScans++
			a.IndexRows += scan.Rows
		} else {
			a.SeqScans++
			a.SeqRows += scan.Rows
		}
	}
	slices.SortFunc(m.Tables, byTable)
	return m
}

// totalsOf returns a plan's figures, without its work by table.
func totalsOf(p *plan.Plan) *Measurement {
	m := &Measurement{
		Executed: p.Analyzed(), Shape: p.Shape(), Pages: p.Pages(), Temp: p.Temp(),
		QError: math.Round(p.QError()*10) / 10, Cost: p.Cost(), Plan: p,
	}
	if m.Executed {
		m.Rows, m.NodeRows = p.Rows(), p.NodeRows()
	}
	return m
}
