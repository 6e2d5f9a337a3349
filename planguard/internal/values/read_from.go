package values

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// from adds a FROM item to the scope.
func (st *statement) from(node *ast.Node, sc *scope) {
	switch n := node.GetNode().(type) {
	case *ast.Node_RangeVar:
		sc.add(st.named(n.RangeVar, sc), n.RangeVar.GetAlias())
	case *ast.Node_RangeTableSample:
		st.from(n.RangeTableSample.GetRelation(), sc)
	case *ast.Node_RangeSubselect:
		outside := sc
		if !n.RangeSubselect.GetLateral() {
			outside = sc.parent
		}
		sc.add(st.query(n.RangeSubselect.GetSubquery(), outside.child(sc.block)), n.RangeSubselect.GetAlias())
	case *ast.Node_RangeFunction:
		sc.add(st.function(n.RangeFunction, sc), n.RangeFunction.GetAlias())
	case *ast.Node_JoinExpr:
		st.join(n.JoinExpr, sc)
	}
}

func (sc *scope) add(r *relation, alias *ast.Alias) {
	if alias != nil {
		r = r.renamed(alias.GetAliasname(), alias.GetColnames())
	}
	sc.relations = append(sc.relations, r)
}

// named resolves a name to a CTE, a view's query or a table.
func (st *statement) named(name *ast.RangeVar, sc *scope) *relation {
	for s := sc; s != nil && name.GetSchemaname() == ""; s = s.parent {
		if s.cte != nil && s.cte.def.GetCtename() == name.GetRelname() {
			return st.unfold(s.cte, sc.block)
		}
	}
	def := st.cat.Find(name.GetSchemaname(), name.GetRelname())
	if def == nil {
		return &relation{name: name.GetRelname()}
	}
	if def.Kind == pg.View && !st.strategy.opaqueViews && st.expansions < maxExpansions {
		if tree := sqltext.Tree(def.Definition); tree != nil {
			st.expansions++
			output, r := st.query(tree, &scope{block: sc.block}), &relation{name: def.Name}
			for i, c := range def.Columns {
				r.columns = append(r.columns, field{c.Name, output.at(i)})
			}
			return r
		}
	}
	t := st.newTable(sc.block, def)
	// As the query spells it, since its search_path may not be the catalog's.
	t.from = sqltext.Ident(name.GetSchemaname(), name.GetRelname())
	return t.relation()
}

func (t *table) relation() *relation {
	r := &relation{name: t.def.Name, columns: make([]field, len(t.def.Columns))}
	for i, c := range t.def.Columns {
		r.columns[i] = field{c.Name, t.column(c.Name)}
	}
	return r
}

func (st *statement) join(n *ast.JoinExpr, sc *scope) {
	kept, other := n.GetLarg(), n.GetRarg()
	if n.GetJointype() == ast.JoinType_JOIN_RIGHT {
		kept, other = other, kept
	}
	start := len(sc.relations)
	st.from(kept, sc)
	middle, home := len(sc.relations), sc.block
	if n.GetJointype() != ast.JoinType_JOIN_INNER {
		sc.block = st.newBlock(home)
		sc.block.outer = true
	}
	st.from(other, sc)
	st.where(n.GetQuals(), sc)

	left, right := merged(sc.relations[start:middle]), merged(sc.relations[middle:])
	for _, f := range right.columns {
		shared := n.GetIsNatural() || slices.ContainsFunc(n.GetUsingClause(), func(name *ast.Node) bool {
			return name.GetString_().GetSval() == f.name
		})
		if match := left.lookup(f.name); shared && match != nil {
			sc.block.require(operator("=", match, f.value), filter)
		}
	}
	sc.block = home
	if n.GetAlias() != nil {
		whole := merged(sc.relations[start:])
		sc.relations = sc.relations[:start]
		sc.add(whole, n.GetAlias())
	}
}

// reduceJoins makes an inner join of each outer join whose NULLs one of b's
// conditions would reject.
func (st *statement) reduceJoins(b *block) {
	for i := 0; i < len(b.conds); i++ { //nolint:intrange // mergeIntoParent appends to them
		test := b.conds[i].test
		if test.kind == kindNot && test.args[0].kind == kindIsNull {
			test = test.args[0]
		} else if test.kind != kindOperator && test.kind != kindAny {
			continue
		}
		for _, arg := range test.args {
			for t := arg.uncast().table; t != nil && t.block != b && t.block.outer && slices.Contains(t.block.required(), b); {
				st.mergeIntoParent(t.block)
			}
		}
	}
}

