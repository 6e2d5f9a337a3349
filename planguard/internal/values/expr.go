package values

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard/sqltext"
)

// maxTermSize limits the expression that a column's name may stand for. Without
// it, a chain of subqueries that each use a column twice doubles at every link.
const maxTermSize = 500

func (st *statement) exprs(nodes []*ast.Node, sc *scope) []*term {
	terms := make([]*term, len(nodes))
	for i, node := range nodes {
		terms[i] = st.expr(node, sc)
	}
	return terms
}

// stored reads an expression from the catalog, over the columns of one row.
func (st *statement) stored(sql string, row *relation) *term {
	node, err := sqltext.ParseExpr(sql)
	if err != nil {
		return unknown()
	}
	return st.expr(node, &scope{block: &block{}, relations: []*relation{row}})
}

// expr turns a syntax tree into a term. It uses the tree up.
func (st *statement) expr(node *ast.Node, sc *scope) *term {
	switch n := node.GetNode().(type) {
	case nil, *ast.Node_SetToDefault, *ast.Node_CurrentOfExpr, *ast.Node_GroupingSet, *ast.Node_GroupingFunc:
		return unknown()
	case *ast.Node_ColumnRef:
		t, size := sc.resolve(n.ColumnRef.GetFields()), 0
		if t.find(func(*term) bool { size++; return size > maxTermSize }) != nil {
			return unknown()
		}
		return t
	case *ast.Node_ParamRef:
		if i := int(n.ParamRef.GetNumber()); i >= 1 && i <= st.declared {
			return &term{kind: kindParam, param: st.params[i-1]}
		}
		return unknown()
	case *ast.Node_AConst:
		return literal(n.AConst)
	case *ast.Node_BoolExpr:
		args := st.exprs(n.BoolExpr.GetArgs(), sc)
		switch n.BoolExpr.GetBoolop() {
		case ast.BoolExprType_AND_EXPR:
			return and(args...)
		case ast.BoolExprType_OR_EXPR:
			return or(args...)
		}
		return not(args[0])
	case *ast.Node_NullTest:
		t := isNull(st.expr(n.NullTest.GetArg(), sc))
		if n.NullTest.GetNulltesttype() == ast.NullTestType_IS_NOT_NULL {
			return not(t)
		}
		return t
	case *ast.Node_BooleanTest:
		switch n.BooleanTest.GetBooltesttype() {
		case ast.BoolTestType_IS_TRUE:
			return st.expr(n.BooleanTest.GetArg(), sc)
		case ast.BoolTestType_IS_FALSE:
			return not(st.expr(n.BooleanTest.GetArg(), sc))
		}
	case *ast.Node_AExpr:
		return st.operation(node, sc)
	case *ast.Node_SubLink:
		return st.sublink(n.SubLink, sc)
	case *ast.Node_FuncCall:
		return st.call(node, sc)
	case *ast.Node_CaseExpr:
		return st.choice(n.CaseExpr, sc)
	case *ast.Node_TypeCast:
		name := sqltext.TypeName(n.TypeCast.GetTypeName())
		// A cast to a domain would raise an error on a row that merely does not suit.
		if to := st.types[name]; to != nil && to.Kind == "d" {
			return cast(st.expr(n.TypeCast.GetArg(), sc), st.cat.Base(to.OID))
		}
		return st.shallow(node, sc, kindCast, name)
	case *ast.Node_CoalesceExpr:
		t := st.shallow(node, sc, kindCall, "coalesce")
		// In COALESCE($1, gen_random_uuid()), a value for $1 makes the result known.
		if t.args[0].bare().kind == kindParam && t.has(kindUnknown) {
			return t.args[0]
		}
		return t
	case *ast.Node_MinMaxExpr:
		return st.shallow(node, sc, kindCall, "greatest")
	case *ast.Node_CollateClause:
		return st.shallow(node, sc, kindCall, "collate")
	case *ast.Node_RowExpr:
		return st.shallow(node, sc, kindRow, "")
	case *ast.Node_AArrayExpr:
		t := &term{kind: kindArray, args: st.exprs(n.AArrayExpr.GetElements(), sc)}
		t.format = "ARRAY[" + holes(len(t.args), ", ") + "]"
		return t
	}
	return st.shallow(node, sc, kindOther, "")
}

// shallow keeps node's own syntax and makes terms of its operands.
func (st *statement) shallow(node *ast.Node, sc *scope, k kind, name string) *term {
	t := &term{kind: k, name: name, node: node}
	sqltext.Walk(node, func(m proto.Message) bool {
		switch m := m.(type) {
		case *ast.TypeName:
			return false
		case *ast.Node:
			switch m.GetNode().(type) {
			case *ast.Node_List, *ast.Node_String_, *ast.Node_NamedArgExpr, *ast.Node_AIndices, *ast.Node_AStar, *ast.Node_SortBy:
			default:
				if m != node {
					t.args = append(t.args, st.expr(&ast.Node{Node: m.GetNode()}, sc))
					m.Node = &ast.Node_ParamRef{ParamRef: &ast.ParamRef{Number: int32(len(t.args))}}
					return false
				}
			}
		}
		return true
	})
	return t
}

func literal(c *ast.A_Const) *term {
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
	return &term{kind: kindConstant, text: &text, format: text}
}

