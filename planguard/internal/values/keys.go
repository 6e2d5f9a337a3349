package values

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

const (
	// leastLarge is the number of rows from which a value is a large key.
	leastLarge = 20
	// maxHops is how many joins may lie between a table and the parameter that leads to its large key.
	maxHops = 2
)

// key is a column that a statement pins to one value, through a parameter or a join.
type key struct {
	table, column string
	// large holds the parameters' values for the column's two commonest values, as
	// far as those are large, and rows how many rows have each.
	large []assignment
	rows  []int64
	// optional is the parameter that can switch the condition off, if one can.
	optional *param
}

// assignment gives values to some of the query's own parameters.
type assignment map[*param]*string

// column is a column of one mention of a table.
type column struct {
	table *table
	name  string
}

// keyFinder looks for the large keys of one statement. Every query that it makes reads
// one table, so that statements share the answers.
type keyFinder struct {
	ctx     context.Context //nolint:containedctx // it lives for one call
	stmt    *statement
	search  *search
	chooser *Chooser
	// joins maps each column to those that the statement equates it with.
	joins map[column][]column
}

func newKeyFinder(ctx context.Context, s *search, chooser *Chooser) *keyFinder {
	f := &keyFinder{ctx: ctx, stmt: s.stmt, search: s, chooser: chooser, joins: map[column][]column{}}
	for _, b := range s.stmt.blocks {
		for _, c := range b.conds {
			if c.importance != filter || c.test.kind != kindOperator || c.test.name != "=" {
				continue
			}
			if x, y := c.test.args[0].uncast(), c.test.args[1].uncast(); x.kind == kindColumn && y.kind == kindColumn && x.table != y.table {
				left, right := column{x.table, x.name}, column{y.table, y.name}
				f.joins[left], f.joins[right] = append(f.joins[left], right), append(f.joins[right], left)
			}
		}
	}
	return f
}

// selectFrom runs a query on one table, in which it is called t. {0}, {1} and so on stand for the exprs.
func (f *keyFinder) selectFrom(t *table, list, rest string, exprs ...*expr) [][]*string {
	if t.def == nil || !t.hasCTID {
		return nil
	}
	alias := t.alias
	t.alias = "t"
	defer func() { t.alias = alias }()
	l := f.search.newLookup(t, wantOwn, nil)
	var pairs []string
	for i, e := range exprs {
		rendered, ok := l.render(e)
		if !ok || len(rendered.laterals) > 0 || len(rendered.tables) > 1 {
			return nil
		}
		pairs = append(pairs, "{"+strconv.Itoa(i)+"}", rendered.sql)
	}
	fill := strings.NewReplacer(pairs...).Replace
	return f.ask(t.def, fmt.Sprintf("SELECT %s FROM %s t WHERE t.ctid < '(%d,0)' AND %s", fill(list), t.from, widePages, fill(rest)))
}

// ask runs a query of a table, or of anything if that is nil, unless another statement's search has done so.
func (f *keyFinder) ask(t *pg.Table, sql string) [][]*string {
	lookups, key := f.chooser.placeOf(t, f.search.db.begin, sql)
	if rows, known := lookups.load(key); known {
		return rows
	}
	a := f.search.db.ask(f.ctx, sql)
	if a.ok {
		lookups.store(key, a.rows)
	}
	return a.rows
}

// commonestSQL reads a column's two commonest values from its statistics, which were
// taken from every row. It gives a row of NULLs if no value repeats, and none without statistics.
const commonestSQL = `
	SELECT value, round(share * %[1]f) FROM (
	    SELECT most_common_vals::text::text[], most_common_freqs FROM pg_catalog.pg_stats
	    WHERE schemaname = %[2]s AND tablename = %[3]s AND attname = %[4]s ORDER BY inherited DESC LIMIT 1) s (common, shares)
	LEFT JOIN LATERAL unnest(common, shares) c (value, share) ON true ORDER BY share DESC, value COLLATE "C" LIMIT 2`

