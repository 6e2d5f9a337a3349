package gosource

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

func (f *frame) call(e *ast.CallExpr) value {
	if f.spent() {
		return f.unknown(e, typeRef{})
	}
	fun := ast.Unparen(e.Fun)
	if typ := (typeRef{fun, f.in.file}); len(e.Args) == 1 && f.isType(typ) {
		return f.convert(f.eval(e.Args[0]), typ)
	}
	if id, ok := fun.(*ast.Ident); ok && len(e.Args) > 0 && f.find(id.Name, nil) == nil {
		if v := f.builtin(id.Name, e); v != nil {
			return v
		}
	}

	c := callee{call: e, name: lastName(fun)}
	sel, _ := bare(fun).(*ast.SelectorExpr)
	if sel != nil {
		c.library = f.library(sel.X)
	}
	if sel != nil && c.library == "" {
		c.on = f.place(sel.X)
		c.fun = *f.memberOf(c.on, sel.Sel)
	} else {
		c.fun = f.eval(fun)
	}
	for _, arg := range e.Args {
		v := f.evalAll(arg)
		if several, ok := v.(tuple); ok && len(e.Args) == 1 && isCall(arg) {
			c.args = several
		} else {
			c.args = append(c.args, first(v))
		}
	}
	if f.halted {
		return f.unknown(e, typeRef{})
	}

	if isTarget := f.steered && ast.Expr(e) == f.target.expr; isTarget || f.chain != nil && f.passing[e] {
		f.reached = true
		outer := f.chain
		if isTarget {
			f.chain = nil
		}
		f.chain = append(slices.Clip(f.chain), e)
		defer func() { f.chain = outer }()
		if wrapper, ok := f.wrapperFor(c); ok {
			f.entered, c.fun = true, wrapper
		} else {
			f.send(c)
		}
	}
	return f.dispatch(c)
}

func isCall(e ast.Expr) bool {
	_, ok := e.(*ast.CallExpr)
	return ok
}

// callee is a call whose operands have been evaluated.
type callee struct {
	call *ast.CallExpr
	name string
	// library is the import path before the name, and on the variable there. Both may be empty.
	library string
	on      *value
	fun     value
	args    []value
}

// spread returns the arguments from the i-th on, with a final "list..." taken apart.
func (x *run) spread(c callee, i int) []value {
	if last := len(c.args) - 1; c.call.Ellipsis.IsValid() && last >= i {
		return slices.Concat(c.args[i:last], x.items(c.args[last], c.call))
	}
	return c.args[min(i, len(c.args)):]
}

func (f *frame) dispatch(c callee) value {
	if c.name == "Rebind" {
		if v := f.rebind(c); v != nil {
			return v
		}
	}
	var results []field
	switch fun := c.fun.(type) {
	case *closure:
		if len(f.calling) < maxDepth {
			return f.callClosure(fun, f.pack(c, fun.lit.Type))
		}
	case function:
		results = f.fieldsIn(fun.decl.fn.Type.Results, fun.decl.file)
		if f.follows(fun, c.args, results) {
			values := f.enter(fun, f.pack(c, fun.decl.fn.Type), false)
			// A helper that makes no text and fails has more likely met something that is not modelled.
			if len(values) == 0 || values[len(values)-1] != (failure{}) || f.makesText(results) || f.wrappers[fun.decl] {
				return values
			}
		}
		if s, ok := fun.receiver.(*symbol); ok {
			f.forgetParts(s)
		}
		f.forgetFields(fun.receiver, f.unknown(c.call, typeRef{}), func(_ field, writers []*decl) bool {
			return slices.ContainsFunc(writers, func(w *decl) bool { return w.name != w.shortName() })
		})
	default:
		if v := f.known(c); v != nil {
			return v
		}
		if signature := f.underlying(typeOf(fun)); signature.expr != nil {
			if t, ok := signature.expr.(*ast.FuncType); ok {
				results = f.fieldsIn(t.Results, signature.file)
			}
		}
	}
	return f.opaque(c, results)
}

// opaque stands in for a call that is not followed.
func (f *frame) opaque(c callee, results []field) value {
	for i, arg := range c.args {
		f.handOver(arg, c.call.Args[min(i, len(c.call.Args)-1)])
	}
	inputs := c.args
	if c.on != nil {
		inputs = append([]value{*c.on}, inputs...)
	}
	// The statement, if one is passed, says more of the result than the connection does.
	if i := slices.IndexFunc(inputs, func(v value) bool { s := f.symbolIn(v); return s != nil && f.spelling(s.typ) == "string" }); i > 0 {
		inputs = inputs[i:]
	}
	if len(results) == 0 {
		results = []field{{}}
		if f.builders && f.makesBuilder(c) {
			results[0].typ = typeRef{anyBuilder, f.in.file}
		}
	}
	s := f.unknown(c.call, results[0].typ, inputs...)
	if s.computed = true; f.builders && f.isBuilder(results[0].typ) {
		s.typ = results[0].typ // the symbol may have been made before, with no type
	}
	if on, ok := first(tuple(inputs)).(*symbol); ok && c.on != nil {
		// A getter gives the same answer each time.
		if len(c.args) == 0 && (c.name == "IsZero" || c.name == "IsEmpty") {
			return f.is(on, null{}, f.wish, c.call.Pos())
		} else if len(c.args) == 0 {
			s = f.derive(on, part{name: c.name + "()"}, c.name, results[0].typ)
			if c.name == "String" {
				s.name, s.computed = on.name, true
			}
		} else if key, ok := constant(c.args[0]).(text); ok && len(c.args) == 1 && len(key.s) < 40 && !strings.Contains(key.s, " ") {
			s = f.derive(on, part{name: c.name + "(" + key.s}, key.s, results[0].typ)
		}
	}
	s.built = s.built || strings.EqualFold(c.name, "ToSQL") || c.name == "MustSql" ||
		(strings.HasPrefix(c.name, "Build") || c.name == "Sql") && f.in.file.mentions("/go-sqlbuilder", "/go-jet/")
	values := tuple{s}
	for i, result := range results[1:] {
		values = append(values, f.derive(s, part{at: token.Pos(i + 1)}, c.name, result.typ))
	}
	return values
}

