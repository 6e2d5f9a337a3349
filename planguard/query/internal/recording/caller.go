package recording

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/query/internal/gosource"
	"github.com/planguard/planguard/planguard/textfile"
)

// code is the source of the program that is recorded.
type code struct {
	root, module string
	fset         *token.FileSet
	// files holds those that stacks have named; nil for one that is not the application's.
	files map[string]*ast.File
}

func newCode(dir string) *code {
	c := &code{fset: token.NewFileSet(), files: map[string]*ast.File{}}
	c.root, c.module = gosource.Module(dir)
	c.root = resolved(c.root)
	return c
}

func resolved(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	return name
}

// parse returns nil for a file that is not the application's.
func (c *code) parse(relative string) *ast.File {
	src := gosource.Application(c.root, relative)
	if src == nil {
		return nil
	}
	syntax, _ := parser.ParseFile(c.fset, relative, src, parser.SkipObjectResolution) // what comes before a fault still counts
	return syntax
}

// own returns the path from the root of a frame's file, or "" for a library's.
func (c *code) own(f frame) string {
	relative, trimmed := strings.CutPrefix(f.File, c.module+"/")
	if filepath.IsAbs(f.File) {
		relative = textfile.Relative(c.root, resolved(f.File))
	} else if !trimmed {
		return ""
	}
	// Some CI services keep the module cache and the toolchain inside the project.
	if slices.ContainsFunc(strings.Split(relative, "/"), func(part string) bool {
		return part == "" || part == "vendor" || part == "third_party" || part[0] == '.' || strings.Contains(part, "@v")
	}) {
		return ""
	}
	return relative
}

// caller is the function of the application that a statement is named after. A log has none.
type caller struct {
	file, name string
	// bodies are that function and those through which it sent the statement.
	bodies []*ast.FuncDecl
}

// caller finds the innermost function of the project that does more than pass a statement on.
func (c *code) caller(stack []frame) (from caller, why reason) {
	if slices.ContainsFunc(stack, func(f frame) bool { return strings.HasPrefix(f.Func, "github.com/pressly/goose") }) {
		return from, fromMigrations
	}
	// Between database/sql and the driver lies only middleware.
	for i, f := range slices.Backward(stack) {
		if strings.HasPrefix(f.Func, "database/sql.") && !strings.HasSuffix(f.Func, ".Raw") {
			stack = stack[i+1:]
			break
		}
	}
	for _, f := range stack {
		relative := c.own(f)
		if relative == "" || f.Func == "" || strings.HasPrefix(f.Func, "github.com/planguard/planguard/planguard/record.") {
			continue
		}
		if _, tried := c.files[relative]; !tried {
			c.files[relative] = c.parse(relative)
		}
		if c.files[relative] == nil {
			return from, fromTests
		}
		from.file, from.name = relative, strings.TrimSuffix(path.Base(relative), ".go")
		decl := c.function(c.files[relative], f.Line)
		if decl == nil {
			break
		}
		if from.name, from.bodies = funcName(decl), append(from.bodies, decl); !passesOn(decl) {
			break
		}
	}
	if from.file == "" {
		return from, fromLibraries
	}
	return from, ""
}

// function goes by the source, since the runtime's names for closures depend on inlining.
func (c *code) function(file *ast.File, line int) *ast.FuncDecl {
	for _, decl := range file.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok && c.fset.Position(f.Pos()).Line <= line && line <= c.fset.Position(f.End()).Line {
			return f
		}
	}
	return nil
}

func funcName(f *ast.FuncDecl) string {
	if f.Recv == nil || len(f.Recv.List) == 0 {
		return f.Name.Name
	}
	return typeName(f.Recv.List[0].Type) + "." + f.Name.Name
}

// typeName returns a type's name without its package, pointer and type arguments. A list's starts with "[]".
func typeName(expr ast.Expr) string {
	switch t := expr.(type) {
	case *ast.Ident:
		return t.Name
	case *ast.SelectorExpr:
		return t.Sel.Name
	case *ast.StarExpr:
		return typeName(t.X)
	case *ast.IndexExpr:
		return typeName(t.X)
	case *ast.IndexListExpr:
		return typeName(t.X)
	case *ast.Ellipsis:
		return "[]" + typeName(t.Elt)
	case *ast.ArrayType:
		return "[]" + typeName(t.Elt)
	case *ast.InterfaceType:
		return "any"
	}
	return ""
}

// passesOn reports whether a function is given its statement: as a builder, or as a text with arguments.
func passesOn(f *ast.FuncDecl) bool {
	text := false
	for _, param := range f.Type.Params.List {
		switch typeName(param.Type) {
		case "Sqlizer", "SelectBuilder", "InsertBuilder", "UpdateBuilder", "DeleteBuilder", "SelectQuery", "SelectDataset", "Statement":
			return true
		case "Batch":
			pointer, ok := param.Type.(*ast.StarExpr)
			if ok {
				_, ok = pointer.X.(*ast.SelectorExpr)
			}
			if ok {
				return true
			}
		case "[]any", "NamedArgs":
			if text {
				return true
			}
		case "string":
			text = true
		}
	}
	return false
}
