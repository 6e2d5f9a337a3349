package stage

import (
	"cmp"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// A new constraint that rejects values which planguard made up says nothing of
// production. One on a column that the migrations themselves leave empty, or fill, does.

// excuse records on a refresh, in place of the step's rejection, that only invented values were at fault.
// It reports whether they were.
func (st *Stage) excuse(step *Stage) bool {
	if step.Rejection == nil || step.violation == nil || !step.rejectsInvented(st.ahead) {
		return false
	}
	st.Invented = cmp.Or(step.violation.ConstraintName, "NOT NULL on "+step.violation.ColumnName)
	return true
}

// rejectsInvented reports whether the step failed on a constraint of its own,
// over columns whose values were all generated. Ahead is the schema that it makes.
func (st *Stage) rejectsInvented(ahead *pg.Catalog) bool {
	v, parent := st.violation, st.Parent
	was, now := parent.Catalog.Find(v.SchemaName, v.TableName), ahead.Find(v.SchemaName, v.TableName)
	if was == nil || now == nil || !parent.generated()[was.OID] {
		return false
	}
	notNull := pg.SQLState(v.Code) == pg.NotNullViolation
	// These rows were made to suit the step. If it still fails, its own values may be why.
	if parent.Kind == Refresh && (notNull || st.mayWriteRows()) {
		return false
	}
	columns := constrained(now, v.ConstraintName)
	if notNull {
		columns = []string{v.ColumnName}
	}
	base := parent
	for base.Parent != nil {
		base = base.Parent
	}
	deployed := base.Catalog.Find(v.SchemaName, v.TableName)
	isNew := func(name string) bool {
		return was.Column(name) == nil || deployed != nil && deployed.Column(name) == nil
	}
	return len(columns) > 0 && !slices.ContainsFunc(columns, isNew)
}

// constrained returns the columns of a table's constraint or unique index.
func constrained(t *pg.Table, name string) (columns []string) {
	if at := slices.IndexFunc(t.Constraints, func(c pg.Constraint) bool { return c.Name == name }); at >= 0 {
		return t.Constraints[at].Columns
	}
	for _, index := range t.Indexes {
		for _, key := range index.Keys {
			if expr, err := sqltext.ParseExpr(key.Expression); index.Name == name && err == nil {
				for _, ref := range sqltext.Find[*ast.ColumnRef](expr) {
					columns = append(columns, sqltext.ColumnName(ref))
				}
			}
		}
	}
	return columns
}

// mayWriteRows reports whether the step's migration may give rows values of its own.
func (st *Stage) mayWriteRows() bool {
	m := st.Migration()
	return m.Go || slices.ContainsFunc(m.Statements(), func(s sqltext.Statement) bool {
		n := sqltext.Tree(s.Text)
		return n == nil || n.GetUpdateStmt() != nil || n.GetInsertStmt() != nil || n.GetMergeStmt() != nil ||
			n.GetDoStmt() != nil || n.GetCallStmt() != nil || n.GetSelectStmt() != nil
	})
}
