package gosource

import (
	"go/ast"
	"go/token"
	"maps"
	"slices"
)

// maxCallers is how many levels of callers are searched for a missing piece.
const maxCallers = 4

// trace explores the targets. A function that sends a text with a hole for one
// of its parameters is a wrapper, and the calls of it are explored in turn.
func (r *reader) trace(targets []target) {
	for level := 0; len(targets) > 0; level++ {
		var wrappers []*decl
		for _, t := range targets {
			call := t.expr.(*ast.CallExpr)
			hits := r.hitsOf(t)
			if r.results[call] = (result{t, hits}); level == maxCallers || r.work > allSteps || r.passing[call] || !r.lacks(hits, t.in, false) {
				continue
			}
			if r.passing[call], r.wrappers[t.in] = true, true; !slices.Contains(wrappers, t.in) {
				wrappers = append(wrappers, t.in)
			}
		}
		targets = nil
		for _, d := range wrappers {
			for _, t := range r.callers(d) {
				if !slices.Contains(targets, t) {
					targets = append(targets, t)
				}
			}
		}
	}
}

// result is what reached the database from one call.
type result struct {
	target
	hits []hit
}

// lacks reports whether a hit is a fragment for want of something that a function is given.
func (r *reader) lacks(hits []hit, d *decl, receiverOnly bool) bool {
	return slices.ContainsFunc(hits, func(h hit) bool {
		if whole(h.text.s) || r.head(h.text.s) == nil && !hasPlan(h.text.s) {
			return false
		}
		_, missing := r.render(h.text.s)
		return slices.ContainsFunc(missing, func(s *symbol) bool { return s.owner == d && !s.built && (s.receiver || !receiverOnly) })
	})
}

// hitsOf explores a call, with the receivers that the program makes if a part of the text is kept in them.
func (r *reader) hitsOf(t target) []hit {
	hits := r.explore(t, func() value { return nil })
	if !r.lacks(hits, t.in, true) {
		return hits
	}
	var better []hit
	if typ := r.named(r.receiverOf(t.in).typ); typ != nil {
		for _, maker := range r.literalsOf(typ) {
			better = append(better, r.withReceiver(t, maker, maker.expr, nil)...)
		}
	}
	if len(better) == 0 {
		return hits
	}
	// What the constructors leave open, the callers may still fill in.
	if slices.ContainsFunc(better, func(h hit) bool { _, missing := r.render(h.text.s); return len(missing) == 0 }) {
		return better
	}
	return hits
}

// withReceiver explores a method on the value that a literal has once maker has run.
func (r *reader) withReceiver(t, maker target, literal ast.Expr, via []*decl) (hits []hit) {
	via = append(slices.Clip(via), maker.in)
	build := func() value {
		x := r.newRun(maker, nil)
		x.wanted, x.via, x.forced = literal, via, true
		if x.start(nil); x.made == nil {
			return nil
		}
		// Other functions may have changed it since.
		r.forgetFields(x.made, r.receiverOf(t.in), func(_ field, writers []*decl) bool {
			return slices.ContainsFunc(writers, func(w *decl) bool {
				return !slices.Contains(via, w) && (w.name != w.shortName() || !x.ran[w] || w.makesClosure())
			})
		})
		return pointer{&x.made}
	}
	if build() == nil {
		return nil
	}
	own := r.explore(t, build)
	if len(via) < maxCallers && r.work < allSteps && r.lacks(own, maker.in, false) {
		for _, caller := range r.callers(maker.in) {
			if !slices.Contains(via, caller.in) {
				hits = append(hits, r.withReceiver(t, caller, literal, via)...)
			}
		}
	}
	if len(hits) == 0 {
		return own
	}
	return hits
}

// makesClosure reports whether a function has another inside it, as an option of a constructor does.
func (d *decl) makesClosure() bool {
	for n := range ast.Preorder(d.node) {
		if _, ok := n.(*ast.FuncLit); ok {
			return true
		}
	}
	return false
}

// find returns the expressions of the application's files that match.
func find(files []*file, match func(*decl, ast.Expr) bool) (targets []target) {
	for _, f := range files {
		if f.syntax == nil || !f.isApplication() {
			continue
		}
		for _, d := range f.decls {
			var node ast.Node = d.init
			if d.fn != nil {
				node = d.fn.Body
			} else if d.init == nil {
				continue
			}
			ast.Inspect(node, func(n ast.Node) bool {
				if e, ok := n.(ast.Expr); ok && match(d, e) {
					targets = append(targets, target{d, e})
				}
				return true
			})
		}
	}
	return targets
}

// users returns the files that may refer to a declaration, and hold one of the words.
func (r *reader) users(d *decl, words ...string) []*file {
	if token.IsExported(d.shortName()) {
		return r.mentioning(r.files, words...)
	}
	return r.mentioning(d.file.folder.files, words...)
}

// callers returns the calls that have a function's name and fit its parameters.
func (r *reader) callers(d *decl) []target {
	if d.fn == nil {
		return nil
	}
	if _, known := r.calls[d]; !known {
		name, params := d.shortName(), d.fn.Type.Params.NumFields()
		variadic := false
		if params > 0 {
			_, variadic = d.fn.Type.Params.List[len(d.fn.Type.Params.List)-1].Type.(*ast.Ellipsis)
		}
		r.calls[d] = find(r.users(d, name+"(", name+"["), func(_ *decl, e ast.Expr) bool {
			call, ok := e.(*ast.CallExpr)
			return ok && !isCall(call.Fun) && lastName(call.Fun) == name && (len(call.Args) == params || variadic && len(call.Args) >= params-1)
		})
	}
	return r.calls[d]
}

func (r *reader) literalsOf(typ *decl) []target {
	return find(r.users(typ, typ.name+"{", typ.name+"[", typ.name+")"), func(in *decl, e ast.Expr) bool {
		var made ast.Expr
		if literal, ok := e.(*ast.CompositeLit); ok {
			made = literal.Type
		} else if call, ok := e.(*ast.CallExpr); ok && lastName(call.Fun) == "new" && len(call.Args) == 1 {
			made = call.Args[0]
		}
		return in.name != "_" && lastName(made) == typ.name && r.named(typeRef{made, in.file}) == typ
	})
}

// wrapperFor returns the wrapper that a call goes to. Behind an interface that
// is the only one which fits it.
func (f *frame) wrapperFor(c callee) (function, bool) {
	if fun, ok := c.fun.(function); ok || c.on == nil {
		return fun, ok && f.wrappers[fun.decl] && !slices.Contains(f.calling, fun.decl) && len(f.calling) < maxDepth
	}
	methods := f.fields(typeOf(*c.on))
	if maySend(c.call) || len(methods) == 0 && !slices.ContainsFunc(c.args, isStatement) {
		return function{}, false
	}
	fitting := slices.DeleteFunc(slices.Collect(maps.Keys(f.wrappers)), func(d *decl) bool {
		if d.name == c.name || d.shortName() != c.name || slices.Contains(f.calling, d) {
			return true
		}
		return slices.ContainsFunc(methods, func(m field) bool {
			_, method := f.member(f.receiverOf(d).typ, m.name, 0)
			return !m.embedded && method == nil
		})
	})
	if len(fitting) != 1 {
		return function{}, false
	}
	return function{fitting[0], f.receiverOf(fitting[0])}, true
}
