package values

import (
	"slices"
	"strconv"
	"strings"
)

const (
	pageSize       = 20 // the value of a LIMIT
	maxNameGuesses = 3  // tables tried for a parameter that only has its name to go by
)

// The ranks of a parameter's sources. The lowest is tried first.
const (
	rankEqual         = 0
	rankMatch         = 1  // LIKE, containment, text search
	rankRange         = 2  // a bound near the row's value
	rankUnequal       = 3  // the value of another row, for <>
	rankWritten       = 4  // a copy of the column that is written; 5 if that is nullable
	rankOptionalTable = 10 // added when the query returns rows without that table
	rankLimit         = 20
	rankFlag          = 21 // a constant that the query compares the parameter with
	rankGuess         = 22
	rankAnyRow        = 30 // any row's value, when no better source has one
)

// source is an expression that gives a parameter a value.
type source struct {
	value *expr
	rank  int
	use   Use
	bound *expr  // what a Range parameter is compared with
	write *write // the write whose column it copies
	null  bool   // NULL is a fair value
}

func (p *param) suggest(value *expr, rank int, how How) {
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
			if c.importance == filter {
				st.noteOptionalFilter(c)
				st.inferTest(c.test, !b.negated, st.penalty(b))
			}
		}
	}
	for _, e := range st.otherExprs {
		st.inferValue(e)
	}
	for _, p := range st.params {
		st.sortSources(p)
	}
	for _, b := range st.blocks {
		b.conds = slices.DeleteFunc(b.conds, func(c *cond) bool { return st.deferNotExists(c, b) })
	}
	for _, w := range st.writes {
		st.constrain(w)
	}
	// Prefer rows that outer joins and subqueries find a match for, so that the whole plan runs.
	for _, b := range st.blocks {
		if b.parent != nil && !b.negated && len(b.tables) > 0 {
			b.parent.require(exists(b), preference)
		}
	}
}

// penalty returns what to add to the rank of a source in b.
func (st *statement) penalty(b *block) int {
	if slices.Contains(st.root.required(), b) {
		return 0
	}
	return rankOptionalTable
}

// inferTest finds sources that give a condition the wanted truth.
func (st *statement) inferTest(e *expr, truth bool, penalty int) {
	switch e = e.uncast(); e.kind {
	case kindAnd, kindOr:
		for _, arg := range e.args {
			st.inferTest(arg, truth, penalty)
		}
	case kindNot:
		st.inferTest(e.args[0], !truth, penalty)
	case kindExists:
		e.block.negated = e.block.negated || !truth
	case kindCase:
		for i, arg := range e.args {
			st.inferTest(arg, truth || i%2 == 0 && i < len(e.args)-1, penalty)
		}
	case kindParam:
		if !e.param.toggles {
			e.param.suggest(constant(new(strconv.FormatBool(truth != st.strategy.otherBranch))), rankFlag, Other)
		}
	case kindOperator, kindAny:
		st.compare(e, truth, penalty)
		st.inferOperands(e)
	case kindCall:
		if e.name == "coalesce" {
			st.inferTest(e.args[0], truth, penalty)
		}
		fallthrough
	default:
		st.inferValue(e)
	}
}

// inferValue finds sources in an expression that need not be true.
func (st *statement) inferValue(e *expr) {
	if e.kind == kindOperator || e.kind == kindAny {
		st.compare(e, true, rankOptionalTable)
	}
	st.inferOperands(e)
}

// inferOperands guesses that a parameter is like the column beside it, as in
// strpos(title, $1), or names one of its keys, as in settings -> $1.
func (st *statement) inferOperands(e *expr) {
	for _, arg := range e.args {
		st.inferValue(arg)
		p := arg.uncast().param
		if p == nil {
			continue
		}
		if e.kind == kindOperator && (e.name == "->" || e.name == "->>") && arg == e.args[1] && e.args[0].has(kindColumn) {
			if p.typ.Category == "S" {
				st.invert(arg, goal{want: st.jsonKey(e.args[0]), rank: rankMatch, how: Other})
			} else {
				p.suggest(integer(0), rankFlag, Other)
			}
		}
		if e.kind != kindCall || strings.Contains(e.name, "_build_") {
			continue
		}
		for _, other := range e.args {
			switch typ := st.typeOf(other); {
			case other.uncast().kind != kindColumn || typ == nil:
			case typ == p.typ || typ.Category == "S" && p.typ.Category == "S":
				st.invert(arg, goal{want: other, rank: rankGuess, how: Other})
			case typ.Category == "A" && typ.Element == p.typ.OID:
				st.invert(arg, goal{want: st.arrayElement(other), rank: rankGuess, how: Other})
			}
		}
	}
}

