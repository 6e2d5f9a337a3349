// Package blame turns what a walk measured into a history of events for the
// judge, and names the migration and the statement behind each culprit that the
// judge finds.
package blame

import (
	"path"
	"slices"
	"strings"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/migrate/internal/walk"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

// Subjects returns the evidence that a walk holds on each of the project's probes.
func Subjects(p *project.Project, w *walk.Walk, drift project.Drift, limits judge.Limits) []planguard.Subject {
	shared := judge.Evidence{Origin: judge.Scratch, Catalog: w.End().Catalog, Unfinished: w.Route.Early || w.Failure != nil}
	subjects, tracks := make([]planguard.Subject, len(p.Probes)), w.Tracks
	for i, probe := range p.Probes {
		if subjects[i].Probe = probe; !probe.Runs() {
			continue
		}
		b := blamer{project: p, changed: w.Route.Changed, drift: drift, limits: limits, track: tracks[0], stages: map[*judge.Event]*stage.Stage{}}
		subjects[i], tracks = b.subject(shared), tracks[1:]
	}
	return subjects
}

// blamer explains one track.
type blamer struct {
	project *project.Project
	// changed lists the locked migrations that now do something else.
	changed []project.Edit
	drift   project.Drift
	limits  judge.Limits
	track   *walk.Track
	// stages holds the stage of each event.
	stages map[*judge.Event]*stage.Stage
}

func (b *blamer) subject(e judge.Evidence) planguard.Subject {
	t := b.track
	var locked planguard.Baseline
	if t.Baseline != nil {
		locked = *t.Baseline
	}
	e.Measured = b.history(locked.Profile, b.drift.Data, func(v walk.Visit) measure.Outcome { return v.Outcome })
	if last := t.Latest().Production; last.Profile != nil {
		e.Production = b.history(locked.Production, b.drift.Data || b.drift.Stats, func(v walk.Visit) measure.Outcome {
			return measure.Outcome{Profile: v.Production.Profile}
		})
	} else if last.Err != nil {
		e.Production.Events = []*judge.Event{{Outcome: last}}
	}
	e.Acceptance = b.acceptance()
	s := planguard.Subject{Probe: t.Probe, Was: b.project.Moved[t.Probe.ID], Earlier: b.earlier(), Evidence: e, Blame: b.name, Timing: t.Timing}
	for _, u := range t.Unanalyzed {
		s.Unanalyzed = append(s.Unanalyzed, describe(u))
	}
	return s
}

// name names a culprit: once, or once for each edited migration that it may be.
func (b *blamer) name(c judge.Culprit) []judge.Blame {
	blame := judge.Blame{Cause: c.Event.Cause, Broke: c.Broke}
	for _, e := range c.Contributors {
		if b.stages[e].Kind == stage.Step {
			blame.Contributors = append(blame.Contributors, e.Version)
		}
	}
	if blame.Cause != judge.CauseMigration {
		return []judge.Blame{blame}
	}

	refusal := c.Event.Outcome.Err
	if refusal == nil && c.Broke {
		refusal = c.After.Refusal
	}
	clues := cluesOf(b.track.Probe, c.Before, c.After, refusal, b.limits)
	if st := b.stages[c.Event]; st.Kind == stage.Step {
		m := st.Migration()
		blame.Version, blame.File = m.Version, m.File
		clues.missPlanned(c.Before, st.Lost)
		culprit := ""
		if statement, ok := suspect(m, clues); ok {
			culprit, blame.Line, blame.Statement = statement.Text, statement.Line, history.Excerpt(statement.Text+";")
		}
		blame.Effect = effect(culprit, st.Lost, c.Before)
		return []judge.Blame{blame}
	}

	// Which statement an edit took away cannot be seen in what is left.
	suspects := involved(b.changed, clues.objects)
	if len(suspects) == 0 && b.drift.Data {
		blame.Cause = judge.CauseData
		return []judge.Blame{blame}
	} else if len(suspects) == 0 {
		suspects = b.changed
	}
	blames := make([]judge.Blame, len(suspects))
	for i, s := range suspects {
		blames[i] = blame
		blames[i].Version, blames[i].File = s.Was.Version, path.Join(textfile.Relative(b.project.Dir, b.project.Layout.Migrations), s.Was.File)
		if s.Now != nil {
			blames[i].File = s.Now.File
		}
	}
	return blames
}

// describe names the columns without statistics, and the statement that left them so.
func describe(columns []stage.Column) rules.Unanalyzed {
	first := columns[0]
	described := rules.Unanalyzed{File: first.Migration.File}
	for _, c := range columns {
		described.Columns = append(described.Columns, c.Relation+"."+c.Name)
		described.Tables = append(described.Tables, sqltext.Ident(strings.TrimSuffix(pg.Label(c.Schema, ""), "."), c.Table))
	}
	described.Tables = slices.Compact(described.Tables)
	if statement, ok := suspect(first.Migration, clues{objects: weights{first.Table: 2, first.Relation: 3}, details: weights{first.Name: 1}}); ok {
		described.Line = statement.Line
	}
	return described
}