// mergeIntoParent moves all that a block holds to its parent.
func (st *statement) mergeIntoParent(b *block) {
	parent := b.parent
	for _, t := range b.tables {
		t.block = parent
	}
	for _, child := range st.blocks {
		if child.parent == b {
			child.parent = parent
		}
	}
	parent.tables, parent.conds = append(parent.tables, b.tables...), append(parent.conds, b.conds...)
	parent.needs, b.tables, b.conds = union(parent.needs, b.needs...), nil, nil
}

func merged(relations []*relation) *relation {
	all := &relation{}
	for _, r := range relations {
		all.columns = append(all.columns, r.columns...)
	}
	return all
}

// function returns the first row of a function in FROM.
func (st *statement) function(n *ast.RangeFunction, sc *scope) *relation {
	r := &relation{}
	for _, item := range n.GetFunctions() {
		node := item.GetList().GetItems()[0]
		call := node.GetFuncCall()
		r.name = impliedName(node)
		switch {
		case r.name == "unnest":
			for _, array := range st.readExprs(call.GetArgs(), sc) {
				r.columns = append(r.columns, field{r.name, st.unnest(array)})
			}
		case strings.HasPrefix(r.name, "json") && strings.HasSuffix(r.name, "recordset"):
			r.columns = append(r.columns, st.records(st.readExprs(call.GetArgs(), sc), n.GetColdeflist())...)
		default:
			e := st.readExpr(node, sc)
			st.otherExprs = append(st.otherExprs, e)
			if e.kind == kindCall && !strings.HasSuffix(e.name, "to_tsquery") {
				e = unknown() // it may return a set
			}
			r.columns = append(r.columns, field{"value", e})
		}
	}
	// A single column also goes by the name of its relation.
	if alias := n.GetAlias(); len(r.columns) == 1 && len(alias.GetColnames()) == 0 && alias != nil && !n.GetOrdinality() {
		r.columns = append(r.columns, field{alias.GetAliasname(), r.columns[0].value})
	}
	if n.GetOrdinality() {
		r.columns = append(r.columns, field{"ordinality", integer(1)})
	}
	return r
}

// unnest returns an array's first element.
func (st *statement) unnest(array *expr) *expr {
	if element := st.element(array); element != nil {
		element.param.parallel = true
		return element
	}
	return sqlf("%s[1]", array)
}

// element returns the expr for an element of an array parameter, or nil if
// array is something else.
func (st *statement) element(array *expr) *expr {
	if call := array.uncast(); call.name == "coalesce" && len(call.args) == 2 && call.args[1].fixed() {
		array = call.args[0]
	}
	if p := array.uncast().param; p != nil && p.typ.Category == "A" {
		if as := st.typeOf(array); as == nil || as == p.typ || as.Category == "A" && st.cat.Types[as.Element] != nil && st.cat.Types[as.Element].Kind == "e" {
			return st.part(p, "", st.cat.Types[p.typ.Element])
		}
	}
	return nil
}

// records returns the columns of json_to_recordset or json_populate_recordset.
func (st *statement) records(args []*expr, defs []*ast.Node) (columns []field) {
	if len(args) == 0 || args[len(args)-1].uncast().param == nil {
		return nil
	}
	add := func(name string, typ *pg.Type) {
		columns = append(columns, field{name, st.part(args[len(args)-1].uncast().param, name, typ)})
	}
	for _, def := range defs {
		add(def.GetColumnDef().GetColname(), st.types[sqltext.TypeName(def.GetColumnDef().GetTypeName())])
	}
	if like := st.cat.Find("", args[0].name); args[0].kind == kindCast && len(args) == 2 && like != nil {
		for _, c := range like.Columns {
			add(c.Name, st.cat.Types[c.Type])
		}
	}
	return columns
}

// resolve returns the expr that a column's name stands for.
func (sc *scope) resolve(names []*ast.Node) *expr {
	name, qualifier := sqltext.LastName(names), sqltext.LastName(names[:len(names)-1])
	for ; sc != nil; sc = sc.parent {
		for _, r := range sc.relations {
			if qualifier != "" && qualifier != r.name {
				continue
			}
			if e := r.lookup(name); e != nil {
				return e
			}
			if qualifier != "" {
				return unknown()
			}
		}
	}
	return unknown()
}