// commonest returns up to two large values of an expression over t, and how many rows have each.
func (f *keyFinder) commonest(t *table, e *expr) (values []*string, rows []int64) {
	var found [][]*string
	c := e.uncast()
	if c.kind == kindColumn && t.def.UniqueBy(c.name) {
		return nil, nil
	}
	if f.spelledAsStored(t, e) {
		found = f.ask(t.def, fmt.Sprintf(commonestSQL, t.def.Rows, sqltext.Literal(t.def.Schema), sqltext.Literal(t.def.Name), sqltext.Literal(c.name)))
	}
	if len(found) == 0 {
		found = f.selectFrom(t, `{0}::text COLLATE "C", count(*)`, "{0} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2", e)
	}
	for _, row := range found {
		if row[0] == nil {
			continue
		}
		if count, _ := strconv.ParseInt(*row[1], 10, 64); count >= leastLarge {
			values, rows = append(values, row[0]), append(rows, count)
		}
	}
	return values, rows
}

// spelledAsStored reports whether an expression is a column of t whose statistics spell its values as the expression does.
func (f *keyFinder) spelledAsStored(t *table, e *expr) bool {
	own, cast := f.stmt.typeOf(e.uncast()), f.stmt.typeOf(e)
	if e.uncast().kind != kindColumn || !t.hasCTID || t.def.Inherited || own == nil || cast == nil || e != e.uncast() && e.args[0] != e.uncast() {
		return false
	}
	plain := []string{"text", "varchar", "uuid", "int2", "int4", "int8"}
	return own == cast && own.Kind == "e" || own.Category == cast.Category && slices.Contains(plain, own.Name) && slices.Contains(plain, cast.Name)
}

// valueWhere evaluates an expression on the last row in which a column has a value. That
// row is seldom the one that the value belongs to, so its other columns are rare.
func (f *keyFinder) valueWhere(c column, value *string, e *expr) *string {
	typ := f.stmt.typeOf(c.table.column(c.name))
	if typ == nil {
		return nil
	}
	rows := f.selectFrom(c.table, "{0}::text", "{1} = {2} ORDER BY t.ctid DESC, t.tableoid LIMIT 1", e, c.table.column(c.name), cast(constant(value), typ))
	if len(rows) == 0 {
		return nil
	}
	return rows[0][0]
}

// pinning returns the source by which p pins a column of t to its value, or nil.
func (f *keyFinder) pinning(p *param, t *table) *source {
	if f.search.given[p.owner()] || p.field != "" || p.whole != nil && p.whole.typ.Category != "A" {
		return nil
	}
	for _, src := range p.sources {
		tables := src.value.tables()
		if len(tables) != 1 || src.value.has(kindParam) {
			continue
		}
		// A function's argument has only its name to go by, and a mention of its own for that.
		guessed := src.rank == rankAnyRow && src == p.sources[0] && tables[0].def == t.def && t.block.sample
		if guessed || tables[0] == t && (src.use.How == Equality || src.use.How == List) {
			return src
		}
	}
	return nil
}

// owner returns the query's own parameter that p is, or is a part of.
func (p *param) owner() *param {
	if p.whole != nil {
		return p.whole
	}
	return p
}

// set gives p a value. An element of a list stands for all of it.
func (a assignment) set(p *param, text *string) {
	if p.whole != nil {
		text = new(array(slices.Repeat([]*string{text}, listLength)))
	}
	a[p.owner()] = text
}

// keysOf returns the keys of a table: those that parameters pin, then those that joins lead to.
func (f *keyFinder) keysOf(t *table) []key {
	var keys []key
	for _, p := range f.stmt.params {
		src := f.pinning(p, t)
		if src == nil || p.typ.Category == "B" {
			continue
		}
		k := key{table: t.def.String(), column: src.value.first(kindColumn).name}
		if p.optional() {
			k.optional = p.owner()
		}
		var values []*string
		values, k.rows = f.commonest(src.value.tables()[0], cast(src.value, p.typ))
		for _, value := range values {
			a := assignment{}
			a.set(p, value)
			k.large = append(k.large, a)
		}
		keys = append(keys, k)
	}
	for _, c := range t.def.Columns {
		own := column{t, c.Name}
		if len(f.joins[own]) > 0 && !slices.ContainsFunc(keys, func(k key) bool { return k.column == c.Name }) {
			keys = append(keys, f.keyThrough(own, f.joins[own]))
		}
	}
	return slices.DeleteFunc(keys, func(k key) bool { return len(k.large) == 0 })
}

// keyThrough returns the key of a column that the statement equates with others.
func (f *keyFinder) keyThrough(own column, others []column) key {
	k := key{table: own.table.def.String(), column: own.name}
	var values []*string
	values, k.rows = f.commonest(own.table, own.table.column(own.name))
	for _, value := range values {
		for _, other := range others {
			if a := f.leadTo(other, value, []*table{own.table}); len(a) > 0 {
				k.large = append(k.large, a)
				break
			}
		}
	}
	return k
}

