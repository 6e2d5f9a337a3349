package values

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/pg"
)

type verb int

const (
	inserts verb = iota
	updates
	deletes
)

// write is one change to a table.
type write struct {
	verb verb
	// row is the row that is changed or, for an INSERT, the one that is copied.
	row    *table
	set    []field // the new values, by column
	upsert bool    // an existing key updates its row
}

// target adds the relation that an UPDATE, DELETE or MERGE changes, and returns
// it with its base table, if it has one.
func (st *statement) target(name *ast.RangeVar, sc *scope) (*relation, *table) {
	before := len(sc.block.tables)
	sc.add(st.named(name, &scope{block: sc.block}), name.GetAlias())
	r := sc.relations[len(sc.relations)-1]
	if len(sc.block.tables) == before {
		return r, nil
	}
	return r, sc.block.tables[before]
}

// record notes a write, whose columns are named as in r. That may be a view.
func (st *statement) record(w *write, r *relation, set []field) {
	for _, f := range set {
		st.otherExprs = append(st.otherExprs, f.value)
		if column := r.lookup(f.name); column != nil && column.kind == kindColumn && column.table == w.row {
			w.set = append(w.set, field{column.name, f.value})
		}
	}
	if w.row != nil {
		st.writes = append(st.writes, w)
	}
}

func (st *statement) insert(n *ast.InsertStmt, sc *scope) *relation {
	var rows [][]*expr
	if lists := n.GetSelectStmt().GetSelectStmt().GetValuesLists(); len(lists) > 0 {
		for _, list := range lists {
			rows = append(rows, st.readExprs(list.GetList().GetItems(), sc))
		}
	} else {
		rows = append(rows, nil)
		for _, f := range st.query(n.GetSelectStmt(), sc).columns {
			rows[0] = append(rows[0], f.value)
		}
	}
	conflict := n.GetOnConflictClause()
	var after *scope
	for i, row := range rows {
		after = sc.child(sc.block)
		r, model := st.target(n.GetRelation(), after)
		w := &write{verb: inserts, row: model, upsert: conflict.GetAction() == ast.OnConflictAction_ONCONFLICT_UPDATE}
		st.record(w, r, positional(r, n.GetCols(), row))
		if model == nil {
			return &relation{}
		}
		model.skip = i
		proposed := st.newRow(w)
		if w.upsert && i == 0 {
			st.onConflict(conflict, r, model, proposed, sc.child(sc.block))
		}
		r.columns = proposed.columns
	}
	return st.targets(n.GetReturningClause().GetExprs(), after)
}

// onConflict reads DO UPDATE, for the parameters that only it has.
func (st *statement) onConflict(n *ast.OnConflictClause, r *relation, existing *table, proposed *relation, sc *scope) {
	sc.relations = []*relation{r, proposed.renamed("excluded", nil)}
	for _, f := range st.assignments(n.GetTargetList(), sc) {
		st.otherExprs = append(st.otherExprs, f.value)
		if existing.def.Column(f.name) != nil {
			st.invert(f.value, goal{want: existing.column(f.name), rank: rankWritten + 1, how: Written})
		}
	}
	if n.GetWhereClause() == nil {
		return
	}
	if test := st.readExpr(n.GetWhereClause(), sc); st.strategy.hitConflict {
		sc.block.require(test, filter)
	} else {
		st.otherExprs = append(st.otherExprs, unknown(test))
	}
}

// positional pairs an INSERT's values with its columns.
func positional(r *relation, columns []*ast.Node, values []*expr) (set []field) {
	for i, value := range values {
		switch {
		case i < len(columns):
			set = append(set, field{columns[i].GetResTarget().GetName(), value})
		case len(columns) == 0 && i < len(r.columns):
			set = append(set, field{r.columns[i].name, value})
		}
	}
	return set
}

func (st *statement) assignments(list []*ast.Node, sc *scope) (set []field) {
	var tuple *expr
	for _, node := range list {
		target := node.GetResTarget()
		multi := target.GetVal().GetMultiAssignRef()
		if multi.GetColno() == 1 {
			tuple = st.readExpr(multi.GetSource(), sc)
		}
		value := unknown()
		switch {
		case multi == nil:
			value = st.readExpr(target.GetVal(), sc)
		case tuple.kind == kindRow && int(multi.GetColno()) <= len(tuple.args):
			value = tuple.args[multi.GetColno()-1]
		}
		if len(target.GetIndirection()) > 0 {
			value = unknown()
		}
		set = append(set, field{target.GetName(), value})
	}
	return set
}

