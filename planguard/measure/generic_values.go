package measure

import (
	"context"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/internal/values"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

// WorstGenericPlans measures the plans that prepared statements settle on, with each task's last values
// and with those for which a partial index applies. It returns the measurements
// under both plans for the values that lose more, or nils if neither does.
func WorstGenericPlans(ctx context.Context, d Measurer, tasks []Task) (custom, generic []*Measurement, err error) {
	var trials, varied []Task
	var owners, variedOwners []int
	chooser := values.New(d.Catalog())
	sets := make([][]query.Value, len(tasks))
	var reading errgroup.Group
	reading.SetLimit(runtime.GOMAXPROCS(0))
	for i, task := range tasks {
		reading.Go(func() error {
			sets[i] = intoPartialIndexes(task, d.Catalog(), chooser)
			return nil
		})
	}
	_ = reading.Wait() // none fails
	for i, task := range tasks {
		trials, owners = append(trials, task), append(owners, i)
		if set := sets[i]; set != nil {
			task.Last, task.Again = Profile{{Values: set}}, true
			varied, variedOwners = append(varied, task), append(variedOwners, i)
		}
	}
	outcomes, err := d.Measure(ctx, varied)
	if err != nil {
		return nil, nil, err
	}
	for i, o := range outcomes {
		// Values that the server refuses say nothing of a query that runs with others.
		if o.Err == nil && o.Profile[0].Executed == tasks[variedOwners[i]].Last[0].Executed {
			varied[i].Last = o.Profile
			trials, owners = append(trials, varied[i]), append(owners, variedOwners[i])
		}
	}

	measured, err := genericPlans(ctx, d, trials)
	custom, generic = make([]*Measurement, len(tasks)), make([]*Measurement, len(tasks))
	for trial, m := range measured {
		if i, own := owners[trial], trials[trial].Last[0]; m != nil && (generic[i] == nil || loss(own, m) > loss(custom[i], generic[i])) {
			custom[i], generic[i] = own, m
		}
	}
	return custom, generic, err
}

// loss returns how many times the work of a custom plan a generic one does.
func loss(custom, generic *Measurement) float64 {
	if custom.Executed && generic.Executed {
		return float64(generic.Pages) / float64(max(custom.Pages, 1))
	}
	return generic.Cost / max(custom.Cost, 1)
}

// intoPartialIndexes returns a task's last values, with those that the
// predicates of partial indexes ask for in place of planguard's choices. It
// returns nil if that changes none.
func intoPartialIndexes(task Task, cat *pg.Catalog, chooser *values.Chooser) []query.Value {
	last := task.Last[0]
	hasPartial := func(a Access) bool {
		t := cat.Labelled(a.Table)
		return t != nil && slices.ContainsFunc(t.Indexes, func(index pg.Index) bool { return index.Predicate != "" })
	}
	if len(last.Values) != len(task.Params) || !slices.ContainsFunc(last.Tables, hasPartial) {
		return nil
	}
	set, changed := slices.Clone(last.Values), false
	uses := chooser.Uses(values.Request{SQL: task.SQL, Params: task.Params, Types: make([]uint32, len(set))})
	for i, use := range uses {
		if _, given := task.Given[set[i].Name]; given || use.How != Equality || use.Table == nil || use.Wrapped {
			continue
		}
		if wanted, ok := predicateValue(use.Table, use.Column); ok && (set[i].Text == nil || *set[i].Text != wanted) {
			set[i].Text, changed = &wanted, true
		}
	}
	if !changed {
		return nil
	}
	return set
}

// predicateValue returns a value of a column that puts a row into one of the table's partial indexes.
func predicateValue(t *pg.Table, column string) (string, bool) {
	is := func(expr *ast.Node) bool { return sqltext.ColumnName(sqltext.Uncast(expr).GetColumnRef()) == column }
	for _, index := range t.Indexes {
		predicate, _ := sqltext.ParseExpr(index.Predicate) // nil for a whole index
		for _, cond := range sqltext.Operands(predicate, ast.BoolExprType_AND_EXPR) {
			not, test, comparison := cond.GetBoolExpr(), cond.GetBooleanTest(), cond.GetAExpr()
			switch {
			case is(cond):
				return "true", true
			case not.GetBoolop() == ast.BoolExprType_NOT_EXPR && is(not.GetArgs()[0]):
				return "false", true
			case is(test.GetArg()):
				kind := test.GetBooltesttype()
				return strconv.FormatBool(kind == ast.BoolTestType_IS_TRUE || kind == ast.BoolTestType_IS_NOT_FALSE), true
			case is(comparison.GetLexpr()) && sqltext.LastName(comparison.GetName()) == "=":
				if constants := sqltext.Find[*ast.A_Const](comparison.GetRexpr()); len(constants) > 0 {
					return constantText(constants[0]), true
				}
			}
		}
	}
	return "", false
}

func constantText(c *ast.A_Const) string {
	switch {
	case c.GetBoolval() != nil:
		return strconv.FormatBool(c.GetBoolval().GetBoolval())
	case c.GetIval() != nil:
		return strconv.Itoa(int(c.GetIval().GetIval()))
	}
	return c.GetSval().GetSval() + c.GetFval().GetFval()
}
