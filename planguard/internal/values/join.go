package values

import (
	"fmt"
	"slices"
	"strings"
)

// join is a lookup's FROM and WHERE.
//
// The driver and the rows already chosen are joined directly. The other tables
// only have to hold a match, so they go into an EXISTS, where they cannot
// multiply the rows.
type join struct {
	lookup   *lookup
	tables   []*table
	laterals []string
	where    []string

	others []*table
	outers []*block // to be left-joined, in order
	linked []string // conditions on the others
	// equalities holds the tables of each of those that is an equality.
	equalities [][]*table
}

// include makes the fragment's tables available to the select list.
func (j *join) include(f fragment) {
	j.tables = union(j.tables, f.tables...)
	j.laterals = union(j.laterals, f.laterals...)
}

// reachable reports whether all the fragment's tables can be joined.
func (j *join) reachable(f fragment) bool {
	return !slices.ContainsFunc(f.tables, func(t *table) bool {
		b := t.block
		for b.outer && b.keyed() && !slices.Contains(j.lookup.blocks, b) {
			b = b.parent
		}
		return t.chosenRow == "" && !slices.Contains(j.lookup.blocks, b)
	})
}

// keyed reports whether an equality joins the block. Without one, joining it
// would multiply the rows by its own.
func (b *block) keyed() bool {
	return slices.ContainsFunc(b.conds, func(c *cond) bool {
		return c.test.name == "=" && slices.ContainsFunc(c.test.tables(), func(t *table) bool { return t.block != b })
	})
}

// connect adds the filters that bear on the driver, directly or through tables
// whose row is still open. The rest would only make a cross join.
func (j *join) connect(filters []fragment) {
	open := func(t *table) bool { return t == j.lookup.driver || slices.Contains(j.others, t) }
	for again := true; again; {
		again = false
		filters = slices.DeleteFunc(filters, func(f fragment) bool {
			if !slices.ContainsFunc(j.withJoinInputs(f.tables), open) {
				return false
			}
			again = true
			j.add(f)
			return true
		})
	}
}

// withJoinInputs returns the tables, and those that the ON clauses of their outer joins read.
func (j *join) withJoinInputs(tables []*table) []*table {
	tables = slices.Clone(tables)
	for i := 0; i < len(tables); i++ {
		if t := tables[i]; j.nullable(t) {
			for _, f := range j.on(t.block) {
				tables = union(tables, f.tables...)
			}
		}
	}
	return tables
}

// nullable reports whether t has to be reached by a LEFT JOIN.
func (j *join) nullable(t *table) bool {
	return t.chosenRow == "" && !slices.Contains(j.lookup.blocks, t.block)
}

// on returns the conditions of an outer join.
func (j *join) on(b *block) (conds []fragment) {
	for _, c := range b.conds {
		f, ok := j.lookup.render(c.test)
		later := slices.ContainsFunc(f.tables, func(t *table) bool {
			return j.nullable(t) && slices.Index(j.lookup.stmt.blocks, t.block) > slices.Index(j.lookup.stmt.blocks, b)
		})
		if c.importance == filter && ok && !later && j.reachable(f) {
			conds = append(conds, f)
		}
	}
	return conds
}

// add puts a filter in the WHERE clause, and joins the tables that it reads.
func (j *join) add(f fragment) {
	j.laterals = union(j.laterals, f.laterals...)
	for _, t := range j.withJoinInputs(f.tables) {
		switch {
		case t == j.lookup.driver:
		case t.chosenRow != "":
			j.tables, j.lookup.anchored = union(j.tables, t), true
		case j.nullable(t):
			j.outers = union(j.outers, t.block)
		default:
			j.others = union(j.others, t)
		}
	}
	j.lookup.anchored = j.lookup.anchored || f.anchored
	switch {
	case !j.lookup.needsNoJoin(f):
		if j.linked = append(j.linked, f.sql); f.equates {
			j.equalities = append(j.equalities, f.tables)
		}
	case f.derived:
		// Such a test compares a row with itself and nearly always holds. In
		// this form the planner expects so too.
		j.where = append(j.where, "CASE WHEN "+f.sql+" THEN 1 END IS NOT NULL")
	default:
		j.where = append(j.where, f.sql)
	}
}

// unkeyed returns the others whose every row the server would try with every row of the
// driver, since no equality leads to them. Of those that equalities tie together, it returns one.
func (j *join) unkeyed() (tables []*table) {
	if j.lookup.anchored {
		return nil
	}
	reached := j.withEquated(j.tables)
	for _, t := range j.others {
		if !slices.Contains(reached, t) {
			tables, reached = append(tables, t), j.withEquated(append(reached, t))
		}
	}
	return tables
}

// withEquated returns the tables, and those that equalities lead to from them.
func (j *join) withEquated(tables []*table) []*table {
	tables = slices.Clone(tables)
	for i := 0; i < len(tables); i++ {
		for _, equal := range j.equalities {
			if slices.Contains(equal, tables[i]) {
				tables = union(tables, equal...)
			}
		}
	}
	return tables
}

func (j *join) sql() string {
	var from, others []string
	where, linked := j.where, j.linked
	for _, t := range j.tables {
		item := t.from
		if chosen := t.chosenRow; chosen != "" {
			where = append(where, chosen)
		} else if t.hasCTID {
			where = append(where, j.lookup.pageLimits(t)...)
		} else if t.def != nil && !j.lookup.anchored {
			item = fmt.Sprintf("(SELECT %s FROM %s LIMIT %d)", strings.Join(t.read, ", "), item, unpagedRows)
		}
		from = append(from, item+" "+t.alias+t.columns)
	}
	unkeyed := j.unkeyed()
	for _, t := range j.others {
		limits := j.lookup.pageLimits(t)
		if slices.Contains(unkeyed, t) {
			limits = j.lookup.pairLimits(t)
		}
		others, linked = append(others, t.from+" "+t.alias), append(linked, limits...)
	}
	joins := j.laterals
	if len(j.outers) > 0 {
		// Inside EXISTS, an outer join on the driver would run once for each row.
		from, where, joins = append(from, others...), append(where, linked...), append(joins, j.outerJoins()...)
	} else if len(others) > 0 {
		where = append(where, "EXISTS (SELECT FROM "+strings.Join(others, ", ")+clause(" WHERE ", linked, " AND ")+")")
	}
	return "\nFROM " + strings.Join(from, " CROSS JOIN ") + clause("\n", joins, "\n") + clause("\nWHERE ", where, "\nAND ")
}

func (j *join) outerJoins() (joins []string) {
	for _, b := range j.lookup.stmt.blocks {
		if !slices.Contains(j.outers, b) {
			continue
		}
		var items []string
		for _, t := range withoutRow(b.tables) {
			items = append(items, t.from+" "+t.alias)
		}
		item, on := strings.Join(items, " CROSS JOIN "), []string{"true"}
		if len(items) > 1 {
			item = "(" + item + ")"
		}
		for _, f := range j.on(b) {
			on = append(on, f.sql)
		}
		joins = append(joins, "LEFT JOIN "+item+" ON "+strings.Join(on, " AND "))
	}
	return joins
}
