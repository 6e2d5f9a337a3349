package gosource

import (
	"cmp"
	"errors"
	"go/ast"
	"go/scanner"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/planguard/planguard/planguard/textfile"
)

// Site is a call that sends SQL to a database. If the call goes through the
// project's own helpers, it is the one in the function that starts the statement.
type Site struct {
	File string
	Line int
	// Func is the function's name, after that of its receiver.
	Func string
	// Name is Func, with a suffix if the function has several sites.
	Name     string
	Variants []Variant
	// Unread says why there are no variants, or why some are missing.
	Unread string
	// Mapper is set for what is no call, but stands for the statements that an ORM writes.
	Mapper bool
	// Comments are the lines of those that speak of the site.
	Comments []Comment

	in   *decl
	call *ast.CallExpr
	// subject is the verb and table of its statement, and key the first column that it searches.
	subject, key string
}

// Variant is a whole statement that a site may send.
type Variant struct {
	// Name is the site's, with a suffix for each option that is on.
	Name string
	SQL  string
	// Line is that of the start of SQL, if the site's file holds it line for line, and else 0.
	Line int
	// Doubtful is set if the text rests on a guess, or may be for another database.
	Doubtful bool
}

// Comment is one line of a Go comment, without its markers.
type Comment struct {
	Text string
	File string
	Line int
}

// Code is what [Read] found. Its paths are relative to the folder that Read was given.
type Code struct {
	Sites []*Site
	// Faults are those of the files that may have sites and cannot be parsed.
	Faults []*textfile.Error
	// Inputs lists the files that the statements come from.
	Inputs []textfile.Input
}

// reader is the state of one [Read].
type reader struct {
	*tree
	dir string
	// symbols starts with one that stands for anything.
	symbols  []*symbol
	literals map[*ast.BasicLit]value
	calls    map[*decl][]target

	results map[*ast.CallExpr]result
	// wrappers holds the functions that send what they are given, and passing the calls by which they do.
	wrappers map[*decl]bool
	passing  map[*ast.CallExpr]bool
	// work counts the steps of all runs.
	work int
	// foreign reports whether any file uses another kind of database.
	foreign func() bool
	// builders is set if a query builder may send its own statement.
	builders bool
}

// Read returns the sites in the files below roots for which selected is true,
// by file and line. All paths that it is given are absolute. It leaves out tests,
// goose's migrations, sqlc's output and the statements of other databases.
// The cache may be nil; the result must not be changed.
func Read(dir string, roots []string, selected func(path string) bool, cache *Cache) Code {
	t, chosen := newTree(roots), map[string]bool{}
	for _, f := range t.files {
		chosen[f.path] = selected(f.path)
	}
	if cache = cmp.Or(cache, &Cache{}); cache.dir != dir || !cache.current(t, chosen) {
		cache.lend(t)
		*cache = Cache{dir, t, read(dir, t, selected), chosen}
	}
	return cache.code
}

func read(dir string, t *tree, selected func(path string) bool) Code {
	r := &reader{
		tree: t, dir: dir, symbols: []*symbol{{}},
		literals: map[*ast.BasicLit]value{}, calls: map[*decl][]target{},
		results: map[*ast.CallExpr]result{}, wrappers: map[*decl]bool{}, passing: map[*ast.CallExpr]bool{},
	}
	r.foreign = sync.OnceValue(func() bool { return slices.ContainsFunc(r.files, (*file).importsOtherEngine) })
	r.builders = t.runsBuilders()
	inParallel(r.files, func(f *file) {
		if (f.maySend() || r.builders && f.mentions(".Scan")) && f.isApplication() {
			r.parse(f)
		}
	})

	var code Code
	for _, f := range r.files {
		if f.err != nil && selected(f.path) {
			code.Faults = append(code.Faults, r.fault(f))
		}
	}
	r.trace(find(r.files, func(_ *decl, e ast.Expr) bool {
		call, ok := e.(*ast.CallExpr)
		return ok && (maySend(call) || r.builders && mayRunBuilder(call))
	}))
	code.Sites = append(r.sites(selected), r.mapperSites(selected)...)
	slices.SortStableFunc(code.Sites, func(a, b *Site) int { return cmp.Compare(a.File, b.File) })
	for _, f := range r.files {
		if f.used {
			code.Inputs = append(code.Inputs, r.source(f.path, string(f.src)))
		}
	}
	for path, content := range r.embeds {
		if content != "" {
			code.Inputs = append(code.Inputs, r.source(path, content))
		}
	}
	slices.SortFunc(code.Inputs, func(a, b textfile.Input) int { return cmp.Compare(a.File, b.File) })
	return code
}

func (r *reader) source(path, content string) textfile.Input {
	if clean, err := textfile.Decode(path, strings.NewReader(content)); err == nil {
		content = clean
	}
	return textfile.NewInput(textfile.Relative(r.dir, path), content)
}

// isApplication is false for the helpers of tests, for migrations, and for code that a tool wrote from other sources.
func (f *file) isApplication() bool {
	name := filepath.Base(f.path)
	return !f.mentions("\t\"testing\"", `import "testing"`) && !f.generatedBy("sqlc") && !f.generatedBy("protoc") && !f.generatedBy("github.com/99designs/gqlgen") &&
		(name[0] < '0' || name[0] > '9' || !f.mentions(`"github.com/pressly/goose`))
}

func (r *reader) fault(f *file) *textfile.Error {
	fault := &textfile.Error{File: textfile.Relative(r.dir, f.path), Err: cmp.Or(errors.Unwrap(f.err), f.err)}
	if list, ok := errors.AsType[scanner.ErrorList](f.err); ok {
		fault.Line, fault.Err = list[0].Pos.Line, errors.New("this is not valid Go: "+list[0].Msg)
	}
	return fault
}

// mapperSites returns a site for the first import of each ORM.
func (r *reader) mapperSites(selected func(path string) bool) (sites []*Site) {
	for _, f := range r.files {
		imports := f.imported()
		for _, m := range mappers {
			at := strings.Index(imports, m.importPath)
			if at >= 0 && selected(f.path) && f.isApplication() && !slices.ContainsFunc(sites, func(s *Site) bool { return s.Name == m.name }) {
				sites = append(sites, &Site{
					File: textfile.Relative(r.dir, f.path), Line: textfile.LineAt(imports, at), Func: m.name, Name: m.name, Mapper: true,
					Unread: "the statements that " + m.name + " writes are made at run time",
				})
			}
		}
	}
	return sites
}
