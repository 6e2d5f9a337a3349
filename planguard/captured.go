package planguard

import (
	"fmt"
	"slices"

	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

// captured is a plan from a file, with the probe that stands for its query.
type captured struct {
	probe       *Probe
	measurement *Measurement
}

// capture names the plans of one file. Where there are several, a plan that
// carries its query's text, as in a log, is named after that, so that its name
// does not depend on its neighbours.
func (s Selection) capture(file string, plans []*plan.Plan) []captured {
	all := make([]captured, len(plans))
	seen := map[string]int{}
	for i, p := range plans {
		name := stem(file)
		switch {
		case len(plans) == 1:
		case p.QueryText == "":
			name += fmt.Sprintf("/%d", i+1)
		default:
			name += "/" + query.Hash(sqltext.MaskConstants(p.QueryText))[:8]
			if seen[name]++; seen[name] > 1 {
				name += fmt.Sprintf("-%d", seen[name])
			}
		}
		q := query.Query{Name: name, File: file, Line: max(p.Line, 1), SQL: p.QueryText, Kind: query.Read, Options: s.options(file, name)}
		all[i] = captured{&Probe{Query: q, ID: s.ID(file, name)}, fromCaptured(p)}
	}
	return all
}

// fromCaptured measures a plan that was made elsewhere.
func fromCaptured(p *plan.Plan) *Measurement {
	m := FromPlan(p)
	at := map[string]int{}
	for _, scan := range p.Scans() {
		// The schema shows only under VERBOSE, and so is no part of the name.
		table := scan.Table
		if _, listed := at[table]; !listed {
			at[table] = len(m.Tables)
			m.Tables = append(m.Tables, Access{Table: table, Planned: true})
		}
		a := &m.Tables[at[table]]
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
