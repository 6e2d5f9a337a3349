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
		for _, refusal := range st.refusals(w.row, maxCascadeDepth, &budget) {
			b.require(not(refusal), constraint)
		}
		for _, ref := range st.children[st.cat.Root(w.row.Table).OID] {
			if !refuses(ref) && !st.last {
				b.require(exists(st.child(ref, w.row).block), taste)
			}
		}
		return
	}
	row := st.newRow(w)
	touched := func(columns ...string) bool {
		return w.verb == inserts || slices.ContainsFunc(w.set, func(f field) bool { return slices.Contains(columns, f.name) })
	}
	requireCheck := func(c pg.Constraint) { b.require(sqlf("%s IS NOT FALSE", st.stored(c.Expression, row)), constraint) }
	for _, f := range w.set {
		column := w.row.Column(f.name)
		if column.NotNull && !f.term.fixed() {
			b.require(not(isNull(f.term)), constraint)
		}
		for _, c := range st.cat.DomainChecks(column) {
			requireCheck(c)
		}
	}
	for _, c := range w.row.Constraints {
		switch {
		case c.Kind == pg.Check && touched(c.Columns...):
			requireCheck(c)
		case c.Kind == pg.ForeignKey && touched(c.Columns...):
			st.constrainReference(w, c, row)
		}
	}
	for _, key := range uniqueKeys(w.row.Table) {
		st.constrainKey(w, key, row)
	}
}

// constrainReference wants a foreign key's parent to exist, unless it plainly does.
func (st *statement) constrainReference(w *write, key pg.Constraint, row *relation) {
	def := st.cat.ByOID(key.References)
	if def == nil || st.also(inserts, def, w) {
		return
	}
	if value := row.lookup(key.Columns[0]).bare(); len(key.Columns) == 1 && (value.fixed() || value.param.copies(w)) {
		return
	}
	parent := st.newRule(def)
	var ways []*term
	for i, name := range key.Columns {
		parent.block.require(operator("=", parent.column(key.RefColumns[i]), row.lookup(name)), filter)
		if !w.row.Column(name).NotNull {
			ways = append(ways, isNull(row.lookup(name)))
		}
	}
	w.row.block.require(or(append(ways, exists(parent.block))...), constraint)
}

// also reports whether the statement, apart from one write, does that to a table.
func (st *statement) also(v verb, def *pg.Table, apart *write) bool {
	return slices.ContainsFunc(st.writes, func(w *write) bool { return w != apart && w.verb == v && w.row.Table == def })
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
	// A fresh value for a short key also serves the longer keys that hold it.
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

// constrainKey wants no other row to have the new row's key.
func (st *statement) constrainKey(w *write, key uniqueKey, row *relation) {
	if w.upsert && st.keep {
		return
	}
	other := st.newRule(w.row.Table)
	theirs, changed := other.relation(), w.verb == inserts
	note := func(sql string) *term {
		changed = changed || st.stored(sql, theirs).find(func(t *term) bool {
			return t.kind == kindColumn && slices.ContainsFunc(w.set, func(f field) bool { return f.name == t.name })
		}) != nil
		return st.stored(sql, row)
	}
	for i, part := range key.parts {
		other.block.require(operator(key.operators[i], st.stored(part, theirs), note(part)), filter)
	}
	parts := exists(other.block).params()
	if key.predicate != "" {
		other.block.require(and(st.stored(key.predicate, theirs), note(key.predicate)), filter)
	}
	if !changed || w.verb == updates && !other.addressed || exists(other.block).has(kindUnknown) {
		return
	}
	if w.verb == updates {
		other.block.require(operator("<>", other.column("ctid"), w.row.column("ctid")), filter)
	}
	c := &cond{test: not(exists(other.block)), weight: constraint}
	switch free := slices.DeleteFunc(parts, func(p *param) bool { return !p.inserted() }); {
	case len(free) > 0 && w.verb == inserts:
		st.keys = append(st.keys, &novelty{c, w.row.block, free, w})
	case !w.upsert:
		w.row.block.conds = append(w.row.block.conds, c)
	}
}

// refusals returns the conditions under which a foreign key, at once or further
// down a cascade, refuses to let a row be deleted.
func (st *statement) refusals(row *table, depth int, budget *int) (tests []*term) {
	for _, ref := range st.children[st.cat.Root(row.Table).OID] {
		if *budget--; *budget < 0 {
			break
		}
		if ref.from != row.Table && st.also(deletes, ref.from, nil) {
			continue
		}
		if refuses(ref) {
			tests = append(tests, exists(st.child(ref, row).block))
		} else if ref.key.OnDelete == "c" && depth > 1 {
			child := st.child(ref, row)
			if below := st.refusals(child, depth-1, budget); len(below) > 0 {
				child.block.require(or(below...), filter)
				tests = append(tests, exists(child.block))
			}
		}
	}
	return tests
}

func refuses(ref reference) bool {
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
	child := st.newRule(ref.from)
	for i, name := range ref.key.Columns {
		child.block.require(operator("=", child.column(name), parent.column(ref.key.RefColumns[i])), filter)
	}
	return child
}
