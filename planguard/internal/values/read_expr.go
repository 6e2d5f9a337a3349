package values

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard/sqltext"
)

// maxExprSize limits the expression that a column's name may stand for. Without
// it, a chain of subqueries that each use a column twice doubles at every link.
const maxExprSize = 500

func (st *statement) readExprs(nodes []*ast.Node, sc *scope) []*expr {
	exprs := make([]*expr, len(nodes))
	for i, node := range nodes {
		exprs[i] = st.readExpr(node, sc)
	}
	return exprs
}

// readStored reads an expression from the catalog, over the columns of one row.
func (st *statement) readStored(sql string, row *relation) *expr {
	node, err := sqltext.ParseExpr(sql)
	if err != nil {
		return unknown()
	}
	return st.readExpr(node, &scope{block: &block{}, relations: []*relation{row}})
}

// readExpr turns a syntax tree into an expr. It overwrites parts of the tree.
func (st *statement) readExpr(node *ast.Node, sc *scope) *expr {
	switch n := node.GetNode().(type) {
	case nil, *ast.Node_SetToDefault, *ast.Node_CurrentOfExpr, *ast.Node_GroupingSet, *ast.Node_GroupingFunc:
		return unknown()
	case *ast.Node_ColumnRef:
		e, size := sc.resolve(n.ColumnRef.GetFields()), 0
		if e.find(func(*expr) bool { size++; return size > maxExprSize }) != nil {
			return unknown()
		}
		return e
	case *ast.Node_ParamRef:
		if i := int(n.ParamRef.GetNumber()); i >= 1 && i <= st.declared {
			return &expr{kind: kindParam, param: st.params[i-1]}
		}
		return unknown()
	case *ast.Node_AConst:
		return literal(n.AConst)
	case *ast.Node_BoolExpr:
		args := st.readExprs(n.BoolExpr.GetArgs(), sc)
		switch n.BoolExpr.GetBoolop() {
		case ast.BoolExprType_AND_EXPR:
			return and(args...)
		case ast.BoolExprType_OR_EXPR:
			return or(args...)
		}
		return not(args[0])
	case *ast.Node_NullTest:
		e := isNull(st.readExpr(n.NullTest.GetArg(), sc))
		if n.NullTest.GetNulltesttype() == ast.NullTestType_IS_NOT_NULL {
			return not(e)
		}
		return e
	case *ast.Node_BooleanTest:
		switch n.BooleanTest.GetBooltesttype() {
		case ast.BoolTestType_IS_TRUE:
			return st.readExpr(n.BooleanTest.GetArg(), sc)
		case ast.BoolTestType_IS_FALSE:
			return not(st.readExpr(n.BooleanTest.GetArg(), sc))
		}
	case *ast.Node_AExpr:
		return st.readOperator(node, sc)
	case *ast.Node_SubLink:
		return st.readSubLink(n.SubLink, sc)
	case *ast.Node_FuncCall:
		return st.readCall(node, sc)
	case *ast.Node_CaseExpr:
		return st.readCase(n.CaseExpr, sc)
	case *ast.Node_TypeCast:
		name := sqltext.TypeName(n.TypeCast.GetTypeName())
		// A cast to a domain would raise an error on a row that merely does not suit.
		if to := st.types[name]; to != nil && to.Kind == "d" {
			return cast(st.readExpr(n.TypeCast.GetArg(), sc), st.cat.Base(to.OID))
		}
		return st.readOperands(node, sc, kindCast, name)
	case *ast.Node_CoalesceExpr:
		e := st.readOperands(node, sc, kindCall, "coalesce")
		// In COALESCE($1, gen_random_uuid()), a value for $1 makes the result known.
		if e.args[0].uncast().kind == kindParam && e.has(kindUnknown) {
			return e.args[0]
		}
		return e
	case *ast.Node_MinMaxExpr:
		return st.readOperands(node, sc, kindCall, "greatest")
	case *ast.Node_CollateClause:
		return st.readOperands(node, sc, kindCall, "collate")
	case *ast.Node_RowExpr:
		return st.readOperands(node, sc, kindRow, "")
	case *ast.Node_AArrayExpr:
		e := &expr{kind: kindArray, args: st.readExprs(n.AArrayExpr.GetElements(), sc)}
		e.format = "ARRAY[" + formatVerbs(len(e.args), ", ") + "]"
		return e
	}
	return st.readOperands(node, sc, kindOther, "")
}

