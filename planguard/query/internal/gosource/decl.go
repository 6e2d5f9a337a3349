package gosource

import (
	"cmp"
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// decl is a declaration at the top level of a file.
type decl struct {
	file *file
	name string // "Type.Method" for a method
	doc  *ast.CommentGroup
	node ast.Node

	fn  *ast.FuncDecl
	typ *ast.TypeSpec

	// A constant or variable has these. Either expression may be nil.
	kind           token.Token
	declared, init ast.Expr
	iota           int
}

func (f *file) declare() {
	for _, d := range f.syntax.Decls {
		switch d := d.(type) {
		case *ast.FuncDecl:
			name := d.Name.Name
			if d.Recv.NumFields() == 1 {
				name = lastName(d.Recv.List[0].Type) + "." + name
			}
			if d.Body != nil {
				f.decls = append(f.decls, &decl{file: f, name: name, doc: d.Doc, node: d, fn: d})
			}
		case *ast.GenDecl:
			f.decls = append(f.decls, f.specs(d)...)
		}
	}
}

func (f *file) specs(group *ast.GenDecl) (decls []*decl) {
	var last *ast.ValueSpec
	for n, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			decls = append(decls, &decl{file: f, name: spec.Name.Name, node: spec, typ: spec})
		case *ast.ValueSpec:
			if last == nil || group.Tok == token.VAR || len(spec.Values) > 0 {
				last = spec
			}
			for i, name := range spec.Names {
				d := &decl{file: f, name: name.Name, doc: cmp.Or(spec.Doc, group.Doc), node: spec, kind: group.Tok, declared: last.Type, iota: n}
				if len(last.Values) == len(spec.Names) {
					d.init = last.Values[i]
				}
				decls = append(decls, d)
			}
		}
	}
	return decls
}

// shortName is a function's name without its receiver's.
func (d *decl) shortName() string { return d.name[strings.IndexByte(d.name, '.')+1:] }

// lastName returns the last identifier of an expression such as *a.b[c].d(), or "".
func lastName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.CallExpr:
		return lastName(e.Fun)
	case *ast.UnaryExpr:
		return lastName(e.X)
	}
	if inner := bare(e); inner != e {
		return lastName(inner)
	}
	return ""
}

// bare strips parentheses, stars and type arguments.
func bare(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return bare(e.X)
	case *ast.StarExpr:
		return bare(e.X)
	case *ast.IndexExpr:
		return bare(e.X)
	case *ast.IndexListExpr:
		return bare(e.X)
	}
	return e
}

// lookUp returns a package's declaration of that name, or nil.
func (t *tree) lookUp(p *folder, name string) *decl {
	if p == nil {
		return nil
	}
	d, known := p.found[name]
	if known {
		return d
	}
	word := name[strings.IndexByte(name, '.')+1:]
	for _, f := range p.files {
		if f.syntax == nil && f.mentions(word) && !f.generatedBy("protoc") {
			t.parse(f)
		}
		if i := slices.IndexFunc(f.decls, func(d *decl) bool { return d.name == name }); i >= 0 {
			d = f.decls[i]
			break
		}
	}
	p.found[name] = d
	return d
}

// global returns the declaration that a name in a file refers to, or nil.
func (t *tree) global(f *file, name string) *decl {
	d := t.lookUp(f.folder, name)
	if d == nil && t.importPath(f, ".") != "" {
		return t.lookUp(t.imported(t.importPath(f, ".")), name)
	}
	// Files for different systems, and programs that share a folder, may declare one name twice.
	if d != nil && d.file != f {
		if i := slices.IndexFunc(f.decls, func(d *decl) bool { return d.name == name }); i >= 0 {
			return f.decls[i]
		}
	}
	return d
}

// typeRef is a type as a file spells it. The zero value is an unknown type.
type typeRef struct {
	expr ast.Expr
	file *file
}

// named returns the project's declaration of a type or of what it points to, or nil.
func (t *tree) named(ref typeRef) *decl {
	if ref.expr == nil {
		return nil
	}
	d, known := t.types[ref.expr]
	if known {
		return d
	}
	t.types[ref.expr] = nil // an alias may refer to itself
	switch e := bare(ref.expr).(type) {
	case *ast.Ident:
		if !predeclared(e.Name) {
			d = t.global(ref.file, e.Name)
		}
	case *ast.SelectorExpr:
		d = t.lookUp(t.imported(t.importPath(ref.file, lastName(e.X))), e.Sel.Name)
	}
	if d != nil && d.typ == nil {
		d = nil
	} else if d != nil && d.typ.Assign.IsValid() {
		d = cmp.Or(t.named(typeRef{d.typ.Type, d.file}), d)
	}
	t.types[ref.expr] = d
	return d
}

