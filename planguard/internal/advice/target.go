package advice

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/internal/breakdown"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/sqltext"
)

// target is a table that may get an index.
type target struct {
	schema, name string
	table        *pg.Table // nil without a catalog
	catalog      *pg.Catalog
	queryText    *queryText
	secured      bool     // row-level security binds the query in it
	aliases      []string // by which a plan's expressions name it
}

// find returns the top of the partition tree that holds the named relation.
func (ad *adviser) find(schema, name string) target {
	t := target{schema: schema, name: name, catalog: ad.in.Catalog, queryText: ad.queryText}
	if ad.in.Catalog != nil {
		if table := ad.in.Catalog.Find(schema, name); table != nil {
			t.table = ad.in.Catalog.Root(table)
			t.schema, t.name = t.table.Schema, t.table.Name
		}
	}
	return t
}

// scanned returns the table that an access reads.
func (ad *adviser) scanned(a *breakdown.Access) target {
	scan := a.Scans[0]
	t := ad.find(scan.Schema, scan.Relation)
	if scan.Schema == "" {
		// Only VERBOSE gives the schema, and several may have such a table.
		schema := ad.queryText.schemaOf(scan.Relation)
		if named := ad.find(schema, scan.Relation); schema != "" && (named.table != nil || ad.in.Catalog == nil) {
			t = named
		}
	}
	t.secured = slices.Contains(ad.breakdown.Secured, t.String())
	t.aliases = []string{cmp.Or(scan.Alias, scan.Relation)}
	if a.Top != scan {
		t.aliases = append(t.aliases, plan.BaseAlias(scan.Alias))
	}
	return t
}

// labelled returns the table with that label.
func (ad *adviser) labelled(label string) target {
	schema, name, qualified := strings.Cut(label, ".")
	if t := ad.find("public", label); t.table != nil || !qualified {
		return t
	}
	return ad.find(schema, name)
}

func (t target) String() string { return pg.Label(t.schema, t.name) }

// acceptsIndex reports whether the user can put an index on the table.
func (t target) acceptsIndex() bool {
	if t.catalog == nil {
		return t.name != "" && !strings.HasPrefix(cmp.Or(t.schema, t.name), "pg_")
	}
	return t.table != nil && !t.table.Extension && t.table.Kind != pg.View && t.table.Kind != pg.Foreign
}

func (t target) partitioned() bool { return t.table != nil && t.table.Kind == pg.Partitioned }

const (
	create       = "CREATE INDEX "
	concurrently = "CONCURRENTLY "
)

// statement returns the CREATE INDEX that ends in body.
func (t target) statement(body string) string {
	name := sqltext.Ident(t.schema, t.name)
	if t.schema == "public" && (t.table == nil || t.table.Visible) {
		name = sqltext.Ident(t.name)
	}
	if t.partitioned() {
		return create + "ON " + name + " " + body
	}
	return create + concurrently + "ON " + name + " " + body
}

// has reports whether the table has all these columns, as far as is known.
func (t target) has(columns ...string) bool {
	return !slices.ContainsFunc(columns, func(name string) bool {
		if t.table == nil {
			return slices.Contains([]string{"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"}, name)
		}
		return t.table.Column(name) == nil
	})
}

// unqualify strips the table's alias from its columns, so that only the columns
// of other tables stay qualified.
func (t target) unqualify(expr *ast.Node) *ast.Node {
	for _, ref := range sqltext.Find[*ast.ColumnRef](expr) {
		if len(ref.Fields) == 2 && slices.Contains(t.aliases, sqltext.LastName(ref.Fields[:1])) {
			ref.Fields = ref.Fields[1:]
		}
	}
	return expr
}

// columnType returns a column's type, looking through domains, or nil.
func (t target) columnType(name string) *pg.Type {
	if t.table == nil || t.table.Column(name) == nil {
		return nil
	}
	return t.catalog.Base(t.table.Column(name).Type)
}

// uncast removes from a column a cast that changes nothing, which an index on
// the column sees through. A plan shows every varchar column cast to text, so
// that is what such a cast is taken for when the type is unknown.
func (t target) uncast(expr *ast.Node) *ast.Node {
	cast := expr.GetTypeCast()
	column := columnName(cast.GetArg())
	if column == "" || len(cast.GetTypeName().GetTypmods()) > 0 {
		return expr
	}
	from, to := t.typeOf(cast.GetArg()), t.typeOf(expr)
	if from == to || to == "text" && (from == "varchar" || from == "") || to == "inet" && from == "cidr" {
		return cast.GetArg()
	}
	return expr
}

// key returns an expression of the table's columns as an index key.
func (t target) key(expr *ast.Node) key {
	var k key
	if collate := expr.GetCollateClause(); collate != nil {
		expr, k.Collation = collate.GetArg(), sqltext.LastName(collate.GetCollname())
	}
	expr = t.uncast(expr)
	if k.Column = columnName(expr); k.Column != "" {
		k.SQL = sqltext.Ident(k.Column)
		return k
	}
	k.SQL = deparse(expr)
	if k.SQL != "" && expr.GetFuncCall().GetFuncformat() != ast.CoercionForm_COERCE_EXPLICIT_CALL {
		k.SQL = "(" + k.SQL + ")"
	}
	return k
}
