package migrate

import (
	"path"
	"slices"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/advice"
	"github.com/planguard/planguard/planguard/rules"
)

// trial holds what is needed to judge the tracks of one walk.
type trial struct {
	*project
	route
	// sameServer is set when the lock was made on a like server with the same
	// generator, and sameData when its rows came from the same files.
	sameServer, sameData bool
}

// chapter is an [event] with the visit at which it was seen.
type chapter struct {
	event
	visit
}

// chapters lays out what happened to a query. If its text changed, the locked
// text goes through the migrations until the new one can take over, so that the
// edit is an event of its own.
func (tr trial) chapters(t *track) []chapter {
	visits, edited := t.visits, t.baseline != nil && t.baseline.Hash != t.Hash
	var all []chapter
	add := func(v visit) {
		cause := planguard.CauseMigration
		switch {
		case v.stage.kind == isStep, v.stage.parent == nil && len(tr.changed) > 0:
		case v.stage.parent != nil || !tr.sameData:
			cause = planguard.CauseData
		default:
			cause = planguard.CauseEnvironment
		}
		all = append(all, chapter{event{cause, v.Measurement, v.stage.kind == isRefresh}, v})
	}
	if first := slices.IndexFunc(visits, func(v visit) bool { return v.Err == nil }); edited && first >= 0 {
		if t.locked != nil {
			for _, v := range t.locked.visits {
				if v.Err == nil {
					add(v)
				}
			}
		}
		edit := visits[first]
		cause := planguard.CauseQuery
		// If the migration that the edit was made for also took its index away, it is the migration's doing.
		if (len(all) == 0 || all[len(all)-1].stage != edit.stage) && tr.tookIndex(edit.stage, &t.baseline.Measurement) {
			cause = planguard.CauseMigration
		}
		all, visits = append(all, chapter{event{cause: cause, after: edit.Measurement}, edit}), visits[first+1:]
	}
	for _, v := range visits {
		add(v)
	}
	return all
}

// tookIndex reports whether a stage's migrations removed an index that the locked plan used.
func (tr trial) tookIndex(st *stage, locked *planguard.Measurement) bool {
	if st.kind == isBase {
		// One that is still there under its name has only had a column renamed.
		return len(tr.changed) > 0 && slices.ContainsFunc(locked.RemovedIndexes(st.catalog), func(removed advice.Removed) bool {
			_, index := st.catalog.Index(removed.Name)
			return index == nil
		})
	}
	return slices.ContainsFunc(st.lost, func(lost lostIndex) bool {
		return slices.ContainsFunc(locked.Indexes(lost.table), func(used planguard.Index) bool { return used.Name == lost.Name })
	})
}

// reference returns what a query's chapters are judged against. It is nil where
// each is judged against the one before.
func (tr trial) reference(t *track, locked *planguard.Measurement, first chapter, r *planguard.QueryResult) *planguard.Measurement {
	if locked == nil || planguard.Judge(nil, locked, *tr.Limits).Inconclusive {
		return nil
	}
	if tr.sameServer && t.baseline.Source == planguard.SourceScratch || first.stage.parent != nil {
		return locked
	}
	// The lock's figures are another server's. They still show what an edit to a
	// locked migration did.
	if first.after != nil && !planguard.Judge(locked, first.after, *tr.Limits).Worse {
		return first.after
	}
	objects, _ := evidence(t.Probe, &culprit{before: locked, after: first.after}, "", *tr.Limits)
	if len(involved(tr.changed, objects)) > 0 {
		return locked
	}
	r.Blame = append(r.Blame, planguard.Blame{Cause: planguard.CauseEnvironment, Accepted: true})
	return first.after
}

// tell follows a query's chapters, and records the culprits in its result.
func (tr trial) tell(t *track, locked *planguard.Measurement, chapters []chapter, r *planguard.QueryResult) story {
	events := make([]event, len(chapters))
	for i, c := range chapters {
		events[i] = c.event
	}
	s := follow(tr.reference(t, locked, chapters[0], r), events, *tr.Limits)
	for _, c := range s.culprits {
		at := chapters[c.event]
		if c.healedBy == 0 {
			r.Blame = append(r.Blame, tr.blames(t, c, chapters)...)
			continue
		}
		// Only a gap between two migrations is one that production lives through.
		if healer := chapters[c.healedBy]; at.stage.kind == isStep && at.cause == planguard.CauseMigration && healer.cause == planguard.CauseMigration {
			blame := tr.blames(t, c, chapters)[0]
			blame.HealedBy = healer.stage.version()
			finding := rules.Healed(at.stage.migration().Name, healer.stage.migration().Name)
			finding.File, finding.Line = blame.File, blame.Line
			r.Blame, r.Findings = append(r.Blame, blame), append(r.Findings, finding)
		}
	}
	return s
}

// blames names a culprit: once, or once for each edited migration that it may be.
func (tr trial) blames(t *track, c *culprit, chapters []chapter) []planguard.Blame {
	at := chapters[c.event]
	blame := planguard.Blame{Cause: at.cause, Broke: c.broke}
	for _, i := range c.contributors {
		if chapters[i].stage.kind == isStep {
			blame.Contributors = append(blame.Contributors, chapters[i].stage.version())
		}
	}
	if at.cause != planguard.CauseMigration {
		return []planguard.Blame{blame}
	}

	refusal := ""
	if at.Err != nil {
		refusal = at.Err.Message
	} else if c.broke {
		refusal = at.after.Estimated
	}
	objects, details := evidence(t.Probe, c, refusal, *tr.Limits)
	if at.stage.kind == isStep {
		m := at.stage.migration()
		blame.Version, blame.File = m.Version, m.File
		if statement, ok := suspect(m, objects, details); ok {
			blame.Line, blame.Statement = statement.Line, history.Excerpt(statement.Text+";")
		}
		return []planguard.Blame{blame}
	}

	// Which statement an edit took away cannot be seen in what is left.
	suspects := involved(tr.changed, objects)
	if len(suspects) == 0 && !tr.sameData {
		blame.Cause = planguard.CauseData
		return []planguard.Blame{blame}
	} else if len(suspects) == 0 {
		suspects = tr.changed
	}
	blames := make([]planguard.Blame, len(suspects))
	for i, s := range suspects {
		blames[i] = blame
		blames[i].Version, blames[i].File = s.was.Version, path.Join(tr.relative(tr.layout.Migrations), s.was.File)
		if s.now != nil {
			blames[i].File = s.now.File
		}
	}
	return blames
}

// timeline returns a query's state at each stage where it or its figures changed.
func timeline(chapters []chapter, s story) []planguard.Point {
	var points []planguard.Point
	for i, c := range chapters {
		point := planguard.Point{Version: c.stage.version(), State: s.states[i], Measurement: c.after}
		if c.Err != nil {
			point.Error = c.Err.Message
		}
		last := len(points) - 1
		switch {
		case last >= 0 && points[last].Version == point.Version:
			points[last] = point
		case last < 0 || !alike(points[last], point):
			points = append(points, point)
		}
	}
	return points
}

func alike(a, b planguard.Point) bool {
	if a.Measurement == nil || b.Measurement == nil {
		return a.State == b.State && a.Measurement == b.Measurement
	}
	x, y := a.Measurement, b.Measurement
	return (a.State == b.State || a.State == planguard.StateHealed && b.State == planguard.StateOK) &&
		x.Shape == y.Shape && x.Pages == y.Pages && x.Cost == y.Cost && x.Rows == y.Rows
}
