package advice

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/internal/plansql"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// maxClimb bounds the steps between a scan and the sort that an index could replace.
const maxClimb = 16

// needlessSort returns the sort of a scan's rows that an ordered index would
// save: one of which only the first rows are wanted, or one that spilled.
func needlessSort(a *breakdown.Access) *breakdown.Step {
	joined := false
	step := a.Scans[0]
	for range maxClimb {
		p := step.Parent
		switch {
		case p == nil || step.Subplan:
			return nil
		case p.Type == "Sort" || p.Type == "Incremental Sort":
			if limited(p) && p.Returned <= a.Read/20 && (!joined || step.Returned >= a.Kept/10) || p.Spilled() && !joined {
				return p
			}
			return nil
		case p.Joins():
			outer := step == p.Outer
			if p.JoinType == "Full" || p.JoinType == "Left" && !outer || p.JoinType == "Right" && outer {
				return nil
			}
			joined = true
		case !p.PassesThrough() && p.Type != "Append":
			return nil
		}
		step = p
	}
	return nil
}

// limited reports whether a sort's rows go to a LIMIT.
func limited(sort *breakdown.Step) bool {
	for step := sort; step.Parent != nil && !step.Subplan; step = step.Parent {
		switch step.Parent.Type {
		case "Limit":
			return true
		case "Gather Merge", "Merge Append", "LockRows", "Result", "Subquery Scan":
		default:
			return false
		}
	}
	return false
}

// sortKeys returns a sort's keys if an index on the table can give them all.
func (t target) sortKeys(sort *breakdown.Step) []key {
	statements, err := sqltext.Parse("SELECT ORDER BY " + plansql.AsSQL(strings.Join(sort.SortKey, ", ")))
	if err != nil {
		return nil
	}
	return t.orderKeys(statements[0].GetSelectStmt().GetSortClause())
}

// orderKeys does the same for the items of an ORDER BY.
func (t target) orderKeys(items []*ast.Node) []key {
	var keys []key
	for _, item := range items {
		by := item.GetSortBy()
		k, ok := t.orderKey(t.unqualify(by.GetNode()))
		if !ok || by.GetSortbyDir() == ast.SortByDir_SORTBY_USING {
			return nil
		}
		keys = append(keys, key(pg.KeySpec(k).Sorted(by.GetSortbyDir(), by.GetSortbyNulls())))
	}
	return keys
}

func (t target) orderKey(expr *ast.Node) (key, bool) {
	own, others := columnsOf(expr)
	if len(own) == 0 || others || !t.has(own...) || !t.indexable(expr) {
		return key{}, false
	}
	k := t.key(expr)
	return k, k.SQL != ""
}

// minMaxArgs returns the expressions whose min or max is all that is wanted of a
// scan. Only VERBOSE shows aggregates; without it they are read from the query.
func (ad *adviser) minMaxArgs(a *breakdown.Access) []*ast.Node {
	var aggregate *breakdown.Step
	for step := a.Top; step.Parent != nil && !step.Subplan; step = step.Parent {
		if p := step.Parent; p.Type == "Aggregate" && p.Strategy == "Plain" {
			aggregate = p
		} else if !p.Gathers() {
			break
		}
	}
	if aggregate == nil {
		return nil
	}
	var output []*ast.Node
	for _, text := range aggregate.Output {
		output = append(output, plansql.Conjuncts(text)...)
	}
	args := minMaxArgsOf(output)
	if len(output) == 0 {
		name := a.Scans[0].Relation
		if a.Table != nil {
			name = a.Table.Name
		}
		args = ad.queryText.minMaxArgs(name)
	}
	return unqualified(args)
}

// unqualified strips whatever qualifies the columns in expressions over one table.
func unqualified(exprs []*ast.Node) []*ast.Node {
	for _, expr := range exprs {
		for _, ref := range sqltext.Find[*ast.ColumnRef](expr) {
			ref.Fields = ref.Fields[len(ref.Fields)-1:]
		}
	}
	return exprs
}

// walksInOrder reports whether a scan follows an index until a LIMIT has enough
// rows. The planner also computes min and max that way.
func walksInOrder(a *breakdown.Access) bool {
	return strings.HasPrefix(a.Scans[0].Type, "Index ") && limited(a.Top)
}

// walkedOrder returns the order for which a scan [walksInOrder], as far as the
// query or the plan shows it. For a min or max it also returns the condition
// that the planner adds, which is not the query's.
func (ad *adviser) walkedOrder(t target, a *breakdown.Access) (order []key, added string) {
	if !walksInOrder(a) {
		return nil, ""
	}
	scan := a.Scans[0]
	if limit := a.Top.Parent; limit.Relationship == "InitPlan" {
		args := unqualified(ad.queryText.minMaxArgs(t.name))
		for _, c := range t.conditions(scan.IndexCond) {
			if c.role == flag && strings.HasSuffix(c.sql, " IS NOT NULL") {
				args = []*ast.Node{c.expr}
			}
		}
		if len(args) > 0 && !slices.ContainsFunc(args, func(arg *ast.Node) bool { return deparse(arg) != deparse(args[0]) }) {
			if k, ok := t.orderKey(args[0]); ok {
				return []key{k}, deparse(args[0]) + " IS NOT NULL"
			}
		}
	}
	return t.orderKeys(unqualified(ad.queryText.orderBy(t.name))), ""
}

// orders returns the orders in which an index should give a scan's rows, and
// what that would save.
func (ad *adviser) orders(t target, a *breakdown.Access) (orders [][]key, saves string) {
	if sort := needlessSort(a); sort != nil {
		if keys := t.sortKeys(sort); len(keys) > 0 {
			return [][]key{keys}, "sorted"
		}
	}
	for _, arg := range ad.minMaxArgs(a) {
		k, ok := t.orderKey(arg)
		if !ok {
			return nil, ""
		}
		if !slices.ContainsFunc(orders, func(order []key) bool { return order[0] == k }) {
			orders = append(orders, []key{k})
		}
	}
	return orders, "read for a min or max"
}
