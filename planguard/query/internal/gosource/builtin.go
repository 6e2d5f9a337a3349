package gosource

import (
	"go/ast"
	"slices"
)

func (f *frame) isType(typ typeRef) bool {
	switch e := bare(typ.expr).(type) {
	case *ast.ArrayType, *ast.MapType:
		return true
	case *ast.Ident:
		return f.find(e.Name, nil) == nil && (predeclared(e.Name) || f.named(typ) != nil)
	case *ast.SelectorExpr:
		return f.library(e.X) != "" && f.named(typ) != nil
	}
	return false
}

func (x *run) convert(v value, typ typeRef) value {
	switch v := v.(type) {
	case number:
		if x.spelling(typ) == "string" {
			return text{s: string(rune(v.n))}
		}
	case *symbol:
		if x.named(typ) != nil && x.named(typ) != x.named(v.typ) || v.typ.expr == nil {
			return x.derive(v, part{name: "as " + lastName(typ.expr)}, v.name, typ)
		}
	}
	return x.as(v, typ)
}

// builtin returns nil for any other function.
func (f *frame) builtin(name string, e *ast.CallExpr) value {
	typ := typeRef{e.Args[0], f.in.file}
	switch name {
	case "len":
		switch v := deref(f.eval(e.Args[0])).(type) {
		case text:
			return number{n: len(v.s)}
		case list:
			return number{n: len(v.items)}
		case null:
			return number{}
		case *table:
			if !v.open {
				return number{n: len(v.keys)}
			}
		case *symbol:
			return length{v}
		}
		return length{f.unknown(e.Args[0], typeRef{})}
	case "new":
		if f.isType(typ) || lastName(typ.expr) == "Builder" || lastName(typ.expr) == "Buffer" {
			v := f.zero(typ, e)
			f.keep(e, v)
			return pointer{&v}
		}
		return pointer{new(f.eval(e.Args[0]))}
	case "make":
		v := f.zero(typ, e)
		if l, ok := v.(list); ok && len(e.Args) > 1 {
			for range f.count(f.eval(e.Args[1])) {
				l.items = append(l.items, f.zero(f.element(typ), e))
			}
			return l
		}
		return v
	case "append":
		return f.appended(e)
	case "copy", "delete", "clear":
		cell := f.place(e.Args[0])
		*cell = f.unknown(e, typeOf(*cell))
		return null{}
	}
	return nil
}

// holdsArguments reports whether a symbol is a list of a statement's arguments.
// To guess its length would be to give a new parameter the number of another.
func (r *reader) holdsArguments(s *symbol) bool {
	item := r.underlying(r.element(s.typ))
	_, abstract := item.expr.(*ast.InterfaceType)
	return abstract || r.spelling(item) == "any"
}

func (f *frame) appended(e *ast.CallExpr) value {
	c := callee{call: e}
	for _, arg := range e.Args {
		c.args = append(c.args, f.eval(arg))
	}
	if t, ok := c.args[0].(text); ok {
		for _, arg := range c.args[1:] {
			t = f.concat(t, f.str(arg))
		}
		return t
	}
	if s, ok := c.args[0].(*symbol); ok && f.holdsArguments(s) {
		return f.unknown(e, s.typ, s)
	}
	items := slices.Concat(f.items(c.args[0], e), f.spread(c, 1))
	if len(items) > maxItems {
		return f.unknown(e, typeOf(c.args[0]))
	}
	return list{items, typeOf(c.args[0])}
}
