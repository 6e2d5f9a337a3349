package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// Binder binds the queries of one unchanging database. It is not safe for
// concurrent use.
type Binder struct {
	cat      *pg.Catalog
	user     user
	policies map[uint32][]policy // by table
	// functions holds the bodies of the user's functions, by name.
	functions map[string]string
	// reaches holds what the policies of each table with row security depend on.
	reaches map[uint32]*reach

	samples     map[uint32][]row
	solutions   map[string]settings
	frequencies map[string]frequency
}

// user describes the role that planguard is connected as.
type user struct {
	Super, CreatesRoles bool
	// Forced is set if some table's row security binds it, though it is the owner.
	Forced bool
}

// policy is a row of pg_policy.
type policy struct {
	Table        uint32
	Name         string
	Command      command
	Permissive   bool
	Using, Check string
	Public       bool
	// Columns lists those of its own table that it names.
	Columns []string
	// Roles lists those that it binds, of the roles that any policy names.
	Roles []string
}

// command is a policy's polcmd.
type command string

const (
	selects    command = "r"
	inserts    command = "a"
	updates    command = "w"
	deletes    command = "d"
	anyCommand command = "*"
)

const (
	userSQL = `
		SELECT rolsuper AS super, rolsuper OR rolcreaterole AS createsroles,
		       EXISTS (SELECT FROM pg_class WHERE relforcerowsecurity AND row_security_active(oid)) AS forced
		FROM pg_roles WHERE rolname = current_user`
	policiesSQL = `
		WITH named AS (
		    SELECT oid, rolname FROM pg_roles
		    WHERE oid IN (SELECT unnest(polroles) FROM pg_policy) AND NOT rolsuper AND NOT rolbypassrls)
		SELECT polrelid::int8 AS table, polname AS name, polcmd::text AS command, polpermissive AS permissive,
		       pg_get_expr(polqual, polrelid) AS using, pg_get_expr(polwithcheck, polrelid) AS check, 0 = ANY (polroles) AS public,
		       ARRAY(SELECT attname::text FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
		             WHERE (classid, objid) = (pg_policy.tableoid, pg_policy.oid) AND (refclassid, refobjid) = (c.tableoid, c.oid)) AS columns,
		       ARRAY(SELECT rolname::text FROM named r
		             WHERE (c.relforcerowsecurity OR NOT pg_has_role(r.oid, c.relowner, 'USAGE'))
		               AND EXISTS (SELECT FROM unnest(polroles) p WHERE CASE p WHEN 0 THEN true ELSE pg_has_role(r.oid, p, 'USAGE') END)) AS roles
		FROM pg_policy JOIN pg_class c ON c.oid = polrelid
		WHERE c.relrowsecurity ORDER BY polname`
	functionsSQL = `
		SELECT proname AS name, coalesce(pg_get_function_sqlbody(p.oid), prosrc) AS body
		FROM pg_proc p JOIN pg_language l ON l.oid = prolang
		WHERE p.oid >= 16384 AND lanname IN ('sql', 'plpgsql') ORDER BY 1, 2`
)

// Load reads the policies of the schema that cat describes. The connection must be idle.
func Load(ctx context.Context, conn *pgconn.PgConn, cat *pg.Catalog) (*Binder, error) {
	b := &Binder{
		cat: cat, policies: map[uint32][]policy{}, functions: map[string]string{}, reaches: map[uint32]*reach{},
		samples: map[uint32][]row{}, solutions: map[string]settings{}, frequencies: map[string]frequency{},
	}
	if err := b.read(ctx, conn); err != nil {
		return nil, fmt.Errorf("read the row-level security policies: %w", err)
	}
	for _, t := range cat.Tables {
		if t.RowSecurity {
			b.reaches[t.OID] = b.reachOf(b.expressions(t))
		}
	}
	return b, nil
}

