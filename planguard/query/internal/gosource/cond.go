package gosource

import (
	"cmp"
	"go/ast"
	"go/token"
	"strings"
)

// wish is the outcome that a condition should have where it is free to have either.
type wish int8

const (
	wishFalse wish = iota - 1
	noWish
	wishTrue
)

func (w wish) or(fallback bool) bool { return w == wishTrue || w == noWish && fallback }

// is decides whether a symbol equals a constant. Left to itself, a symbol is zero.
func (x *run) is(s *symbol, c value, w wish, at token.Pos) bool {
	decided := choice{sym: s, value: c}
	if known, ok := x.equals[s]; ok {
		decided.holds = known == c || isZero(known) && isZero(c)
	} else if !x.differs[decided] && (!isZero(c) || !x.differs[choice{sym: s, value: null{}}]) {
		decided.holds = w.or(isZero(c))
	}
	x.take(decided)
	// What is done about an error changes no statement.
	if c != (null{}) || x.spelling(s.typ) != "error" {
		x.forks = append(x.forks, fork{at, decided})
	}
	return decided.holds
}

func (x *run) isTrue(s *symbol, w wish, at token.Pos) bool { return !x.is(s, false, -w, at) }

// size returns how many items a symbol holds: one, unless it was taken to be empty.
func (x *run) size(s *symbol) int {
	if known, ok := x.equals[s]; ok && isZero(known) {
		return 0
	}
	x.take(choice{sym: s, value: null{}})
	return 1
}

// cond evaluates a condition.
func (f *frame) cond(e ast.Expr, w wish) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			return !f.cond(e.X, -w)
		}
	case *ast.BinaryExpr:
		switch e.Op {
		case token.LAND:
			return f.cond(e.X, w) && f.cond(e.Y, w)
		case token.LOR:
			return f.cond(e.X, w) || f.cond(e.Y, w)
		case token.EQL, token.NEQ, token.LSS, token.LEQ, token.GTR, token.GEQ:
			if name := strings.ToLower(lastName(e.X)); strings.HasSuffix(name, "err") && w == noWish {
				defer f.dropForks(len(f.forks))
			}
			return f.compare(f.eval(e.X), e.Op, f.eval(e.Y), w, e)
		}
	}
	f.wish = w
	v := f.eval(e)
	f.wish = noWish
	switch v := v.(type) {
	case bool:
		return v
	case *symbol:
		if w == noWish && strings.Contains(strings.ToLower(v.name), "empty") {
			w = wishTrue
		}
		return f.isTrue(v, w, e.Pos())
	}
	return f.isTrue(f.unknown(e, typeRef{}), w, e.Pos())
}

func (x *run) dropForks(from int) { x.forks = x.forks[:from] }

func (x *run) compare(a value, op token.Token, b value, w wish, at ast.Expr) bool {
	switch op {
	case token.EQL:
		return x.equal(a, b, w, at)
	case token.NEQ:
		return !x.equal(a, b, -w, at)
	case token.GTR:
		return x.less(b, a, w, at)
	case token.GEQ:
		return !x.less(a, b, -w, at)
	case token.LEQ:
		return !x.less(b, a, -w, at)
	}
	return x.less(a, b, w, at)
}

func (x *run) equal(a, b value, w wish, at ast.Expr) bool {
	if constant(b) == nil {
		a, b = b, a
	}
	c := constant(b)
	if own := constant(a); own != nil {
		return own == c
	}
	switch a := a.(type) {
	case *symbol:
		if c != nil {
			return x.is(a, c, w, at.Pos())
		} else if other, ok := b.(*symbol); ok {
			return a == other || x.equalSymbols(b, a, w, at)
		}
	case length:
		if isZero(c) {
			return x.is(a.of, null{}, w, at.Pos())
		}
	case text:
		if before, _, s, after := x.cutHole(a.s); before == "" && after == "" {
			return x.equal(s, b, w, at)
		} else if c == (text{}) {
			return false
		}
	case list:
		return len(a.items) == 0 && c == null{}
	default:
		if c != nil {
			return false
		}
	}
	return x.isTrue(x.unknown(at, typeRef{}, b, a), w, at.Pos())
}

// equalSymbols compares a variable with what is most likely a constant of another module.
func (x *run) equalSymbols(variable value, named *symbol, w wish, at ast.Expr) bool {
	if s, ok := variable.(*symbol); ok && named.owner == nil && token.IsExported(named.name) {
		return x.isTrue(x.derive(s, part{name: "=" + named.name}, s.name+"="+named.name, typeRef{}), w, at.Pos())
	}
	return x.isTrue(x.unknown(at, typeRef{}, variable, named), w, at.Pos())
}

func (x *run) less(a, b value, w wish, at ast.Expr) bool {
	first, aKnown := a.(number)
	second, bKnown := b.(number)
	nonZero := func(v value, w wish) bool { return !x.equal(v, number{}, -w, at) }
	switch {
	case aKnown && bKnown:
		return first.n < second.n
	case aKnown && first.n == 0:
		return nonZero(b, w)
	case bKnown && second.n == 1:
		return !nonZero(a, -w)
	}
	_, aLength := a.(length)
	_, bLength := b.(length)
	if aKnown && bLength || aLength && bLength {
		return cmp.Less(x.count(a), x.count(b)) || w == wishTrue
	}
	return x.isTrue(x.unknown(at, typeRef{}, a, b), w, at.Pos())
}

// count returns a number of items or repetitions. One that is not known is taken to be one.
func (x *run) count(v value) int {
	switch v := v.(type) {
	case number:
		return min(max(v.n, 0), maxItems)
	case length:
		return x.size(v.of)
	}
	return 1
}

// steer evaluates a branch's condition. A wish that comes true leaves nothing to try.
func (f *frame) steer(w wish, cond func(wish) bool) bool {
	from := len(f.forks)
	taken := cond(w)
	if w != noWish && (taken == w.or(false) || f.forced && f.steered) {
		f.dropForks(from)
		return w.or(false)
	}
	return taken
}

// holdsTarget reports whether the run is on its way to a target inside the node.
func (f *frame) holdsTarget(node ast.Node) bool {
	return f.steered && node != nil && holds(node, f.target.expr.End()-1)
}

// avoids reports whether the statements lead away from the target, or end in an error.
func (f *frame) avoids(body []ast.Stmt) bool {
	if len(body) == 0 {
		return false
	}
	ahead := f.steered && !f.reached && f.holdsTarget(f.body)
	switch last := body[len(body)-1].(type) {
	case *ast.ReturnStmt:
		if ahead || len(last.Results) == 0 {
			return ahead
		}
		name := lastName(last.Results[len(last.Results)-1])
		return f.fails && name != "nil" && (len(last.Results) > 1 || len(f.results) == 1) && f.chain == nil ||
			f.fails && (strings.HasPrefix(strings.ToLower(name), "err") || name == "New" || strings.HasPrefix(name, "Wrap"))
	case *ast.BranchStmt:
		return ahead && last.Tok == token.CONTINUE && f.holdsTarget(f.loop)
	case *ast.ExprStmt:
		return exits(last.X)
	}
	return false
}

// exits reports whether the expression is a call that does not return.
func exits(e ast.Expr) bool {
	name := lastName(e)
	return name == "panic" || name == "Exit" || strings.HasPrefix(name, "Fatal") || strings.HasPrefix(name, "Panic")
}