func (st *statement) update(n *ast.UpdateStmt, sc *scope) *relation {
	r, row := st.target(n.GetRelation(), sc)
	for _, item := range n.GetFromClause() {
		st.from(item, sc)
	}
	st.where(n.GetWhereClause(), sc)
	st.record(&write{verb: updates, row: row}, r, st.assignments(n.GetTargetList(), sc))
	return st.targets(n.GetReturningClause().GetExprs(), sc)
}

func (st *statement) delete(n *ast.DeleteStmt, sc *scope) *relation {
	r, row := st.target(n.GetRelation(), sc)
	for _, item := range n.GetUsingClause() {
		st.from(item, sc)
	}
	st.where(n.GetWhereClause(), sc)
	st.record(&write{verb: deletes, row: row}, r, nil)
	return st.targets(n.GetReturningClause().GetExprs(), sc)
}

// merge reads a MERGE so that its values reach the first WHEN MATCHED that writes,
// or else the INSERT.
func (st *statement) merge(n *ast.MergeStmt, sc *scope) *relation {
	r, row := st.target(n.GetRelation(), sc)
	st.from(n.GetSourceRelation(), sc)
	clauses := n.GetMergeWhenClauses()
	aim := slices.IndexFunc(clauses, func(node *ast.Node) bool {
		when := node.GetMergeWhenClause()
		return when.GetMatchKind() == ast.MergeMatchKind_MERGE_WHEN_MATCHED && when.GetCommandType() != ast.CmdType_CMD_NOTHING
	})
	insert := slices.IndexFunc(clauses, func(node *ast.Node) bool {
		return node.GetMergeWhenClause().GetCommandType() == ast.CmdType_CMD_INSERT
	})
	if aim < 0 || st.strategy.otherBranch && insert >= 0 {
		aim = insert
	} else {
		st.where(n.GetJoinCondition(), sc)
	}
	for i, node := range clauses {
		when, in := node.GetMergeWhenClause(), sc
		w := &write{verb: deletes, row: row}
		var set []field
		switch when.GetCommandType() {
		case ast.CmdType_CMD_INSERT:
			in = &scope{parent: sc.parent, block: sc.block, relations: sc.relations[1:]}
			w.verb, set = inserts, positional(r, when.GetTargetList(), st.readExprs(when.GetValues(), in))
		case ast.CmdType_CMD_UPDATE:
			w.verb, set = updates, st.assignments(when.GetTargetList(), in)
		}
		if i == aim {
			st.where(when.GetCondition(), in)
			st.record(w, r, set)
			continue
		}
		for _, f := range set {
			if column := r.lookup(f.name); column != nil {
				st.invert(f.value, goal{want: column, rank: rankWritten + 1, how: Written})
			}
		}
	}
	return &relation{}
}

// newRow returns the row that a write leaves behind.
func (st *statement) newRow(w *write) *relation {
	r, set := w.row.relation(), &relation{columns: w.set}
	for i, c := range w.row.def.Columns {
		value := set.lookup(c.Name)
		switch {
		case value != nil:
		case c.Generated || w.verb == inserts && c.Identity != "":
			value = unknown()
		case w.verb != inserts:
			continue
		case c.Default != "":
			value = st.readStored(c.Default, &relation{})
		default:
			value = constant(nil)
		}
		r.columns[i].value = cast(value, st.cat.Base(c.Type))
	}
	for i, c := range w.row.def.Columns {
		if c.Generated {
			r.columns[i].value = st.readStored(c.Default, r)
		}
	}
	return r
}

// inferWrite has each written parameter copy an existing value of its column.
func (st *statement) inferWrite(w *write) {
	model := w.row
	if w.verb == updates && st.strategy.fromOtherRow {
		model = st.newSample(w.row.def)
	}
	for _, f := range w.set {
		column := w.row.def.Column(f.name)
		g := goal{want: model.column(f.name), rank: rankWritten, how: Written, write: w}
		if !column.NotNull {
			g.rank++
		}
		if f.value.fixed() && (w.verb == inserts || model != w.row) {
			// A row that agrees with the constants is the likeliest to pass a trigger.
			model.block.require(sqlf("%s::text IS NOT DISTINCT FROM %s::text", g.want, cast(f.value, st.cat.Base(column.Type))), preference)
		}
		st.invert(f.value, g)
	}
	// An empty table has no row to copy, but its parents may have some.
	for _, key := range w.row.def.Constraints {
		if def := st.cat.ByOID(key.References); key.Kind == pg.ForeignKey && def != nil {
			parent := st.newSample(def)
			for i, name := range key.Columns {
				if value := (&relation{columns: w.set}).lookup(name); value != nil {
					st.invert(value, goal{want: parent.column(key.RefColumns[i]), rank: rankAnyRow, how: Other})
				}
			}
		}
	}
}
