package rollout

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// checkViolation is the server's code for a row that breaks a CHECK.
const checkViolation = "23514"

// leaveUnfilled applies steps again without the values that planguard gives a new column
// for the queries' sake, if a later step of the same deployment uses that column. In
// production it is still NULL then: a backfill has all its work to do, and SET NOT NULL fails.
func (o *Observer) leaveUnfilled(ctx context.Context, steps []*step) error {
	if !o.main.Route.Locked {
		return nil
	}
	first, last := len(steps), -1
	for i, s := range steps {
		for _, column := range o.filledColumns(s) {
			for j := i + 1; j < len(steps); j++ {
				if uses(steps[j], column) {
					first, last = min(first, i), max(last, j)
				}
			}
		}
	}
	if last < 0 {
		return nil
	}
	// The latest rows that were made anew before the first step meet its constraints.
	at := steps[first].Parent
	for _, s := range steps[first : last+1] {
		var err error
		at, err = o.builder.Aside(ctx, at, s.Migration(), stage.Unfilled)
		if failure, ok := errors.AsType[*stage.AsideFailure](err); ok && s.Rejection == nil && failure.Code.In(pg.NotNullViolation, checkViolation) {
			s.found.Unfilled = failure.Rejection
		}
		if failed(err) {
			return nil
		} else if err != nil {
			return err
		}
		s.statements = at.Footprint
	}
	return nil
}

// filledColumns returns the columns, new in this deployment, of the old tables that planguard gave values after a step.
func (o *Observer) filledColumns(s *step) (names []string) {
	for _, label := range s.Filled {
		was, now := o.main.Stages[0].Catalog.Labelled(label), s.Catalog.Labelled(label)
		if was == nil || now == nil {
			continue
		}
		for _, c := range now.Columns {
			if was.Column(c.Name) == nil {
				names = append(names, c.Name)
			}
		}
	}
	return names
}

// uses reports whether what a step does may depend on the values in a column.
func uses(s *step, column string) bool {
	return slices.ContainsFunc(s.Migration().Statements(), func(statement sqltext.Statement) bool {
		tree := sqltext.Tree(statement.Text)
		return tree.GetIndexStmt() == nil && !idle(tree) && strings.Contains(strings.ToLower(statement.Text), strings.ToLower(column))
	})
}
