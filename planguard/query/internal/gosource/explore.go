package gosource

import (
	"go/ast"
	"go/token"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Limits on the work. Steps are statements and calls.
const (
	maxSteps  = 10_000    // of one run
	siteSteps = 60_000    // of the runs for one call
	allSteps  = 3_000_000 // of all runs; after that, each call gets only its first
	maxDepth  = 10        // calls inside calls
	maxLaps   = 500       // of one loop
)

// target is an expression that runs are steered to: a call, or a struct's literal.
type target struct {
	in   *decl
	expr ast.Expr
}

// choice says whether a symbol equals a constant.
type choice struct {
	sym   *symbol
	value value
	holds bool
}

// fork is a place where a run took a choice that another run can reverse.
type fork struct {
	at token.Pos
	choice
}

// run is one pass through a function.
type run struct {
	*reader
	target target
	// forced runs go to the target even where a known condition leads away from it.
	forced bool

	equals  map[*symbol]value
	differs map[choice]bool
	forks   []fork
	// cells holds the parts of symbols that were assigned to, and globals the variables that were read.
	cells   map[*symbol]*value
	globals map[*decl]*value

	steps   int
	halted  bool
	calling []*decl
	// waiting is the closure that holds the target, until it is called.
	waiting *closure
	reached bool
	// chain lists the calls from the target down, while the target is being called.
	chain []*ast.CallExpr
	// entered is set once the target has turned out to call a wrapper.
	entered bool
	rebound bool
	hits    []hit

	// wanted is the literal whose value is kept in made, and via the functions that lead to it.
	wanted ast.Expr
	via    []*decl
	made   value
	// ran holds the functions that were entered.
	ran map[*decl]bool
}

func (r *reader) newRun(t target, choices []choice) *run {
	x := &run{
		reader: r, target: t,
		equals: map[*symbol]value{}, differs: map[choice]bool{}, cells: map[*symbol]*value{}, globals: map[*decl]*value{}, ran: map[*decl]bool{},
	}
	for _, c := range choices {
		x.take(c)
	}
	return x
}

func (x *run) take(c choice) {
	if c.holds {
		x.equals[c.sym] = c.value
	} else {
		x.differs[c] = true
	}
}

// start runs the target's function, with symbols for its parameters. The receiver may be nil.
func (x *run) start(receiver value) {
	d := x.target.in
	if d.fn == nil {
		(&frame{run: x, in: d, steered: true}).eval(d.init)
	} else {
		var args []value
		for i, p := range x.fieldsIn(d.fn.Type.Params, d.file) {
			args = append(args, x.input(d, i, p))
		}
		if receiver == nil && d.fn.Recv.NumFields() == 1 {
			receiver = x.receiverOf(d)
		}
		x.enter(function{d, receiver}, args, true)
	}
	if x.waiting != nil && !x.reached {
		x.halted = false
		x.callBlind(x.waiting)
	}
}

func (r *reader) input(d *decl, i int, p field) *symbol {
	s := r.derive(r.symbols[0], part{"input " + strconv.Itoa(i), d.node.Pos()}, p.name, p.typ)
	s.owner, s.receiver = d, i < 0
	return s
}

func (r *reader) receiverOf(d *decl) *symbol { return r.input(d, -1, r.fieldsIn(d.fn.Recv, d.file)[0]) }

// explore returns what reaches the database from a call. The first run leaves
// every option off. Each fork that no earlier run has met is then reversed in a
// run of its own, so that the number of runs grows with the branches and not
// with their combinations.
func (r *reader) explore(t target, receiver func() value) (hits []hit) {
	reached := false
	for _, forced := range []bool{false, true} {
		queue, seen, limit := [][]choice{nil}, map[fork]bool{}, r.work+siteSteps
		for i := 0; i < len(queue); i++ {
			if i > 0 && (r.work > limit || r.work > allSteps) {
				for j := range hits {
					hits[j].partial = true
				}
				break
			}
			x := r.newRun(t, queue[i])
			x.forced = forced
			x.start(receiver())
			if reached = reached || x.reached; x.reached && len(x.hits) == 0 && !x.entered && len(hits) == 0 {
				return nil // it is no call to a database
			}
			// The options that earlier runs met before they turned away are tried again on the way that leads there.
			if len(hits) == 0 && len(x.hits) > 0 {
				clear(seen)
			}
			for _, h := range x.hits {
				if !slices.ContainsFunc(hits, func(other hit) bool { return other.text.s == h.text.s && slices.Equal(other.chain, h.chain) }) {
					h.choices, h.guessed = queue[i], forced
					hits = append(hits, h)
				}
			}
			if len(hits) == 1 && r.head(hits[0].text.s) != nil && r.head(hits[0].text.s).built {
				return hits // a builder's options cannot be seen
			}
			for _, f := range x.forks {
				f.holds = !f.holds
				taken := func(c choice) bool { return c.sym == f.sym && (c.holds || c.value == f.value) }
				if !seen[f] && !slices.ContainsFunc(queue[i], taken) {
					seen[f], queue = true, append(queue, append(slices.Clip(queue[i]), f.choice))
				}
			}
		}
		if reached {
			return hits
		}
	}
	// What no run gets to must not go unmentioned.
	if call := t.expr.(*ast.CallExpr); maySend(call) && looksLikeDatabase(call, t.in.file) {
		hits = append(hits, hit{text: text{s: hole(anyHole, r.symbols[0])}, chain: []*ast.CallExpr{call}, certain: true})
	}
	return hits
}

// labels names the options that a run had on, such as "status" or "sort=top".
func labels(choices []choice) (all []string) {
	for i, c := range choices {
		name := word(c.sym.name)
		if name == "" || slices.ContainsFunc(choices[i+1:], func(later choice) bool { return later.sym == c.sym }) {
			continue
		}
		if isZero(c.value) {
			c.holds = !c.holds
		} else if t, ok := c.value.(text); ok {
			name += "=" + word(t.s)
		} else if n, ok := c.value.(number); ok {
			name += "=" + strconv.Itoa(n.n)
		}
		if !c.holds {
			name = "no-" + name
		}
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}

// word keeps of a text what can stand in a query's name.
func word(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '='
	}), "-")
}
