package values

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// How far, and through how many foreign keys, a DELETE's cascade is followed.
const (
	maxCascadeDepth = 3
	maxCascadeKeys  = 60
)

// constrain adds the conditions under which a write succeeds.
func (st *statement) constrain(w *write) {
	b := w.row.block
	if w.verb == deletes {
		budget := maxCascadeKeys
		for _, blocker := range st.deleteBlockers(w.row, maxCascadeDepth, &budget) {
			b.require(not(blocker), constraint)
		}
		for _, ref := range st.children[st.cat.Root(w.row.def).OID] {
			if !blocksDelete(ref) && !st.strategy.fromEnd {
				b.require(exists(st.child(ref, w.row).block), preference)
			}
		}
		return
	}
	row := st.newRow(w)
	touched := func(columns ...string) bool {
		return w.verb == inserts || slices.ContainsFunc(w.set, func(f field) bool { return slices.Contains(columns, f.name) })
	}
	requireCheck := func(c pg.Constraint) {
		b.require(sqlf("%s IS NOT FALSE", st.readStored(c.Expression, row)), constraint)
	}
	for _, f := range w.set {
		column := w.row.def.Column(f.name)
		if column.NotNull && !f.value.fixed() {
			b.require(not(isNull(f.value)), constraint)
		}
		for _, c := range st.cat.DomainChecks(column) {
			requireCheck(c)
		}
	}
	for _, c := range w.row.def.Constraints {
		switch {
		case c.Kind == pg.Check && touched(c.Columns...):
			requireCheck(c)
		case c.Kind == pg.ForeignKey && touched(c.Columns...):
			st.constrainReference(w, c, row)
		}
	}
	for _, key := range uniqueKeys(w.row.def) {
		st.constrainKey(w, key, row)
	}
}

// constrainReference requires the parent row of a foreign key to exist, unless the
// key is a constant or a copy, or the statement inserts the parent too.
func (st *statement) constrainReference(w *write, key pg.Constraint, row *relation) {
	def := st.cat.ByOID(key.References)
	if def == nil || st.alsoWrites(inserts, def, w) {
		return
	}
	if value := row.lookup(key.Columns[0]).uncast(); len(key.Columns) == 1 && (value.fixed() || value.param.copies(w)) {
		return
	}
	parent := st.newConstraintTable(def)
	var ways []*expr
	for i, name := range key.Columns {
		parent.block.require(operator("=", parent.column(key.RefColumns[i]), row.lookup(name)), filter)
		if !w.row.def.Column(name).NotNull {
			ways = append(ways, isNull(row.lookup(name)))
		}
	}
	w.row.block.require(or(append(ways, exists(parent.block))...), constraint)
}

// alsoWrites reports whether a write other than apart, which may be nil, does v to the table.
func (st *statement) alsoWrites(v verb, def *pg.Table, apart *write) bool {
	return slices.ContainsFunc(st.writes, func(w *write) bool { return w != apart && w.verb == v && w.row.def == def })
}

// uniqueKey is a unique index or an exclusion constraint: no two rows that meet
// its predicate may have operators[i] hold between all their parts[i].
type uniqueKey struct {
	parts, operators []string
	predicate        string
}

func uniqueKeys(t *pg.Table) (keys []uniqueKey) {
	for _, index := range t.Indexes {
		key := uniqueKey{predicate: index.Predicate, operators: exclusionOperators(t, index.Name)}
		if index.Unique {
			key.operators = slices.Repeat([]string{"="}, len(index.Keys))
		}
		for _, k := range index.Keys {
			key.parts = append(key.parts, k.Expression)
		}
		if len(key.operators) == len(key.parts) {
			keys = append(keys, key)
		}
	}
	// Short keys come first: once one is unique, so are the longer keys that contain it.
	slices.SortStableFunc(keys, func(a, b uniqueKey) int { return len(a.parts) - len(b.parts) })
	return keys
}

func exclusionOperators(t *pg.Table, index string) (operators []string) {
	for _, c := range t.Constraints {
		if c.Kind != pg.Exclusion || c.Name != index {
			continue
		}
		nodes, err := sqltext.Parse("ALTER TABLE t ADD " + c.Definition)
		if err != nil {
			return nil
		}
		for _, pair := range sqltext.Find[*ast.Constraint](nodes[0])[0].GetExclusions() {
			operators = append(operators, sqltext.LastName(pair.GetList().GetItems()[1].GetList().GetItems()))
		}
	}
	return operators
}

// constrainKey requires that no other row has the new row's key.
func (st *statement) constrainKey(w *write, key uniqueKey, row *relation) {
	if w.upsert && st.strategy.hitConflict {
		return
	}
	other := st.newConstraintTable(w.row.def)
	theirs, changed := other.relation(), w.verb == inserts
	note := func(sql string) *expr {
		changed = changed || st.readStored(sql, theirs).find(func(e *expr) bool {
			return e.kind == kindColumn && slices.ContainsFunc(w.set, func(f field) bool { return f.name == e.name })
		}) != nil
		return st.readStored(sql, row)
	}
	for i, part := range key.parts {
		other.block.require(operator(key.operators[i], st.readStored(part, theirs), note(part)), filter)
	}
	parts := exists(other.block).params()
	if key.predicate != "" {
		other.block.require(and(st.readStored(key.predicate, theirs), note(key.predicate)), filter)
	}
	if !changed || w.verb == updates && !other.hasCTID || exists(other.block).has(kindUnknown) {
		return
	}
	if w.verb == updates {
		other.block.require(operator("<>", other.column("ctid"), w.row.column("ctid")), filter)
	}
	c := &cond{test: not(exists(other.block)), importance: constraint}
	switch free := slices.DeleteFunc(parts, func(p *param) bool { return !p.inserted() }); {
	case len(free) > 0 && w.verb == inserts:
		st.keyConds = append(st.keyConds, &keyCond{c, w.row.block, free, w})
	case !w.upsert:
		w.row.block.conds = append(w.row.block.conds, c)
	}
}

// deleteBlockers returns the conditions under which a foreign key, at once or further
// down a cascade, refuses to let a row be deleted.
func (st *statement) deleteBlockers(row *table, depth int, budget *int) (tests []*expr) {
	for _, ref := range st.children[st.cat.Root(row.def).OID] {
		if *budget--; *budget < 0 {
			break
		}
		if ref.from != row.def && st.alsoWrites(deletes, ref.from, nil) {
			continue
		}
		if blocksDelete(ref) {
			tests = append(tests, exists(st.child(ref, row).block))
		} else if ref.key.OnDelete == "c" && depth > 1 {
			child := st.child(ref, row)
			if below := st.deleteBlockers(child, depth-1, budget); len(below) > 0 {
				child.block.require(or(below...), filter)
				tests = append(tests, exists(child.block))
			}
		}
	}
	return tests
}

// blocksDelete reports whether a row that refers to a parent keeps it from being deleted.
func blocksDelete(ref reference) bool {
	switch ref.key.OnDelete {
	case "c":
		return false
	case "n":
		return !slices.ContainsFunc(ref.key.Columns, func(name string) bool { return !ref.from.Column(name).NotNull })
	}
	return true
}

// child returns a mention of the rows that refer to parent.
func (st *statement) child(ref reference, parent *table) *table {
	child := st.newConstraintTable(ref.from)
	for i, name := range ref.key.Columns {
		child.block.require(operator("=", child.column(name), parent.column(ref.key.RefColumns[i])), filter)
	}
	return child
}