// readOperands reads only the operands of node, and keeps its own syntax as it is.
func (st *statement) readOperands(node *ast.Node, sc *scope, k kind, name string) *expr {
	e := &expr{kind: k, name: name, node: node}
	sqltext.Walk(node, func(m proto.Message) bool {
		switch m := m.(type) {
		case *ast.TypeName:
			return false
		case *ast.Node:
			switch m.GetNode().(type) {
			case *ast.Node_List, *ast.Node_String_, *ast.Node_NamedArgExpr, *ast.Node_AIndices, *ast.Node_AStar, *ast.Node_SortBy:
			default:
				if m != node {
					e.args = append(e.args, st.readExpr(&ast.Node{Node: m.GetNode()}, sc))
					m.Node = &ast.Node_ParamRef{ParamRef: &ast.ParamRef{Number: int32(len(e.args))}}
					return false
				}
			}
		}
		return true
	})
	return e
}

func literal(c *ast.A_Const) *expr {
	var text string
	switch v := c.GetVal().(type) {
	case *ast.A_Const_Ival:
		return integer(int(v.Ival.GetIval()))
	case *ast.A_Const_Sval:
		return constant(new(v.Sval.GetSval()))
	case *ast.A_Const_Bsval:
		return constant(new(v.Bsval.GetBsval()))
	case *ast.A_Const_Fval:
		text = v.Fval.GetFval()
	case *ast.A_Const_Boolval:
		text = strconv.FormatBool(v.Boolval.GetBoolval())
	default:
		return constant(nil)
	}
	return &expr{kind: kindConstant, text: &text, format: text}
}

// readOperator reduces the many spellings of a comparison to a few.
func (st *statement) readOperator(node *ast.Node, sc *scope) *expr {
	n := node.GetAExpr()
	name := sqltext.LastName(n.GetName())
	switch n.GetKind() {
	case ast.A_Expr_Kind_AEXPR_NULLIF:
		return st.readOperands(node, sc, kindCall, "nullif")
	case ast.A_Expr_Kind_AEXPR_SIMILAR:
		return st.readOperands(node, sc, kindOperator, "similar")
	case ast.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return st.readOperands(node, sc, kindOperator, "=")
	case ast.A_Expr_Kind_AEXPR_DISTINCT:
		return st.readOperands(node, sc, kindOperator, "<>")
	}
	if n.GetLexpr() == nil {
		return st.readOperands(node, sc, kindOther, "")
	}
	if len(n.GetName()) > 1 && n.GetKind() == ast.A_Expr_Kind_AEXPR_OP {
		return st.readOperands(node, sc, kindOperator, name)
	}
	left, list := st.readExpr(n.GetLexpr(), sc), st.readExprs(n.GetRexpr().GetList().GetItems(), sc)
	switch n.GetKind() {
	case ast.A_Expr_Kind_AEXPR_IN:
		for i, item := range list {
			list[i] = operator("=", left, item)
		}
		if name == "<>" {
			return not(or(list...))
		}
		return or(list...)
	case ast.A_Expr_Kind_AEXPR_BETWEEN, ast.A_Expr_Kind_AEXPR_BETWEEN_SYM:
		return and(operator(">=", left, list[0]), operator("<=", left, list[1]))
	case ast.A_Expr_Kind_AEXPR_NOT_BETWEEN, ast.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return or(operator("<", left, list[0]), operator(">", left, list[1]))
	case ast.A_Expr_Kind_AEXPR_OP_ANY, ast.A_Expr_Kind_AEXPR_OP_ALL:
		right, word := st.readExpr(n.GetRexpr(), sc), " ANY (%s)"
		if element := st.element(right); element != nil {
			return operator(name, left, element)
		}
		if n.GetKind() == ast.A_Expr_Kind_AEXPR_OP_ALL {
			word = " ALL (%s)"
		}
		return &expr{kind: kindAny, name: name, args: []*expr{left, right}, format: "%s " + escapeFormat(name) + word}
	}
	return operator(name, left, st.readExpr(n.GetRexpr(), sc))
}

