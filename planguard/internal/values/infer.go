package values

import (
	"slices"
	"strconv"
	"strings"
)

const (
	pageSize     = 20 // the value of a LIMIT
	maxNamesakes = 3  // tables tried for a parameter that only has its name to go by
)

// The ranks of a parameter's sources. The lowest is tried first.
const (
	rankEqual   = 0
	rankMatch   = 1  // LIKE, containment, text search
	rankRange   = 2  // a bound near the row's value
	rankAvoid   = 3  // the value of another row, for <>
	rankWritten = 4  // and one more for a nullable column
	rankAside   = 10 // added when the query returns rows without that table
	rankLimit   = 20
	rankFlag    = 21 // a constant that the query compares the parameter with
	rankGuess   = 22
	rankSpare   = 30 // any row's value, when no better source has one
)

// source is an expression that gives a parameter a value.
type source struct {
	value *term
	rank  int
	use   Use
	bound *term  // what a Range parameter is compared with
	write *write // the write whose column it copies
	null  bool   // NULL is a fair value
}

func (p *param) suggest(value *term, rank int, how How) {
	p.sources = append(p.sources, &source{value: value, rank: rank, use: Use{How: how}})
}

// copies reports whether p, which may be nil, does no more than copy a value for w.
func (p *param) copies(w *write) bool {
	return p != nil && len(p.sources) > 0 && p.sources[0].write == w
}

// inserted reports whether p's best source is the row that an INSERT copies.
func (p *param) inserted() bool {
	return len(p.sources) > 0 && p.sources[0].write != nil && p.sources[0].write.verb == inserts
}

// infer finds the parameters' sources.
func (st *statement) infer() {
	for _, b := range st.blocks {
		st.reduceJoins(b)
	}
	for _, w := range st.writes {
		st.inferWrite(w)
	}
	for _, b := range st.blocks {
		b.negated = b.negated || b.parent != nil && b.parent.negated
		for _, c := range b.conds {
			if c.weight == filter {
				st.guard(c)
				st.inferTest(c.test, !b.negated, st.penalty(b))
			}
		}
	}
	for _, t := range st.mentions {
		st.inferValue(t)
	}
	for _, p := range st.params {
		st.settle(p)
	}
	for _, b := range st.blocks {
		b.conds = slices.DeleteFunc(b.conds, func(c *cond) bool { return st.wantsNovelty(c, b) })
	}
	for _, w := range st.writes {
		st.constrain(w)
	}
	// A row that outer joins and subqueries also find makes the whole plan run.
	for _, b := range st.blocks {
		if b.parent != nil && !b.negated && len(b.tables) > 0 {
			b.parent.require(exists(b), taste)
		}
	}
}

func (st *statement) penalty(b *block) int {
	if slices.Contains(st.root.closure(), b) {
		return 0
	}
	return rankAside
}

// inferTest finds sources that give a condition the wanted truth.
func (st *statement) inferTest(t *term, truth bool, penalty int) {
	switch t = t.bare(); t.kind {
	case kindAnd, kindOr:
		for _, arg := range t.args {
			st.inferTest(arg, truth, penalty)
		}
	case kindNot:
		st.inferTest(t.args[0], !truth, penalty)
	case kindExists:
		t.block.negated = t.block.negated || !truth
	case kindCase:
		for i, arg := range t.args {
			st.inferTest(arg, truth || i%2 == 0 && i < len(t.args)-1, penalty)
		}
	case kindParam:
		if !t.param.guards {
			t.param.suggest(constant(new(strconv.FormatBool(truth != st.flip))), rankFlag, Other)
		}
	case kindOperator, kindAny:
		st.compare(t, truth, penalty)
		st.inferOperands(t)
	case kindCall:
		if t.name == "coalesce" {
			st.inferTest(t.args[0], truth, penalty)
		}
		fallthrough
	default:
		st.inferValue(t)
	}
}

