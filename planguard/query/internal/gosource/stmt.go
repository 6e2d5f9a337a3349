package gosource

import (
	"go/ast"
	"go/token"
	"slices"
)

// frame is one call of a function.
type frame struct {
	*run
	in   *decl
	body ast.Node
	// steered is set in the function that holds the target, and in its closures.
	steered bool
	// vars lists the variables in scope, innermost first, and outer is the first of an outer block.
	vars, outer *variable
	results     []*value
	// fails is set if the last result is an error.
	fails bool
	loop  ast.Node
	// wish is that for the condition which is being evaluated.
	wish wish
	// label is that of the break or continue that is under way.
	label string
}

type variable struct {
	name string
	cell *value
	typ  typeRef
	next *variable
}

// flow is how a statement ended.
type flow int

const (
	onward flow = iota
	broke
	continued
	returned
)

func (f *frame) define(name string, v value, typ typeRef) *value {
	f.vars = &variable{name, new(f.as(v, typ)), typ, f.vars}
	return f.vars.cell
}

// find returns the variable of that name among those before end, or nil.
func (f *frame) find(name string, end *variable) *variable {
	for v := f.vars; v != end; v = v.next {
		if v.name == name {
			return v
		}
	}
	return nil
}

// open starts a scope, which [frame.close] ends.
func (f *frame) open() (vars, outer *variable) {
	vars, outer, f.outer = f.vars, f.outer, f.vars
	return vars, outer
}

func (f *frame) close(vars, outer *variable) { f.vars, f.outer = vars, outer }

func (f *frame) block(body []ast.Stmt) flow {
	defer f.close(f.open())
	return f.sequence(body)
}

func (f *frame) sequence(body []ast.Stmt) flow {
	for _, s := range body {
		if end := f.exec(s, ""); end != onward {
			return end
		}
	}
	return onward
}

// spent counts a step, and reports whether the run is over.
func (x *run) spent() bool {
	x.steps++
	x.halted = x.halted || x.steps > maxSteps
	return x.halted
}

func (f *frame) exec(s ast.Stmt, label string) flow {
	if s == nil {
		return onward
	}
	past := f.steered && f.reached && f.loop == nil && f.waiting == nil && f.wanted == nil && s.Pos() >= f.target.expr.End()
	if f.halted = f.halted || past; f.spent() {
		return returned
	}
	switch s := s.(type) {
	case *ast.ExprStmt:
		f.eval(s.X)
		f.halted = f.halted || exits(s.X)
	case *ast.AssignStmt:
		f.assignment(s)
	case *ast.IncDecStmt:
		op := token.ADD
		if s.Tok == token.DEC {
			op = token.SUB
		}
		f.store(s.X, f.arithmetic(f.eval(s.X), op, number{n: 1}, s.X))
	case *ast.DeclStmt:
		f.declaration(s.Decl.(*ast.GenDecl))
	case *ast.ReturnStmt:
		for i, v := range f.values(s.Results, len(f.results)) {
			*f.results[i] = v
		}
		return returned
	case *ast.BlockStmt:
		return f.block(s.List)
	case *ast.LabeledStmt:
		return f.exec(s.Stmt, s.Label.Name)
	case *ast.BranchStmt:
		return f.jump(s)
	case *ast.IfStmt:
		return f.branch(s)
	case *ast.SwitchStmt:
		return f.ended(f.switchOn(s), label)
	case *ast.TypeSwitchStmt:
		return f.ended(f.anyClause(s.Body, s.Init, s.Assign), label)
	case *ast.SelectStmt:
		return f.ended(f.anyClause(s.Body), label)
	case *ast.ForStmt:
		return f.ended(f.forLoop(s, label), label)
	case *ast.RangeStmt:
		return f.ended(f.rangeLoop(s, label), label)
	case *ast.GoStmt:
		f.later(s.Call)
	case *ast.DeferStmt:
		f.later(s.Call)
	case *ast.SendStmt:
		f.eval(s.Value)
	}
	return onward
}

func (f *frame) later(call *ast.CallExpr) {
	if f.holdsTarget(call) {
		f.eval(call)
	}
}

