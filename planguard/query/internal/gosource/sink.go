package gosource

import (
	"bytes"
	"go/ast"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// sink describes a function that takes a statement, by its name alone.
type sink uint8

const (
	// common names are used for much else, and distinct ones by database libraries alone.
	common sink = 1 << iota
	distinct
	// scans take the place for the rows before the statement.
	scans
)

var sinks = map[string]sink{
	"Query": common, "QueryContext": distinct, "QueryRow": distinct, "QueryRowContext": distinct,
	"Exec": common, "ExecContext": distinct, "Prepare": common, "PrepareContext": distinct,
	// pgx
	"Queue": common, "QueryFunc": distinct,
	// sqlx and scany
	"Queryx": distinct, "QueryxContext": distinct, "QueryRowx": distinct, "QueryRowxContext": distinct,
	"MustExec": distinct, "MustExecContext": distinct, "Preparex": distinct, "PreparexContext": distinct,
	"NamedExec": distinct, "NamedExecContext": distinct, "NamedQuery": distinct, "NamedQueryContext": distinct,
	"PrepareNamed": distinct, "PrepareNamedContext": distinct,
	"Get": common | scans, "GetContext": distinct | scans, "Select": common | scans, "SelectContext": distinct | scans,
	// GORM and bun
	"Raw": common, "NewRaw": distinct,
}

// The starts of import paths, as a file spells them.
var (
	postgresLibraries = []string{`"github.com/jackc/pgx`, `"github.com/lib/pq`}
	sqlLibraries      = append([]string{`"database/sql"`, `/sqlx"`, `"github.com/georgysavva/scany`, `"gorm.io/gorm"`, `"github.com/uptrace/bun"`}, postgresLibraries...)
	// mappers write statements of their own, and number the question marks in raw ones.
	mappers = []mapper{
		{"GORM", `"gorm.io/gorm"`}, {"GORM", `"github.com/jinzhu/gorm"`}, {"bun", `"github.com/uptrace/bun"`},
		{"ent", `"entgo.io/ent"`}, {"go-pg", `"github.com/go-pg/pg`}, {"XORM", `"xorm.io/xorm"`},
		{"SQLBoiler", `"github.com/volatiletech/sqlboiler`}, {"SQLBoiler", `"github.com/aarondl/sqlboiler`},
		{"Bob", `"github.com/stephenafamo/bob/dialect/psql`}, {"Jet", `"github.com/go-jet/jet/v2/postgres"`},
		{"goqu", `"github.com/doug-martin/goqu`}, {"dbr", `"github.com/gocraft/dbr`},
	}
)

type mapper struct{ name, importPath string }

func (p *folder) usesMapper() bool {
	return slices.ContainsFunc(mappers, func(m mapper) bool { return p.mentions(m.importPath) })
}

// maySend spares most files the parser.
func (f *file) maySend() bool {
	return f.mentions(".Query", ".Exec", ".Prepare", ".Queue(", ".Raw(", ".NewRaw(", ".Named", ".MustExec", ".Select", ".GetContext(", ".Get(&", "scan.Get(", "sqlx.Get(")
}

// maySend reports whether a call has the name and the arguments of a sink.
func maySend(call *ast.CallExpr) bool {
	sel, ok := call.Fun.(*ast.SelectorExpr)
	if !ok || sinks[sel.Sel.Name] == 0 {
		return false
	}
	i := statementAt(call, sel.Sel.Name)
	if sel.Sel.Name == "Get" && isContext(call.Args) && len(call.Args) < 3 {
		return false
	}
	return i < len(call.Args)
}

func isContext(args []ast.Expr) bool {
	if len(args) == 0 {
		return false
	}
	name := strings.ToLower(lastName(args[0]))
	return strings.Contains(name, "ctx") || strings.Contains(name, "context") || name == "background" || name == "todo"
}

// statementAt returns the position at which a sink most likely takes its statement.
func statementAt(call *ast.CallExpr, name string) (i int) {
	if strings.HasSuffix(name, "Context") || isContext(call.Args) {
		i++
	}
	if sinks[name]&scans != 0 {
		i++
	}
	if on := lastName(call.Fun.(*ast.SelectorExpr).X); on == "sqlx" || on == "pgxscan" || on == "sqlscan" || name == "Prepare" && len(call.Args) == 3 {
		i++
	}
	return i
}

// hit is a text that reached a sink.
type hit struct {
	text text
	// chain lists the calls from the target to the sink.
	chain   []*ast.CallExpr
	choices []choice
	// certain is set if the call goes to a database whatever its text says.
	certain bool
	// rebound is set if the program numbers the question marks, raw if an ORM does, and named if sqlx replaces :name.
	rebound, raw, named bool
	// guessed is set if the run went where the program may never go.
	guessed bool
	// partial is set if the search for its variants was cut short.
	partial bool
}

// send records the statement that a call is given, if it is a sink.
func (f *frame) send(c callee) {
	if f.builders && f.runsBuilder(c) {
		built := f.derive(f.symbols[0], part{name: "built"}, "", typeRef{})
		built.built = true
		f.hits = append(f.hits, hit{text: f.str(built), chain: f.chain, certain: true})
		return
	}
	if !maySend(c.call) || c.on != nil && f.isPrepared(c) {
		return
	}
	i := statementAt(c.call, c.name)
	if found := slices.IndexFunc(c.args[:min(len(c.args), i+2)], isStatement); found >= 0 {
		i = found
	} else if i+1 < len(c.args) && f.spelling(typeOf(c.args[i])) == "context.Context" {
		i++
	}
	if i >= len(c.args) {
		return
	}
	h := hit{chain: f.chain, rebound: f.rebound, raw: strings.HasSuffix(c.name, "Raw"), named: strings.Contains(c.name, "Named")}
	switch v := c.args[i].(type) {
	case text:
		h.text = v
	case *symbol:
		if name := f.spelling(v.typ); name != "string" && v.typ.expr != nil {
			return
		}
		h.text = f.str(v)
	default:
		return
	}
	head := f.head(h.text.s)
	h.certain = f.isDatabase(c) || looksLikeDatabase(c.call, f.in.file) || head != nil && head.built
	if h.certain || isStatement(h.text) || head != nil && head.owner != nil && f.spelling(head.typ) == "string" {
		f.hits = append(f.hits, h)
	}
}

func (f *frame) isPrepared(c callee) bool {
	on := strings.ToLower(lastName(c.call.Fun.(*ast.SelectorExpr).X))
	return deref(*c.on) == prepared{} || strings.HasSuffix(f.spelling(typeOf(*c.on)), "Stmt") ||
		!slices.ContainsFunc(c.args, isStatement) && (strings.Contains(on, "stmt") || strings.Contains(on, "statement"))
}

// isDatabase reports whether a sink is known to be a database library's.
func (f *frame) isDatabase(c callee) bool {
	library := libraryName(c.library)
	if c.on != nil {
		library, _, _ = strings.Cut(f.spelling(typeOf(*c.on)), ".")
	}
	return slices.Contains([]string{"sql", "sqlx", "pgx", "pgxpool", "pgxscan", "sqlscan"}, library) ||
		(library == "gorm" || library == "bun") && sinks[c.name]&scans == 0
}

// looksLikeDatabase goes by the names in a call of a sink.
func looksLikeDatabase(call *ast.CallExpr, in *file) bool {
	sel := call.Fun.(*ast.SelectorExpr)
	hasAny := func(e ast.Expr, words ...string) bool {
		name := strings.ToLower(lastName(e))
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
	}
	return sinks[sel.Sel.Name]&distinct != 0 || hasAny(sel.X, "db", "tx", "conn", "pool", "batch", "pg") &&
		hasAny(call.Args[statementAt(call, sel.Sel.Name)], "query", "sql", "stmt", "statement") && in.folder.mentions(sqlLibraries...)
}

func (p *folder) mentions(words ...string) bool {
	key := strings.Join(words, " ")
	if _, known := p.mentioned[key]; !known {
		p.mentioned[key] = slices.ContainsFunc(p.files, func(f *file) bool { return f.mentions(words...) })
	}
	return p.mentioned[key]
}

// head returns the symbol that a text starts with, or nil if its start is known.
func (r *reader) head(s string) *symbol {
	before, _, sym, _ := r.cutHole(s)
	if firstWord(before) != "" {
		return nil
	}
	return sym
}

// firstWord returns the first word of some SQL, in lower case.
func firstWord(sql string) string {
	for {
		sql = strings.TrimLeft(sql, " \t\r\n(;")
		if strings.HasPrefix(sql, "--") {
			_, sql, _ = strings.Cut(sql, "\n")
		} else if strings.HasPrefix(sql, "/*") {
			_, sql, _ = strings.Cut(sql, "*/")
		} else if end := strings.IndexAny(sql, " \t\r\n(*"+holeMarks); end >= 0 {
			return strings.ToLower(sql[:end])
		} else {
			return strings.ToLower(sql)
		}
	}
}

// planned maps the words that start a statement with a plan to a later word that tells it from prose.
var planned = map[string]string{"select": " ", "insert": "into", "update": "set", "delete": "from", "with": "as", "merge": "using", "values": "("}

func isStatement(v value) bool {
	t, _ := v.(text)
	later, ok := planned[firstWord(t.s)]
	return ok && (strings.Contains(strings.ToLower(t.s), later) || later == " " && strings.ContainsAny(t.s, "\n\t"))
}

// hasPlan reports whether a text holds, or may hold, a statement that has a plan.
func hasPlan(sql string) bool {
	starts := func(s sqltext.Statement) bool {
		return planned[firstWord(s.Text)] != "" || firstWord(s.Text) == "table"
	}
	return starts(sqltext.Statement{Text: sql}) || whole(sql) && slices.ContainsFunc(sqltext.Split(sql), starts)
}

// engine says which database a file's statements are for.
type engine int

const (
	postgres engine = iota
	either
	other
)

// engineOf goes by the file's path, then by the drivers that it imports, or else its package.
func (r *reader) engineOf(f *file) engine {
	if relative, err := filepath.Rel(r.dir, f.path); err == nil && pg.NamesOtherEngine(relative) {
		return other
	}
	for _, files := range [][]*file{{f}, f.folder.files} {
		own := slices.ContainsFunc(files, func(f *file) bool { return f.mentions(postgresLibraries...) })
		switch foreign := slices.ContainsFunc(files, (*file).importsOtherEngine); {
		case own && foreign:
			return either
		case own:
			return postgres
		case foreign && len(files) == 1 && !f.mentions(`"postgres"`, `"pgx"`):
			return other
		case foreign:
			return either
		}
	}
	if r.foreign() {
		return either
	}
	return postgres
}

// imported returns a file's text up to its first declaration, without parsing it.
func (f *file) imported() string {
	end := len(f.head())
	for line := range bytes.Lines(f.src[end:]) {
		if word, _, _ := bytes.Cut(line, []byte(" ")); slices.Contains([]string{"func", "type", "var", "const"}, string(word)) {
			break
		}
		end += len(line)
	}
	return string(f.src[:end])
}

func (f *file) importsOtherEngine() bool {
	for line := range strings.Lines(f.imported()[len(f.head()):]) {
		line, _, _ = strings.Cut(line, "//")
		if _, importPath, ok := strings.Cut(line, `"`); ok && pg.NamesOtherEngine(importPath) {
			return true
		}
	}
	return false
}
