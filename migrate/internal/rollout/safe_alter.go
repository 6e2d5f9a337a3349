package rollout

import (
	"cmp"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/migrate/internal/footprint"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// alteration takes an ALTER TABLE apart into statements that each lock briefly, or block nothing.
type alteration struct {
	tree     *ast.Node
	relation *ast.RangeVar
	// alter is how each statement starts.
	alter string
	sql   []string
	// eased is set once some long work has been taken out from under the lock.
	eased bool
}

func alterInSteps(tree *ast.Node, work footprint.Work, cat *pg.Catalog) remedy {
	relation := tree.GetAlterTableStmt().GetRelation()
	table := cat.Find(relation.GetSchemaname(), relation.GetRelname())
	a := &alteration{tree: tree, relation: relation, alter: "ALTER TABLE " + tableSQL(relation) + " "}
	for _, node := range tree.GetAlterTableStmt().GetCmds() {
		cmd := proto.CloneOf(node.GetAlterTableCmd())
		switch cmd.GetSubtype() {
		case ast.AlterTableType_AT_AlterColumnType:
			return retype(tree, cmd)
		case ast.AlterTableType_AT_AttachPartition:
			return remedy{advice: "First give the partition a validated CHECK that matches its bounds, and the table's indexes; attaching it then scans nothing."}
		case ast.AlterTableType_AT_AddConstraint:
			a.constrain(cmd.GetDef().GetConstraint())
		case ast.AlterTableType_AT_SetNotNull:
			a.require(cmd.GetName())
		case ast.AlterTableType_AT_AddColumn:
			if !a.addColumn(cmd, work.Rewrote) {
				return remedy{advice: "Add a plain column with no default, give new rows their values by a default or a trigger, and fill the others in a file of its own."}
			}
		default:
			a.sql, a.eased = append(a.sql, only(tree, cmd)), a.eased || cmd.GetSubtype() == ast.AlterTableType_AT_ValidateConstraint
		}
	}
	switch {
	case !a.eased:
		return remedy{}
	case table != nil && table.Kind == pg.Partitioned:
		return remedy{advice: "Do this to each partition first, with NOT VALID and VALIDATE or a concurrent index; the table then only adopts what they have."}
	}
	return remedy{"Do it in steps that each commit, in a file of its own, so that the long ones block nothing.", a.sql, noTransaction}
}

// only returns an ALTER TABLE with one command in place of its own.
func only(tree *ast.Node, cmd *ast.AlterTableCmd) string {
	return rewritten(tree, func(tree *ast.Node) {
		tree.GetAlterTableStmt().Cmds = []*ast.Node{{Node: &ast.Node_AlterTableCmd{AlterTableCmd: cmd}}}
	})
}

func (a *alteration) add(c *ast.Constraint) {
	a.sql = append(a.sql, only(a.tree, &ast.AlterTableCmd{Subtype: ast.AlterTableType_AT_AddConstraint, Def: &ast.Node{Node: &ast.Node_Constraint{Constraint: c}}}))
}

func (a *alteration) constrain(c *ast.Constraint) {
	name := func(suffix string, columns []*ast.Node) string {
		return cmp.Or(c.GetConname(), objectName(suffix, append([]string{a.relation.GetRelname()}, names(columns)...)...))
	}
	switch kind := c.GetContype(); {
	case kind == ast.ConstrType_CONSTR_FOREIGN && !c.GetSkipValidation():
		a.validateLater(c, name("fkey", c.GetFkAttrs()))
	case kind == ast.ConstrType_CONSTR_CHECK && !c.GetSkipValidation():
		var column []*ast.Node
		if refs := sqltext.Find[*ast.ColumnRef](c.GetRawExpr()); len(refs) > 0 {
			column = refs[0].GetFields()
		}
		a.validateLater(c, name("check", column))
	case kind == ast.ConstrType_CONSTR_UNIQUE && c.GetIndexname() == "":
		a.indexFirst(c, name("key", c.GetKeys()))
	case kind == ast.ConstrType_CONSTR_PRIMARY && c.GetIndexname() == "":
		a.indexFirst(c, name("pkey", nil))
	default:
		a.add(c)
	}
}

func (a *alteration) validateLater(c *ast.Constraint, name string) {
	c.Conname, c.SkipValidation, c.InitiallyValid = name, true, false
	a.add(c)
	a.sql, a.eased = append(a.sql, a.alter+"VALIDATE CONSTRAINT "+sqltext.Ident(name)), true
}

func (a *alteration) indexFirst(c *ast.Constraint, name string) {
	list := func(columns []*ast.Node) string {
		var quoted []string
		for _, column := range names(columns) {
			quoted = append(quoted, sqltext.Ident(column))
		}
		return " (" + strings.Join(quoted, ", ") + ")"
	}
	create := "CREATE UNIQUE INDEX CONCURRENTLY " + sqltext.Ident(name) + " ON " + tableSQL(a.relation) + list(c.GetKeys())
	if len(c.GetIncluding()) > 0 {
		create += " INCLUDE" + list(c.GetIncluding())
	}
	if c.GetNullsNotDistinct() {
		create += " NULLS NOT DISTINCT"
	}
	a.sql, a.eased = append(a.sql, create), true
	a.add(&ast.Constraint{Contype: c.GetContype(), Conname: name, Indexname: name, Deferrable: c.GetDeferrable(), Initdeferred: c.GetInitdeferred()})
}

// require makes a column NOT NULL by way of a CHECK, which spares the scan under the lock.
func (a *alteration) require(column string) {
	check, quoted := sqltext.Ident(objectName("filled", a.relation.GetRelname(), column)), sqltext.Ident(column)
	a.sql, a.eased = append(a.sql,
		a.alter+"ADD CONSTRAINT "+check+" CHECK ("+quoted+" IS NOT NULL) NOT VALID", a.alter+"VALIDATE CONSTRAINT "+check,
		a.alter+"ALTER COLUMN "+quoted+" SET NOT NULL", a.alter+"DROP CONSTRAINT "+check), true
}

// addColumn adds a column without what makes that long. It reports false for one that cannot be added so.
func (a *alteration) addColumn(cmd *ast.AlterTableCmd, rewrites bool) bool {
	def := cmd.GetDef().GetColumnDef()
	column := []*ast.Node{{Node: &ast.Node_String_{String_: &ast.String{Sval: def.GetColname()}}}}
	if strings.Contains(sqltext.TypeName(def.GetTypeName()), "serial") {
		return false
	}
	var later []*ast.Constraint
	var kept []*ast.Node
	value, required := "", false
	for _, node := range def.GetConstraints() {
		switch c := node.GetConstraint(); c.GetContype() {
		case ast.ConstrType_CONSTR_DEFAULT:
			if rewrites {
				value, _ = sqltext.DeparseExpr(c.GetRawExpr()) // without a value there is no remedy
			} else {
				kept = append(kept, node)
			}
		case ast.ConstrType_CONSTR_NOTNULL:
			if required = rewrites; !required {
				kept = append(kept, node)
			}
		case ast.ConstrType_CONSTR_NULL:
		case ast.ConstrType_CONSTR_FOREIGN:
			c.FkAttrs, later = column, append(later, c)
		case ast.ConstrType_CONSTR_UNIQUE, ast.ConstrType_CONSTR_PRIMARY:
			c.Keys, later = column, append(later, c)
		case ast.ConstrType_CONSTR_CHECK:
			later = append(later, c)
		default:
			return false
		}
	}
	if required && value == "" {
		return false
	}
	def.Constraints = kept
	a.sql = append(a.sql, only(a.tree, cmd))
	if quoted := sqltext.Ident(def.GetColname()); value != "" {
		a.sql, a.eased = append(a.sql, a.alter+"ALTER COLUMN "+quoted+" SET DEFAULT "+value,
			"UPDATE "+tableSQL(a.relation)+" SET "+quoted+" = DEFAULT WHERE "+quoted+" IS NULL"), true
	}
	if required {
		a.require(def.GetColname())
	}
	for _, c := range later {
		a.constrain(c)
	}
	return true
}

// retype returns the way to give a column another type.
func retype(tree *ast.Node, cmd *ast.AlterTableCmd) remedy {
	def := cmd.GetDef().GetColumnDef()
	null := &ast.Node{Node: &ast.Node_AConst{AConst: &ast.A_Const{Isnull: true}}}
	cast, _ := sqltext.DeparseExpr(&ast.Node{Node: &ast.Node_TypeCast{TypeCast: &ast.TypeCast{Arg: null, TypeName: def.GetTypeName()}}})
	_, typ, _ := strings.Cut(cast, "::")
	value := sqltext.Ident(cmd.GetName())
	if def.GetRawDefault() != nil {
		value, _ = sqltext.DeparseExpr(def.GetRawDefault()) // without a value there is no remedy
	}
	return newColumn(tree.GetAlterTableStmt().GetRelation(), objectName("new", cmd.GetName()), typ, value)
}

func names(nodes []*ast.Node) (all []string) {
	for _, node := range nodes {
		all = append(all, node.GetString_().GetSval())
	}
	return all
}
