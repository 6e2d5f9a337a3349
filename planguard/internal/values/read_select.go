package values

import (
	"slices"
	"strconv"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard/sqltext"
)

// relation is what a FROM item or a query offers by name.
type relation struct {
	name    string
	columns []field
}

type field struct {
	name  string
	value *expr
}

func (r *relation) lookup(name string) *expr {
	if i := slices.IndexFunc(r.columns, func(f field) bool { return f.name == name }); i >= 0 {
		return r.columns[i].value
	}
	return nil
}

// at returns the column at a position.
func (r *relation) at(i int) *expr {
	if i < len(r.columns) {
		return r.columns[i].value
	}
	return unknown()
}

// renamed returns r under a name, with its first columns renamed too.
func (r *relation) renamed(name string, columns []*ast.Node) *relation {
	c := &relation{name, slices.Clone(r.columns)}
	for i, column := range columns {
		if i == len(c.columns) {
			c.columns = append(c.columns, field{value: unknown()})
		}
		c.columns[i].name = column.GetString_().GetSval()
	}
	return c
}

// scope holds the names that an expression can see, and the block to which its
// tables and conditions go.
type scope struct {
	parent    *scope
	block     *block
	relations []*relation
	cte       *cte
}

func (sc *scope) child(b *block) *scope { return &scope{parent: sc, block: b} }

// cte is a WITH query. One that reads is unfolded at each mention; one that
// writes runs once, so all mentions share its block.
type cte struct {
	def    *ast.CommonTableExpr
	scope  *scope
	block  *block
	output *relation
}

func (st *statement) query(node *ast.Node, sc *scope) *relation {
	switch n := node.GetNode().(type) {
	case *ast.Node_SelectStmt:
		return st.readSelect(n.SelectStmt, sc)
	case *ast.Node_InsertStmt:
		return st.insert(n.InsertStmt, st.with(n.InsertStmt.GetWithClause(), sc))
	case *ast.Node_UpdateStmt:
		return st.update(n.UpdateStmt, st.with(n.UpdateStmt.GetWithClause(), sc))
	case *ast.Node_DeleteStmt:
		return st.delete(n.DeleteStmt, st.with(n.DeleteStmt.GetWithClause(), sc))
	case *ast.Node_MergeStmt:
		return st.merge(n.MergeStmt, st.with(n.MergeStmt.GetWithClause(), sc))
	}
	return &relation{}
}

// with returns an empty scope that sees the clause's CTEs. A recursive CTE does
// not see itself, which leaves its first arm to supply the row.
func (st *statement) with(clause *ast.WithClause, sc *scope) *scope {
	for _, node := range clause.GetCtes() {
		c := &cte{def: node.GetCommonTableExpr(), scope: sc}
		if c.def.GetCtequery().GetSelectStmt() == nil {
			c.block = st.newBlock(sc.block)
			c.output = st.query(c.def.GetCtequery(), sc.child(c.block))
		}
		sc = &scope{parent: sc, block: sc.block, cte: c}
	}
	return sc.child(sc.block)
}

func (st *statement) unfold(c *cte, b *block) *relation {
	output := &relation{}
	if c.block != nil {
		output, b.needs = c.output, union(b.needs, c.block)
	} else if st.expansions++; st.expansions <= maxExpansions {
		output = st.query(proto.CloneOf(c.def.GetCtequery()), c.scope.child(b))
	}
	return output.renamed(c.def.GetCtename(), c.def.GetAliascolnames())
}

func (st *statement) readSelect(n *ast.SelectStmt, sc *scope) *relation {
	sc = st.with(n.GetWithClause(), sc)
	var output *relation
	switch {
	case n.GetLarg() != nil:
		output = st.setOperation(n, sc)
	case len(n.GetValuesLists()) > 0:
		output = st.valuesList(n.GetValuesLists(), sc)
	default:
		for _, item := range n.GetFromClause() {
			st.from(item, sc)
		}
		st.where(n.GetWhereClause(), sc)
		st.where(n.GetHavingClause(), sc)
		output = st.targets(n.GetTargetList(), sc)
	}
	for _, node := range slices.Concat(n.GetSortClause(), n.GetGroupClause()) {
		if by := node.GetSortBy(); by != nil {
			node = by.GetNode()
		}
		st.otherExprs = append(st.otherExprs, st.readExpr(node, sc))
	}
	if st.deleting && sc.block != st.root {
		// A DELETE that spares the newest $1 rows deletes nothing unless $1 is small.
		st.limit(n.GetLimitCount(), sc, 1)
	} else {
		st.limit(n.GetLimitCount(), sc, pageSize)
	}
	st.limit(n.GetLimitOffset(), sc, 0)
	return output
}

// setOperation takes the row from one arm. The other may supply the parameters
// that only it has.
func (st *statement) setOperation(n *ast.SelectStmt, sc *scope) *relation {
	side := st.newBlock(sc.block)
	side.negated = n.GetOp() == ast.SetOperation_SETOP_EXCEPT
	if st.strategy.otherBranch && n.GetOp() == ast.SetOperation_SETOP_UNION {
		names := st.readSelect(n.GetLarg(), sc.child(side))
		output := st.readSelect(n.GetRarg(), sc)
		for i := range names.columns {
			names.columns[i].value = output.at(i)
		}
		return names
	}
	output := st.readSelect(n.GetLarg(), sc)
	if n.GetOp() != ast.SetOperation_SETOP_INTERSECT {
		st.readSelect(n.GetRarg(), sc.child(side))
		return output
	}
	for i, f := range st.readSelect(n.GetRarg(), sc).columns {
		sc.block.require(operator("=", output.at(i), f.value), filter)
	}
	return output
}

