package gosource

import (
	"go/ast"
	"slices"
	"strings"
)

// A builder of squirrel's can send its own statement, by calls that take no text.
// Their names are common, so they are told by the type of what they are called on.

// builderSends holds the methods that send, with the number of their arguments. Scans take any number.
var builderSends = map[string]int{"Query": 0, "QueryRow": 0, "Exec": 0, "QueryContext": 1, "QueryRowContext": 1, "ExecContext": 1}

// builderRunners are the functions that send the builder which they are given.
var builderRunners = []string{"QueryWith", "QueryRowWith", "ExecWith", "QueryContextWith", "QueryRowContextWith", "ExecContextWith"}

// runsBuilders reports whether any builder may have been given a database.
func (t *tree) runsBuilders() bool {
	return slices.ContainsFunc(t.files, func(f *file) bool { return f.mentions(`/squirrel"`) }) &&
		slices.ContainsFunc(t.files, func(f *file) bool { return f.mentions(".RunWith(") || f.mentions(builderRunners...) })
}

// mayRunBuilder reports whether a call has the name and the arguments of one that sends a builder's statement.
func mayRunBuilder(call *ast.CallExpr) bool {
	sel, ok := call.Fun.(*ast.SelectorExpr)
	if !ok {
		return false
	}
	if n, ok := builderSends[sel.Sel.Name]; ok {
		return len(call.Args) == n
	}
	if sel.Sel.Name == "Scan" || sel.Sel.Name == "ScanContext" {
		on := lastName(sel.X)
		return on != "rows" && !strings.HasPrefix(on, "QueryRow")
	}
	return slices.Contains(builderRunners, sel.Sel.Name)
}

// runsBuilder reports whether a call sends a builder's statement.
func (f *frame) runsBuilder(c callee) bool {
	return mayRunBuilder(c.call) && (libraryName(c.library) == "squirrel" || c.on != nil && f.isBuilder(typeOf(*c.on)))
}

func (t *tree) isBuilder(typ typeRef) bool {
	is := func(typ typeRef) bool {
		name := t.spelling(typ)
		return strings.HasPrefix(name, "squirrel.") && strings.Contains(name, "Builder")
	}
	return is(typ) || slices.ContainsFunc(t.fields(typ), func(f field) bool { return f.embedded && is(f.typ) })
}

// makesBuilder reports whether a call into another module returns a builder.
func (f *frame) makesBuilder(c callee) bool {
	starts := slices.Contains([]string{"Select", "Insert", "Replace", "Update", "Delete"}, c.name)
	if c.on == nil {
		return starts && libraryName(c.library) == "squirrel"
	}
	if from, ok := c.call.Fun.(*ast.SelectorExpr); ok && lastName(from.X) == "StatementBuilder" || c.name == "RunWith" {
		return true
	}
	_, sends := builderSends[c.name]
	return !sends && !strings.HasSuffix(c.name, "Sql") && !strings.HasPrefix(c.name, "Scan") && f.isBuilder(typeOf(*c.on))
}

// anyBuilder stands for the type of a builder that the code does not spell out.
var anyBuilder = ast.NewIdent("squirrel.Builder")