// leadTo returns values with which the statement comes upon a row in which a column
// has a value. If no parameter pins that table, it follows the joins from there.
func (f *keyFinder) leadTo(c column, value *string, passed []*table) assignment {
	a := assignment{}
	for _, p := range f.stmt.params {
		if src := f.pinning(p, c.table); src != nil && !p.optional() {
			if text := f.valueWhere(column{src.value.tables()[0], c.name}, value, cast(src.value, p.typ)); text != nil {
				a.set(p, text)
			}
		} else if p.inserted() && !f.search.given[p.owner()] && p.whole == nil && p.sources[0].write.row == c.table && p.sources[0].use.Column == c.name {
			a.set(p, value)
		}
	}
	if len(a) > 0 || len(passed) == maxHops || c.table.def == nil {
		return a
	}
	for _, def := range c.table.def.Columns {
		for _, next := range f.joins[column{c.table, def.Name}] {
			if slices.Contains(passed, next.table) {
				continue
			}
			if text := f.valueWhere(c, value, c.table.column(def.Name)); text != nil {
				if a := f.leadTo(next, text, append(passed, c.table)); len(a) > 0 {
					return a
				}
			}
		}
	}
	return nil
}

// hiddenKeys returns the keys of an index that a trigger or a function searches. What it
// searches for is guessed: the row that a foreign key refers to, a column of the
// same name, or else the arguments that nothing is known of, in order.
func (f *keyFinder) hiddenKeys(def *pg.Table, index *pg.Index, tables []*table) []key {
	hidden := f.stmt.newSample(def)
	arguments := slices.DeleteFunc(slices.Clone(f.stmt.params[:f.stmt.declared]), func(p *param) bool {
		return len(p.sources)+len(p.parts) > 0 || p.toggles || f.search.given[p]
	})
	var keys []key
	for _, indexed := range index.Keys {
		name := indexed.Column
		if name == "" || def.UniqueBy(name) {
			break
		}
		var others []column
		for _, t := range tables {
			for _, fk := range def.Constraints {
				if i := slices.Index(fk.Columns, name); fk.References == t.def.OID && i >= 0 {
					others = append(others, column{t, fk.RefColumns[i]})
				}
			}
			if t.def.Column(name) != nil {
				others = append(others, column{t, name})
			}
		}
		k := f.keyThrough(column{hidden, name}, others)
		if len(k.large) == 0 && len(arguments) > 0 && convertible(f.stmt.typeOf(hidden.column(name)), arguments[0].typ) {
			values, _ := f.commonest(hidden, hidden.column(name))
			for _, value := range values {
				k.large = append(k.large, assignment{arguments[0]: value})
			}
			arguments = arguments[1:]
		}
		if len(k.large) > 0 {
			keys = append(keys, k)
		}
	}
	return keys
}

// bound returns the value of a range parameter of t that takes in all rows, or else almost none.
func (f *keyFinder) bound(p *param, t *table, all bool) *string {
	if len(p.sources) == 0 || p.whole != nil || f.search.given[p] {
		return nil
	}
	src := p.sources[0]
	if src.bound == nil || src.value.has(kindParam) || !slices.Equal(src.bound.tables(), []*table{t}) {
		return nil
	}
	direction := "ASC"
	if src.use.Upper == all {
		direction = "DESC"
	}
	rows := f.selectFrom(t, "{0}::text", "{1} IS NOT NULL ORDER BY {1} "+direction+", t.ctid, t.tableoid LIMIT 1", cast(src.value, p.typ), src.bound)
	if len(rows) == 0 {
		return nil
	}
	return rows[0][0]
}

// contained returns the commonest value of the array or document in t that p is searched for in, as by @>.
func (f *keyFinder) contained(p *param, t *table) *string {
	if len(p.sources) == 0 || p.whole != nil || f.search.given[p] || p.typ.Category != "A" && p.typ.Name != "jsonb" {
		return nil
	}
	use := p.sources[0].use
	if use.How != Other || use.Table != t.def || t.def.Column(use.Column) == nil || f.stmt.typeOf(t.column(use.Column)) != p.typ {
		return nil
	}
	if values, _ := f.commonest(t, t.column(use.Column)); len(values) > 0 {
		return values[0]
	}
	return nil
}
