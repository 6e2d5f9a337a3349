package gosource

import (
	"go/ast"
	"go/token"
	"slices"
	"strconv"

	"github.com/planguard/planguard/planguard/sqltext"
)

func first(v value) value {
	if several, ok := v.(tuple); ok {
		if len(several) == 0 {
			return null{}
		}
		return several[0]
	}
	return v
}

func (f *frame) eval(e ast.Expr) value { return first(f.evalAll(e)) }

// evalAll gives a tuple for an expression that has several values.
func (f *frame) evalAll(e ast.Expr) value {
	switch e := e.(type) {
	case nil:
		return null{}
	case *ast.BasicLit:
		return f.literal(e)
	case *ast.Ident:
		return f.identifier(e)
	case *ast.ParenExpr:
		return f.evalAll(e.X)
	case *ast.SelectorExpr:
		return f.selector(e)
	case *ast.StarExpr:
		return *f.place(e)
	case *ast.CallExpr:
		return f.call(e)
	case *ast.CompositeLit:
		return f.composite(e, typeRef{})
	case *ast.IndexExpr:
		return f.index(e)
	case *ast.IndexListExpr:
		return f.eval(e.X)
	case *ast.SliceExpr:
		return f.slice(e)
	case *ast.TypeAssertExpr:
		v := f.eval(e.X)
		if s, ok := v.(*symbol); ok && e.Type != nil {
			return f.derive(s, part{at: e.Lparen}, s.name, typeRef{e.Type, f.in.file})
		}
		return v
	case *ast.FuncLit:
		c := &closure{lit: e, outer: *f, vars: f.vars}
		if f.holdsTarget(e) {
			f.waiting = c
		}
		return c
	case *ast.UnaryExpr:
		switch e.Op {
		case token.AND:
			return pointer{f.place(e.X)}
		case token.NOT:
			return f.cond(e, noWish)
		case token.SUB:
			return f.arithmetic(number{}, e.Op, f.eval(e.X), e)
		}
		return f.unknown(e, typeRef{}, f.eval(e.X))
	case *ast.BinaryExpr:
		if e.Op.Precedence() <= token.EQL.Precedence() {
			return f.cond(e, noWish)
		}
		return f.arithmetic(f.eval(e.X), e.Op, f.eval(e.Y), e)
	}
	return f.unknown(e, typeRef{})
}

func (f *frame) literal(e *ast.BasicLit) value {
	v, known := f.literals[e]
	if known {
		return v
	}
	if s, err := strconv.Unquote(e.Value); err == nil && whole(s) {
		v = text{s: s, from: &literal{e, f.in}}
	} else if n, err := strconv.ParseInt(e.Value, 0, 0); err == nil {
		v = number{n: int(n)}
	} else if e.Kind == token.FLOAT {
		v = text{s: e.Value}
	} else {
		v = f.unknown(e, typeRef{})
	}
	f.literals[e] = v
	return v
}

func (f *frame) identifier(e *ast.Ident) value {
	if v := f.find(e.Name, nil); v != nil {
		return *v.cell
	}
	switch e.Name {
	case "nil":
		return null{}
	case "true", "false":
		return e.Name == "true"
	case "iota":
		return number{n: f.in.iota}
	}
	if d := f.global(f.in.file, e.Name); d != nil {
		return *f.globalCell(d)
	}
	return f.unknown(e, typeRef{})
}

// library returns the import path of the package that an expression names, or "".
func (f *frame) library(e ast.Expr) string {
	if id, ok := e.(*ast.Ident); ok && f.find(id.Name, nil) == nil {
		return f.importPath(f.in.file, id.Name)
	}
	return ""
}

func (f *frame) selector(e *ast.SelectorExpr) value {
	importPath, name := f.library(e.X), e.Sel.Name
	if importPath == "" {
		return *f.memberOf(f.place(e.X), e.Sel)
	}
	if d := f.lookUp(f.imported(importPath), name); d != nil {
		return *f.globalCell(d)
	}
	return f.derive(f.symbols[0], part{name: importPath + "." + name}, name, typeRef{})
}

