package walk

import (
	"slices"

	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/query"
)

// Track holds what one query did along a route.
type Track struct {
	Probe *query.Probe
	// Baseline is the lock's entry, if it applies to the route.
	Baseline *planguard.Baseline
	// Locked follows the query's locked text, if that differs, until the new text runs.
	Locked *Track
	// Visits holds an outcome for each stage at which the query was measured.
	Visits []Visit
	// Unanalyzed lists, for each deployment, the columns that it filters on and that are left without statistics.
	Unanalyzed [][]stage.Column
	Timing     *measure.Timing

	// last is the profile whose values are kept.
	last measure.Profile
}

// Visit is a query's outcome at one stage.
type Visit struct {
	Stage   *stage.Stage
	Outcome measure.Outcome
	// Production is the estimate under production's statistics.
	Production measure.Outcome
	// lured is the profile as it was measured, if the Outcome has a better path in its place.
	lured measure.Profile
}

// AsPlanned returns the outcome with the plans that the planner chose, though a new index may have lured it.
func (v Visit) AsPlanned() measure.Outcome {
	if v.lured != nil {
		v.Outcome.Profile = v.lured
	}
	return v.Outcome
}

// Tracks starts a track for each of the project's probes that runs. With
// resume, each goes on from where the lock left it. That is never so when the
// lock is to be written, since a lock must not depend on the one before it.
func Tracks(p *project.Project, r project.Route, resume bool) []*Track {
	sameGenerator := p.Lock.Environment != nil && p.Lock.Environment.Generator == populate.Version
	var tracks []*Track
	for _, probe := range p.Probes {
		if !probe.Runs() {
			continue
		}
		t := &Track{Probe: probe}
		if b := p.Lock.Queries[probe.ID]; r.Locked && b != nil && b.Origin != judge.Captured {
			if t.Baseline = b; resume {
				t.resume(p, b.Origin == judge.Scratch && sameGenerator)
			}
		}
		tracks = append(tracks, t)
	}
	return tracks
}

// resume takes up the locked text. Its values are used again only if the rows
// that they came from are made the same way.
func (t *Track) resume(p *project.Project, sameRows bool) {
	resumed := t
	if t.Baseline.Hash != t.Probe.Hash {
		old := p.LockedProbe(t.Probe.ID)
		if old.Err != nil {
			return
		}
		t.Locked = &Track{Probe: old}
		resumed = t.Locked
	}
	if first := t.Baseline.Profile.First(); sameRows && first != nil && !first.Concealed {
		resumed.last = t.Baseline.Profile
	}
}

// Adopt makes the track use the values that another, of the same query, ended with.
func (t *Track) Adopt(other *Track) { t.last = other.last }

// Task returns the task that measures the query with the values that it had last.
func (t *Track) Task() measure.Task { return measure.Task{Probe: t.Probe, Last: t.last} }

// Latest returns the last visit.
func (t *Track) Latest() Visit { return t.Visits[len(t.Visits)-1] }

// ran reports whether the query has been measured without an error.
func (t *Track) ran() bool {
	return slices.ContainsFunc(t.Visits, func(v Visit) bool { return v.Outcome.Err == nil })
}
