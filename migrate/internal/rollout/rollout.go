// Package rollout gathers the evidence on what each new migration does to the queries that
// production runs while it is deployed. It words no finding; the rules do.
//
// [Observer.Visit] takes the deployed queries along a walk. [Observer.Finish] then reads
// each step's footprint for locks (locks.go) and repeated work (work.go), compares the deployed queries
// around it (deployed.go), and builds stages off the route: between a file's commits (between.go),
// without invented values (unfilled.go) and after each Down (down.go). safe.go writes the safe way.
package rollout

import (
	"context"
	"slices"
	"strings"

	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/migrate/internal/walk"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
)

// Observer follows one walk. On a route that is not locked, each migration is taken to
// have been deployed on its own, under those of today's queries that ran before it.
type Observer struct {
	// Notes say what could not be checked.
	Notes []string

	builder *stage.Builder
	project *project.Project
	limits  judge.Limits

	// beside holds the deployed queries that are none of the main walk's.
	main, beside *walk.Walk
	deployed     []*walk.Track
	// columns holds what each deployed query returned at the stages where that may have changed.
	columns map[described][]stage.ResultColumn
}

type described struct {
	track *walk.Track
	stage *stage.Stage
}

// New returns an Observer for a walk of the project.
func New(builder *stage.Builder, p *project.Project, limits judge.Limits) *Observer {
	return &Observer{builder: builder, project: p, limits: limits, columns: map[described][]stage.ResultColumn{}}
}

// Visit is a [walk.Observer].
func (o *Observer) Visit(ctx context.Context, w *walk.Walk, st *stage.Stage) error {
	if len(w.Route.Steps) == 0 {
		return nil
	}
	if o.main == nil {
		o.main, o.deployed = w, w.Tracks
		if w.Route.Locked {
			o.beside, o.deployed = w.Beside(o.deployedProbes())
		}
	}
	if o.beside == nil {
		return nil
	}
	if err := o.beside.Visit(ctx, st); err != nil {
		return err
	}
	return o.describe(ctx, st)
}

// deployedProbes returns the deployed queries that the check covers, under the options that they have today.
func (o *Observer) deployedProbes() (probes []*query.Probe) {
	today := map[string]*query.Probe{}
	for _, probe := range o.project.Probes {
		today[probe.ID] = probe
	}
	for _, probe := range o.project.Deployed() {
		_, covered := o.project.Selection.Covers(probe.ID)
		switch now := today[probe.ID]; {
		case now != nil && now.Skipped() == "":
			probe.Name, probe.Off = now.Name, now.Off
			probes = append(probes, probe)
		case now == nil && (covered || o.project.Selection.Whole):
			probes = append(probes, probe)
		}
	}
	return probes
}

// Finish puts the evidence on each step into the walk. It may leave the working database at no stage of the route.
func (o *Observer) Finish(ctx context.Context) error {
	if o.main == nil {
		return nil
	}
	defer o.builder.Return()
	var steps []*step
	var inGo []string
	o.main.Rollouts = map[int64]*rules.Rollout{}
	for _, st := range o.main.Stages {
		if st.Kind == stage.Step {
			s := &step{Stage: st, statements: st.Footprint, found: &rules.Rollout{File: st.Migration().File}}
			steps, o.main.Rollouts[st.Migration().Version] = append(steps, s), s.found
			if st.Migration().Go {
				inGo = append(inGo, st.Migration().Name)
			}
		}
	}
	if len(inGo) > 0 && !o.off(rules.BlocksQueries) {
		o.Notes = append(o.Notes, "The locks and the Down of a Go migration are not checked: "+strings.Join(inGo, ", ")+".")
	}
	// The Downs come first, since they start from where the working database is.
	if err := o.undo(ctx, steps); err != nil {
		return err
	}
	if err := o.leaveUnfilled(ctx, steps); err != nil {
		return err
	}
	for _, s := range steps {
		s.found.Blockages, s.found.Rereads = o.blockages(s), o.rereads(s)
		o.compareDeployed(s)
		if err := o.checkBetween(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// off reports whether the user has turned a rule off for the whole project.
func (o *Observer) off(rule string) bool {
	return slices.Contains(o.project.Selection.Defaults.Off, rule)
}

// running returns the deployed queries that run at a stage, and that a rule applies to.
func (o *Observer) running(st *stage.Stage, rule string) []*walk.Track {
	if o.off(rule) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(o.deployed), func(t *walk.Track) bool {
		return t.At(st).Outcome.Profile == nil || slices.Contains(t.Probe.Off, rule)
	})
}
