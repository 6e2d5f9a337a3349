package advice

import (
	"cmp"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// A role is the way in which an index can serve a condition.
type role int

const (
	useless  role = iota
	equality      // key = value
	list          // key = ANY (values)
	bound         // key < value, and the like
	prefix        // key LIKE 'abc%'
	search        // needs GIN or GiST: containment, text search, trigrams
	flag          // a NULL test, a boolean or <>; only worth a predicate
	member        // value = ANY (key), which no index serves
	either        // alternatives
)

// A term is one of the conditions that a scan's rows must all meet.
type term struct {
	role role
	sql  string // the whole condition
	key  key
	// expr is the side with the table's columns, and value the other.
	expr, value *ast.Node
	op          string
	method      string   // of a search
	arms        [][]term // of an either
	// indexable is false if key may not or must not go into an index.
	indexable bool
	// fixed is set if the condition is the same at every execution, and so may
	// be a partial index's predicate.
	fixed bool
}

// maxTerms bounds the conditions, and the alternatives, that are weighed.
const maxTerms = 64

// terms reads a plan's conditions, as far as they are about the table.
func (t target) terms(conds ...string) []term {
	var terms []term
	for _, cond := range conds {
		for _, expr := range conjuncts(cond) {
			if len(terms) < maxTerms {
				terms = append(terms, t.term(t.localize(expr)))
			}
		}
	}
	return terms
}

func (t target) term(expr *ast.Node) term {
	tm := t.classify(expr)
	tm.sql = deparse(expr)
	if tm.role == useless || tm.role == either {
		return tm
	}
	own, others := columnsOf(tm.expr)
	if len(own) == 0 || others || !t.has(own...) {
		return term{sql: tm.sql}
	}
	opclass := tm.key.OpClass
	tm.key = t.key(tm.expr)
	tm.key.OpClass = opclass
	tm.indexable = tm.key.Column != "" || tm.key.SQL != "" && t.indexable(tm.expr)
	tm.fixed = tm.fixed && tm.indexable && tm.sql != ""
	return tm
}

func (t target) classify(expr *ast.Node) term {
	switch n := expr.GetNode().(type) {
	case *ast.Node_AExpr:
		return t.comparison(n.AExpr)
	case *ast.Node_NullTest:
		return term{role: flag, expr: n.NullTest.GetArg(), fixed: true}
	case *ast.Node_BooleanTest:
		return t.boolean(n.BooleanTest.GetArg())
	case *ast.Node_BoolExpr:
		if n.BoolExpr.GetBoolop() == ast.BoolExprType_NOT_EXPR {
			return t.boolean(n.BoolExpr.GetArgs()[0])
		}
		return t.alternatives(expr)
	}
	return t.boolean(expr)
}

func (t target) boolean(expr *ast.Node) term {
	switch column := columnName(expr); {
	case column == "":
		return term{}
	case t.source.binds(column):
		return term{role: equality, expr: expr}
	}
	return term{role: flag, expr: expr, fixed: true}
}

// alternatives reads an OR. Equalities on one key amount to a list.
func (t target) alternatives(expr *ast.Node) term {
	tm, same := term{role: either}, true
	for _, arm := range sqltext.Operands(expr, ast.BoolExprType_OR_EXPR) {
		var terms []term
		for _, part := range sqltext.Operands(arm, ast.BoolExprType_AND_EXPR) {
			terms = append(terms, t.term(part))
		}
		tm.arms = append(tm.arms, terms)
		same = same && len(terms) == 1 && terms[0].role == equality && terms[0].key == tm.arms[0][0].key
	}
	if same {
		return term{role: list, expr: tm.arms[0][0].expr}
	}
	if len(tm.arms) > maxTerms {
		return term{}
	}
	return tm
}

func (t target) comparison(e *ast.A_Expr) term {
	tm := term{expr: e.GetLexpr(), value: e.GetRexpr()}
	if tm.expr == nil || tm.value == nil {
		return term{}
	}
	left, _ := columnsOf(tm.expr)
	right, _ := columnsOf(tm.value)
	swapped := len(right) > 0
	if swapped == (len(left) > 0) {
		return term{}
	}
	if swapped {
		tm.expr, tm.value = tm.value, tm.expr
	}
	if _, volatile := suspectCall(tm.value); volatile {
		return term{}
	}
	op := sqltext.LastName(e.GetName())
	tm.op = op
	switch kind := e.GetKind(); {
	case kind == ast.A_Expr_Kind_AEXPR_OP_ANY && op == "=" && swapped:
		tm.role = member
	case kind == ast.A_Expr_Kind_AEXPR_OP_ANY && op == "=":
		tm.role = list
	case kind != ast.A_Expr_Kind_AEXPR_OP:
	case op == "=":
		tm.role, tm.fixed = equality, t.state(tm)
	case op == "<>" && t.state(tm):
		tm.role, tm.fixed = flag, true
	case oneOf(op, "< <= > >="):
		tm.role = bound
		if row := tm.expr.GetRowExpr().GetArgs(); len(row) > 0 {
			tm.expr = row[0]
		}
	case oneOf(op, "~~ ~~* ~ ~* ^@ %") && !swapped:
		return t.pattern(op, tm)
	case oneOf(op, "@> <@ && ? ?| ?& @? @@"):
		return t.containment(op, swapped, tm)
	}
	return tm
}

// state reports whether a column is compared with a constant that names a
// state, such as 'open'. In a query without parameters, other constants are
// likely to be sample values.
func (t target) state(tm term) bool {
	column, c := columnName(t.uncast(tm.expr)), sqltext.Uncast(tm.value).GetAConst()
	if column == "" || !t.source.spells(column, c) {
		return false
	}
	typ := t.columnType(column)
	return typ != nil && typ.Kind == "e" || c.GetSval() != nil && t.source.parameterized()
}

func (t target) pattern(op string, tm term) term {
	typ := cmp.Or(t.typeOf(t.uncast(tm.expr)), t.typeOf(tm.value))
	if !oneOf(typ, "text varchar bpchar") {
		return term{}
	}
	text := sqltext.Uncast(tm.value).GetAConst().GetSval().GetSval()
	if op == "^@" || op == "~~" && text != "" && !strings.ContainsAny(text[:1], "%_") {
		tm.role, tm.key.OpClass = prefix, "text_pattern_ops"
		if typ == "bpchar" {
			tm.key.OpClass = "bpchar_pattern_ops"
		}
	} else if typ != "bpchar" {
		tm.role, tm.method, tm.key.OpClass = search, "gin", trigrams
	}
	return tm
}

const trigrams = "gin_trgm_ops"

func (t target) containment(op string, swapped bool, tm term) term {
	typ := t.typeOf(tm.expr)
	if typ == "" {
		// The value's type tells enough when the column's is unknown.
		typ = t.typeOf(tm.value)
		if op[0] == '?' || typ == "jsonpath" {
			typ = "jsonb"
		} else if typ == "tsquery" {
			typ = "tsvector"
		}
	}
	column := t.columnType(columnName(tm.expr))
	switch {
	case typ == "jsonb" && (op == "<@") != swapped: // GIN finds only the documents that contain
	case typ == "jsonb" || typ == "tsvector" || typ == "hstore" || strings.HasPrefix(typ, "_"):
		tm.role, tm.method = search, "gin"
	case strings.HasSuffix(typ, "range") || column != nil && column.Kind == "r":
		tm.role, tm.method = search, "gist"
	}
	return tm
}