// operation reduces the many spellings of a comparison to a few.
func (st *statement) operation(node *ast.Node, sc *scope) *term {
	n := node.GetAExpr()
	name := sqltext.LastName(n.GetName())
	switch n.GetKind() {
	case ast.A_Expr_Kind_AEXPR_NULLIF:
		return st.shallow(node, sc, kindCall, "nullif")
	case ast.A_Expr_Kind_AEXPR_SIMILAR:
		return st.shallow(node, sc, kindOperator, "similar")
	case ast.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return st.shallow(node, sc, kindOperator, "=")
	case ast.A_Expr_Kind_AEXPR_DISTINCT:
		return st.shallow(node, sc, kindOperator, "<>")
	}
	if n.GetLexpr() == nil {
		return st.shallow(node, sc, kindOther, "")
	}
	if len(n.GetName()) > 1 && n.GetKind() == ast.A_Expr_Kind_AEXPR_OP {
		return st.shallow(node, sc, kindOperator, name)
	}
	left, list := st.expr(n.GetLexpr(), sc), st.exprs(n.GetRexpr().GetList().GetItems(), sc)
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
		right, word := st.expr(n.GetRexpr(), sc), " ANY (%s)"
		if element := st.element(right); element != nil {
			return operator(name, left, element)
		}
		if n.GetKind() == ast.A_Expr_Kind_AEXPR_OP_ALL {
			word = " ALL (%s)"
		}
		return &term{kind: kindAny, name: name, args: []*term{left, right}, format: "%s " + verbatim(name) + word}
	}
	return operator(name, left, st.expr(n.GetRexpr(), sc))
}

func (st *statement) sublink(link *ast.SubLink, sc *scope) *term {
	b := st.newBlock(sc.block)
	value := st.subquery(link, sc, b)
	switch link.GetSubLinkType() {
	case ast.SubLinkType_EXISTS_SUBLINK, ast.SubLinkType_ANY_SUBLINK:
		return exists(b)
	case ast.SubLinkType_ALL_SUBLINK:
		return not(exists(b))
	case ast.SubLinkType_EXPR_SUBLINK:
		if value.has(kindTally) || len(b.tables)+len(b.needs)+len(b.conds) == 0 {
			return value
		}
	}
	return unknown()
}

func (st *statement) choice(n *ast.CaseExpr, sc *scope) *term {
	t := &term{kind: kindCase, format: "CASE" + strings.Repeat(" WHEN %s THEN %s", len(n.GetArgs())) + " ELSE %s END"}
	subject := st.expr(n.GetArg(), sc)
	for _, arm := range n.GetArgs() {
		test := st.expr(arm.GetCaseWhen().GetExpr(), sc)
		if n.GetArg() != nil {
			test = operator("=", subject, test)
		}
		t.args = append(t.args, test, st.expr(arm.GetCaseWhen().GetResult(), sc))
	}
	otherwise := constant(nil)
	if n.GetDefresult() != nil {
		otherwise = st.expr(n.GetDefresult(), sc)
	}
	t.args = append(t.args, otherwise)
	return t
}

// call reads a function call. An aggregate is taken over a group of one row.
func (st *statement) call(node *ast.Node, sc *scope) *term {
	n := node.GetFuncCall()
	name := sqltext.LastName(n.GetFuncname())
	if n.GetAggFilter() != nil {
		st.mentions = append(st.mentions, st.expr(n.GetAggFilter(), sc))
	}
	aggregate := n.GetOver() != nil || n.GetAggStar() || n.GetAggDistinct() || n.GetAggFilter() != nil || len(n.GetAggOrder()) > 0
	n.Over, n.AggFilter, n.AggOrder, n.Funcformat = nil, nil, nil, ast.CoercionForm_COERCE_EXPLICIT_CALL
	t := st.shallow(node, sc, kindCall, name)
	only := unknown()
	if len(t.args) > 0 {
		only = t.args[0]
	}
	switch name {
	case "count", "row_number", "rank", "dense_rank":
		return &term{kind: kindTally}
	case "min", "max", "sum", "avg", "bool_and", "bool_or", "every", "any_value", "string_agg", "first_value", "last_value":
		return only
	case "array_agg":
		return &term{kind: kindArray, args: []*term{only}, format: "ARRAY[%s]"}
	case "unnest":
		return st.unnest(only)
	case "json_array_elements_text", "jsonb_array_elements_text":
		if p := only.bare().param; p != nil {
			return st.part(p, "", nil)
		}
		return sqlf("%s ->> 0", only)
	case "json_array_elements", "jsonb_array_elements", "json_array_length", "jsonb_array_length":
		if p := only.bare().param; p != nil {
			p.suggest(constant(new("[]")), rankGuess, Other)
		}
		if strings.HasSuffix(name, "elements") {
			return sqlf("%s -> 0", only)
		}
	case "jsonb_exists", "jsonb_exists_any", "jsonb_exists_all", "jsonb_contains":
		if len(t.args) == 2 {
			t.kind, t.name = kindOperator, map[string]string{
				"jsonb_exists": "?", "jsonb_exists_any": "?|", "jsonb_exists_all": "?&", "jsonb_contains": "@>",
			}[name]
		}
	case "clock_timestamp":
		return cast(constant(new(st.now.Format(timestampLayout))), st.types["timestamptz"])
	}
	if aggregate || multiRow(name) || st.cat.Volatility(name).Unrepeatable {
		return unknown(t.args...)
	}
	return t
}

// multiRow reports whether a built-in function takes or returns several rows.
func multiRow(function string) bool {
	return strings.HasPrefix(function, "generate_") ||
		slices.ContainsFunc([]string{"_agg", "_each", "_each_text", "_object_keys", "_to_table"}, func(suffix string) bool {
			return strings.HasSuffix(function, suffix)
		})
}
