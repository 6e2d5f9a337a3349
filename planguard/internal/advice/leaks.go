package advice

import (
	"fmt"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/sqltext"
)

// Under row-level security a query's condition is checked only after the
// policies, unless all that it does with the row is leakproof. Until then no
// index can search by it.

// leakproofTypes are those whose comparisons are leakproof. Those of numeric,
// jsonb, enums, arrays, ranges and citext are not.
const leakproofTypes = `bool int2 int4 int8 float4 float8 money oid char name text varchar bpchar bytea uuid
	date time timetz timestamp timestamptz interval inet cidr macaddr macaddr8 bit varbit pg_lsn`

// leaks reports whether row-level security keeps a condition away from every index.
func (t target) leaks(c condition) bool {
	if !t.secured || c.role == flag || t.fromPolicy(c) {
		return false
	}
	typ := t.columnType(c.key.Column)
	return typ == nil || !oneOf(typ.Name, leakproofTypes) || c.role == search || c.role == member || c.role == prefix && c.op != "^@"
}

// fromPolicy reports whether a condition compares with something that the query
// does not mention, and so must be a policy's own. Any index may serve that.
func (t target) fromPolicy(c condition) bool {
	mentions := func(word string) bool {
		return slices.ContainsFunc(t.queryText.read().tokens, func(token sqltext.Token) bool { return token.Word() == word })
	}
	return c.value != nil && slices.ContainsFunc(sqltext.Find[*ast.FuncCall](c.value), func(call *ast.FuncCall) bool {
		return !mentions(sqltext.LastName(call.GetFuncname()))
	})
}

// leakAdvice says what can be done about a condition that leaks.
func (t target) leakAdvice(c condition) string {
	reason := fmt.Sprintf("the row-level security of %s keeps every index on %s from use, since the condition is not leakproof: ", t, c.key.SQL)
	if c.key.Column == "" && c.role != search && c.role != prefix {
		return reason + "store the value in a column of its own, such as a generated one, then index and compare that"
	}
	return reason + "narrow the rows by a plain comparison too, or search in a SECURITY DEFINER function that applies the policy itself"
}
