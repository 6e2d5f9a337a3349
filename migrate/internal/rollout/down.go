package rollout

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/migrate/internal/walk"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/sqltext"
)

// The server's codes for a RAISE EXCEPTION and for text that it cannot parse.
const (
	raisedException = "P0001"
	syntaxError     = "42601"
)

// undo applies the steps' Down sections from the last to the first, as goose down-to does, which takes no copy of
// the database. One that goes wrong is tried again right after its own Up, so that it answers for no other.
func (o *Observer) undo(ctx context.Context, steps []*step) error {
	if o.off(rules.BrokenDown) {
		return nil
	}
	var at *stage.Stage
	for _, s := range slices.Backward(steps) {
		down, line := s.Migration().Reversed()
		if down == nil {
			continue
		}
		// Most Downs leave the tables as they were, and then no query needs their rows.
		from, upkeep := cmp.Or(at, s.Stage), stage.Refilled
		if s.plain = s.onlyTables(); s.plain {
			upkeep = stage.Untouched
		}
		var err error
		at, err = o.undoFrom(ctx, s, from, down, line, upkeep)
		failure, _ := errors.AsType[*stage.AsideFailure](err)
		doubtful := failure != nil && from != s.Stage && failure.Code != syntaxError && failure.Code != raisedException
		if doubtful || s.found.Down != nil && (from != s.Stage || upkeep != stage.Refilled) {
			s.found.Down = nil
			at, err = o.undoFrom(ctx, s, s.Stage, down, line, stage.Refilled)
		}
		if failure, ok := errors.AsType[*stage.AsideFailure](err); ok && failure.Rejection != nil {
			s.found.DownFailure = downFailure(s, down, failure, line)
		} else if ok {
			o.Notes = append(o.Notes, "The Down of "+down.File+" is not checked: "+err.Error()+".")
		} else if err != nil {
			return err
		}
	}
	return nil
}

// undoFrom applies a step's Down, which starts at a line, to a stage, notes the harm that it leaves, and returns the stage after it.
func (o *Observer) undoFrom(ctx context.Context, s *step, from *stage.Stage, down *history.Migration, line int, upkeep stage.Upkeep) (*stage.Stage, error) {
	after, err := o.builder.Aside(ctx, from, down, upkeep)
	if err != nil {
		return nil, err
	}
	due := slices.DeleteFunc(o.running(s.Parent, rules.BrokenDown), func(t *walk.Track) bool {
		was := t.At(s.Parent).Outcome
		untouched := t.At(s.Stage).Stage != s.Stage && !after.Affects(t.Probe, was)
		return untouched || s.plain && sameTables(s.Parent.Catalog, after.Catalog, was.Relations)
	})
	outcomes, err := o.measureAside(ctx, after, s.Parent, due)
	if err != nil {
		return nil, err
	}
	columns, err := o.builder.Describe(ctx, after, probesOf(due))
	if err != nil {
		return nil, err
	}
	for i, t := range due {
		was := t.At(s.Parent).AsPlanned()
		h := o.compare(t.Probe, was, outcomes[i])
		// Where the tables are as they were, only rows that were made anew can have made a difference.
		if h != nil && !h.broke && len(after.Filled) > 0 && sameTables(s.Parent.Catalog, after.Catalog, was.Relations) {
			h = nil
		}
		if h == nil {
			h = reshaped(t.Probe, was, o.columnsAt(t, s.Parent), columns[i])
		}
		if h != nil {
			note(&s.found.Down, t.Probe, h, line, fix(s.Migration(), restore(h, after.Catalog)))
		}
	}
	return after, nil
}

// downFailure words the failure of a Down. It returns nil if the Down refuses on
// purpose, or may have failed on values that planguard made up after the Up.
func downFailure(s *step, down *history.Migration, failure *stage.AsideFailure, line int) *rules.Rejection {
	code := failure.Code
	if code == raisedException {
		return nil
	}
	r := new(*failure.Rejection)
	r.Line = cmp.Or(r.Line, line)
	onAnyRows := code == pg.NotNullViolation && addsColumn(down, r.Line)
	if code.In("22", "23") && (s.Remade || len(s.Filled) > 0) && !onAnyRows {
		return nil
	}
	return r
}

// addsColumn reports whether the statement at a line adds a column.
func addsColumn(m *history.Migration, line int) bool {
	for _, statement := range slices.Backward(m.Statements()) {
		if statement.Line <= line {
			return slices.ContainsFunc(sqltext.Tree(statement.Text).GetAlterTableStmt().GetCmds(), func(cmd *ast.Node) bool {
				return cmd.GetAlterTableCmd().GetSubtype() == ast.AlterTableType_AT_AddColumn
			})
		}
	}
	return false
}

// onlyTables reports whether all that the step and its Down can change about a query shows in [sameTables].
func (s *step) onlyTables() bool {
	down, _ := s.Migration().Reversed()
	return !slices.ContainsFunc(slices.Concat(s.Migration().Statements(), down.Statements()), func(statement sqltext.Statement) bool {
		tree := sqltext.Tree(statement.Text)
		switch node := tree.GetNode().(type) {
		case *ast.Node_AlterTableStmt, *ast.Node_IndexStmt, *ast.Node_CreateStmt, *ast.Node_ViewStmt, *ast.Node_CreateEnumStmt,
			*ast.Node_InsertStmt, *ast.Node_UpdateStmt, *ast.Node_DeleteStmt:
			return false
		case *ast.Node_DropStmt:
			return !slices.Contains([]ast.ObjectType{
				ast.ObjectType_OBJECT_INDEX, ast.ObjectType_OBJECT_TABLE, ast.ObjectType_OBJECT_VIEW, ast.ObjectType_OBJECT_TYPE,
			}, node.DropStmt.GetRemoveType())
		}
		return !idle(tree)
	})
}

// sameTables reports whether the tables and views with those names are defined in one catalog as in another.
func sameTables(before, after *pg.Catalog, names []string) bool {
	return !slices.ContainsFunc(before.Tables, func(was *pg.Table) bool {
		if !slices.Contains(names, was.Name) {
			return false
		}
		now := after.Find(was.Schema, was.Name)
		return now == nil || was.Definition != now.Definition || was.RowSecurity != now.RowSecurity ||
			!slices.EqualFunc(was.Columns, now.Columns, func(a, b pg.Column) bool {
				a.Number, a.Type = b.Number, b.Type
				return a == b
			}) ||
			!slices.EqualFunc(was.Indexes, now.Indexes, func(a, b pg.Index) bool { return a.Definition == b.Definition && a.Valid == b.Valid }) ||
			!slices.EqualFunc(was.Constraints, now.Constraints, func(a, b pg.Constraint) bool { return a.Definition == b.Definition })
	})
}
