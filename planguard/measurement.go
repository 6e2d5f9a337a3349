package planguard

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/internal/digest"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
)

// Measurement is what one query did on one database. It holds no timings, so
// the same inputs give the same Measurement.
type Measurement struct {
	Values []query.Value `json:"values,omitempty"`
	// Executed is false when the plan is only an estimate; Estimated says why.
	// Refusal is the SQLSTATE with which the server refused to execute it.
	Executed  bool   `json:"executed"`
	Estimated string `json:"estimated,omitempty"`
	Refusal   string `json:"refusal,omitempty"`
	TimedOut  bool   `json:"timed_out,omitempty"`

	Shape string `json:"shape"`
	// Rows is the number of rows returned or written.
	Rows int64 `json:"rows"`
	// Pages counts the pages hit or read in the user's tables and indexes,
	// inside triggers, foreign-key checks and functions too.
	Pages int64 `json:"pages"`
	// Temp counts the pages written to temporary files.
	Temp int64 `json:"temp"`
	// NodeRows sums the rows that the plan's nodes produced.
	NodeRows int64   `json:"node_rows"`
	QError   float64 `json:"q_error"`
	Cost     float64 `json:"cost"`

	// Result fingerprints a read's rows. It is nil on a live database, and where
	// SQL leaves open which rows come back.
	Result *digest.Result `json:"result,omitempty"`
	// Order is set on generated rows, for a query that takes the first rows in some order.
	Order *Order `json:"order,omitempty"`
	// Unfiltered is the measurement with the optional filters' parameters NULL.
	Unfiltered *Measurement `json:"unfiltered,omitempty"`
	// Tables is sorted by name.
	Tables []Access   `json:"tables,omitempty"`
	Plan   *plan.Plan `json:"plan"`
}

// Access is a query's work in one table, with its partitions. A captured plan
// fills in only what it shows.
type Access struct {
	Table string `json:"table"`
	// Planned is set when the plan names the table. Other tables were reached
	// by triggers, foreign-key checks or functions.
	Planned   bool `json:"planned,omitempty"`
	Generated bool `json:"generated,omitempty"`
	Empty     bool `json:"empty,omitempty"`

	HeapPages int64 `json:"heap_pages,omitempty"`
	// IndexPages were read in the indexes that were searched, and UpkeepPages in
	// those that were only kept up to date.
	IndexPages  int64 `json:"index_pages,omitempty"`
	UpkeepPages int64 `json:"upkeep_pages,omitempty"`

	SeqScans int64 `json:"seq_scans,omitempty"`
	SeqRows  int64 `json:"seq_rows,omitempty"`
	// HiddenRows is the part of SeqRows that the plan does not show.
	HiddenRows int64   `json:"hidden_rows,omitempty"`
	Indexes    []Index `json:"indexes,omitempty"`
	IndexScans int64   `json:"index_scans,omitempty"`
	IndexRows  int64   `json:"index_rows,omitempty"`
	// Fetched counts the rows that indexes led to in the heap.
	Fetched int64 `json:"fetched,omitempty"`
	Written int64 `json:"written,omitempty"`

	// The sizes of the table and of the searched indexes.
	TableRows  int64 `json:"table_rows,omitempty"`
	TablePages int64 `json:"table_pages,omitempty"`
	IndexSize  int64 `json:"index_size,omitempty"`

	// available holds the keys of the indexes that a scanned table has.
	available []string
}

// Index is an index that a query searched.
type Index struct {
	Name       string `json:"name"`
	Definition string `json:"definition"`
}

// Keys returns the definition from its method on, which leaves out the names of the index and its table.
func (i Index) Keys() string {
	_, keys, _ := strings.Cut(i.Definition, " USING ")
	return keys
}

// Pages returns all the pages read in the table and its indexes.
func (a Access) Pages() int64 { return a.HeapPages + a.IndexPages + a.UpkeepPages }

func (a Access) rowsRead() int64 { return a.SeqRows + a.IndexRows }

// Access returns the work in the named table, which is none if it was not used.
func (m *Measurement) Access(table string) Access {
	if i, ok := slices.BinarySearchFunc(m.Tables, Access{Table: table}, byTable); ok {
		return m.Tables[i]
	}
	return Access{Table: table}
}

func byTable(a, b Access) int { return cmp.Compare(a.Table, b.Table) }

// Indexes returns the indexes of a table that the query searches or relies on for its order.
func (m *Measurement) Indexes(table string) []Index {
	indexes := m.Access(table).Indexes
	if o := m.Order; o != nil && o.Table == table && !slices.Contains(indexes, o.Index) {
		return append(slices.Clip(indexes), o.Index)
	}
	return indexes
}

// Generated reports whether any of the rows were made by planguard.
func (m *Measurement) Generated() bool {
	return slices.ContainsFunc(m.Tables, func(a Access) bool { return a.Generated })
}

// FromPlan returns what a plan alone tells of a query.
func FromPlan(p *plan.Plan) *Measurement {
	m := &Measurement{
		Executed: p.Analyzed(), Shape: p.Shape(), Pages: p.Pages(), Temp: p.Temp(),
		QError: math.Round(p.QError()*10) / 10, Cost: p.Cost(), Plan: p,
	}
	if m.Executed {
		m.Rows, m.NodeRows = p.Rows(), p.NodeRows()
	}
	return m
}
