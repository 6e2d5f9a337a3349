package gosource

import (
	"go/ast"
	"go/token"
	"slices"
	"strconv"
	"strings"
)

// value is what an expression evaluates to: a bool, or one of the types below.
type value any

type (
	// text is a string, a []byte or a builder of strings. It may have holes.
	text struct {
		s   string
		typ typeRef
		// from is the literal that it starts with, if there is one.
		from *literal
	}
	number struct {
		n   int
		typ typeRef
	}
	null struct{}
	// failure is an error that is not nil.
	failure struct{}
	list    struct {
		items []value
		typ   typeRef
	}
	// table is a map, used by pointer. It is open once it may hold entries that are not listed.
	table struct {
		keys, items []value
		typ         typeRef
		open        bool
	}
	// object is a struct, used by pointer. The fields that it does not list are zero.
	object struct {
		fields map[string]*value
		typ    typeRef
	}
	pointer struct{ to *value }
	// function is one of the project's, with its receiver if it is a method.
	function struct {
		decl     *decl
		receiver value
	}
	// closure is used by pointer.
	closure struct {
		lit   *ast.FuncLit
		outer frame
		vars  *variable
	}
	// embedded is an embed.FS.
	embedded struct{ dir string }
	// replacer is a strings.Replacer, and identifier a pgx.Identifier.
	replacer   struct{ *strings.Replacer }
	identifier struct{ quoted string }
	// prepared is a prepared statement, whose methods take no SQL.
	prepared struct{}
	// length is len of a symbol.
	length struct{ of *symbol }
	tuple  []value
)

// literal is a string literal, and the declaration that it stands in.
type literal struct {
	node *ast.BasicLit
	in   *decl
}

// symbol is a value that only the running program knows. The same expression
// gives the same symbol in every run, so that choices about it can be replayed.
type symbol struct {
	id int
	// name is what the source calls it.
	name string
	typ  typeRef
	// owner is the function whose parameter, or receiver, it is derived from.
	owner    *decl
	receiver bool
	// computed is set if the name is only that of the function which returned it.
	computed bool
	// built is set for the output of a query builder.
	built  bool
	parent *symbol
	parts  map[part]*symbol
}

// part tells the symbols that are derived from one apart.
type part struct {
	name string
	at   token.Pos
}

// derive returns the symbol for a part of s, or for something computed from it.
func (r *reader) derive(s *symbol, key part, name string, typ typeRef) *symbol {
	if s.parts[key] == nil {
		if s.parts == nil {
			s.parts = map[part]*symbol{}
		}
		s.parts[key] = &symbol{
			id: len(r.symbols), name: name, typ: typ, parent: s,
			owner: s.owner, receiver: s.receiver, built: s.built, computed: s.computed && name == s.name,
		}
		r.symbols = append(r.symbols, s.parts[key])
	}
	return s.parts[key]
}

// unknown returns the symbol for an expression that cannot be evaluated. It is
// derived from the first of its inputs that is not known.
func (r *reader) unknown(e ast.Node, typ typeRef, inputs ...value) *symbol {
	from, name := r.symbols[0], ""
	if e, ok := e.(ast.Expr); ok {
		name = lastName(e)
	}
	for _, v := range inputs {
		if s := r.symbolIn(v); s != nil {
			if from = s; name == "" {
				name = s.name
			}
			break
		}
	}
	return r.derive(from, part{strconv.Itoa(int(e.End() - e.Pos())), e.Pos()}, name, typ)
}

func (r *reader) symbolIn(v value) *symbol {
	switch v := v.(type) {
	case *symbol:
		return v
	case length:
		return v.of
	case text:
		if holes := r.holes(v.s); len(holes) > 0 {
			return holes[0]
		}
	}
	return nil
}

// A hole is written as one of the first two marks, a symbol's id and the last mark.
const (
	anyHole    = "\x00"
	numberHole = "\x01"
	holeEnd    = "\x02"
	holeMarks  = anyHole + numberHole + holeEnd
)

func hole(mark string, s *symbol) string { return mark + strconv.Itoa(s.id) + holeEnd }

func whole(s string) bool { return !strings.ContainsAny(s, holeMarks) }

// cutHole cuts s around its first hole. A mark that was torn from its hole gives the first symbol.
func (r *reader) cutHole(s string) (before, mark string, sym *symbol, after string) {
	i := strings.IndexAny(s, holeMarks)
	if i < 0 {
		return s, "", nil, ""
	}
	digits, after, _ := strings.Cut(s[i+1:], holeEnd)
	id, err := strconv.Atoi(digits)
	if err != nil || id < 0 || id >= len(r.symbols) {
		return s[:i], anyHole, r.symbols[0], after
	}
	return s[:i], s[i : i+1], r.symbols[id], after
}

func (r *reader) holes(s string) (symbols []*symbol) {
	for {
		var sym *symbol
		if _, _, sym, s = r.cutHole(s); sym == nil {
			return symbols
		}
		symbols = append(symbols, sym)
	}
}