func (b *Binder) read(ctx context.Context, conn *pgconn.PgConn) error {
	// Without a search path every name is written with its schema, and so holds under any.
	if err := pg.Exec(ctx, conn, "BEGIN READ ONLY", "SET LOCAL search_path = ''"); err != nil {
		return err
	}
	users, err := pg.Rows[user](ctx, conn, userSQL)
	if err != nil {
		return err
	}
	b.user = users[0]
	policies, err := pg.Rows[policy](ctx, conn, policiesSQL)
	if err != nil {
		return err
	}
	for _, p := range policies {
		b.policies[p.Table] = append(b.policies[p.Table], p)
	}
	functions, err := pg.Rows[struct{ Name, Body string }](ctx, conn, functionsSQL)
	if err != nil {
		return err
	}
	for _, f := range functions {
		b.functions[f.Name] += f.Body + "\n"
	}
	return pg.Exec(ctx, conn, "ROLLBACK")
}

// expressions returns the text of all of a table's policies.
func (b *Binder) expressions(t *pg.Table) string {
	var text strings.Builder
	for _, p := range b.policies[t.OID] {
		text.WriteString(p.Using + "\n" + p.Check + "\n")
	}
	return text.String()
}

// sees reports whether a table's policies read a column of the row that they judge.
// One of the same name in a subquery's table does not count.
func (b *Binder) sees(t *pg.Table, c pg.Column) bool {
	return slices.ContainsFunc(b.policies[t.OID], func(p policy) bool {
		wholeRow := strings.Contains(p.Using+p.Check, ".*")
		return slices.Contains(p.Columns, c.Name) || wholeRow && b.reaches[t.OID].words[c.Name]
	})
}

// reach is what some SQL mentions: itself, and through the functions, views and
// other tables' policies that it names.
type reach struct {
	words map[string]bool
	// tables are those that it may read.
	tables []*pg.Table
	// settings are the custom settings that it may read, sorted.
	settings []string
	// paths are the keys by which it takes text out of JSON, and constants its other strings.
	paths     [][]string
	constants []string
}

func (b *Binder) reachOf(sql string) *reach {
	r := &reach{words: map[string]bool{}}
	b.follow(r, sql)
	if !r.words["current_setting"] {
		r.settings = nil
	}
	slices.Sort(r.settings)
	r.settings = slices.Compact(r.settings)
	return r
}

func (b *Binder) follow(r *reach, sql string) {
	var path []string
	var previous sqltext.Token
	for t := range sqltext.Tokens(sql) {
		switch word := t.Word(); {
		case t.Comment():
			continue
		case word != "" && !r.words[word]:
			r.words[word] = true
			b.follow(r, b.functions[word])
			for _, table := range b.cat.Tables {
				if table.Name == word {
					r.tables = append(r.tables, table)
					b.follow(r, table.Definition+"\n"+b.expressions(table))
				}
			}
		case t.Kind == ast.Token_SCONST:
			expr, _ := sqltext.ParseExpr(t.Text) // what cannot be read is an empty string
			switch text := expr.GetAConst().GetSval().GetSval(); {
			case previous.Text == "->":
				path = append(path, text)
			case previous.Text == "->>":
				r.paths, path = append(r.paths, append(path, text)), nil
			case isSetting(text):
				r.settings = append(r.settings, strings.ToLower(text))
			default:
				r.constants = append(r.constants, text)
			}
		}
		previous = t
	}
}

// isSetting reports whether text has the form of a custom setting's name. The
// name may reach current_setting through any number of functions.
func isSetting(text string) bool {
	parts := strings.Split(strings.ToLower(text), ".")
	return len(parts) > 1 && !slices.ContainsFunc(parts, func(part string) bool {
		return part == "" || part[0] <= '9' || strings.Trim(part, "abcdefghijklmnopqrstuvwxyz_0123456789") != ""
	})
}

// columns returns those of a table that the SQL mentions.
func (r *reach) columns(t *pg.Table) []pg.Column {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c pg.Column) bool { return !r.words[c.Name] })
}
