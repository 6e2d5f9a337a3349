package lock

import (
	"cmp"
	"errors"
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

// These types are format 2 of the file. Users have committed such files, so a
// field here is never renamed or given another meaning. layout.go spreads them over lines.

type file2 struct {
	Version     int                `json:"version"`
	Environment *Environment       `json:"environment,omitempty"`
	Queries     map[string]*entry2 `json:"queries"`
	Live        map[string]*entry2 `json:"live,omitempty"`
	Findings    []Finding          `json:"accepted_findings,omitempty"`
	Migrations  []slotted          `json:"migrations,omitempty"`
}

type entry2 struct {
	Accepted *accepted2 `json:"accepted,omitempty"`
	Captured bool       `json:"captured,omitempty"`
	Postgres int        `json:"postgres,omitempty"`

	SQL      string             `json:"sql,omitempty"`
	Role     string             `json:"role,omitempty"`
	Settings map[string]string  `json:"settings,omitempty"`
	Given    map[string]*string `json:"given,omitempty"`
	// Hash is written only if the fields above do not give it.
	Hash      string  `json:"hash,omitempty"`
	Unchecked []int64 `json:"unchecked_migrations,omitempty"`

	figures2
	Drawn string `json:"drawn,omitempty"`
	// SomeSets is set when a set that is not listed may have done more work than those that are.
	SomeSets   bool                      `json:"some_sets,omitempty"`
	Sets       map[measure.Set]*figures2 `json:"sets,omitempty"`
	Production *figures2                 `json:"production,omitempty"`
}

type accepted2 struct {
	Reason     string            `json:"reason,omitempty"`
	Migrations []string          `json:"migrations,omitempty"`
	Findings   map[string]string `json:"findings,omitempty"`
}

// figures2 is a measurement. What it leaves out is as in the entry's main one.
type figures2 struct {
	Plan      []string    `json:"plan,omitempty"`
	Work      []string    `json:"work,omitempty"`
	Estimated string      `json:"estimated,omitempty"`
	Refusal   pg.SQLState `json:"refusal,omitempty"`
	// Explain is the whole plan, where no run can measure it again.
	Explain *plan.Plan `json:"explain,omitempty"`
}

var errIncomplete = errors.New("it is incomplete")

func newFile2(f *File) *file2 {
	written := &file2{Version, f.Environment, map[string]*entry2{}, map[string]*entry2{}, f.Findings, slot(f.Migrations)}
	for id, b := range f.Queries {
		written.Queries[id] = newEntry2(b)
	}
	for id, b := range f.Live {
		written.Live[id] = newEntry2(b)
	}
	return written
}

func (f *file2) file() (*File, error) {
	file := New()
	file.Environment, file.Findings, file.Migrations = f.Environment, f.Findings, unslot(f.Migrations)
	for _, part := range []struct {
		origin  judge.Origin
		entries map[string]*entry2
	}{{judge.Scratch, f.Queries}, {judge.Live, f.Live}} {
		for _, id := range slices.Sorted(maps.Keys(part.entries)) {
			b, err := part.entries[id].baseline(part.origin)
			if err != nil {
				return nil, fmt.Errorf("the entry for %s cannot be read: %w", id, err)
			}
			file.part(b.Origin)[id] = b
		}
	}
	return file, nil
}

func newEntry2(b *planguard.Baseline) *entry2 {
	main := b.Profile[0]
	e := &entry2{
		Captured: b.Origin == judge.Captured, Postgres: b.Postgres, SQL: b.SQL, Role: b.Role, Settings: b.Settings, Given: b.Given,
		Unchecked: b.Unchecked, Drawn: b.Drawn, SomeSets: b.Origin == judge.Scratch && !main.AllSets,
		figures2: *newFigures2(main, &measure.Measurement{}),
	}
	if a := accepted2(b.Accepted); a.Reason != "" || len(a.Findings) > 0 {
		e.Accepted = &a
	}
	if b.Hash != e.hash() {
		e.Hash = b.Hash
	}
	if b.Origin != judge.Scratch {
		e.Explain = main.Plan
	}
	if estimate := b.Production.First(); estimate != nil {
		e.Production = newFigures2(estimate, main)
	}

	// Sets are chosen by their figures as they are read back, so that writing a lock again changes nothing.
	e.Sets = map[measure.Set]*figures2{}
	for _, m := range b.Profile[1:] {
		e.Sets[m.Set] = newFigures2(m, main)
	}
	// Leaving out the set that reads the most puts another in its place, which may stand for more.
	for kept := -1; kept != len(e.Sets); {
		read, err := e.profile()
		if err != nil {
			break
		}
		kept, read[0].AllSets = len(e.Sets), main.AllSets
		telling, alike := tellingSets(read)
		maps.DeleteFunc(e.Sets, func(set measure.Set, _ *figures2) bool { return !slices.Contains(telling, set) })
		for _, set := range alike {
			e.Sets[set] = &figures2{}
		}
	}
	return e
}

func (e *entry2) hash() string {
	if e.SQL == "" {
		return ""
	}
	return (&query.Probe{Query: query.Query{SQL: e.SQL, Options: query.Options{Role: e.Role, Settings: e.Settings}}}).Sum()
}

func newFigures2(m, main *measure.Measurement) *figures2 {
	f := &figures2{Plan: m.Plan.Outline(), Estimated: m.Estimated}
	kept, _ := plan.FromOutline(f.Plan) // without it, nothing is left out for being usual
	// With another set of values, the work says all that the judge asks, unless there are no rows to do any on.
	if m.Set != measure.Main && m.Set != measure.Indexed && m.Executed || slices.Equal(f.Plan, main.Plan.Outline()) {
		f.Plan = nil
	}
	f.Work = writeWork(m, main, kept)
	if m.Refusal != nil {
		f.Refusal = m.Refusal.Code
	}
	return f
}

func (e *entry2) baseline(origin judge.Origin) (b *planguard.Baseline, err error) {
	if e == nil {
		return nil, errIncomplete
	} else if e.Captured {
		origin = judge.Captured
	}
	b = &planguard.Baseline{
		Origin: origin, Postgres: e.Postgres, SQL: e.SQL, Hash: e.Hash, Role: e.Role, Settings: e.Settings, Given: e.Given,
		Unchecked: e.Unchecked, Drawn: e.Drawn, Accepted: planguard.Acceptance(*cmp.Or(e.Accepted, &accepted2{})),
	}
	if b.Hash == "" {
		b.Hash = e.hash()
	}
	if b.Profile, err = e.profile(); err != nil {
		return nil, err
	}
	b.Profile[0].AllSets = origin == judge.Scratch && !e.SomeSets
	if e.Production != nil {
		b.Production = make(measure.Profile, 1)
		b.Production[0], err = e.Production.measurement(measure.Main, b.Profile[0])
	}
	return b, err
}

func (e *entry2) profile() (measure.Profile, error) {
	main, err := e.measurement(measure.Main, &measure.Measurement{})
	if err != nil {
		return nil, err
	}
	profile := measure.Profile{main}
	for _, set := range slices.Sorted(maps.Keys(e.Sets)) {
		m := new(*main)
		if f := e.Sets[set]; f != nil && f.Work != nil {
			if m, err = f.measurement(set, main); err != nil {
				return nil, err
			}
		}
		m.Set, m.Result = set, nil
		profile = append(profile, m)
	}
	return profile, nil
}

func (f *figures2) measurement(set measure.Set, main *measure.Measurement) (m *measure.Measurement, err error) {
	kept := main.Plan
	if f.Plan != nil || kept == nil {
		if kept, err = plan.FromOutline(f.Plan); err != nil {
			return nil, err
		}
	}
	if m, err = readWork(f.Work, set, main, kept); err != nil {
		return nil, err
	}
	if m.Shape == "" {
		m.Shape = m.Plan.Shape()
	}
	if f.Explain != nil && f.Explain.Root != nil {
		m.Plan, m.NodeRows = f.Explain, f.Explain.NodeRows()
	}
	if m.Estimated = f.Estimated; f.Refusal != "" {
		m.Refusal = &measure.QueryError{Code: f.Refusal, Message: f.Estimated}
	}
	return m, nil
}
