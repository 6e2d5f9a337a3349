package migrate

import (
	"context"
	"slices"

	"github.com/planguard/planguard/planguard"
)

// retrospect is the history of the locked migrations, each judged against the
// one before. The lock has accepted it, so it is shown and fails nothing.
type retrospect struct {
	queries    []planguard.QueryResult
	migrations []planguard.Migration
}

// lookBack walks through the route's base one migration at a time.
func (s *Session) lookBack(ctx context.Context, p *project, r route) (*retrospect, error) {
	back := *p
	back.Update, back.FailOn = false, ""
	tr := trial{project: &back, route: route{steps: r.base, early: true}, sameServer: true, sameData: true}
	past := &retrospect{queries: make([]planguard.QueryResult, len(p.probes))}
	tracks, results := back.tracks(tr.route, past.queries)
	j, err := s.walk(ctx, &back, tr.route, tracks)
	if err != nil {
		return nil, err
	} else if j.failure != nil {
		return nil, j.failure
	}
	for i, t := range tracks {
		tr.judge(t, j, results[i])
	}
	past.migrations = tr.migrations(j, nil)
	return past, nil
}

// addTo puts the history before what the result holds. A nil retrospect adds nothing.
func (past *retrospect) addTo(result *planguard.Result) {
	if past == nil {
		return
	}
	for i, m := range past.migrations {
		result.Migrations[i].Step, result.Migrations[i].Findings = true, m.Findings
	}
	lastLocked := past.migrations[len(past.migrations)-1].Version
	for i := range result.Queries {
		q, was := &result.Queries[i], &past.queries[i]
		for j := range was.Blame {
			was.Blame[j].Accepted = true
		}
		q.Blame = append(was.Blame, q.Blame...)
		// The base is the state after the last locked migration.
		if len(q.Timeline) > 0 && q.Timeline[0].Version == 0 {
			q.Timeline[0].Version = lastLocked
			if slices.ContainsFunc(was.Timeline, func(p planguard.Point) bool { return p.Version == lastLocked }) {
				q.Timeline = q.Timeline[1:]
			}
		}
		q.Timeline = append(was.Timeline, q.Timeline...)
	}
}
