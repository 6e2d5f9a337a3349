package stage

import (
	"context"
	"fmt"
	"slices"

	"github.com/planguard/planguard/migrate/internal/stats"
	"github.com/planguard/planguard/planguard/measure"
)

// bindStatistics gives a newly built stage its model of production: that of the
// file at the base, and after that its parent's, followed through the step.
func (b *Builder) bindStatistics(ctx context.Context, st *Stage) error {
	if b.project.Stats == nil {
		return nil
	}
	db, err := b.Open(ctx, st)
	if err != nil {
		return err
	}
	if st.Parent == nil {
		st.model, err = stats.Bind(ctx, db.Conn(), st.Catalog, b.project.Stats)
	} else {
		if st.model = st.Parent.model.Clone(); st.Remade {
			err = st.model.Rebind(ctx, db.Conn(), st.Catalog)
		}
		if err == nil {
			err = st.model.Follow(ctx, db.Conn(), st.Catalog)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", b.project.StatsFile, err)
	}
	st.model.Lacking = slices.DeleteFunc(st.model.Lacking, func(table string) bool { return table == b.project.History.Table() })
	return nil
}

// Estimate plans the tasks with production's statistics and sizes in place of the
// scratch database's, for the tables and views with those names. Without such
// statistics it returns nil.
func (b *Builder) Estimate(ctx context.Context, st *Stage, tasks []measure.Task, names []string) ([]measure.Outcome, error) {
	if st.model == nil || len(tasks) == 0 {
		return nil, nil
	}
	for i := range tasks {
		tasks[i].Estimate, tasks[i].Fit = true, st.typical
	}
	return b.measureUnknown(ctx, st, tasks, func(db *measure.Database, unknown []measure.Task) (outcomes []measure.Outcome, err error) {
		var tables []uint32
		for _, t := range st.Catalog.Tables {
			if slices.Contains(names, t.Name) {
				tables = append(tables, t.OID)
			}
		}
		err = st.model.With(ctx, db.Conn(), b.server.DataDir(), func() (err error) {
			outcomes, err = db.Measure(ctx, unknown)
			return err
		}, tables...)
		if err != nil {
			return nil, fmt.Errorf("plan with production's statistics: %w", err)
		}
		return outcomes, nil
	})
}

// StatisticsNotes says where production's statistics do not fit the stage.
func (st *Stage) StatisticsNotes() []string {
	if st.model == nil {
		return nil
	}
	return st.model.Notes()
}

// typical returns a value for a parameter that fits production's statistics.
func (st *Stage) typical(uses []measure.Use, param int) (string, bool) {
	u := uses[param]
	if u.Table == nil || u.Wrapped {
		return "", false
	}
	boundedBelow := slices.ContainsFunc(uses, func(other measure.Use) bool {
		return other.How == measure.Range && !other.Upper && other.Table == u.Table && other.Column == u.Column
	})
	var how stats.Use
	switch {
	case u.How == measure.Equality:
		how = stats.Equal
	case u.How != measure.Range:
		return "", false
	case !u.Upper:
		how = stats.Lower
	case boundedBelow:
		how = stats.Upper
	default:
		how = stats.Below
	}
	return st.model.Typical(u.Table.OID, u.Column, how)
}
