package measure

import (
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/sqltext"
)

// The server's counters leave out some rows that a query goes through, and
// count some that stand for look-ups by key. This file works out both.

// skippedEntries estimates the entries that searches of an index passed over, as when
// a condition is on a later key alone. The server counts only those that it returns.
func skippedEntries(index pg.Index, t *pg.Table, c counter, written int64) int64 {
	// One search of a B-tree reads a page of each level, and perhaps the next leaf.
	perSearch := int64(3)
	for pages := index.Pages; pages > 200; pages /= 200 {
		perSearch++
	}
	if index.Method != "btree" {
		perSearch = 8
	}
	// Half of the average allows for pages that are emptier than most.
	entries := float64(c.Pages-perSearch*(c.Scans+written)) * t.Rows / float64(max(index.Pages, 1)) / 2
	if index.Predicate != "" {
		entries = min(entries, float64(c.Pages)*50) // it holds an unknown share of the rows
	}
	return max(int64(min(entries, t.Rows*float64(c.Scans)))-c.Rows, 0)
}

// keyJoins returns, by relation, the rows that hash and merge joins read only to
// match them by a unique key. That is one look-up for each row of the other
// side, which the planner does in bulk because the table is small.
func keyJoins(p *plan.Plan, cat *pg.Catalog) map[string]int64 {
	rows := map[string]int64{}
	for join := range p.Nodes() {
		cond := join.HashCond + join.MergeCond
		if cond == "" || len(join.Children) < 2 {
			continue
		}
		tree, err := sqltext.ParseExpr(cond)
		if err != nil {
			continue
		}
		var table string
		var read int64
		for _, scan := range join.Children {
			for (scan.Type == "Hash" || scan.Type == "Sort" || scan.Type == "Materialize") && scan.Outer() != nil {
				scan = scan.Outer()
			}
			t := cat.Find("", scan.Relation)
			// A scan that discards most of its rows is a search of its own.
			if t != nil && scan.IndexCond == "" && scan.Removed() <= scan.Rows() && joinsByKey(tree, scan.Alias, t, cat) {
				// If both sides have such a key, one of them still drives the join: the smaller.
				if n := int64(scan.Rows() + scan.Removed()); n >= read {
					table, read = t.Name, n
				}
			}
		}
		rows[table] += read
	}
	return rows
}

// joinsByKey reports whether a join's condition has all the columns of a unique index of the table called alias.
func joinsByKey(cond *ast.Node, alias string, t *pg.Table, cat *pg.Catalog) bool {
	var columns []string
	for _, equality := range sqltext.Operands(cond, ast.BoolExprType_AND_EXPR) {
		for _, side := range []*ast.Node{equality.GetAExpr().GetLexpr(), equality.GetAExpr().GetRexpr()} {
			fields := sqltext.Uncast(side).GetColumnRef().GetFields()
			if len(fields) != 2 || sqltext.LastName(fields[:1]) != alias {
				continue
			}
			c := t.Column(sqltext.LastName(fields))
			if c == nil {
				continue
			}
			// The server shows a domain as cast to its base, and varchar to text. Any other cast keeps an index from serving.
			base, castTo := cat.Base(c.Type).Name, sqltext.LastName(side.GetTypeCast().GetTypeName().GetNames())
			if side.GetTypeCast() == nil || castTo == base || castTo == "text" && base == "varchar" {
				columns = append(columns, c.Name)
			}
		}
	}
	return t.UniqueBy(columns...)
}

// ties returns the columns by which the rows under a LIMIT come in order, if the rest
// of the order takes a sort. It returns "" if one of them is a time, which few rows share.
func ties(p *plan.Plan, cat *pg.Catalog) string {
	scan := p.BelowLimit()
	if scan == nil || cat.Find("", scan.Relation) == nil {
		return ""
	}
	t := cat.Find("", scan.Relation)
	for n := range p.Nodes() {
		if len(n.PresortedKey) == 0 || n.Outer() != scan {
			continue
		}
		var names []string
		for _, key := range n.PresortedKey {
			tree, _ := sqltext.ParseExpr(key)
			c := t.Column(sqltext.LastName(sqltext.Uncast(tree).GetColumnRef().GetFields()))
			if c == nil || strings.HasPrefix(cat.Base(c.Type).Name, "timestamp") {
				return ""
			}
			names = append(names, c.Name)
		}
		if !t.UniqueBy(names...) {
			return strings.Join(names, " and ")
		}
	}
	return ""
}
