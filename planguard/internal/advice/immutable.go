package advice

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard/internal/plansql"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// typeOf returns the catalog's name for an expression's type, with "_" before
// an array's, or "" if it cannot tell.
func (t target) typeOf(expr *ast.Node) string {
	if name := expr.GetTypeCast().GetTypeName(); name != nil {
		return sqltext.TypeName(name)
	}
	if typ := t.columnType(columnName(expr)); typ != nil {
		return typ.Name
	}
	switch sqltext.LastName(expr.GetAExpr().GetName()) {
	case "->>", "#>>":
		return "text"
	case "->", "#>":
		return t.typeOf(expr.GetAExpr().GetLexpr())
	}
	if args := expr.GetCoalesceExpr().GetArgs(); len(args) > 0 {
		return t.typeOf(args[0])
	}
	call := expr.GetFuncCall()
	switch name := sqltext.LastName(call.GetFuncname()); {
	case name == "timezone" && len(call.GetArgs()) == 2:
		return map[string]string{"timestamptz": "timestamp", "timestamp": "timestamptz"}[t.typeOf(call.GetArgs()[1])]
	case name == "to_tsvector":
		return "tsvector"
	case name == "lower" || name == "upper":
		if len(call.GetArgs()) == 1 && isText(t.typeOf(call.GetArgs()[0])) {
			return "text"
		}
	}
	return ""
}

func oneOf(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

func isText(typ string) bool { return oneOf(typ, "text varchar bpchar citext name") }

// zoneless reports whether a date or time means the same in every session.
func zoneless(typ string) bool { return oneOf(typ, "date timestamp time interval") }

// indexable reports whether an index may be built on an expression: it is
// certainly immutable, and holds no parameter's value.
func (t target) indexable(expr *ast.Node) bool {
	if columnName(expr) != "" {
		return true
	}
	ok := t.queryText.spellsOut(expr)
	sqltext.Walk(expr, func(m proto.Message) bool {
		if node, isNode := m.(*ast.Node); isNode {
			ok = ok && t.immutable(node)
		}
		return ok
	})
	return ok
}

// immutable judges one node, without what lies below it.
func (t target) immutable(node *ast.Node) bool {
	switch n := node.GetNode().(type) {
	case *ast.Node_FuncCall:
		return t.immutableCall(n.FuncCall)
	case *ast.Node_TypeCast:
		return n.TypeCast.GetArg().GetAConst() != nil || immutableCast(t.typeOf(n.TypeCast.GetArg()), t.typeOf(node))
	case *ast.Node_AExpr:
		// Adding an interval to a timestamptz depends on the time zone.
		left, right := t.typeOf(n.AExpr.GetLexpr()), t.typeOf(n.AExpr.GetRexpr())
		return left != "timestamptz" && right != "timestamptz" && (right != "interval" || zoneless(left))
	case *ast.Node_ColumnRef, *ast.Node_AConst, *ast.Node_String_, *ast.Node_Integer, *ast.Node_CoalesceExpr,
		*ast.Node_MinMaxExpr, *ast.Node_CollateClause, *ast.Node_AIndirection, *ast.Node_AIndices:
		return true
	}
	return false
}

// immutableCall knows the common built-in functions. The catalog does not say
// whether a user's function is immutable.
func (t target) immutableCall(call *ast.FuncCall) bool {
	names, args := call.GetFuncname(), call.GetArgs()
	if len(names) > 1 && sqltext.LastName(names[:1]) != "pg_catalog" || len(args) == 0 {
		return false
	}
	switch name := sqltext.LastName(names); name {
	case "to_tsvector", "timezone":
		return len(args) == 2
	case "date_trunc", "date_part", "extract", "date":
		return zoneless(t.typeOf(args[len(args)-1]))
	default:
		return oneOf(name, `lower upper initcap btrim ltrim rtrim left right substr substring split_part replace
			regexp_replace translate reverse lpad rpad length char_length md5 sha256 encode decode abs round trunc
			floor ceil mod setweight cardinality array_length string_to_array jsonb_typeof jsonb_array_length
			jsonb_extract_path jsonb_extract_path_text`)
	}
}

// immutableCast excludes the casts that read a setting, such as DateStyle or
// TimeZone, or a catalog, as those of enums do.
func immutableCast(from, to string) bool {
	const plain = "text varchar bpchar citext name int2 int4 int8 numeric float4 float8 bool uuid inet json jsonb"
	switch {
	case zoneless(from):
		return zoneless(to)
	case from == "_varchar":
		return to == "_text"
	}
	return oneOf(to, plain) && (from == "" || oneOf(from, plain))
}

// suspectCall returns the name of a function in expr that may be volatile, and
// whether it is known to be. The catalog is not asked: a user's function is
// often volatile only by default, and the advice is then to declare it STABLE.
func suspectCall(expr *ast.Node) (name string, volatile bool) {
	var builtIns *pg.Catalog
	for _, call := range sqltext.Find[*ast.FuncCall](expr) {
		names := call.GetFuncname()
		called := sqltext.LastName(names)
		switch known := builtIns.Volatility(called); {
		case known.Volatile || called == plansql.SubplanCall:
			name, volatile = called, true
		case volatile, len(names) > 1 && oneOf(sqltext.LastName(names[:1]), "_planguard pg_catalog"):
		case !known.Stable:
			name = called
		}
	}
	return name, volatile
}
