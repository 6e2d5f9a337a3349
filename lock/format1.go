package lock

import (
	"fmt"
	"maps"
	"slices"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
)

// These types are format 1 of the file, which the first release wrote. It is
// still read, and the next write turns it into the current format.

type file1 struct {
	Version     int                `json:"version"`
	Environment *Environment       `json:"environment,omitempty"`
	Migrations  []Migration        `json:"migrations"`
	Queries     map[string]*entry1 `json:"queries"`
}

type entry1 struct {
	Source    judge.Origin      `json:"source"`
	Postgres  int               `json:"postgres,omitempty"`
	SQL       string            `json:"sql,omitempty"`
	Hash      string            `json:"hash,omitempty"`
	Role      string            `json:"role,omitempty"`
	Settings  map[string]string `json:"settings,omitempty"`
	Unchecked []int64           `json:"unchecked_migrations,omitempty"`
	figures1
	Production *figures1 `json:"production,omitempty"`
}

type figures1 struct {
	Values     []query.Value   `json:"values,omitempty"`
	Executed   bool            `json:"executed"`
	Estimated  string          `json:"estimated,omitempty"`
	Refusal    pg.SQLState     `json:"refusal,omitempty"`
	TimedOut   bool            `json:"timed_out,omitempty"`
	Shape      string          `json:"shape"`
	Rows       int64           `json:"rows"`
	Pages      int64           `json:"pages"`
	Temp       int64           `json:"temp"`
	NodeRows   int64           `json:"node_rows"`
	QError     float64         `json:"q_error"`
	Cost       float64         `json:"cost"`
	Result     *measure.Digest `json:"result,omitempty"`
	Order      *order1         `json:"order,omitempty"`
	Unfiltered *figures1       `json:"unfiltered,omitempty"`
	Tables     []table1        `json:"tables,omitempty"`
	Plan       *plan.Plan      `json:"plan"`
}

type order1 struct {
	Table string `json:"table"`
	index1
	Keys int `json:"keys"`
}

type index1 struct {
	Name       string `json:"name"`
	Definition string `json:"definition"`
}

type table1 struct {
	Table       string   `json:"table"`
	Planned     bool     `json:"planned,omitempty"`
	Generated   bool     `json:"generated,omitempty"`
	Empty       bool     `json:"empty,omitempty"`
	HeapPages   int64    `json:"heap_pages,omitempty"`
	IndexPages  int64    `json:"index_pages,omitempty"`
	UpkeepPages int64    `json:"upkeep_pages,omitempty"`
	SeqScans    int64    `json:"seq_scans,omitempty"`
	SeqRows     int64    `json:"seq_rows,omitempty"`
	HiddenRows  int64    `json:"hidden_rows,omitempty"`
	Indexes     []index1 `json:"indexes,omitempty"`
	IndexScans  int64    `json:"index_scans,omitempty"`
	IndexRows   int64    `json:"index_rows,omitempty"`
	Fetched     int64    `json:"fetched,omitempty"`
	Written     int64    `json:"written,omitempty"`
	TableRows   int64    `json:"table_rows,omitempty"`
	TablePages  int64    `json:"table_pages,omitempty"`
	IndexSize   int64    `json:"index_size,omitempty"`
}

// file converts format 1, whose one list held the entries of every origin.
func (f *file1) file() (*File, error) {
	file := New()
	file.Environment, file.Migrations = f.Environment, f.Migrations
	for _, id := range slices.Sorted(maps.Keys(f.Queries)) {
		e := f.Queries[id]
		if e == nil || e.Source == "" || !e.complete() || !e.Production.complete() {
			return nil, fmt.Errorf("the entry for %s is incomplete", id)
		}
		file.part(e.Source)[id] = e.baseline()
	}
	return file, nil
}

// complete reports whether figures, if there are any, have their plans.
func (f *figures1) complete() bool {
	return f == nil || f.Plan != nil && f.Plan.Root != nil && f.Unfiltered.complete()
}

func (e *entry1) baseline() *planguard.Baseline {
	return &planguard.Baseline{
		Origin: e.Source, Postgres: e.Postgres, SQL: e.SQL, Hash: e.Hash, Role: e.Role, Settings: e.Settings, Unchecked: e.Unchecked,
		Profile: e.profile(measure.Main), Production: e.Production.profile(measure.Main),
	}
}

func (f *figures1) profile(set measure.Set) measure.Profile {
	if f == nil {
		return nil
	}
	m := &measure.Measurement{
		Set: set, Values: f.Values, Executed: f.Executed, Estimated: f.Estimated, TimedOut: f.TimedOut, Shape: f.Shape, Rows: f.Rows,
		Pages: f.Pages, Temp: f.Temp, NodeRows: f.NodeRows, QError: f.QError, Cost: f.Cost, Result: f.Result, Plan: f.Plan,
	}
	if f.Refusal != "" {
		m.Refusal = &measure.QueryError{Code: f.Refusal, Message: f.Estimated}
	}
	for _, t := range f.Tables {
		a := measure.Access{
			Table: t.Table, Planned: t.Planned, Generated: t.Generated, Empty: t.Empty,
			HeapPages: t.HeapPages, IndexPages: t.IndexPages, UpkeepPages: t.UpkeepPages,
			SeqScans: t.SeqScans, SeqRows: t.SeqRows, HiddenRows: t.HiddenRows, IndexScans: t.IndexScans, IndexRows: t.IndexRows,
			Fetched: t.Fetched, Written: t.Written, TableRows: t.TableRows, TablePages: t.TablePages, IndexSize: t.IndexSize,
		}
		for _, index := range t.Indexes {
			a.Indexes = append(a.Indexes, measure.Index(index))
		}
		// The query relies on the index that could give it its order, though it may not have searched it.
		if o := f.Order; o != nil && o.Table == t.Table && !slices.Contains(t.Indexes, o.index1) {
			a.Indexes = append(a.Indexes, measure.Index(o.index1))
		}
		m.Tables = append(m.Tables, a)
	}
	return append(measure.Profile{m}, f.Unfiltered.profile(measure.Unfiltered)...)
}
