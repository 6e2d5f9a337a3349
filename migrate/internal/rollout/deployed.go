package rollout

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/planguard/planguard/migrate/internal/blame"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/migrate/internal/walk"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/sqltext"
)

// describe notes the columns of the deployed queries that were measured at a stage.
func (o *Observer) describe(ctx context.Context, st *stage.Stage) error {
	due := slices.DeleteFunc(o.running(st, rules.BreaksDeployedQuery), func(t *walk.Track) bool { return t.Latest().Stage != st })
	columns, err := o.builder.Describe(ctx, st, probesOf(due))
	for i := range columns {
		o.columns[described{due[i], st}] = columns[i]
	}
	return err
}

func (o *Observer) columnsAt(t *walk.Track, st *stage.Stage) []stage.ResultColumn {
	return o.columns[described{t, t.At(st).Stage}]
}

func probesOf(tracks []*walk.Track) []*query.Probe {
	probes := make([]*query.Probe, len(tracks))
	for i, t := range tracks {
		probes[i] = t.Probe
	}
	return probes
}

// harm is what became of one query.
type harm struct {
	why             string
	broke, reshaped bool
	// before and after are the measurements that show it, and objects the names that it is about.
	before, after *measure.Measurement
	refusal       *measure.QueryError
	objects       []string
}

// compare returns the harm from one outcome of a query, in which it ran, to a later one. It is nil if there is none.
func (o *Observer) compare(probe *query.Probe, before, after measure.Outcome) *harm {
	if len(o.project.Seeds) > 0 {
		before, after = before.Conceal(probe), after.Conceal(probe)
	}
	if after.Err != nil {
		return &harm{why: after.Err.Message, broke: true, before: before.Profile[0], refusal: after.Err}
	}
	// Another plan that is no worse harms no rollout.
	limits := o.limits
	limits.Strict = false
	c := judge.Compare(before.Profile, after.Profile, limits)
	switch {
	case c.Broken:
		return &harm{why: c.Reasons[0].Text, broke: true, before: c.Before, after: c.After, refusal: c.After.Refusal}
	case c.Worse:
		return &harm{why: c.Reasons[0].Label + " " + c.Reasons[0].Text, before: c.Before, after: c.After}
	}
	return nil
}

// reshaped returns the harm of a query's columns no longer being what its code expects, or nil.
// sqlc writes out a * when it generates code, so only a query in Go code gets a new column.
func reshaped(probe *query.Probe, was measure.Outcome, before, after []stage.ResultColumn) *harm {
	if before == nil || after == nil || slices.Equal(before, after) {
		return nil
	}
	h := &harm{reshaped: true, before: was.Profile[0]}
	var changes []string
	added := slices.Clone(after)
	for _, c := range before {
		at := slices.Index(added, c)
		if at < 0 {
			at = slices.IndexFunc(added, func(now stage.ResultColumn) bool { return now.Name == c.Name })
			if h.objects = append(h.objects, c.Name); at < 0 {
				changes = append(changes, c.Name+" is gone")
				continue
			}
			changes = append(changes, fmt.Sprintf("%s is %s, and was %s", c.Name, added[at].Type, c.Type))
		}
		added = slices.Delete(added, at, at+1)
	}
	if probe.Call != nil || path.Ext(probe.File) == ".go" {
		for _, c := range added {
			changes, h.objects = append(changes, "its * now takes in "+c.Name), append(h.objects, c.Name)
		}
		if len(changes) == 0 {
			changes = append(changes, "they come in another order")
		}
	}
	if h.why = strings.Join(changes, "; "); h.why == "" {
		return nil
	}
	return h
}

// note adds a harmed query to the incident of that kind at a line, or starts one.
func note(incidents *[]rules.Incident, probe *query.Probe, h *harm, line int, fix string) *rules.Incident {
	at := slices.IndexFunc(*incidents, func(i rules.Incident) bool { return i.Line == line && i.Broke == h.broke && i.Reshaped == h.reshaped })
	if at < 0 {
		at, *incidents = len(*incidents), append(*incidents, rules.Incident{Line: line, Why: h.why, Broke: h.broke, Reshaped: h.reshaped, Fix: fix})
	}
	i := &(*incidents)[at]
	if !slices.Contains(i.Queries, probe.Name) {
		i.Queries = append(i.Queries, probe.Name)
	}
	return i
}

// compareDeployed finds the deployed queries that a step breaks, and those of the
// edited and removed ones that it makes worse. The others' own verdicts tell of that.
func (o *Observer) compareDeployed(s *step) {
	if o.beside == nil {
		return
	}
	for _, t := range o.deployed {
		before, after := t.At(s.Parent), t.At(s.Stage)
		if before.Outcome.Profile == nil || after.Stage != s.Stage {
			continue
		}
		h := o.compare(t.Probe, before.Outcome, after.Outcome)
		if h == nil && before.Production.Profile != nil && after.Production.Profile != nil {
			if h = o.compare(t.Probe, before.Production, after.Production); h != nil {
				h.why += ", under production's statistics"
			}
		}
		if h != nil && !h.broke && slices.Contains(o.beside.Tracks, t) && !slices.Contains(t.Probe.Off, rules.SlowsDeployedQuery) {
			statement := o.place(s, t.Probe, h)
			note(&s.found.Slowed, t.Probe, h, statement.Line, fix(s.Migration(), postpone(statement.Text)))
		}
		if h == nil || !h.broke {
			h = reshaped(t.Probe, before.Outcome, o.columnsAt(t, s.Parent), o.columnsAt(t, s.Stage))
		}
		if h != nil && !slices.Contains(t.Probe.Off, rules.BreaksDeployedQuery) {
			statement := o.place(s, t.Probe, h)
			note(&s.found.Broken, t.Probe, h, statement.Line, fix(s.Migration(), expand(statement.Text, s.Parent.Catalog, h)))
		}
	}
}

// place returns the statement of a step that did the harm. It is empty if that cannot be told.
func (o *Observer) place(s *step, probe *query.Probe, h *harm) sqltext.Statement {
	refusal := h.refusal
	if h.reshaped {
		refusal = &measure.QueryError{Objects: h.objects}
	}
	return blame.Statement(s.Stage, probe, h.before, h.after, refusal, o.limits)
}

// measureAside measures queries at a stage off the route, with the values that they had at one on it.
func (o *Observer) measureAside(ctx context.Context, aside, like *stage.Stage, tracks []*walk.Track) ([]measure.Outcome, error) {
	tasks := make([]measure.Task, len(tracks))
	for i, t := range tracks {
		tasks[i] = measure.Task{Probe: t.Probe, Last: t.At(like).AsPlanned().Profile}
	}
	return o.builder.Measure(ctx, aside, tasks)
}
