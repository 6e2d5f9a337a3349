package stage

import (
	"context"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
)

// Measure runs tasks at a stage. The stage is not even opened if all their outcomes are known.
func (b *Builder) Measure(ctx context.Context, st *Stage, tasks []measure.Task) ([]measure.Outcome, error) {
	return b.measureUnknown(ctx, st, tasks, func(db *measure.Database, unknown []measure.Task) ([]measure.Outcome, error) {
		return db.Measure(ctx, unknown)
	})
}

// measureUnknown has run measure those of the tasks whose outcomes are not known.
func (b *Builder) measureUnknown(ctx context.Context, st *Stage, tasks []measure.Task,
	run func(*measure.Database, []measure.Task) ([]measure.Outcome, error),
) ([]measure.Outcome, error) {
	outcomes := make([]measure.Outcome, len(tasks))
	var unknown []measure.Task
	var places []int
	for i, task := range tasks {
		var known bool
		if outcomes[i], known = b.recall(st, task); known {
			continue
		}
		if earlier := outcomes[i].Profile; earlier != nil {
			task.Last = earlier // which may turn out to stand, once it is planned
		}
		unknown, places = append(unknown, task), append(places, i)
	}
	if len(unknown) == 0 {
		return outcomes, nil
	}
	db, err := b.Open(ctx, st)
	if err != nil {
		return nil, err
	}
	measured, err := run(db, unknown)
	for i, o := range measured {
		outcomes[places[i]] = o
	}
	return outcomes, err
}

// recall returns a task's outcome at a stage, if it was measured there, or repeats
// a measurement that was made at an earlier stage and that nothing since can have changed.
// If something can, that outcome is returned as not known.
func (b *Builder) recall(st *Stage, task measure.Task) (measure.Outcome, bool) {
	o, known := st.memo.Recall(task)
	if known || st.Parent == nil || st.effect.Everything || b.Exhaustive || !task.OneSet() {
		return o, known
	}
	o, known = b.recall(st.Parent, task)
	return o, known && !st.Affects(task.Probe, o)
}

// At returns what measures at a stage.
func (b *Builder) At(st *Stage) measure.Measurer { return measurer{b, st} }

type measurer struct {
	builder *Builder
	stage   *Stage
}

func (m measurer) Catalog() *pg.Catalog { return m.stage.Catalog }

func (m measurer) Measure(ctx context.Context, tasks []measure.Task) ([]measure.Outcome, error) {
	return m.builder.Measure(ctx, m.stage, tasks)
}
