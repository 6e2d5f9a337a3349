package advice

import (
	"cmp"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/internal/plansql"
	"github.com/planguard/planguard/planguard/sqltext"
)

// A role is the way in which an index can serve a condition.
type role int

const (
	unusable    role = iota
	equality         // key = value
	list             // key = ANY (values)
	bound            // key < value, and the like
	prefix           // key LIKE 'abc%'
	search           // needs GIN or GiST: containment, text search, trigrams
	flag             // a NULL test, a boolean or <>; only worth a predicate
	member           // value = ANY (key), which no index serves
	disjunction      // alternatives
)

// A condition is one of the tests that a scan's rows must all pass.
type condition struct {
	role role
	sql  string // the whole condition
	key  key
	// expr is the side with the table's columns, and value the other.
	expr, value *ast.Node
	op          string
	method      string        // of a search
	branches    [][]condition // of a disjunction
	// indexable is false if key is not immutable, or holds a parameter's value.
	indexable bool
	// fixed is set if the condition is the same at every execution, and so may
	// be a partial index's predicate.
	fixed bool
	// leaks is set, and indexable is not, if row-level security keeps it from every index.
	leaks bool
}

// maxConditions bounds the conditions, and the alternatives, that are weighed.
const maxConditions = 64

// conditions reads a plan's conditions, as far as they are about the table.
func (t target) conditions(texts ...string) []condition {
	var conds []condition
	for _, text := range texts {
		for _, expr := range plansql.Conjuncts(text) {
			if len(conds) < maxConditions {
				conds = append(conds, t.condition(t.unqualify(expr)))
			}
		}
	}
	return conds
}

// condition reads one of them. It is unusable unless one side has only columns
// of the table.
func (t target) condition(expr *ast.Node) condition {
	c := t.classify(expr)
	c.sql = deparse(expr)
	if c.role == unusable || c.role == disjunction {
		return c
	}
	own, others := columnsOf(c.expr)
	if len(own) == 0 || others || !t.has(own...) {
		return condition{sql: c.sql}
	}
	opclass := c.key.OpClass
	c.key = t.key(c.expr)
	c.key.OpClass = opclass
	c.indexable = c.key.Column != "" || c.key.SQL != "" && t.indexable(c.expr)
	c.fixed = c.fixed && c.indexable && c.sql != ""
	if c.leaks = t.leaks(c); c.leaks {
		c.indexable = false
	}
	return c
}

func (t target) classify(expr *ast.Node) condition {
	switch n := expr.GetNode().(type) {
	case *ast.Node_AExpr:
		return t.comparison(n.AExpr)
	case *ast.Node_NullTest:
		return condition{role: flag, expr: n.NullTest.GetArg(), fixed: true}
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

func (t target) boolean(expr *ast.Node) condition {
	switch column := columnName(expr); {
	case column == "":
		return condition{}
	case t.queryText.comparesWithParameter(column):
		return condition{role: equality, expr: expr}
	}
	return condition{role: flag, expr: expr, fixed: true}
}

// alternatives reads an OR. Equalities on one key amount to a list.
func (t target) alternatives(expr *ast.Node) condition {
	c, same := condition{role: disjunction}, true
	for _, branch := range sqltext.Operands(expr, ast.BoolExprType_OR_EXPR) {
		var conds []condition
		for _, part := range sqltext.Operands(branch, ast.BoolExprType_AND_EXPR) {
			conds = append(conds, t.condition(part))
		}
		c.branches = append(c.branches, conds)
		same = same && len(conds) == 1 && conds[0].role == equality && conds[0].key == c.branches[0][0].key
	}
	if same {
		return condition{role: list, expr: c.branches[0][0].expr}
	}
	if len(c.branches) > maxConditions {
		return condition{}
	}
	return c
}

func (t target) comparison(e *ast.A_Expr) condition {
	c := condition{expr: e.GetLexpr(), value: e.GetRexpr()}
	if c.expr == nil || c.value == nil {
		return condition{}
	}
	left, _ := columnsOf(c.expr)
	right, _ := columnsOf(c.value)
	swapped := len(right) > 0
	if swapped == (len(left) > 0) {
		return condition{}
	}
	if swapped {
		c.expr, c.value = c.value, c.expr
	}
	if _, volatile := suspectCall(c.value); volatile {
		return condition{}
	}
	op := sqltext.LastName(e.GetName())
	c.op = op
	switch kind := e.GetKind(); {
	case kind == ast.A_Expr_Kind_AEXPR_OP_ANY && op == "=" && swapped:
		c.role = member
	case kind == ast.A_Expr_Kind_AEXPR_OP_ANY && op == "=":
		c.role = list
	case kind != ast.A_Expr_Kind_AEXPR_OP:
	case op == "=":
		c.role, c.fixed = equality, t.comparesStatus(c)
	case op == "<>" && t.comparesStatus(c):
		c.role, c.fixed = flag, true
	case oneOf(op, "< <= > >="):
		c.role = bound
		if row := c.expr.GetRowExpr().GetArgs(); len(row) > 0 {
			c.expr = row[0]
		}
	case oneOf(op, "~~ ~~* ~ ~* ^@ %") && !swapped:
		return t.pattern(op, c)
	case oneOf(op, "@> <@ && ? ?| ?& @? @@"):
		return t.containment(op, swapped, c)
	}
	return c
}

// comparesStatus reports whether the query compares a column with a constant that
// stays the same in production, such as 'open': an enum's label, or a string in
// a query that has parameters. Without parameters, it may be a sample value.
func (t target) comparesStatus(c condition) bool {
	column, literal := columnName(t.uncast(c.expr)), sqltext.Uncast(c.value).GetAConst()
	if column == "" || !t.queryText.comparesWith(column, literal) {
		return false
	}
	typ := t.columnType(column)
	return typ != nil && typ.Kind == "e" || literal.GetSval() != nil && t.queryText.parameterized()
}

// pattern reads LIKE and its kin: a B-tree serves a fixed prefix, and trigrams the rest.
func (t target) pattern(op string, c condition) condition {
	typ := cmp.Or(t.typeOf(t.uncast(c.expr)), t.typeOf(c.value))
	if !oneOf(typ, "text varchar bpchar") {
		return condition{}
	}
	text := sqltext.Uncast(c.value).GetAConst().GetSval().GetSval()
	if op == "^@" || op == "~~" && text != "" && !strings.ContainsAny(text[:1], "%_") {
		c.role, c.key.OpClass = prefix, "text_pattern_ops"
		if typ == "bpchar" {
			c.key.OpClass = "bpchar_pattern_ops"
		}
	} else if typ != "bpchar" {
		c.role, c.method, c.key.OpClass = search, "gin", trigrams
	}
	return c
}

const trigrams = "gin_trgm_ops"

func (t target) containment(op string, swapped bool, c condition) condition {
	typ := t.typeOf(c.expr)
	if typ == "" {
		// The value's type tells enough when the column's is unknown.
		typ = t.typeOf(c.value)
		if op[0] == '?' || typ == "jsonpath" {
			typ = "jsonb"
		} else if typ == "tsquery" {
			typ = "tsvector"
		}
	}
	column := t.columnType(columnName(c.expr))
	switch {
	case typ == "jsonb" && (op == "<@") != swapped: // GIN finds only the documents that contain
	case typ == "jsonb" || typ == "tsvector" || typ == "hstore" || strings.HasPrefix(typ, "_"):
		c.role, c.method = search, "gin"
	case strings.HasSuffix(typ, "range") || column != nil && column.Kind == "r":
		c.role, c.method = search, "gist"
	}
	return c
}
