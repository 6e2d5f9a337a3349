package planguard

import (
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/sqltext"
)

// conceal takes every value of the user's rows out of the subject's evidence,
// before the judge, the rules or a report can see it. It returns the original
// of each measurement, which only measuring again may use.
func (s *Subject) conceal() map[*measure.Measurement]*measure.Measurement {
	originals := map[*measure.Measurement]*measure.Measurement{}
	for _, h := range []*judge.History{&s.Evidence.Measured, &s.Evidence.Production} {
		h.Baseline = h.Baseline.Conceal(s.Probe)
		for _, e := range h.Events {
			was := e.Outcome
			e.Outcome = was.Conceal(s.Probe)
			for i, m := range e.Outcome.Profile {
				originals[m] = was.Profile[i]
			}
		}
	}
	return originals
}

// withoutDigests leaves of each result only its number of rows, and nothing if
// the values that gave it are concealed. The digest of a few rows gives them
// away to whoever tries all birth dates or card numbers.
func withoutDigests(p measure.Profile) {
	for _, m := range p {
		if m.Concealed {
			m.Result = nil
		} else if m.Result != nil {
			m.Result = m.Result.Counted()
		}
	}
}

// withoutConstants takes out of a captured plan's baseline all that may be a
// value from production. The rules can still read its expressions.
func (b *Baseline) withoutConstants() {
	b.SQL = sqltext.MaskConstants(sqltext.WithoutComments(b.SQL))
	for _, m := range b.Profile {
		m.Plan = m.Plan.MapExpressions(sqltext.Disguise)
		m.Plan.QueryText, m.Plan.QueryParameters = "", ""
	}
}
