package values

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
)

// maxSets bounds the sets of values of one query, beside its main one.
const maxSets = 24

// Unfiltered names the set in which every optional filter is switched off.
const Unfiltered = "unfiltered"

// Large begins the name of each set that starts from a key with many rows.
const Large = "large "

// Set is one more way to call a query.
type Set struct {
	// Name is the same for the same case after a migration or an edit.
	Name string
	// When words the case for a reader, as in "for a tenant_id that has 1,093 orders".
	When string
	// ByColumn has other words for it, which fit better if the query searches by that column alone.
	ByColumn map[string]string
	Values   []query.Value
}

// Main describes how a query ran with the values that [Chooser.Candidates] gave.
type Main struct {
	Values []query.Value
	Writes bool
	// StopsEarly is set if a scan may end at the first row that it finds.
	StopsEarly bool
	// Hidden names the indexes that were searched outside the plan.
	Hidden []string
}

// Sets returns the other cases in which a query's work may grow: optional filters
// off and each on alone, a table's large keys together and against each other, wide
// and narrow ranges, a value that no row has, the other value of a flag, and values
// that set off a trigger. The only error is the loss of the connection.
func (c *Chooser) Sets(ctx context.Context, conn *pgconn.PgConn, req Request, main Main) ([]Set, error) {
	db := &session{conn: conn, begin: req.Begin, answers: map[string]answer{}}
	st := c.read(req, strategy{})
	s := newSearch(st, db, req)
	clear(s.bound)
	b := setBuilder{finder: newKeyFinder(ctx, s, c), main: main, off: assignment{}}
	for _, p := range st.params[:st.declared] {
		// With its filters off, a write would change a whole table.
		if p.toggles && !s.given[p] && !main.Writes {
			b.off[p] = p.off
		}
	}
	b.add(Unfiltered, "with its optional filters off")

	tables := b.tables()
	var optional []func()
	for _, t := range tables {
		keys := b.finder.keysOf(t)
		b.addKeys(t, keys)
		optional = append(optional, func() { b.addOptional(t, keys) })
	}
	for _, name := range main.Hidden {
		// A DELETE of a large key would cascade, which is the purpose of a foreign key and no regression.
		if def, index := c.cat.Index(name); index != nil && !st.deleting {
			b.addKeys(nil, b.finder.hiddenKeys(c.cat.Root(def), index, tables))
		}
	}
	b.addFlags()
	for _, w := range st.writes {
		b.addTriggered(w)
	}
	for _, add := range optional {
		add()
	}
	return b.sets, db.lost
}

// setBuilder collects the sets of one query.
type setBuilder struct {
	finder *keyFinder
	main   Main
	// off switches off the optional filters, and large holds the first large keys that were found.
	off, large assignment
	sets       []Set
}

// tables returns the statement's tables, and one for the arguments that are named like each table's columns.
func (b *setBuilder) tables() (tables []*table) {
	for _, block := range b.finder.stmt.blocks {
		tables = append(tables, block.tables...)
	}
	for _, w := range b.finder.stmt.writes {
		tables = union(tables, w.row)
	}
	for _, p := range b.finder.stmt.params {
		if len(p.sources) == 0 || p.sources[0].rank != rankAnyRow {
			continue
		}
		for _, t := range p.sources[0].value.tables() {
			if !slices.ContainsFunc(tables, func(other *table) bool { return other.def == t.def && other.block.sample }) {
				tables = append(tables, t)
			}
		}
	}
	return slices.DeleteFunc(tables, func(t *table) bool { return t.def == nil })
}

// add adds the set that has the main values, with optional filters off and then the changes made.
// It returns nil if there is such a set already, or no room.
func (b *setBuilder) add(name, when string, changes ...assignment) *Set {
	values := slices.Clone(b.main.Values)
	for _, change := range append([]assignment{b.off}, changes...) {
		for p, text := range change {
			values[p.number-1].Text = text
		}
	}
	same := func(other []query.Value) bool { return slices.EqualFunc(values, other, sameValue) }
	if len(b.sets) == maxSets || len(changes) == 0 && same(b.main.Values) || slices.ContainsFunc(b.sets, func(s Set) bool { return same(s.Values) }) {
		return nil
	}
	for base, n := name, 2; slices.ContainsFunc(b.sets, func(s Set) bool { return s.Name == name }); n++ {
		name = base + " " + strconv.Itoa(n)
	}
	b.sets = append(b.sets, Set{Name: name, When: when, Values: values})
	return &b.sets[len(b.sets)-1]
}