func (f *frame) jump(s *ast.BranchStmt) flow {
	if f.label = ""; s.Label != nil {
		f.label = s.Label.Name
	}
	switch s.Tok {
	case token.BREAK:
		return broke
	case token.CONTINUE:
		return continued
	case token.GOTO:
		f.halted = true
		return returned
	}
	return onward
}

// ended takes up a break out of the statement with that label.
func (f *frame) ended(end flow, label string) flow {
	if end == broke && (f.label == "" || f.label == label) {
		return onward
	}
	return end
}

// values evaluates the right side of an assignment to n places.
func (f *frame) values(exprs []ast.Expr, n int) []value {
	var all []value
	for _, e := range exprs {
		all = append(all, f.evalAll(e))
	}
	if len(all) == 1 {
		if several, ok := all[0].(tuple); ok {
			all = slices.Clone(several)
		}
	}
	for i := range all {
		all[i] = first(all[i])
	}
	for len(all) > 0 && len(all) < n {
		from := f.unknown(exprs[0], typeRef{}, all[0])
		all = append(all, f.derive(from, part{at: token.Pos(len(all))}, "ok", typeRef{}))
	}
	return all[:min(n, len(all))]
}

func (f *frame) assignment(s *ast.AssignStmt) {
	if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
		op := s.Tok - token.ADD_ASSIGN + token.ADD
		f.store(s.Lhs[0], f.arithmetic(f.eval(s.Lhs[0]), op, f.eval(s.Rhs[0]), s.Lhs[0]))
		return
	}
	for i, v := range f.values(s.Rhs, len(s.Lhs)) {
		f.bind(s.Lhs[i], s.Tok, v)
	}
}

func (f *frame) bind(to ast.Expr, tok token.Token, v value) {
	// A variable of the target's function names a value better than the function that returned it.
	if s, ok := v.(*symbol); ok && s.computed && len(lastName(to)) > 2 {
		s.name, s.computed = lastName(to), !f.steered
	}
	if id, ok := to.(*ast.Ident); ok && tok == token.DEFINE && f.find(id.Name, f.outer) == nil {
		f.define(id.Name, v, typeRef{})
	} else if to != nil {
		f.store(to, v)
	}
}

func (f *frame) store(to ast.Expr, v value) {
	var typ typeRef
	switch to := to.(type) {
	case *ast.Ident:
		if local := f.find(to.Name, nil); local != nil {
			typ = local.typ
		}
	case *ast.IndexExpr:
		if t, ok := deref(f.eval(to.X)).(*table); ok {
			t.set(f.eval(to.Index), v)
			return
		}
	}
	*f.place(to) = f.as(v, typ)
}

func (f *frame) declaration(d *ast.GenDecl) {
	for _, spec := range d.Specs {
		spec, ok := spec.(*ast.ValueSpec)
		if !ok {
			continue
		}
		typ, values := typeRef{spec.Type, f.in.file}, f.values(spec.Values, len(spec.Names))
		for i, name := range spec.Names {
			if i < len(values) {
				f.define(name.Name, values[i], typ)
			} else {
				f.define(name.Name, f.zero(typ, name), typ)
			}
		}
	}
}

func (f *frame) branch(s *ast.IfStmt) flow {
	defer f.close(f.open())
	f.exec(s.Init, "")
	w := noWish
	otherwise, _ := s.Else.(*ast.BlockStmt)
	switch {
	case f.holdsTarget(s.Body):
		w = wishTrue
	case f.holdsTarget(s.Else), f.avoids(s.Body.List):
		w = wishFalse
	case otherwise != nil && f.avoids(otherwise.List):
		w = wishTrue
	}
	if f.steer(w, func(w wish) bool { return f.cond(s.Cond, w) }) {
		return f.block(s.Body.List)
	}
	return f.exec(s.Else, "")
}