// inferValue finds sources in an expression that need not be true.
func (st *statement) inferValue(t *term) {
	if t.kind == kindOperator || t.kind == kindAny {
		st.compare(t, true, rankAside)
	}
	st.inferOperands(t)
}

// inferOperands guesses that a parameter is like the column beside it, as in
// strpos(title, $1), or names one of its keys, as in settings -> $1.
func (st *statement) inferOperands(t *term) {
	for _, arg := range t.args {
		st.inferValue(arg)
		p := arg.bare().param
		if p == nil {
			continue
		}
		if t.kind == kindOperator && (t.name == "->" || t.name == "->>") && arg == t.args[1] && t.args[0].has(kindColumn) {
			if p.typ.Category == "S" {
				st.invert(arg, goal{want: st.jsonKey(t.args[0]), rank: rankMatch, how: Other})
			} else {
				p.suggest(integer(0), rankFlag, Other)
			}
		}
		if t.kind != kindCall || strings.Contains(t.name, "_build_") {
			continue
		}
		for _, other := range t.args {
			switch typ := st.typeOf(other); {
			case other.bare().kind != kindColumn || typ == nil:
			case typ == p.typ || typ.Category == "S" && p.typ.Category == "S":
				st.invert(arg, goal{want: other, rank: rankGuess, how: Other})
			case typ.Category == "A" && typ.Element == p.typ.OID:
				st.invert(arg, goal{want: st.arrayElement(other), rank: rankGuess, how: Other})
			}
		}
	}
}

// compare finds sources for the parameters on either side of an operator.
func (st *statement) compare(t *term, truth bool, penalty int) {
	name := t.name
	if !truth {
		name = negation(name)
	}
	left, right := t.args[0], t.args[1]
	switch {
	case t.kind == kindAny:
		if array := right.bare(); array.kind == kindArray {
			for _, item := range array.args {
				st.compare(operator(t.name, left, item), truth, penalty)
			}
		} else if right.has(kindColumn) && name == "=" {
			st.invert(left, goal{want: st.arrayElement(right), rank: rankMatch + penalty, how: Other})
		}
		if left.has(kindColumn) && !left.has(kindUnknown) && name == "=" {
			st.invert(right, goal{want: sqlf("ARRAY[%s]", left), rank: rankMatch + penalty, how: List})
		}
	case left.kind == kindRow && right.kind == kindRow && len(left.args) == len(right.args):
		// A keyset includes the row if the last pair is strict and the others are equal.
		for i := range left.args {
			pair := name
			if i < len(left.args)-1 && (name == "<" || name == ">") {
				pair += "="
			}
			st.relate(left.args[i], pair, right.args[i], penalty)
			st.relate(right.args[i], mirror(pair), left.args[i], penalty)
		}
	default:
		st.relate(left, name, right, penalty)
		st.relate(right, mirror(name), left, penalty)
	}
}

// relate finds sources for the parameters in side that make "known name side" true.
func (st *statement) relate(known *term, name string, side *term, penalty int) {
	switch {
	case !side.has(kindParam):
		return
	case known.has(kindTally):
		st.relateTally(name, side)
		return
	case known.has(kindUnknown):
		return
	case known.fixed() && !side.has(kindColumn):
		if p := side.bare().param; p != nil && name == "=" && known.bare().text != nil {
			p.suggest(known.bare(), rankFlag, Other)
		}
		return
	case !known.has(kindColumn) && !known.fixed():
		return
	}
	g := goal{want: known, rank: rankMatch + penalty, how: Other}
	switch name {
	case "=":
		g.rank, g.how = rankEqual+penalty, Equality
	case "<", "<=", ">", ">=":
		g.rank, g.how, g.bound = rankRange+penalty, Range, known
		g.upper, g.above, g.strict = name[0] == '<', name[0] == '<', len(name) == 1
	case "<>", "!~~", "!~~*", "not":
		// The value of another row, chosen first. The search then finds a row that differs.
		tables := known.tables()
		if len(tables) != 1 || known.has(kindParam) || known.has(kindExists) {
			return
		}
		sample := st.newSample(tables[0].Table)
		g.rank, g.want = rankAvoid, known.replace(func(t *term) *term {
			if t.kind == kindColumn {
				return sample.column(t.name)
			}
			return nil
		})
	default:
		if g.want = st.match(known, name, side); g.want == nil {
			return
		}
	}
	st.invert(side, g)
}