// handOver gives a value to code that is not followed, which may call it or write through it.
func (f *frame) handOver(v value, at ast.Expr) {
	c, ok := v.(*closure)
	switch {
	case !ok:
		if s, ok := deref(v).(*symbol); ok {
			f.forgetParts(s)
		}
		f.forget(v, at)
	case c == f.waiting:
		f.callBlind(c)
	default:
		// Nobody knows how often it runs, so what it assigns to is unknown.
		outer := frame{vars: c.vars}
		for _, name := range written(c.lit) {
			if v := outer.find(name, nil); v != nil {
				*v.cell = f.derive(f.unknown(c.lit, typeRef{}), part{name: name}, name, typeOf(*v.cell))
			}
		}
	}
}

// forgetParts undoes the assignments to a symbol's fields.
func (x *run) forgetParts(s *symbol) {
	for field, cell := range x.cells {
		for outer := field.parent; outer != nil; outer = outer.parent {
			if outer == s {
				*cell = field
			}
		}
	}
}

// follows reports whether a call of one of the project's functions can bear on a statement.
func (x *run) follows(fun function, args []value, results []field) bool {
	d := fun.decl
	if len(x.calling) >= maxDepth || slices.Contains(x.calling, d) {
		return false
	}
	if x.chain != nil && x.wrappers[d] || slices.Contains(x.via, d) || x.makesText(results) {
		return true
	}
	known := false
	for _, arg := range append([]value{fun.receiver}, args...) {
		switch deref(arg).(type) {
		case text, list:
			if _, written := arg.(pointer); written {
				return true
			}
			known = true
		case number, *object, *table:
			known = true
		}
	}
	if params := d.fn.Type.Params.List; len(params) > 0 && lastName(params[0].Type) == "Context" {
		return false
	}
	if known || len(results) == 0 {
		return known
	}
	made := x.named(results[0].typ)
	return made != nil && made.file.folder == x.target.in.file.folder
}

func (r *reader) makesText(results []field) bool {
	return slices.ContainsFunc(results, func(f field) bool {
		return r.spelling(f.typ) == "string" || r.spelling(r.element(f.typ)) == "string"
	})
}

// pack returns a value for each parameter of a signature.
func (x *run) pack(c callee, signature *ast.FuncType) []value {
	params, n := signature.Params.List, signature.Params.NumFields()
	if n == 0 || c.call.Ellipsis.IsValid() || len(c.args) < n-1 {
		return c.args
	}
	if _, variadic := params[len(params)-1].Type.(*ast.Ellipsis); !variadic {
		return c.args
	}
	return append(slices.Clone(c.args[:n-1]), list{items: slices.Clone(c.args[n-1:])})
}

// enter runs one of the project's functions.
func (x *run) enter(fun function, args []value, steered bool) tuple {
	d := fun.decl
	f := &frame{run: x, in: d, steered: steered}
	x.ran[d] = true
	if receiver := x.fieldsIn(d.fn.Recv, d.file); len(receiver) == 1 && fun.receiver != nil {
		f.define(receiver[0].name, fun.receiver, receiver[0].typ)
	}
	return f.invoke(d.fn.Type, d.fn.Body, args)
}

func (x *run) callClosure(c *closure, args []value) tuple {
	f := &frame{run: x, in: c.outer.in, steered: c.outer.steered && c.outer.run == x, vars: c.vars, outer: c.vars}
	return f.invoke(c.lit.Type, c.lit.Body, args)
}

// callBlind calls a closure with unknown arguments.
func (x *run) callBlind(c *closure) {
	if len(x.calling) < maxDepth {
		x.callClosure(c, nil)
	}
	if x.waiting != nil && x.waiting.lit != c.lit && holds(c.lit, x.waiting.lit.Pos()) && !x.reached {
		x.callBlind(x.waiting)
	}
}

func (f *frame) invoke(signature *ast.FuncType, body *ast.BlockStmt, args []value) tuple {
	f.body, f.calling = body, append(f.calling, f.in)
	defer func() { f.calling = f.calling[:len(f.calling)-1] }()
	for i, p := range f.fieldsIn(signature.Params, f.in.file) {
		var v value = f.derive(f.symbols[0], part{p.name, signature.Pos()}, p.name, p.typ)
		if i < len(args) {
			v = args[i]
		}
		if s, ok := v.(*symbol); ok && s.typ.expr == nil {
			s.typ = p.typ
		}
		if !p.embedded {
			f.define(p.name, v, p.typ)
		}
	}
	results := f.fieldsIn(signature.Results, f.in.file)
	for _, result := range results {
		if f.fails = lastName(result.typ.expr) == "error"; result.embedded {
			f.results = append(f.results, new(value(f.unknown(result.typ.expr, result.typ))))
		} else {
			f.results = append(f.results, f.define(result.name, f.zero(result.typ, result.typ.expr), result.typ))
		}
	}
	f.sequence(body.List)
	values := make(tuple, len(results))
	for i, cell := range f.results {
		values[i] = *cell
		if _, kept := values[i].(*object); !kept {
			values[i] = f.as(*cell, results[i].typ)
		}
		if s, ok := values[i].(*symbol); ok && s.typ.expr == nil {
			s.typ = results[i].typ
		}
	}
	return values
}
