package values

import (
	"slices"
	"strconv"
	"time"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// maxExpansions limits how many views and CTEs one statement unfolds into.
// Past it, their columns are unknown.
const maxExpansions = 100

// statement is a query flattened into base tables and conditions on them.
type statement struct {
	cat      *pg.Catalog
	children map[uint32][]reference // as in [Chooser]
	types    map[string]*pg.Type
	strategy strategy
	now      time.Time

	params     []*param // the query's own, then their parts
	declared   int      // how many are the query's own
	root       *block
	blocks     []*block // parents before children
	otherExprs []*expr  // expressions that filter nothing, such as the select list
	writes     []*write
	keyConds   []*keyCond

	aliases, expansions int
	deleting            bool // the statement is a DELETE
}

// block is a set of tables whose rows must exist together: a query with its
// inner joins and the subqueries that it cannot do without.
type block struct {
	parent         *block   // nil for the root and for a sample
	needs          []*block // the writing CTEs that it reads
	tables         []*table
	conds          []*cond
	outer          bool // the nullable side of an outer join
	negated        bool // the query wants it to have no row
	sample         bool // is no part of the query: its table only supplies values
	fromConstraint bool // comes from a constraint, not from the query
}

// table is one mention of a relation.
type table struct {
	def       *pg.Table // nil for a list of values
	from      string    // as written in FROM
	alias     string
	columns   string // after the alias of a list of values
	block     *block
	hasCTID   bool     // has a ctid that we may read
	read      []string // the columns that lookups have named, as SQL
	skip      int      // suitable rows to pass over
	chosenRow string   // the condition that picks the row that the search chose; "" until then
}

// importance says what follows if a condition does not hold.
type importance int

const (
	filter     importance = iota // the query finds nothing without it
	constraint                   // the write fails without it
	preference                   // nothing, but a row that meets it exercises more of the plan
)

// cond is a condition on a block's rows.
type cond struct {
	test       *expr
	importance importance
	toggle     *param // the parameter that can switch an optional filter off
}

// param is a parameter, or a part of one: an array's element or a field of a
// JSON record, which the search treats as a parameter of its own.
type param struct {
	name     string
	number   int
	declared *pg.Type
	typ      *pg.Type // declared, without domains
	nullable bool
	sources  []*source // best first

	toggles bool    // one of its values switches an optional filter off
	off     *string // that value

	whole    *param // of a part: the array or JSON parameter that it belongs to
	parts    []*param
	field    string // of a part: its name in a JSON record, or "" for an element
	parallel bool   // an unnested array, as long as the others
}

// read flattens a request's statement. One that cannot be parsed has
// parameters and nothing else.
func (c *Chooser) read(req Request, how strategy) *statement {
	st := &statement{
		cat: c.cat, children: c.children, types: c.types,
		strategy: how, now: req.Now, declared: max(len(req.Params), len(req.Types)),
	}
	for i := range st.declared {
		var oid uint32
		if i < len(req.Types) {
			oid = req.Types[i]
		}
		p := st.newParam(c.cat.Types[oid])
		p.name = strconv.Itoa(i + 1)
		if i < len(req.Params) {
			p.name, p.nullable = req.Params[i].Name, req.Params[i].Nullable
		}
	}
	st.root = st.newBlock(nil)
	if tree := sqltext.Tree(req.SQL); tree != nil {
		st.deleting = tree.GetDeleteStmt() != nil
		st.query(tree, &scope{block: st.root})
	}
	st.infer()
	return st
}

func (st *statement) newParam(declared *pg.Type) *param {
	if declared == nil {
		declared = &pg.Type{Name: "text", SQL: "text", Category: "S"}
	}
	p := &param{number: len(st.params) + 1, declared: declared, typ: declared}
	if base := st.cat.Base(declared.OID); base != nil {
		p.typ = base
	}
	st.params = append(st.params, p)
	return p
}

// part returns the expr for an element of p, or for one field of its elements.
func (st *statement) part(p *param, field string, typ *pg.Type) *expr {
	i := slices.IndexFunc(p.parts, func(part *param) bool { return part.field == field })
	if i < 0 {
		part := st.newParam(typ)
		part.whole, part.field = p, field
		i, p.parts = len(p.parts), append(p.parts, part)
	}
	return &expr{kind: kindParam, param: p.parts[i]}
}

func (st *statement) newBlock(parent *block) *block {
	b := &block{parent: parent}
	st.blocks = append(st.blocks, b)
	return b
}

func (st *statement) newAlias() string {
	st.aliases++
	return "t" + strconv.Itoa(st.aliases)
}

func (st *statement) newTable(b *block, def *pg.Table) *table {
	t := &table{def: def, from: def.SQL(), alias: st.newAlias(), block: b}
	t.hasCTID = !st.strategy.opaqueViews && def.Kind != pg.View && def.Kind != pg.Foreign
	b.tables = append(b.tables, t)
	return t
}

// newSample returns a mention of def that no condition of the query applies to.
func (st *statement) newSample(def *pg.Table) *table {
	return st.newTable(&block{sample: true}, def)
}

// newConstraintTable returns a mention of def for the subquery of a constraint.
func (st *statement) newConstraintTable(def *pg.Table) *table {
	return st.newTable(&block{fromConstraint: true}, def)
}

func (t *table) column(name string) *expr { return &expr{kind: kindColumn, table: t, name: name} }

// require adds each of test's conjuncts as a condition.
func (b *block) require(test *expr, w importance) {
	if test.kind != kindAnd {
		b.conds = append(b.conds, &cond{test: test, importance: w})
		return
	}
	for _, arg := range test.args {
		b.require(arg, w)
	}
}

// required returns b and the blocks that must also have a row for b's to be
// reached: its ancestors, and the writing CTEs that any of them reads.
func (b *block) required() []*block {
	blocks := []*block{b}
	for i := 0; i < len(blocks); i++ {
		if parent := blocks[i].parent; parent != nil {
			blocks = union(blocks, parent)
		}
		blocks = union(blocks, blocks[i].needs...)
	}
	return blocks
}

// typeOf returns the base type of a column, parameter or cast, else nil.
func (st *statement) typeOf(e *expr) *pg.Type {
	switch {
	case e.kind == kindParam:
		return e.param.typ
	case e.kind == kindCast:
		return st.types[e.name]
	case e.kind == kindColumn && e.table.def != nil:
		if c := e.table.def.Column(e.name); c != nil {
			return st.cat.Base(c.Type)
		}
	}
	return nil
}

func isJSON(t *pg.Type) bool { return t != nil && (t.Name == "json" || t.Name == "jsonb") }