// relateTally bounds a count or a rank so that a small one passes.
func (st *statement) relateTally(name string, side *term) {
	n := 1
	switch name {
	case "<", "<=":
		n = pageSize
	case ">":
		n = 0
	}
	for _, p := range side.params() {
		if p.typ.Category == "N" {
			p.suggest(integer(n), rankLimit, Limit)
		}
	}
}

// negation returns the operator that holds where name does not, or "not".
func negation(name string) string {
	for _, pair := range [][2]string{{"=", "<>"}, {"<", ">="}, {">", "<="}, {"~~", "!~~"}, {"~~*", "!~~*"}} {
		if i := slices.Index(pair[:], name); i >= 0 {
			return pair[1-i]
		}
	}
	return "not"
}

// mirror returns the operator that holds with the operands swapped, or "".
func mirror(name string) string {
	for _, pair := range [][2]string{{"<", ">"}, {"<=", ">="}, {"@>", "<@"}, {"<<=", ">>="}} {
		if i := slices.Index(pair[:], name); i >= 0 {
			return pair[1-i]
		}
	}
	if slices.Contains([]string{"=", "<>", "not", "&&", "@@", "%", "<%", "<->", "<=>", "~~", "~~*"}, name) {
		return name
	}
	return ""
}

// settle puts a parameter's sources in order.
func (st *statement) settle(p *param) {
	inserted := slices.ContainsFunc(p.sources, func(s *source) bool { return s.write != nil && s.write.verb == inserts })
	p.sources = slices.DeleteFunc(p.sources, func(s *source) bool {
		return s.rank == rankAvoid && inserted ||
			s.rank == rankFlag && p.guards && p.off != nil && *s.value.text == *p.off
	})
	if len(p.sources) == 0 && len(p.parts) == 0 && !p.guards {
		st.guessByName(p)
	}
	if st.flip {
		if i := slices.IndexFunc(p.sources, func(s *source) bool { return s.rank == rankFlag }); i >= 0 {
			first := p.sources[i]
			p.sources = append(slices.Delete(p.sources, i, i+1), first)
		}
	}
	slices.SortStableFunc(p.sources, func(a, b *source) int { return a.rank - b.rank })
	// In "a < $1 OR a = $1 AND b < $2", the row's own value is a bound all the same.
	for _, s := range p.sources {
		if best := p.sources[0]; best.use.How == Equality && s.bound != nil && s.bound.bare() == best.value.bare() {
			best.rank, best.use, best.bound = s.rank, s.use, s.bound
		}
	}
}

// guessByName takes a parameter that meets no column, such as a function's
// argument, from a column of the same name and type.
func (st *statement) guessByName(p *param) {
	for _, def := range st.cat.Tables {
		if c := def.Column(p.name); c != nil && def.Definition == "" && def.Parent == 0 && !def.Extension && st.cat.Base(c.Type) == p.typ {
			if p.suggest(st.newSample(def).column(c.Name), rankSpare, Other); len(p.sources) == maxNamesakes {
				return
			}
		}
	}
}

// wantsNovelty makes a key of the condition in INSERT ... WHERE NOT EXISTS,
// which no copied row can meet.
func (st *statement) wantsNovelty(c *cond, b *block) bool {
	if c.weight != filter || c.test.kind != kindNot || c.test.args[0].kind != kindExists {
		return false
	}
	free := slices.DeleteFunc(c.test.params(), func(p *param) bool { return !p.inserted() })
	if len(free) > 0 {
		st.keys = append(st.keys, &novelty{cond: c, block: b, params: free})
	}
	return len(free) > 0
}