// when words the case in which the key has its i-th large value.
func (k key) when(i int) string {
	article := "a"
	if strings.ContainsAny(k.column[:1], "aeio") {
		article = "an"
	}
	return fmt.Sprintf("for %s %s that has %s %s", article, k.column, plan.Number(float64(k.rows[i])), k.table)
}

// together assigns the keys that every call has their commonest values, and describes the first that is not except.
func together(keys []key, except int) (a assignment, when string) {
	a = assignment{}
	for i, k := range slices.Backward(keys) {
		if k.optional == nil && i != except {
			maps.Copy(a, k.large[0])
			when = k.when(0)
		}
	}
	return a, when
}

// addKeys adds the sets for the keys of one table, which is nil if the statement does not name it.
func (b *setBuilder) addKeys(t *table, keys []key) {
	wide, narrow := assignment{}, map[*param]*string{}
	var pinned []*param
	for _, p := range b.finder.stmt.params {
		switch {
		case t == nil || p.optional():
		case b.finder.pinning(p, t) != nil:
			pinned = append(pinned, p)
		default:
			if text := b.finder.bound(p, t, true); text != nil {
				wide[p], narrow[p] = text, b.finder.bound(p, t, false)
			} else if text := b.finder.contained(p, t); text != nil {
				wide[p] = text
			}
		}
	}

	if large, when := together(keys, -1); len(large) > 0 {
		name := Large + keys[0].table
		if b.add(name, when, large, wide); b.large == nil {
			b.large = large
		}
		for i, k := range slices.Backward(keys) {
			others, when := together(keys, i)
			if k.optional != nil || len(others) == 0 {
				continue
			}
			// The second large value of one key and the first of the others have no row in common.
			if len(k.large) > 1 {
				if set := b.add(name+" but "+k.column, when, others, k.large[1], wide); set != nil {
					set.ByColumn = map[string]string{k.column: k.when(1)}
				}
			}
			b.add(name+" with a rare "+k.column, when, others, wide)
		}
		for _, p := range b.finder.stmt.params {
			if narrow[p] != nil {
				b.add(name+" in a narrow range", when, large, assignment{p: narrow[p]})
			}
		}
	}
	if len(pinned) == 0 {
		return
	}
	if len(wide) > 0 {
		b.add("wide "+t.def.String(), "when its other conditions take in many rows", wide)
	}
	if p := pinned[len(pinned)-1]; b.main.StopsEarly && p.whole == nil && b.main.Values[p.number-1].Text != nil && p.typ.Kind != "e" && p.typ.Category != "B" {
		if unused := variations(*b.main.Values[p.number-1].Text, p.typ, 0, 1); len(unused) > 0 {
			b.add("absent "+t.def.String(), "for a value that no row has", assignment{p: &unused[0]})
		}
	}
}

// addFlags adds a set for the other value of each flag that is not an optional filter's.
func (b *setBuilder) addFlags() {
	for _, p := range b.finder.stmt.params[:b.finder.stmt.declared] {
		text := b.main.Values[p.number-1].Text
		if p.typ.Category == "B" && text != nil && !p.toggles && !b.finder.search.given[p] && len(p.sources) > 0 && p.sources[0].write == nil {
			for _, value := range []string{strconv.FormatBool(!isTrue(text)), *text} {
				if value != *text || b.large != nil {
					b.add(p.name+" "+value, "when "+p.name+" is "+value, b.large, assignment{p: &value})
				}
			}
		}
	}
}

// addOptional adds the sets in which one of a table's optional filters is on. Beside
// the others, any of them may stand in for the index of another.
func (b *setBuilder) addOptional(t *table, keys []key) {
	large, forLarge := together(keys, -1)
	for _, p := range b.finder.stmt.params {
		owner := p.owner()
		if _, optional := b.off[owner]; !optional || !slices.ContainsFunc(p.sources, func(s *source) bool { return slices.Contains(s.value.tables(), t) }) {
			continue
		}
		when := "with only its filter on " + owner.name
		if text := b.main.Values[owner.number-1].Text; !sameText(text, owner.off) {
			b.add("only "+owner.name, strings.TrimPrefix(forLarge+", "+when, ", "), large, assignment{owner: text})
		}
		if i := slices.IndexFunc(keys, func(k key) bool { return k.optional == owner }); i >= 0 {
			b.add("only a large "+owner.name, keys[i].when(0)+", "+when, large, keys[i].large[0])
		}
	}
}