// maxText is the length of the longest text that is kept, in bytes, and maxItems that of a list.
const (
	maxText  = 1 << 20
	maxItems = 2000
)

func (r *reader) concat(parts ...text) text {
	var joined text
	var b strings.Builder
	for _, p := range parts {
		if joined.from == nil || strings.TrimSpace(b.String()) == "" {
			joined.from = p.from
		}
		if b.WriteString(p.s); b.Len() > maxText {
			return text{s: hole(anyHole, r.symbols[0])}
		}
	}
	joined.s = b.String()
	return joined
}

func deref(v value) value {
	for range maxNesting {
		p, ok := v.(pointer)
		if !ok {
			break
		}
		v = *p.to
	}
	return v
}

func typeOf(v value) typeRef {
	switch v := deref(v).(type) {
	case text:
		return v.typ
	case number:
		return v.typ
	case list:
		return v.typ
	case *table:
		return v.typ
	case *object:
		return v.typ
	case *symbol:
		return v.typ
	}
	return typeRef{}
}

// as returns the value that a variable of that type holds once v is assigned to it.
func (r *reader) as(v value, typ typeRef) value {
	if o, ok := v.(*object); ok {
		copied := &object{fields: make(map[string]*value, len(o.fields)), typ: o.typ}
		for name, cell := range o.fields {
			copied.fields[name] = new(r.as(*cell, typeRef{}))
		}
		return copied
	}
	if _, abstract := r.underlying(typ).expr.(*ast.InterfaceType); abstract || r.named(typ) == nil {
		return v
	}
	switch v := v.(type) {
	case text:
		v.typ = typ
		return v
	case number:
		v.typ = typ
		return v
	case list:
		v.typ = typ
		return v
	}
	return v
}

// zero returns the zero value of a type.
func (r *reader) zero(typ typeRef, at ast.Node) value {
	if _, ok := typ.expr.(*ast.StarExpr); ok {
		return null{}
	}
	switch r.underlying(typ).expr.(type) {
	case *ast.StructType:
		return &object{fields: map[string]*value{}, typ: typ}
	case *ast.ArrayType:
		if r.spelling(r.element(typ)) == "byte" {
			return text{}
		}
		return list{typ: typ}
	case *ast.MapType:
		return &table{typ: typ}
	case *ast.InterfaceType, *ast.FuncType:
		return null{}
	}
	switch name := r.spelling(typ); {
	case name == "string" || name == "strings.Builder" || name == "bytes.Buffer":
		return text{typ: typ}
	case name == "bool":
		return false
	case name == "error" || name == "any":
		return null{}
	case integer(name):
		return number{typ: typ}
	}
	return r.unknown(at, typ)
}

// constant returns v in a form that == can compare, or nil if v is not a constant.
func constant(v value) value {
	switch v := v.(type) {
	case text:
		if whole(v.s) {
			return text{s: v.s}
		}
	case number:
		return number{n: v.n}
	case bool, null:
		return v
	}
	return nil
}

func isZero(c value) bool { return c == text{} || c == number{} || c == false || c == null{} }

func (t *table) set(key, item value) {
	if c := constant(key); c == nil {
		t.open = true
	} else if i := slices.Index(t.keys, c); i >= 0 {
		t.items[i] = item
	} else {
		t.keys, t.items = append(t.keys, c), append(t.items, item)
	}
}

// forget makes unknown what a function that is not followed may change through v.
func (r *reader) forget(v value, at ast.Node) {
	switch v := v.(type) {
	case *table:
		v.open = true
	case *object:
		for _, f := range r.fields(v.typ) {
			if cell := v.fields[f.name]; cell != nil {
				if p, ok := (*cell).(pointer); ok {
					*p.to = r.derive(r.unknown(at, typeRef{}), part{name: f.name}, f.name, f.typ)
				}
			}
		}
	case pointer:
		if _, ok := (*v.to).(*object); ok {
			r.forgetFields(v, r.unknown(at, typeRef{}), func(f field, writers []*decl) bool { return len(writers) > 0 || token.IsExported(f.name) })
		} else if s, ok := (*v.to).(*symbol); ok {
			*v.to = r.unknown(at, s.typ, s)
		} else {
			*v.to = r.unknown(at, typeOf(v))
		}
	}
}

// forgetFields makes the fields of a struct that may change unknown, and those of the structs in it.
func (r *reader) forgetFields(v value, instead *symbol, changes func(f field, writers []*decl) bool) {
	seen := map[*object]bool{}
	var visit func(v value, instead *symbol)
	visit = func(v value, instead *symbol) {
		o, ok := deref(v).(*object)
		if !ok || seen[o] {
			return
		}
		seen[o] = true
		for _, f := range r.fields(o.typ) {
			s := r.derive(instead, part{name: f.name}, f.name, f.typ)
			if changes(f, r.writers(f.typ.file.folder, "."+f.name)) {
				o.fields[f.name] = new(value(s))
			} else if cell := o.fields[f.name]; cell != nil {
				visit(*cell, s)
			}
		}
	}
	visit(v, instead)
}