// compare finds sources for the parameters on either side of an operator.
func (st *statement) compare(e *expr, truth bool, penalty int) {
	name := e.name
	if !truth {
		name = negation(name)
	}
	left, right := e.args[0], e.args[1]
	switch {
	case e.kind == kindAny:
		if array := right.uncast(); array.kind == kindArray {
			for _, item := range array.args {
				st.compare(operator(e.name, left, item), truth, penalty)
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

// relate finds sources for the parameters in side that make the operator called
// name true, with known on its left and side on its right.
func (st *statement) relate(known *expr, name string, side *expr, penalty int) {
	switch {
	case !side.has(kindParam):
		return
	case known.has(kindCount):
		st.relateCount(name, side)
		return
	case known.has(kindUnknown):
		return
	case known.fixed() && !side.has(kindColumn):
		if p := side.uncast().param; p != nil && name == "=" && known.uncast().text != nil {
			p.suggest(known.uncast(), rankFlag, Other)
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
		// Take the value of any row first. The search then finds a row that differs from it.
		tables := known.tables()
		if len(tables) != 1 || known.has(kindParam) || known.has(kindExists) {
			return
		}
		sample := st.newSample(tables[0].def)
		g.rank, g.want = rankUnequal, known.replace(func(e *expr) *expr {
			if e.kind == kindColumn {
				return sample.column(e.name)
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

// relateCount bounds a count or a rank so that a small one passes.
func (st *statement) relateCount(name string, side *expr) {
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

// sortSources puts a parameter's sources in order.
func (st *statement) sortSources(p *param) {
	inserted := slices.ContainsFunc(p.sources, func(s *source) bool { return s.write != nil && s.write.verb == inserts })
	p.sources = slices.DeleteFunc(p.sources, func(s *source) bool {
		return s.rank == rankUnequal && inserted ||
			s.rank == rankFlag && p.toggles && p.off != nil && *s.value.text == *p.off
	})
	if len(p.sources) == 0 && len(p.parts) == 0 && !p.toggles {
		st.guessByName(p)
	}
	if st.strategy.otherBranch {
		if i := slices.IndexFunc(p.sources, func(s *source) bool { return s.rank == rankFlag }); i >= 0 {
			first := p.sources[i]
			p.sources = append(slices.Delete(p.sources, i, i+1), first)
		}
	}
	slices.SortStableFunc(p.sources, func(a, b *source) int { return a.rank - b.rank })
	// In "a < $1 OR a = $1 AND b < $2", $1 takes the row's own value but is used as a range's bound.
	for _, s := range p.sources {
		if best := p.sources[0]; best.use.How == Equality && s.bound != nil && s.bound.uncast() == best.value.uncast() {
			best.rank, best.use, best.bound = s.rank, s.use, s.bound
		}
	}
}

// guessByName takes a parameter that meets no column, such as a function's
// argument, from a column of the same name and type.
func (st *statement) guessByName(p *param) {
	for _, def := range st.cat.Tables {
		if c := def.Column(p.name); c != nil && def.Definition == "" && def.Parent == 0 && !def.Extension && st.cat.Base(c.Type) == p.typ {
			if p.suggest(st.newSample(def).column(c.Name), rankAnyRow, Other); len(p.sources) == maxNameGuesses {
				return
			}
		}
	}
}

// deferNotExists reports whether c is the condition of an INSERT ... WHERE NOT
// EXISTS, and if so records it as a [keyCond]. The search must not see it, since
// no row that the INSERT copies can meet it.
func (st *statement) deferNotExists(c *cond, b *block) bool {
	if c.importance != filter || c.test.kind != kindNot || c.test.args[0].kind != kindExists {
		return false
	}
	free := slices.DeleteFunc(c.test.params(), func(p *param) bool { return !p.inserted() })
	if len(free) > 0 {
		st.keyConds = append(st.keyConds, &keyCond{cond: c, block: b, params: free})
	}
	return len(free) > 0
}