// memberOf returns a field of the value in a cell, or one of its methods.
func (x *run) memberOf(cell *value, name *ast.Ident) *value {
	path, method := x.member(typeOf(*cell), name.Name, 0)
	if path == nil && method == nil {
		path = []field{{name: name.Name}}
	}
	for _, step := range path {
		switch v := deref(*cell).(type) {
		case *object:
			if v.fields[step.name] == nil {
				v.fields[step.name] = new(x.zero(step.typ, name))
			}
			cell = v.fields[step.name]
		case *symbol:
			cell = x.cellOf(x.derive(v, part{name: step.name}, step.name, step.typ))
		default:
			cell = new(value(x.unknown(name, step.typ)))
		}
	}
	if method == nil {
		return cell
	}
	receiver := *cell
	_, byPointer := method.fn.Recv.List[0].Type.(*ast.StarExpr)
	switch receiver.(type) {
	case pointer:
		if !byPointer {
			receiver = deref(receiver)
		}
	case *symbol:
	default:
		if byPointer {
			receiver = pointer{cell}
		}
	}
	return new(value(function{method, receiver}))
}

func (x *run) cellOf(s *symbol) *value {
	if x.cells[s] == nil {
		x.cells[s] = new(value(s))
	}
	return x.cells[s]
}

// place returns the variable that an expression stands for, or else a new one with its value.
func (f *frame) place(e ast.Expr) *value {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if v := f.find(e.Name, nil); v != nil {
			return v.cell
		} else if e.Name == "_" {
			return new(value(null{}))
		} else if d := f.global(f.in.file, e.Name); d != nil {
			return f.globalCell(d)
		}
	case *ast.SelectorExpr:
		if f.library(e.X) == "" {
			return f.memberOf(f.place(e.X), e.Sel)
		}
	case *ast.StarExpr:
		switch v := f.eval(e.X).(type) {
		case pointer:
			return v.to
		case *symbol:
			return f.cellOf(f.derive(v, part{name: "*"}, v.name, typeRef{bare(v.typ.expr), v.typ.file}))
		}
		return new(value(f.unknown(e, typeRef{})))
	case *ast.IndexExpr:
		in := f.place(e.X)
		if l, ok := deref(*in).(list); ok {
			if i, ok := f.eval(e.Index).(number); ok && i.n >= 0 && i.n < len(l.items) {
				return &l.items[i.n]
			}
			*in = f.unknown(e.X, l.typ)
		}
	}
	return new(f.eval(e))
}

func (f *frame) composite(e *ast.CompositeLit, typ typeRef) value {
	if e.Type != nil {
		typ = typeRef{e.Type, f.in.file}
	}
	typ.expr = ast.Unparen(typ.expr)
	if star, ok := typ.expr.(*ast.StarExpr); ok {
		typ.expr = star.X
	}
	if f.spelling(typ) == "pgx.Identifier" {
		var parts []string
		for _, element := range e.Elts {
			parts = append(parts, f.str(f.eval(element)).s)
		}
		return identifier{sqltext.Ident(parts...)}
	}
	v, fields := f.zero(typ, e), f.fields(typ)
	for i, element := range e.Elts {
		var key ast.Expr
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			key, element = pair.Key, pair.Value
		}
		var item value
		if inner, ok := element.(*ast.CompositeLit); ok {
			item = f.composite(inner, f.element(typ))
		} else {
			item = f.eval(element)
		}
		switch into := v.(type) {
		case list:
			if v = (list{append(into.items, f.as(item, f.element(typ))), typ}); key != nil {
				v = f.unknown(e, typ)
			}
		case *table:
			into.set(f.eval(key), item)
		case *object:
			if key != nil {
				i = slices.IndexFunc(fields, func(f field) bool { return f.name == lastName(key) })
			}
			if i >= 0 && i < len(fields) {
				into.fields[fields[i].name] = new(f.as(item, fields[i].typ))
			}
		case text:
			v = f.unknown(e, typ)
		default:
			f.handOver(item, element)
		}
	}
	f.keep(e, v)
	return v
}

