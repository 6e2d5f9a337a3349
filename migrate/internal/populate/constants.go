package populate

import (
	"cmp"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/migrate/internal/populate/internal/synth"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// Constants is what one statement asks of one table by name, such as
// "status = 'running'" or "claimed_by IS NULL". No schema tells of these.
type Constants struct {
	Schema, Table string
	Conditions    []Condition
	// Group is the same for the tables of one statement, whose rows must join.
	Group int
}

// Condition is a test of some columns of one table, which may not be the table that has them.
type Condition struct {
	SQL     string
	Columns []string
}

// FindConstants returns the constants of some statements, sorted and each once.
// It reads no catalog, so an edit that leaves them alone leaves the rows alone.
func FindConstants(statements []string) []Constants {
	var all []Constants
	for _, sql := range statements {
		trees, _ := sqltext.Parse(sql) // what cannot be parsed asks for nothing
		var found []Constants
		for _, tree := range trees {
			for _, node := range sqltext.Find[*ast.Node](tree) {
				found = append(found, constantsOf(node)...)
			}
		}
		group := crc32.NewIEEE()
		for _, c := range found {
			_, _ = group.Write([]byte(c.sql())) // a hash takes any bytes
		}
		for _, c := range found {
			c.Group = int(group.Sum32() >> 8)
			all = append(all, c)
		}
	}
	order := func(a, b Constants) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Table, b.Table), cmp.Compare(a.sql(), b.sql()), a.Group-b.Group)
	}
	slices.SortFunc(all, order)
	return slices.CompactFunc(all, func(a, b Constants) bool { return order(a, b) == 0 })
}

func (c Constants) sql() string {
	parts := make([]string, len(c.Conditions))
	for i, condition := range c.Conditions {
		parts[i] = condition.SQL
	}
	return strings.Join(parts, " AND ")
}

// constantsOf reads one SELECT, UPDATE or DELETE, without its subqueries.
func constantsOf(node *ast.Node) (found []Constants) {
	var tables []*ast.RangeVar
	var tests []*ast.Node
	var read func(from ...*ast.Node)
	read = func(from ...*ast.Node) {
		for _, item := range from {
			if join := item.GetJoinExpr(); join != nil {
				tests = append(tests, join.GetQuals())
				read(join.GetLarg(), join.GetRarg())
			} else if item.GetRangeVar() != nil {
				tables = append(tables, item.GetRangeVar())
			}
		}
	}
	switch {
	case node.GetSelectStmt() != nil:
		s := node.GetSelectStmt()
		for _, arm := range []*ast.SelectStmt{s.GetLarg(), s.GetRarg()} {
			if arm != nil {
				found = append(found, constantsOf(&ast.Node{Node: &ast.Node_SelectStmt{SelectStmt: arm}})...)
			}
		}
		tests = append(tests, s.GetWhereClause())
		read(s.GetFromClause()...)
	case node.GetUpdateStmt() != nil:
		s := node.GetUpdateStmt()
		tables, tests = append(tables, s.GetRelation()), append(tests, s.GetWhereClause())
		read(s.GetFromClause()...)
	case node.GetDeleteStmt() != nil:
		s := node.GetDeleteStmt()
		tables, tests = append(tables, s.GetRelation()), append(tests, s.GetWhereClause())
		read(s.GetUsingClause()...)
	}

	for _, table := range tables {
		c := Constants{Schema: table.GetSchemaname(), Table: table.GetRelname()}
		for _, test := range tests {
			for _, part := range sqltext.Operands(test, ast.BoolExprType_AND_EXPR) {
				if condition := constantPart(part, cmp.Or(table.GetAlias().GetAliasname(), c.Table)); condition.SQL != "" {
					c.Conditions = append(c.Conditions, condition)
				}
			}
		}
		if len(c.Conditions) > 0 {
			found = append(found, c)
		}
	}
	return found
}

// constantPart returns the part of a test that compares the columns of the table
// called alias with constants. Its SQL is empty if there is none.
func constantPart(test *ast.Node, alias string) Condition {
	if b := test.GetBoolExpr(); b != nil && b.GetBoolop() != ast.BoolExprType_NOT_EXPR {
		var all Condition
		var parts []string
		for _, arg := range b.GetArgs() {
			if part := constantPart(arg, alias); part.SQL != "" {
				parts, all.Columns = append(parts, part.SQL), append(all.Columns, part.Columns...)
			}
		}
		word := " OR "
		if b.GetBoolop() == ast.BoolExprType_AND_EXPR {
			word = " AND "
		}
		if len(parts) > 0 {
			all.SQL = "(" + strings.Join(parts, word) + ")"
		}
		return all
	}

	e := test.GetAExpr()
	matches := slices.Contains([]string{"=", "~~", "~~*", "@>", "?", "&&"}, sqltext.LastName(e.GetName())) && e.GetKind() != ast.A_Expr_Kind_AEXPR_DISTINCT
	isNull := test.GetNullTest().GetNulltesttype() == ast.NullTestType_IS_NULL
	varies := len(sqltext.Find[*ast.ParamRef](test))+len(sqltext.Find[*ast.SubLink](test))+len(sqltext.Find[*ast.SQLValueFunction](test)) > 0 ||
		slices.ContainsFunc(sqltext.Find[*ast.FuncCall](test), func(call *ast.FuncCall) bool { return sqltext.LastName(call.GetFuncname()) != "lower" })
	if varies || !matches && !isNull {
		return Condition{}
	}
	test = proto.CloneOf(test)
	columns := sqltext.Find[*ast.ColumnRef](test)
	if len(columns) != 1 {
		return Condition{}
	}
	ref := columns[0]
	last := len(ref.Fields) - 1
	if last > 0 && sqltext.LastName(ref.Fields[:last]) != alias {
		return Condition{}
	}
	ref.Fields = ref.Fields[last:]
	sql, err := sqltext.DeparseExpr(test)
	if err != nil {
		return Condition{}
	}
	return Condition{"(" + sql + ")", []string{sqltext.LastName(ref.Fields)}}
}

// constantsByTable finds the tables of the queries' constants and of the views'.
func constantsByTable(cat *pg.Catalog, ofQueries []Constants) map[uint32][]synth.Filter {
	var views []string
	for _, t := range cat.Tables {
		if t.Kind == pg.View && !t.Extension {
			views = append(views, t.Definition)
		}
	}
	filters := map[uint32][]synth.Filter{}
	for _, c := range slices.Concat(ofQueries, FindConstants(views)) {
		t := cat.Find(c.Schema, c.Table)
		if t == nil {
			continue
		}
		c.Conditions = slices.DeleteFunc(slices.Clone(c.Conditions), func(condition Condition) bool {
			return slices.ContainsFunc(condition.Columns, func(name string) bool { return t.Column(name) == nil })
		})
		if root := cat.Root(t).OID; len(c.Conditions) > 0 {
			filters[root] = append(filters[root], synth.Filter{SQL: c.sql(), Group: c.Group})
		}
	}
	return filters
}