func (st *statement) readSubLink(link *ast.SubLink, sc *scope) *expr {
	b := st.newBlock(sc.block)
	value := st.subquery(link, sc, b)
	switch link.GetSubLinkType() {
	case ast.SubLinkType_EXISTS_SUBLINK, ast.SubLinkType_ANY_SUBLINK:
		return exists(b)
	case ast.SubLinkType_ALL_SUBLINK:
		return not(exists(b))
	case ast.SubLinkType_EXPR_SUBLINK:
		if value.has(kindCount) || len(b.tables)+len(b.needs)+len(b.conds) == 0 {
			return value
		}
	}
	return unknown()
}

func (st *statement) readCase(n *ast.CaseExpr, sc *scope) *expr {
	e := &expr{kind: kindCase, format: "CASE" + strings.Repeat(" WHEN %s THEN %s", len(n.GetArgs())) + " ELSE %s END"}
	subject := st.readExpr(n.GetArg(), sc)
	for _, arm := range n.GetArgs() {
		test := st.readExpr(arm.GetCaseWhen().GetExpr(), sc)
		if n.GetArg() != nil {
			test = operator("=", subject, test)
		}
		e.args = append(e.args, test, st.readExpr(arm.GetCaseWhen().GetResult(), sc))
	}
	otherwise := constant(nil)
	if n.GetDefresult() != nil {
		otherwise = st.readExpr(n.GetDefresult(), sc)
	}
	e.args = append(e.args, otherwise)
	return e
}

// readCall reads a function call. An aggregate is taken over a group of one row.
func (st *statement) readCall(node *ast.Node, sc *scope) *expr {
	n := node.GetFuncCall()
	name := sqltext.LastName(n.GetFuncname())
	if n.GetAggFilter() != nil {
		st.otherExprs = append(st.otherExprs, st.readExpr(n.GetAggFilter(), sc))
	}
	aggregate := n.GetOver() != nil || n.GetAggStar() || n.GetAggDistinct() || n.GetAggFilter() != nil || len(n.GetAggOrder()) > 0
	n.Over, n.AggFilter, n.AggOrder, n.Funcformat = nil, nil, nil, ast.CoercionForm_COERCE_EXPLICIT_CALL
	e := st.readOperands(node, sc, kindCall, name)
	only := unknown()
	if len(e.args) > 0 {
		only = e.args[0]
	}
	switch name {
	case "count", "row_number", "rank", "dense_rank":
		return &expr{kind: kindCount}
	case "min", "max", "sum", "avg", "bool_and", "bool_or", "every", "any_value", "string_agg", "first_value", "last_value":
		return only
	case "array_agg":
		return &expr{kind: kindArray, args: []*expr{only}, format: "ARRAY[%s]"}
	case "unnest":
		return st.unnest(only)
	case "json_array_elements_text", "jsonb_array_elements_text":
		if p := only.uncast().param; p != nil {
			return st.part(p, "", nil)
		}
		return sqlf("%s ->> 0", only)
	case "json_array_elements", "jsonb_array_elements", "json_array_length", "jsonb_array_length":
		if p := only.uncast().param; p != nil {
			p.suggest(constant(new("[]")), rankGuess, Other)
		}
		if strings.HasSuffix(name, "elements") {
			return sqlf("%s -> 0", only)
		}
	case "jsonb_exists", "jsonb_exists_any", "jsonb_exists_all", "jsonb_contains":
		if len(e.args) == 2 {
			e.kind, e.name = kindOperator, map[string]string{
				"jsonb_exists": "?", "jsonb_exists_any": "?|", "jsonb_exists_all": "?&", "jsonb_contains": "@>",
			}[name]
		}
	case "clock_timestamp":
		return cast(constant(new(st.now.Format(timestampLayout))), st.types["timestamptz"])
	}
	if aggregate || multiRow(name) || st.cat.Volatility(name).Unrepeatable {
		return unknown(e.args...)
	}
	return e
}

// multiRow reports whether a built-in function takes or returns several rows.
func multiRow(function string) bool {
	return strings.HasPrefix(function, "generate_") ||
		slices.ContainsFunc([]string{"_agg", "_each", "_each_text", "_object_keys", "_to_table"}, func(suffix string) bool {
			return strings.HasSuffix(function, suffix)
		})
}