// valuesList returns the first row of a VALUES list. A parameter in a later row
// takes the value that the first has in its column.
func (st *statement) valuesList(rows []*ast.Node, sc *scope) *relation {
	output := &relation{}
	for i, e := range st.readExprs(rows[0].GetList().GetItems(), sc) {
		output.columns = append(output.columns, field{"column" + strconv.Itoa(i+1), e})
	}
	for _, row := range rows[1:] {
		for i, e := range st.readExprs(row.GetList().GetItems(), sc) {
			if p := e.uncast().param; p != nil {
				p.sources = append(p.sources, &source{value: output.at(i), rank: rankGuess, use: Use{How: Other}})
			}
		}
	}
	return output
}

func (st *statement) targets(list []*ast.Node, sc *scope) *relation {
	output := &relation{}
	for _, node := range list {
		target := node.GetResTarget()
		names := target.GetVal().GetColumnRef().GetFields()
		if n := len(names); n > 0 && names[n-1].GetAStar() != nil {
			for _, r := range sc.relations {
				if n == 1 || r.name == names[n-2].GetString_().GetSval() {
					output.columns = append(output.columns, r.columns...)
				}
			}
			continue
		}
		f := field{name: target.GetName()}
		if f.name == "" {
			f.name = impliedName(target.GetVal())
		}
		f.value = st.readExpr(target.GetVal(), sc)
		output.columns = append(output.columns, f)
		st.otherExprs = append(st.otherExprs, f.value)
	}
	return output
}

// impliedName is the name that the server gives a column without AS.
func impliedName(node *ast.Node) string {
	switch n := node.GetNode().(type) {
	case *ast.Node_ColumnRef:
		return sqltext.LastName(n.ColumnRef.GetFields())
	case *ast.Node_FuncCall:
		return sqltext.LastName(n.FuncCall.GetFuncname())
	case *ast.Node_TypeCast:
		return impliedName(n.TypeCast.GetArg())
	}
	return ""
}

// where adds a clause's conditions to the scope's block. A subquery that must
// have a row for the clause to hold joins that block.
func (st *statement) where(clause *ast.Node, sc *scope) {
	for _, node := range sqltext.Operands(clause, ast.BoolExprType_AND_EXPR) {
		switch link, compare := node.GetSubLink(), node.GetAExpr(); {
		case link.GetSubLinkType() == ast.SubLinkType_EXISTS_SUBLINK, link.GetSubLinkType() == ast.SubLinkType_ANY_SUBLINK:
			st.subquery(link, sc, sc.block)
		case compare.GetKind() == ast.A_Expr_Kind_AEXPR_OP && compare.GetLexpr() != nil && sqltext.LastName(compare.GetName()) == "=":
			sc.block.require(operator("=", st.readNonNull(compare.GetLexpr(), sc), st.readNonNull(compare.GetRexpr(), sc)), filter)
		default:
			sc.block.require(st.readExpr(node, sc), filter)
		}
	}
}

// readNonNull reads an operand that must not be NULL. If it is a subquery, that must
// have a row, so it joins the scope's block.
func (st *statement) readNonNull(node *ast.Node, sc *scope) *expr {
	if link := node.GetSubLink(); link.GetSubLinkType() == ast.SubLinkType_EXPR_SUBLINK {
		return st.subquery(link, sc, sc.block)
	}
	return st.readExpr(node, sc)
}

// subquery adds a subquery to b, with the comparison of an IN or ANY, and
// returns its first column.
func (st *statement) subquery(link *ast.SubLink, sc *scope, b *block) *expr {
	output := st.query(link.GetSubselect(), sc.child(b))
	if link.GetTestexpr() == nil {
		return output.at(0)
	}
	name, left := sqltext.LastName(link.GetOperName()), st.readExpr(link.GetTestexpr(), sc)
	if name == "" {
		name = "="
	}
	operands := []*expr{left}
	if left.kind == kindRow {
		operands = left.args
	}
	for i, operand := range operands {
		test := operator(name, operand, output.at(i))
		if link.GetSubLinkType() == ast.SubLinkType_ALL_SUBLINK {
			test = not(test)
		}
		b.require(test, filter)
	}
	return output.at(0)
}

// limit gives the parameters of a LIMIT or OFFSET the value n.
func (st *statement) limit(node *ast.Node, sc *scope, n int) {
	if node == nil {
		return
	}
	e := st.readExpr(node, sc)
	// In OFFSET ($1 - 1) * $2, the first page is number 1.
	e.find(func(e *expr) bool {
		if n == 0 && e.name == "-" && len(e.args) == 2 && e.args[0].uncast().param != nil && e.args[1].text != nil {
			e.args[0].uncast().param.suggest(e.args[1], rankLimit, Limit)
		}
		return false
	})
	for _, p := range e.params() {
		if p.typ.Category != "B" {
			p.suggest(integer(n), rankLimit, Limit)
		}
	}
}