func (f *frame) switchOn(s *ast.SwitchStmt) flow {
	defer f.close(f.open())
	f.exec(s.Init, "")
	var tag value
	if s.Tag != nil {
		tag = f.eval(s.Tag)
	}
	chosen := slices.IndexFunc(s.Body.List, func(c ast.Stmt) bool { return c.(*ast.CaseClause).List == nil })
	for i, c := range s.Body.List {
		clause, w := c.(*ast.CaseClause), noWish
		if f.holdsTarget(clause) && f.target.expr.Pos() > clause.Colon {
			w = wishTrue
		} else if f.holdsTarget(s.Body) || f.avoids(clause.Body) {
			w = wishFalse
		}
		if clause.List != nil && f.steer(w, func(w wish) bool {
			return slices.ContainsFunc(clause.List, func(e ast.Expr) bool {
				return tag == nil && f.cond(e, w) || tag != nil && f.equal(tag, f.eval(e), w, e)
			})
		}) {
			chosen = i
			break
		}
	}
	for ; chosen >= 0 && chosen < len(s.Body.List); chosen++ {
		body := s.Body.List[chosen].(*ast.CaseClause).Body
		if end := f.block(body); end != onward || len(body) == 0 {
			return end
		}
		if last, ok := body[len(body)-1].(*ast.BranchStmt); !ok || last.Tok != token.FALLTHROUGH {
			break
		}
	}
	return onward
}

// anyClause runs a type switch or a select, in which any clause may be the one.
func (f *frame) anyClause(clauses *ast.BlockStmt, before ...ast.Stmt) flow {
	defer f.close(f.open())
	for _, s := range before {
		f.exec(s, "")
	}
	var chosen []ast.Stmt
	for _, c := range clauses.List {
		var body []ast.Stmt
		name, w := "", noWish
		switch c := c.(type) {
		case *ast.CaseClause:
			if body = c.Body; c.List != nil {
				name = lastName(c.List[0])
			}
		case *ast.CommClause:
			body = append([]ast.Stmt{c.Comm}, c.Body...)
		}
		if f.holdsTarget(c) {
			w = wishTrue
		} else if f.holdsTarget(clauses) || f.avoids(body) {
			continue
		}
		chosen = body
		if f.steer(w, func(w wish) bool {
			return f.isTrue(f.derive(f.symbols[0], part{"clause", c.Pos()}, name, typeRef{}), w, c.Pos())
		}) {
			break
		}
	}
	return f.block(chosen)
}

// lap runs a loop's body once, and reports whether the loop goes on.
func (f *frame) lap(body *ast.BlockStmt, label string) (flow, bool) {
	outer := f.loop
	f.loop = body
	end := f.block(body.List)
	f.loop = outer
	if end == onward || end == continued && (f.label == "" || f.label == label) {
		return onward, !f.halted
	}
	return end, false
}

// forLoop runs a loop to its end if its condition is known, and else once.
func (f *frame) forLoop(s *ast.ForStmt, label string) flow {
	defer f.close(f.open())
	f.exec(s.Init, "")
	for lap := range maxLaps {
		goesOn, from := lap == 0, len(f.forks)
		if s.Cond != nil {
			w := wishFalse
			if lap == 0 {
				w = wishTrue
			}
			goesOn = f.cond(s.Cond, w) && (lap == 0 || len(f.forks) == from) || lap == 0 && f.forced && f.holdsTarget(s.Body)
			f.dropForks(from)
		}
		if !goesOn {
			return onward
		}
		if end, more := f.lap(s.Body, label); !more {
			return end
		}
		f.exec(s.Post, "")
	}
	return onward
}

func (f *frame) rangeLoop(s *ast.RangeStmt, label string) flow {
	var keys, items []value
	switch over := deref(f.eval(s.X)).(type) {
	case *table:
		if keys, items = over.keys, over.items; over.open {
			some := f.unknown(s.X, typeRef{})
			keys, items = append(slices.Clip(keys), some), append(slices.Clip(items), f.item(some))
		}
	case number, length:
		items = make([]value, f.count(over))
	default:
		items = f.items(over, s.X)
		if sym, ok := over.(*symbol); ok {
			if _, isMap := f.underlying(sym.typ).expr.(*ast.MapType); isMap {
				keys = []value{f.derive(sym, part{name: "key"}, sym.name, typeRef{})}
			}
		}
	}
	if len(items) == 0 && f.forced && f.holdsTarget(s.Body) {
		keys, items = nil, []value{f.unknown(s.X, typeRef{})}
	}
	for i, item := range items {
		vars, outer := f.open()
		var key value = number{n: i}
		if keys != nil {
			key = keys[i]
		}
		f.bind(s.Key, s.Tok, key)
		f.bind(s.Value, s.Tok, item)
		end, more := f.lap(s.Body, label)
		if f.close(vars, outer); !more {
			return end
		}
	}
	return onward
}
