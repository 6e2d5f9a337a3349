package rollout

import (
	"context"
	"errors"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/migrate/internal/footprint"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/migrate/internal/walk"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/sqltext"
)

// checkBetween applies a step again commit by commit, if one of them may take
// away what a later one gives back, and finds the queries that are worse in between.
func (o *Observer) checkBetween(ctx context.Context, s *step) error {
	commits := commitsOf(s.Footprint)
	if len(commits) < 2 || s.Remade {
		return nil
	}
	// What is still harmed at the file's end has a verdict or a finding already.
	watched := slices.DeleteFunc(o.running(s.Parent, rules.HealedRegression), func(t *walk.Track) bool {
		after := t.At(s.Stage)
		return after.Stage != s.Stage || o.compare(t.Probe, t.At(s.Parent).Outcome, after.Outcome) != nil
	})
	type gap struct {
		*harm
		from footprint.Statement
	}
	open := map[*walk.Track]gap{}
	heal := func(t *walk.Track, by footprint.Statement) {
		if g, ok := open[t]; ok {
			i := note(&s.found.Between, t.Probe, g.harm, g.from.Line, fix(s.Migration(), createFirst(g.from, by)))
			i.Until = max(i.Until, by.Line)
			delete(open, t)
		}
	}

	at, first := s.Parent, 0
	for i, commit := range commits[:len(commits)-1] {
		harmful := slices.IndexFunc(commit, func(one footprint.Statement) bool { return mayHarm(one.Tree(), s.Parent.Catalog) })
		if len(watched) == 0 || len(open) == 0 && (harmful < 0 || !slices.ContainsFunc(slices.Concat(commits[i+1:]...), mayMend)) {
			continue
		}
		last := commit[len(commit)-1]
		var err error
		if at, err = o.builder.Aside(ctx, at, s.Migration().Part(first, last.Batch), stage.Refilled); failed(err) {
			o.Notes = append(o.Notes, s.Migration().File+" is not checked between all of its commits, since it cannot be applied in parts.")
			break
		} else if err != nil {
			return err
		}
		first = last.Batch + 1
		due := slices.DeleteFunc(slices.Clone(watched), func(t *walk.Track) bool { return !at.Affects(t.Probe, t.At(s.Parent).Outcome) })
		outcomes, err := o.measureAside(ctx, at, s.Parent, due)
		if err != nil {
			return err
		}
		for j, t := range due {
			if h := o.compare(t.Probe, t.At(s.Parent).AsPlanned(), outcomes[j]); h == nil {
				heal(t, last)
			} else if open[t].harm == nil {
				open[t] = gap{h, commit[max(harmful, 0)]}
			}
		}
	}
	end := commits[len(commits)-1]
	for _, t := range watched {
		heal(t, end[len(end)-1])
	}
	return nil
}

// failed reports whether an error of [stage.Builder.Aside] is the migration's, and not the server's.
func failed(err error) bool {
	_, ok := errors.AsType[*stage.AsideFailure](err)
	return ok
}

// commitsOf groups statements by the commit that shows them to others.
func commitsOf(statements []footprint.Statement) (commits [][]footprint.Statement) {
	start := 0
	for i, s := range statements {
		if s.Commits || i == len(statements)-1 {
			commits, start = append(commits, statements[start:i+1]), i+1
		}
	}
	return commits
}

// mayHarm reports whether a statement can take from a query something that it had in the catalog.
func mayHarm(tree *ast.Node, cat *pg.Catalog) bool {
	switch node := tree.GetNode().(type) {
	case *ast.Node_DropStmt:
		// A file that can be run again first drops the index that it is about to build.
		names := droppedIndexes(tree)
		return names == nil || slices.ContainsFunc(names, func(name string) bool {
			_, index := cat.Index(name)
			return index != nil
		})
	case *ast.Node_AlterTableStmt:
		return slices.ContainsFunc(node.AlterTableStmt.GetCmds(), func(cmd *ast.Node) bool {
			return !slices.Contains([]ast.AlterTableType{
				ast.AlterTableType_AT_AddColumn, ast.AlterTableType_AT_AddConstraint, ast.AlterTableType_AT_ValidateConstraint,
			}, cmd.GetAlterTableCmd().GetSubtype())
		})
	case *ast.Node_IndexStmt, *ast.Node_CreateStmt, *ast.Node_InsertStmt, *ast.Node_UpdateStmt, *ast.Node_DeleteStmt, *ast.Node_AlterEnumStmt:
		return false
	}
	return !idle(tree)
}

// mayMend reports whether a statement can give a query something back.
func mayMend(s footprint.Statement) bool { return !idle(s.Tree()) && droppedIndexes(s.Tree()) == nil }

// idle reports whether a statement leaves the schema as it is, as far as any query can tell.
func idle(tree *ast.Node) bool {
	switch node := tree.GetNode().(type) {
	case *ast.Node_CommentStmt, *ast.Node_VariableSetStmt, *ast.Node_TransactionStmt, *ast.Node_VacuumStmt, *ast.Node_ReindexStmt, *ast.Node_LockStmt:
		return true
	case *ast.Node_RenameStmt:
		return node.RenameStmt.GetRenameType() == ast.ObjectType_OBJECT_INDEX
	}
	return false
}

// droppedIndexes returns the names in a DROP INDEX, and nil for any other statement.
func droppedIndexes(tree *ast.Node) (names []string) {
	if drop := tree.GetDropStmt(); drop.GetRemoveType() == ast.ObjectType_OBJECT_INDEX {
		for _, object := range drop.GetObjects() {
			names = append(names, sqltext.LastName(object.GetList().GetItems()))
		}
	}
	return names
}
