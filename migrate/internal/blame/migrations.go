package blame

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/migrate/internal/walk"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/rules"
)

// Migrations lists a walk's migrations with what came of each, given the
// queries' results.
func Migrations(p *project.Project, w *walk.Walk, queries []planguard.QueryResult, policy judge.Policy) []planguard.Migration {
	blamed := map[int64]bool{}
	for i := range queries {
		for _, b := range queries[i].Blame {
			blamed[b.Version] = blamed[b.Version] || b.Open() && queries[i].Status == judge.Failed
		}
	}
	steps := map[int64]*stage.Stage{}
	for _, st := range w.Stages {
		if st.Kind == stage.Step {
			steps[st.Migration().Version] = st
		}
	}

	var all []planguard.Migration
	for i, m := range slices.Concat(w.Route.Base, w.Route.Steps) {
		entry := planguard.Migration{Version: m.Version, File: m.File, SQL: strings.ToValidUTF8(m.Text, "\uFFFD"), Step: i >= len(w.Route.Base)}
		if !policy.Update {
			entry.Note = w.Route.Note(m)
		}
		st := steps[m.Version]
		switch {
		case st != nil:
			entry.Findings = rules.Check(rules.Input{Off: p.Selection.Defaults.Off, Rejection: st.Rejection, Rollout: *cmp.Or(w.Rollouts[m.Version], &rules.Rollout{})})
			entry.Note = joinNotes(entry.Note, inventedNote(st), refusedAfter(m.Version, queries))
		case entry.Step && w.Failure.Migration == m:
			entry.Note = "it fails"
		case entry.Step:
			entry.Note = "not reached"
		}
		acceptFindings(p, m, entry.Findings)
		evidence := judge.Migration{Step: entry.Step, Applied: st != nil || !entry.Step, Blamed: blamed[m.Version], Findings: entry.Findings}
		entry.Status = judge.DecideMigration(evidence, policy)
		all = append(all, entry)
	}
	return all
}

func joinNotes(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
}

// inventedNote tells of a constraint that rejected only planguard's own values.
func inventedNote(st *stage.Stage) string {
	if st.Parent.Invented == "" || st.Rejection != nil {
		return ""
	}
	return "generated rows were made anew for its constraint " + st.Parent.Invented + "; production's rows must meet it"
}

// refusedAfter names the queries that are inconclusive because the server has refused them since a migration.
func refusedAfter(version int64, queries []planguard.QueryResult) string {
	var names []string
	for i := range queries {
		q := &queries[i]
		at := slices.IndexFunc(q.Timeline, func(p planguard.Point) bool { return p.Version == version })
		if q.Status != judge.Inconclusive || at < 1 {
			continue
		}
		if was, now := q.Timeline[at-1].Measurement, q.Timeline[at].Measurement; was != nil && now != nil && was.Executed && now.Refusal != nil && !now.TimedOut {
			names = append(names, q.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "after it, the server refuses " + strings.Join(names, ", ")
}

// FailedBase lists the migrations of a base up to the one that could not be applied.
func FailedBase(base []*history.Migration, failed *history.Migration) []planguard.Migration {
	var all []planguard.Migration
	for _, m := range base {
		entry := planguard.Migration{Version: m.Version, File: m.File, Status: judge.DecideMigration(judge.Migration{Applied: m != failed}, judge.Policy{})}
		if m == failed {
			entry.Note = "it fails"
			return append(all, entry)
		}
		all = append(all, entry)
	}
	return all
}