// keep holds on to the value that the run was started for.
func (x *run) keep(e ast.Expr, v value) {
	if e == x.wanted && (x.chain != nil || e == x.target.expr) {
		x.made, x.reached = v, true
	}
}

// item returns the symbol that stands for each of a symbol's items.
func (x *run) item(s *symbol) *symbol { return x.derive(s, part{name: "[]"}, s.name, x.element(s.typ)) }

func (x *run) items(v value, at ast.Node) []value {
	switch v := v.(type) {
	case list:
		return v.items
	case null:
		return nil
	case *symbol:
		return []value{x.item(v)}[:x.size(v)]
	}
	return []value{x.unknown(at, typeRef{}, v)}
}

func (f *frame) index(e *ast.IndexExpr) value {
	in := deref(f.eval(e.X))
	if _, generic := in.(function); generic {
		return in
	}
	key := f.eval(e.Index)
	switch in := in.(type) {
	case list:
		if i, ok := key.(number); ok && i.n >= 0 && i.n < len(in.items) {
			return in.items[i.n]
		}
		return f.unknown(e, f.element(in.typ), key)
	case *table:
		if i := slices.IndexFunc(in.keys, func(k value) bool { return f.equal(key, k, noWish, e) }); i >= 0 {
			return tuple{in.items[i], true}
		} else if !in.open {
			return tuple{f.zero(f.element(in.typ), e), false}
		}
		return f.unknown(e, f.element(in.typ), key)
	case *symbol:
		if name, ok := constant(key).(text); ok {
			return f.derive(in, part{name: "[]" + name.s}, name.s, f.element(in.typ))
		}
		return f.item(in)
	}
	return f.unknown(e, typeRef{}, in)
}

func (f *frame) slice(e *ast.SliceExpr) value {
	v := deref(f.eval(e.X))
	bounds := func(size int) (low, high int, ok bool) {
		limits := []int{0, size}
		for i, limit := range []ast.Expr{e.Low, e.High} {
			if limit != nil {
				n, known := f.eval(limit).(number)
				if limits[i] = n.n; !known {
					return 0, 0, false
				}
			}
		}
		return limits[0], limits[1], 0 <= limits[0] && limits[0] <= limits[1] && limits[1] <= size
	}
	switch v := v.(type) {
	case text:
		if low, high, ok := bounds(len(v.s)); ok {
			v.s = v.s[low:high]
			return v
		}
	case list:
		if low, high, ok := bounds(len(v.items)); ok {
			return list{v.items[low:high], v.typ}
		}
	}
	return f.unknown(e, typeOf(v), v)
}

func (x *run) arithmetic(a value, op token.Token, b value, at ast.Expr) value {
	_, aText := a.(text)
	if _, bText := b.(text); op == token.ADD && (aText || bText || x.spelling(typeOf(a)) == "string") {
		return x.concat(x.str(a), x.str(b))
	}
	operand := func(v value) (int, bool) {
		if l, ok := v.(length); ok && !x.holdsArguments(l.of) {
			return x.size(l.of), true
		}
		n, ok := v.(number)
		return n.n, ok
	}
	m, aKnown := operand(a)
	n, bKnown := operand(b)
	switch {
	case !aKnown || !bKnown:
	case op == token.ADD:
		return number{n: m + n}
	case op == token.SUB:
		return number{n: m - n}
	case op == token.MUL:
		return number{n: m * n}
	case op == token.QUO && n != 0:
		return number{n: m / n}
	case op == token.REM && n != 0:
		return number{n: m % n}
	}
	from := x.unknown(at, typeOf(a), a, b)
	return x.derive(from, part{op.String(), token.Pos(m + n)}, from.name, from.typ)
}
