package migrate

import (
	"slices"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/rules"
)

// compareResults names the migrations that changed what a query returns. Each
// is a finding, and under CheckRows a failure too.
func (tr trial) compareResults(t *track, r *planguard.QueryResult) {
	var first, previous *planguard.Measurement
	if b := t.baseline; b != nil && b.Hash == t.Hash && tr.sameServer && tr.sameData && len(tr.changed) > 0 {
		first, previous = &b.Measurement, &b.Measurement
	}
	var changes []planguard.Blame
	var findings []rules.Finding
	revalued := false
	for _, v := range t.visits {
		if v.Err != nil {
			continue
		}
		now := v.Measurement
		if v.Revalued {
			now, revalued = v.Stale, true
		}
		// Rows that were made again, or seeded, differ through no migration's doing.
		if previous == nil || v.stage.parent != nil && v.stage.remade {
			first, revalued = v.Measurement, len(changes) > 0
		} else if now != nil {
			if difference := planguard.CompareResults(previous.Result, now.Result); difference != "" {
				at := chapter{event{cause: planguard.CauseMigration, after: now}, v}
				for _, blame := range tr.blames(t, &culprit{before: previous, after: now}, []chapter{at}) {
					finding := rules.New(rules.ChangedResult, "this migration changed its result: "+difference)
					finding.File, finding.Line = blame.File, blame.Line
					changes, findings = append(changes, blame), append(findings, finding)
				}
			}
		}
		previous = v.Measurement
	}
	if len(changes) == 0 || !t.Checks(rules.ChangedResult) || !revalued && planguard.CompareResults(first.Result, previous.Result) == "" {
		return
	}

	r.Findings = append(r.Findings, findings...)
	if tr.CheckRows {
		r.Fail(planguard.Reason{Label: "rows", Text: "its result changed, which --check-rows does not allow"})
		addBlame(r, changes)
	}
}

// addBlame adds the culprits that the result does not name yet.
func addBlame(r *planguard.QueryResult, blames []planguard.Blame) {
	for _, blame := range blames {
		same := func(b planguard.Blame) bool {
			return b.Cause == blame.Cause && b.Version == blame.Version && b.Open() == blame.Open()
		}
		if !slices.ContainsFunc(r.Blame, same) {
			r.Blame = append(r.Blame, blame)
		}
	}
}
