package planguard

import (
	"context"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/advice"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/rules"
)

// Subject is an assessed query that awaits its findings and advice.
type Subject struct {
	*Probe
	Result *QueryResult
	// Measured is the measurement with its values, which the result may conceal.
	Measured *Measurement
}

// Review adds findings and advice to each subject, and proves the advice if
// the policy says so. It returns notes on what could not be done.
func (d *Database) Review(ctx context.Context, subjects []Subject, policy Policy) ([]string, error) {
	for _, s := range subjects {
		s.examine(d.catalog)
	}
	if err := d.reviewGenericPlans(ctx, subjects, policy.Limits); err != nil {
		return nil, err
	}
	if !policy.Prove {
		return nil, nil
	}
	return d.prove(ctx, subjects)
}

// examine applies the rules and the adviser. The catalog is nil for a captured plan.
func (s Subject) examine(cat *pg.Catalog) {
	r, m := s.Result, s.Measured
	generated := func(table string) bool { return m.Access(table).Generated }
	in := advice.Input{
		Plan: m.Plan, SQL: s.SQL, Catalog: cat, Hidden: m.hiddenScans(), Generated: generated,
		Regressed: r.Status == Failed,
	}
	if in.Regressed && r.Before != nil {
		in.Before, in.Removed = r.Before.Plan, r.Before.RemovedIndexes(cat)
	}
	found := rules.Check(rules.Input{
		Plan: m.Plan, Catalog: cat, Generated: generated, Scratch: cat != nil, Hidden: in.Hidden, Pages: m.Pages,
	})
	for _, key := range advice.UnindexedKeys(in) {
		if r.Before != nil && r.Before.Access(key.Table).HiddenRows == 0 {
			finding := rules.UnindexedKey(key)
			for _, b := range r.Blame {
				if b.Open() && (finding.File == "" || strings.Contains(b.Statement, key.Table)) {
					finding.File, finding.Line = b.File, b.Line
				}
			}
			// It says what the general rule says, and names the migration too.
			found = append(slices.DeleteFunc(found, func(f rules.Finding) bool {
				return f.Rule == rules.ForeignKeyTrigger && s.Checks(finding.Rule) && strings.Contains(f.Message, key.Constraint)
			}), finding)
		}
	}
	r.Findings = append(r.Findings, found...)
	// Advice answers a regression or a finding that the user wants to hear of.
	if in.Regressed || !m.Executed || slices.ContainsFunc(found, func(f rules.Finding) bool { return s.Checks(f.Rule) }) {
		r.Advice = advice.Suggest(in)
	}
}

// RemovedIndexes returns the indexes that the query searched and that the
// catalog no longer holds, under any name.
func (m *Measurement) RemovedIndexes(cat *pg.Catalog) []advice.Removed {
	if cat == nil {
		return nil
	}
	var removed []advice.Removed
	for _, a := range m.Tables {
		t := cat.Labelled(a.Table)
		if t == nil {
			continue
		}
		for _, used := range m.Indexes(a.Table) {
			same := func(index pg.Index) bool {
				return index.Valid && Index{Definition: index.Definition}.Keys() == used.Keys()
			}
			if !slices.ContainsFunc(t.Indexes, same) {
				removed = append(removed, advice.Removed{Table: a.Table, Name: used.Name, Definition: used.Definition})
			}
		}
	}
	return removed
}

func (m *Measurement) hiddenScans() []advice.HiddenScan {
	var scans []advice.HiddenScan
	for _, a := range m.Tables {
		if a.HiddenRows > 0 {
			scans = append(scans, advice.HiddenScan{
				Table: a.Table, Rows: a.HiddenRows,
				Scans: max(a.SeqScans*a.HiddenRows/a.SeqRows, 1), Pages: a.HeapPages * a.HiddenRows / a.SeqRows,
			})
		}
	}
	return scans
}
