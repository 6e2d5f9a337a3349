package walk

import (
	"context"
	"slices"
	"strings"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// A query that reads more after a step may have lost its good path, or the planner
// may only have left it for a new index. On generated rows the first is a
// regression and the second a risk. To tell them apart, the query is measured
// again with the new index hidden.

// resistLures replaces each of a track's latest measurements that a new index
// lured away by the one without that index, and records the lure.
func (w *Walk) resistLures(ctx context.Context, st *stage.Stage, t *Track, before measure.Profile) error {
	visit := &t.Visits[len(t.Visits)-1]
	if len(st.Added)+len(before[0].Lures) == 0 || !visit.Outcome.Profile[0].Generated() {
		return nil
	}

	profile := slices.Clone(visit.Outcome.Profile)
	var lures []measure.Lure
	for i, m := range profile {
		suspects := w.suspects(st, before[0].Lures, before.With(m.Set))
		if !slices.ContainsFunc(suspects, func(s suspect) bool { return m.Access(pg.Label(s.Schema, s.Table)).Available != nil }) {
			continue
		}
		candidates := []*measure.Measurement{m}
		// Under its usual costs the planner weighs a walk in order differently.
		if m.Frugal && m.Plan.BelowLimit() != nil && m.Set.Large() {
			usual := *m
			usual.Frugal = false
			again, err := w.again(ctx, st, t, &usual, "")
			if err != nil {
				return err
			}
			candidates = append(candidates, again)
		}
		for _, with := range candidates {
			lure, without, err := w.lureOf(ctx, st, t, with, before.With(m.Set), suspects)
			if err != nil {
				return err
			} else if without == nil {
				continue
			}
			if with == m {
				good := *without
				good.Result, good.AllSets, good.Binding = m.Result, m.AllSets, m.Binding
				profile[i] = &good
			}
			if !slices.ContainsFunc(lures, func(other measure.Lure) bool { return other.Index == lure.Index }) {
				lures = append(lures, lure)
			}
		}
	}
	main := *profile[0]
	main.Lures, profile[0] = lures, &main
	visit.lured, visit.Outcome.Profile, t.last = visit.Outcome.Profile, profile, profile
	return nil
}

// suspect is an index that may lure a query, with the migration that made it.
type suspect struct {
	stage.AddedIndex
	by *history.Migration
}

// suspects returns the indexes that a step added and, if the query was lured before, those of
// every step since that its good path does not search. With one hidden, the planner may take the next.
func (w *Walk) suspects(st *stage.Stage, lures []measure.Lure, good *measure.Measurement) (suspects []suspect) {
	lured := false
	for _, step := range w.Stages[1:] {
		m := step.Migration()
		lured = lured || slices.ContainsFunc(lures, func(lure measure.Lure) bool { return lure.File == m.File })
		for _, index := range step.Added {
			if step == st || lured && (good == nil || !slices.Contains(searched(good), index.Name)) {
				suspects = append(suspects, suspect{index, m})
			}
		}
	}
	return suspects
}

// lureOf returns the suspect that lured a measurement, if one did, with the measurement without it.
func (w *Walk) lureOf(ctx context.Context, st *stage.Stage, t *Track, with, earlier *measure.Measurement, suspects []suspect) (measure.Lure, *measure.Measurement, error) {
	if with == nil || earlier != nil && with.Executed && with.RowsRead() <= earlier.RowsRead() && judge.FilteringWalk(with) == nil {
		return measure.Lure{}, nil, nil
	}
	used := slices.IndexFunc(suspects, func(s suspect) bool {
		return slices.ContainsFunc(searched(with), func(name string) bool { return name == s.Name || partitionIndexOf(st, name, s.Name) })
	})
	if used < 0 {
		return measure.Lure{}, nil, nil
	}
	var hide []string
	for _, s := range suspects {
		hide = append(hide, sqltext.Ident(s.Schema, s.Name))
	}
	without, err := w.again(ctx, st, t, with, "DROP INDEX IF EXISTS "+strings.Join(hide, ", "))
	if without == nil || !slices.ContainsFunc(searched(with), func(name string) bool { return judge.Lured(without, with, name, judge.DefaultLimits()) }) {
		return measure.Lure{}, nil, err
	}
	s := suspects[used]
	left := slices.DeleteFunc(searched(without), func(name string) bool { return slices.Contains(searched(with), name) })
	return measure.Lure{
		Schema: s.Schema, Index: s.Name, File: s.by.File, Line: lineOfIndex(s.by, s.AddedIndex),
		Left: append(left, "a better plan")[0], When: with.When, Without: without.RowsRead(), With: with.RowsRead(),
	}, without, nil
}

// again measures one set of values once more, after a prelude. It returns nil if the server refuses.
func (w *Walk) again(ctx context.Context, st *stage.Stage, t *Track, m *measure.Measurement, prelude string) (*measure.Measurement, error) {
	outcomes, err := w.builder.Measure(ctx, st, []measure.Task{{Probe: t.Probe, Last: measure.Profile{m}, Again: true, Prelude: prelude}})
	if err != nil {
		return nil, err
	}
	return outcomes[0].Profile.First(), nil
}

func searched(m *measure.Measurement) (names []string) {
	for _, a := range m.Tables {
		for _, index := range a.Indexes {
			names = append(names, index.Name)
		}
	}
	return names
}

// partitionIndexOf reports whether an index is a partition's part of the index called whole.
func partitionIndexOf(st *stage.Stage, part, whole string) bool {
	partition, index := st.Catalog.Index(part)
	if index == nil || partition.Parent == 0 {
		return false
	}
	table, parent := st.Catalog.Index(whole)
	return parent != nil && table == st.Catalog.Root(partition) && slices.Equal(parent.Keys, index.Keys) && parent.Predicate == index.Predicate
}

// lineOfIndex returns the line of the statement that names the index, or else of the first that indexes its table.
func lineOfIndex(m *history.Migration, index stage.AddedIndex) (line int) {
	for _, statement := range m.Statements() {
		switch names, _ := history.Targets(statement.Text); {
		case slices.Contains(names, index.Name):
			return statement.Line
		case line == 0 && slices.Equal(names, []string{index.Table, ""}):
			line = statement.Line
		}
	}
	return line
}
