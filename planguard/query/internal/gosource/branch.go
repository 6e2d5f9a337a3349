package gosource

import (
	"go/ast"
	"go/token"
	"slices"
)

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
		name, w, fallback := "", noWish, true
		switch c := c.(type) {
		case *ast.CaseClause:
			if body = c.Body; c.List != nil {
				name, fallback = lastName(c.List[0]), false
			}
		case *ast.CommClause:
			body = append([]ast.Stmt{c.Comm}, c.Body...)
		}
		if f.holdsTarget(c) {
			w = wishTrue
		} else if f.holdsTarget(clauses) || f.avoids(body) {
			continue
		}
		clause := f.derive(f.symbols[0], part{"clause", c.Pos()}, name, typeRef{})
		if f.steer(w, func(w wish) bool { return f.isTrue(clause, w, c.Pos()) }) {
			return f.block(body)
		} else if fallback {
			chosen = body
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
