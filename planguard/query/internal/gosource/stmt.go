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
	x.work++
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
