package run

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/migrate/internal/walk"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
)

// measureRelease gives the queries their figures on the release's own
// migrations, for a branch that has edited or removed some of those.
func measureRelease(ctx context.Context, builder *stage.Builder, p *project.Project, opts Options) error {
	was := *p
	was.History, was.Probes = p.Release.History, nil
	for _, probe := range p.Probes {
		if p.Lock.Queries[probe.ID] != nil && probe.Runs() {
			was.Probes = append(was.Probes, p.LockedProbe(probe.ID))
		}
	}
	if err := builder.Start(ctx, &was, opts.Server, opts.Measure); err != nil {
		return err
	}
	route := project.Route{Base: was.History.Migrations, Locked: true}
	w, err := walk.Run(ctx, builder, route, walk.Tracks(&was, route, false), false)
	// Today's seeds may not fit those migrations. The release's lock is then all there is.
	if _, failed := errors.AsType[*stage.MigrationError](err); err != nil && !failed {
		return err
	} else if err == nil {
		base := w.Stages[0].Contents
		p.Lock.Environment = new(p.Environment(builder.Major(), base.Settings, base.Loaded))
		for _, t := range w.Tracks {
			t.Baseline.Drawn = ""
			t.Baseline.Profile, t.Baseline.Production = t.Latest().Outcome.Profile, t.Latest().Production.Profile
		}
	}
	return builder.Start(ctx, p, opts.Server, opts.Measure)
}

// holdToLock checks the queries that a walk from the release found worse than
// the working tree's lock says. That walk made its rows in another order than an
// update does, so each such query is judged again along the lock's own route.
// It returns a note on those that were that bad before the branch.
func holdToLock(ctx context.Context, builder *stage.Builder, p *project.Project, subjects []planguard.Subject, opts Options) ([]string, error) {
	own := *p
	own.Lock, own.Branch, own.Release, own.Probes = p.Branch, nil, nil, nil
	rewritten := !slices.Equal(p.Branch.Source, p.Release.Lock.Source)
	answers := func(s *planguard.Subject) bool {
		return p.Release.Own || !reflect.DeepEqual(p.Branch.Queries[s.Probe.ID], p.Release.Lock.Queries[s.Probe.ID])
	}

	var doubted []*planguard.Subject
	var inherited []string
	for i := range subjects {
		s := &subjects[i]
		if !s.Probe.Runs() || !worseThanEntry(s.Evidence, p.Branch.Queries[s.Probe.ID], opts.Policy.Limits) {
			continue
		}
		switch v := judge.Decide(s.Evidence, opts.Policy); {
		case v.Status == judge.Failed && (!rewritten || !allAccepted(v.Culprits)):
		case v.Status == judge.Failed || answers(s):
			doubted, own.Probes = append(doubted, s), append(own.Probes, s.Probe)
		case v.Status == judge.Passed && !v.Accepted && sameServer(p, builder):
			inherited = append(inherited, s.Probe.Name)
		}
	}
	var notes []string
	if len(inherited) > 0 {
		notes = append(notes, fmt.Sprintf("Worse than the lock says, and was so at %s already: %s. Run with --since none to see why.",
			p.Release.Ref, strings.Join(inherited, ", ")))
	}
	if len(doubted) == 0 {
		return notes, nil
	}

	route, err := own.Route(false, opts.To)
	if err != nil {
		return nil, err
	}
	w, again, err := revisit(ctx, builder, &own, route, opts)
	if err != nil || w == nil {
		return notes, err
	}
	if err := blameLocked(ctx, builder, &own, w, again, opts); err != nil {
		return nil, err
	}
	for i, s := range doubted {
		switch {
		case judge.Decide(again[i].Evidence, opts.Policy).Status != judge.Failed:
			if a := s.Evidence.Acceptance; a != nil {
				a.Profile, a.Production = nil, nil
			}
		case judge.Decide(s.Evidence, opts.Policy).Status != judge.Failed:
			*s = again[i]
		}
	}
	return notes, nil
}

// sameServer reports whether the working tree's lock was made on this run's major version and row generator.
func sameServer(p *project.Project, builder *stage.Builder) bool {
	was, now := p.Branch.Environment, p.Environment(builder.Major(), nil, nil)
	return was != nil && was.Postgres == now.Postgres && was.Generator == now.Generator
}

func allAccepted(culprits []judge.Culprit) bool {
	return !slices.ContainsFunc(culprits, func(c judge.Culprit) bool { return c.HealedBy == nil && (c.Broke || !c.Event.Accepted) })
}

// worseThanEntry reports whether a query ended up worse than an entry, which may be nil, or no longer runs.
func worseThanEntry(e judge.Evidence, entry *planguard.Baseline, limits judge.Limits) bool {
	if entry == nil || entry.Origin != judge.Scratch || e.Unfinished {
		return false
	}
	last := e.Measured.Events[len(e.Measured.Events)-1].Outcome.Profile
	if last == nil || judge.Compare(entry.Profile, last, limits).Worse {
		return true
	}
	estimates := e.Production.Events
	if entry.Production == nil || len(estimates) == 0 {
		return false
	}
	last = estimates[len(estimates)-1].Outcome.Profile
	return last != nil && judge.Compare(entry.Production, last, limits).Worse
}
