package measure

import (
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

// This file takes out of measurements whatever was read from rows that are not
// planguard's own: those of seeds, of a live database or of production's statistics.

// Conceal returns a copy without the values that planguard chose, the constants
// that stand for them in the plans, example rows, and what the server's messages quote.
func (o Outcome) Conceal(probe *query.Probe) Outcome {
	o.Profile, o.Stale, o.Err = o.Profile.Conceal(probe), o.Stale.conceal(probe), o.Err.Conceal()
	return o
}

// Conceal does for a profile what [Outcome.Conceal] does.
func (p Profile) Conceal(probe *query.Probe) Profile {
	p = slices.Clone(p)
	for i, m := range p {
		p[i] = m.conceal(probe)
	}
	return p
}

// Conceal returns a copy whose message quotes no value.
func (e *QueryError) Conceal() *QueryError {
	if e == nil || e.Discreet == "" {
		return e
	}
	concealed := *e
	concealed.Message = e.Discreet
	return &concealed
}

func (m *Measurement) conceal(probe *query.Probe) *Measurement {
	if m == nil {
		return nil
	}
	c := *m
	if c.Result, c.Refusal = m.Result.WithoutExamples(), m.Refusal.Conceal(); c.Refusal != nil {
		c.Estimated = c.Refusal.Message
	}
	chosen := m.chosen(probe)
	if len(chosen) == 0 {
		return &c
	}
	c.Concealed = true
	c.Values = slices.DeleteFunc(slices.Clone(m.Values), func(v query.Value) bool { return slices.Contains(chosen, v) })
	shown := written(probe, probe.SQL)
	for _, v := range chosen {
		if v.Text != nil {
			delete(shown, *v.Text)
		}
	}
	c.Plan = replaceConstants(m.Plan, func(t sqltext.Token) string {
		if !t.Keyword && shown[unquoted(t.Text)] {
			return t.Text
		}
		return "?"
	})
	return &c
}

// Disguised returns the plan with a stand-in for each constant that neither the
// query nor an index spells out. Unlike those of a concealed plan, its
// expressions can still be parsed, and a pattern still shows how it starts.
func (m *Measurement) Disguised(probe *query.Probe, cat *pg.Catalog) *plan.Plan {
	if len(m.chosen(probe)) == 0 {
		return m.Plan
	}
	texts := []string{probe.SQL}
	for _, a := range m.Tables {
		if t := cat.Labelled(a.Table); t != nil {
			for _, index := range t.Indexes {
				texts = append(texts, index.Definition)
			}
		}
	}
	known := written(probe, texts...)
	return replaceConstants(m.Plan, func(t sqltext.Token) string {
		if known[unquoted(t.Text)] {
			return t.Text
		}
		return sqltext.StandIn(t)
	})
}

// chosen returns the values that the user did not give.
func (m *Measurement) chosen(probe *query.Probe) []query.Value {
	return slices.DeleteFunc(slices.Clone(m.Values), func(v query.Value) bool {
		given, ok := probe.Given[v.Name]
		return ok && (given == nil) == (v.Text == nil) && (given == nil || *given == *v.Text)
	})
}

// written returns the probe's given values and the constants in the texts.
func written(probe *query.Probe, texts ...string) map[string]bool {
	constants := map[string]bool{}
	for _, text := range texts {
		sqltext.ReplaceConstants(text, func(t sqltext.Token) string {
			constants[unquoted(t.Text)] = true
			return ""
		})
	}
	for _, value := range probe.Given {
		if value != nil {
			constants[*value] = true
		}
	}
	return constants
}

// unquoted returns a constant's value. The planner may give a number quotes along with its type.
func unquoted(constant string) string {
	if len(constant) < 2 || constant[0] != '\'' {
		return constant
	}
	return strings.ReplaceAll(constant[1:len(constant)-1], "''", "'")
}

func replaceConstants(p *plan.Plan, with func(sqltext.Token) string) *plan.Plan {
	return p.MapExpressions(func(expr string) string { return sqltext.ReplaceConstants(expr, with) })
}