func predeclared(name string) bool {
	return integer(name) || slices.Contains([]string{"string", "bool", "error", "any", "float64", "float32"}, name)
}

func integer(name string) bool {
	switch strings.TrimPrefix(name, "u") {
	case "int", "int8", "int16", "int32", "int64", "byte", "rune":
		return true
	}
	return false
}

// maxNesting bounds the search through types that are defined by, or embed, other types.
const maxNesting = 6

// underlying follows pointers and the project's type names to a type's definition.
func (t *tree) underlying(ref typeRef) typeRef {
	for range maxNesting {
		d := t.named(ref)
		if d == nil {
			break
		}
		ref = typeRef{d.typ.Type, d.file}
	}
	return typeRef{bare(ref.expr), ref.file}
}

// spelling returns an underlying type's name, such as "string" or "strings.Builder", or "".
func (t *tree) spelling(ref typeRef) string {
	switch ref = t.underlying(ref); e := ref.expr.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return libraryName(t.importPath(ref.file, lastName(e.X))) + "." + e.Sel.Name
	}
	return ""
}

// element returns the type of a slice's or a map's values.
func (t *tree) element(ref typeRef) typeRef {
	switch ref = t.underlying(ref); e := ref.expr.(type) {
	case *ast.ArrayType:
		return typeRef{e.Elt, ref.file}
	case *ast.Ellipsis:
		return typeRef{e.Elt, ref.file}
	case *ast.MapType:
		return typeRef{e.Value, ref.file}
	}
	return typeRef{}
}

// field is a struct's field, or a function's parameter or result.
type field struct {
	name     string
	typ      typeRef
	embedded bool
}

func (t *tree) fieldsIn(list *ast.FieldList, f *file) []field {
	fields, known := t.lists[list]
	if list == nil || known {
		return fields
	}
	for _, group := range list.List {
		if len(group.Names) == 0 {
			fields = append(fields, field{lastName(group.Type), typeRef{group.Type, f}, true})
		}
		for _, name := range group.Names {
			fields = append(fields, field{name.Name, typeRef{group.Type, f}, false})
		}
	}
	t.lists[list] = fields
	return fields
}

// fields returns a struct's fields or an interface's methods.
func (t *tree) fields(ref typeRef) []field {
	switch ref = t.underlying(ref); e := ref.expr.(type) {
	case *ast.StructType:
		return t.fieldsIn(e.Fields, ref.file)
	case *ast.InterfaceType:
		return t.fieldsIn(e.Methods, ref.file)
	}
	return nil
}

// member finds a field or a method of a type. The path leads through the
// embedded fields to the field itself, or to the method's receiver.
func (t *tree) member(ref typeRef, name string, depth int) (path []field, method *decl) {
	fields := t.fields(ref)
	if i := slices.IndexFunc(fields, func(f field) bool { return f.name == name }); i >= 0 {
		return fields[i : i+1], nil
	}
	if d := t.named(ref); d != nil {
		if method = t.lookUp(d.file.folder, d.name+"."+name); method != nil {
			return nil, method
		}
	}
	for _, f := range fields {
		if f.embedded && depth < maxNesting {
			if path, method = t.member(f.typ, name, depth+1); path != nil || method != nil {
				return append([]field{f}, path...), method
			}
		}
	}
	return nil, nil
}

// writers returns the declarations in a package that may change a variable of
// that name, or a field if the name starts with a dot.
func (t *tree) writers(p *folder, name string) []*decl {
	if p.assigned == nil {
		p.assigned = map[string][]*decl{}
		for _, f := range t.mentioning(p.files, "=") {
			for _, d := range f.decls {
				for _, name := range written(d.node) {
					p.assigned[name] = append(p.assigned[name], d)
				}
			}
		}
	}
	return p.assigned[name]
}

func written(node ast.Node) (names []string) {
	add := func(targets ...ast.Expr) {
		for _, e := range targets {
			switch e := bare(e).(type) {
			case *ast.Ident:
				names = append(names, e.Name)
			case *ast.SelectorExpr:
				names = append(names, "."+e.Sel.Name, lastName(e.X))
			}
		}
	}
	ast.Inspect(node, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.AssignStmt:
			if n.Tok != token.DEFINE {
				add(n.Lhs...)
			}
		case *ast.IncDecStmt:
			add(n.X)
		case *ast.UnaryExpr:
			if n.Op == token.AND {
				add(n.X)
			}
		case *ast.SelectorExpr:
			if strings.HasPrefix(n.Sel.Name, "Write") {
				add(n.X)
			}
		}
		return true
	})
	slices.Sort(names)
	return slices.Compact(names)
}
