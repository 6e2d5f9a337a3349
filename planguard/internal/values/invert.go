package values

import (
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
)

// goal is what an expression should come to.
type goal struct {
	want *term
	// For a Range, the expression should lie above or below want.
	above, strict bool
	rank          int
	how           How
	bound         *term // what a Range is compared with
	upper         bool  // the comparison bounds it from above
	write         *write
	wrapped       bool
}

// through returns the goal for an operand.
func (g goal) through(want *term) goal {
	g.want, g.wrapped = want, true
	return g
}

// invert gives the parameters in t the sources that make t meet the goal. Where
// it cannot undo a function it guesses that the function changes nothing, as
// lower and trim do to a stored value.
func (st *statement) invert(t *term, g goal) {
	if !t.has(kindParam) {
		return
	}
	switch t.kind {
	case kindParam:
		st.reach(t.param, g)
	case kindCast:
		if t.name == "interval" && st.invertDuration(t, g) {
			return
		}
		st.invert(t.args[0], g)
	case kindCase:
		for i, arg := range t.args {
			if i%2 == 1 || i == len(t.args)-1 {
				st.invert(arg, g)
			}
		}
	case kindArray:
		for _, arg := range t.args {
			st.invert(arg, g.through(sqlf("%s[1]", g.want)))
		}
	case kindOperator:
		st.invertOperator(t, g)
	case kindCall:
		st.invertCall(t, g)
	}
}

func (st *statement) invertOperator(t *term, g goal) {
	side, other := t.args[0], t.args[1]
	onRight := !side.has(kindParam)
	if onRight {
		side, other = other, side
	}
	if t.name == "||" {
		// Drop the constant text around the parameter, except for wildcards.
		want := g.want
		if text := other.bare().text; text != nil && strings.Trim(*text, "%") != "" && g.how != Written && !isJSON(st.typeOf(side)) {
			format := "left(%s::text, -length(%s))"
			if onRight {
				format = "substr(%s::text, length(%s) + 1)"
			}
			want = sqlf(format, want, constant(new(strings.Trim(*text, "%"))))
		}
		st.invert(side, g.through(want))
		return
	}
	// An increment, or an expiry counted from now, is better small than copied.
	if g.how == Written {
		return
	}
	if g.how == Range && !g.bound.has(kindColumn) && other.has(kindColumn) {
		// As in created_at + $1 < now(), where the bound is on this side.
		g.bound, g.upper = other, g.above == (t.name == "-" && !onRight)
	}
	switch {
	case t.name == "*" && st.invertDuration(t, g):
	case t.name == "+":
		st.invert(side, g.through(operator("-", g.want, other)))
	case t.name == "-" && onRight:
		g.above = !g.above
		st.invert(side, g.through(operator("-", other, g.want)))
	case t.name == "-":
		st.invert(side, g.through(operator("+", g.want, other)))
	case t.name == "*":
		st.invert(side, g.through(sqlf("%s / nullif(%s, 0)", g.want, other)))
	case t.name == "/" && !onRight:
		st.invert(side, g.through(operator("*", g.want, other)))
	}
}

// invertDuration handles a number of units, such as $1 * interval '1 day' or
// make_interval(secs => $1), and reports whether t is one.
func (st *statement) invertDuration(t *term, g goal) bool {
	p := t.first(kindParam).param
	interval := t.find(func(t *term) bool { return t.name == "interval" || t.name == "make_interval" }) != nil
	if !interval || p.typ.Category != "N" && (p.typ.Category != "S" || t.bare().kind == kindParam) {
		return false
	}
	unit := t.replace(func(t *term) *term {
		if t.param == p {
			return cast(constant(new("1")), p.typ)
		}
		return nil
	})
	round := "ceil(%s) - 1"
	if g.above || g.how != Range {
		round = "floor(%s) + 1"
	}
	units := sqlf("extract(epoch FROM %s) / nullif(extract(epoch FROM %s), 0)", g.want, unit)
	g = g.through(sqlf("greatest("+round+", 1)::bigint", units))
	p.sources = append(p.sources, g.source(g.want))
	return true
}

func (st *statement) invertCall(t *term, g goal) {
	switch name := t.name; {
	case name == "coalesce" || name == "greatest":
		for _, arg := range t.args {
			st.invert(arg, g)
		}
	case name == "make_interval":
		st.invertDuration(t, g)
	case name == "to_timestamp" && len(t.args) == 1:
		st.invert(t.args[0], g.through(sqlf("extract(epoch FROM %s)", g.want)))
	case (name == "to_timestamp" || name == "to_date") && len(t.args) == 2:
		st.invert(t.args[0], g.through(sqlf("to_char(%s, %s)", g.want, t.args[1])))
	case name == "decode" && len(t.args) == 2:
		st.invert(t.args[0], g.through(sqlf("encode(%s, %s)", g.want, t.args[1])))
	case name == "string_to_array" && len(t.args) > 1:
		st.invert(t.args[0], g.through(sqlf("array_to_string(%s, %s)", g.want, t.args[1])))
	case name == "to_jsonb" || name == "to_json":
		st.invert(t.args[0], g.through(sqlf("%s::jsonb #>> '{}'", g.want)))
	case name == "jsonb_build_array" && g.how != Written:
		st.invert(t.args[0], g.through(sqlf("%s ->> 0", g.want)))
	case name == "jsonb_build_object" && g.how != Written:
		for pair := range slices.Chunk(t.args, 2) {
			st.invert(pair[len(pair)-1], g.through(sqlf("%s ->> %s::text", g.want, pair[0])))
		}
	case st.types[name] != nil && st.types[name].Kind == "r" && len(t.args) > 1:
		if typ := st.typeOf(g.want); typ != nil && typ.Kind != "r" {
			st.relate(g.want, ">=", t.args[0], 0)
			st.relate(g.want, "<", t.args[1], 0)
			return
		}
		st.invert(t.args[0], g.through(sqlf("lower(%s)", g.want)))
		st.invert(t.args[1], g.through(sqlf("upper(%s)", g.want)))
	case name == "date_trunc" || name == "timezone" || strings.HasSuffix(name, "to_tsquery"):
		st.invert(t.args[min(1, len(t.args)-1)], g.through(g.want))
	case strings.HasPrefix(name, "json") || strings.HasSuffix(name, "length") || name == "cardinality":
	default:
		i := slices.IndexFunc(t.args, func(arg *term) bool { return arg.has(kindParam) })
		if !t.has(kindColumn) || name == "nullif" && i == 0 {
			st.invert(t.args[i], g.through(g.want))
		}
	}
}

// reach gives p the source that meets the goal.
func (st *statement) reach(p *param, g goal) {
	if slices.Contains(g.want.params(), p) {
		return
	}
	value := g.want
	if typ := st.typeOf(value); typ != nil && !convertible(typ, p.typ) {
		return
	}
	if g.how == Range {
		value = beyond(value, p.typ, g.above, g.strict)
	}
	p.sources = append(p.sources, g.source(value))
}

func (g goal) source(value *term) *source {
	s := &source{value: value, rank: g.rank, bound: g.bound, write: g.write, null: g.how == Written}
	s.use = Use{How: g.how, Upper: g.upper, Wrapped: g.wrapped || g.want.bare().kind != kindColumn}
	subject := g.want
	if g.bound != nil {
		subject = g.bound
	}
	if column := subject.first(kindColumn); column != nil {
		s.use.Table, s.use.Column = column.table.Table, column.name
	}
	return s
}

// convertible reports whether a value of one type may be cast to the other.
func convertible(from, to *pg.Type) bool {
	return from.Category == to.Category || from.Category == "S" && to.Category != "A" || to.Category == "S"
}

// beyond returns a value of the type just above or below v, which a bound that
// is not strict may equal.
func beyond(v *term, typ *pg.Type, above, strict bool) *term {
	either := func(up, down string) string {
		if above {
			return up
		}
		return down
	}
	sign := either(" + ", " - ")
	switch {
	case strings.HasPrefix(typ.Name, "timestamp"):
		return sqlf("%s"+sign+"interval '1 hour'", cast(v, typ))
	case typ.Name == "interval":
		return sqlf("greatest(%s"+sign+"interval '1 minute', interval '1 second')", v)
	case !strict:
		return v
	case typ.Category == "N" || typ.Name == "date":
		return sqlf("%s"+sign+"1", cast(v, typ))
	case typ.Category == "D":
		return sqlf("%s"+sign+"interval '1 second'", cast(v, typ))
	case typ.Category == "S":
		return sqlf(either("%s::text || 'z'", "left(%s::text, -1)"), v)
	case typ.Name == "uuid":
		return sqlf("left(%s::text, -4) || '"+either("ffff", "0000")+"'", v)
	case typ.Kind == "e":
		return sqlf(either("enum_last(%s)", "enum_first(%s)"), v)
	case typ.Category == "B":
		return constant(new(strconv.FormatBool(above)))
	}
	return v
}

// match returns a value for side that makes "known name side" true and matches
// few other rows, or nil if the operator is not a test that we know.
func (st *statement) match(known *term, name string, side *term) *term {
	typ, wanted := st.typeOf(known), st.typeOf(side)
	if wanted == nil {
		wanted = typ
	}
	if wanted == nil {
		wanted = side.first(kindParam).param.typ
	}
	switch name {
	case "~~", "~~*":
		return sqlf(`regexp_replace(%s::text, E'([%%_\\\\])', E'\\\\\\1', 'g')`, known)
	case "~", "~*", "similar":
		return sqlf(`regexp_replace(%s::text, E'([^[:alnum:] ])', E'\\\\\\1', 'g')`, known)
	case "?":
		return st.jsonKey(known)
	case "?|", "?&":
		return sqlf("ARRAY[%s]", st.jsonKey(known))
	case "@@":
		if typ != nil && typ.Category == "S" {
			known = sqlf("to_tsvector(%s)", known)
		}
		return st.arrayElement(sqlf("tsvector_to_array(%s)", known))
	case "@>", "&&":
		switch {
		case wanted.Category == "A":
			element := st.arrayElement(known)
			return sqlf("CASE WHEN %[1]s IS NOT NULL THEN ARRAY[%[1]s] END", element)
		case isJSON(wanted) && side.bare().name != "jsonb_build_object":
			return sqlf("coalesce(%s, %s)", st.expansion(`(SELECT jsonb_build_object(key, value) FROM jsonb_each(`+objectOnly+`)
UNION ALL SELECT jsonb_build_array(value) FROM jsonb_array_elements(CASE jsonb_typeof(%[1]s) WHEN 'array' THEN %[1]s END))`, known), known)
		case typ != nil && typ.Category == "R" && wanted.Category != "R":
			return sqlf("lower(%s)", known)
		}
		return known
	case "<@":
		if typ != nil && typ.Category != "R" && wanted.Kind == "r" {
			return sqlf(verbatim(wanted.SQL)+"(%[1]s, %[1]s, '[]')", known)
		}
		return known
	case "%", "<%", "%>", "<->", "<=>", "<#>", "<<=", ">>=", "^@":
		return known
	}
	return nil
}

const objectOnly = "CASE jsonb_typeof(%[1]s::jsonb) WHEN 'object' THEN %[1]s::jsonb END"

// expansion stands for one of the rows of a FROM item. The search takes the
// rarest.
func (st *statement) expansion(format string, of *term) *term {
	return &term{kind: kindElement, name: st.newAlias(), format: format, args: []*term{of}}
}

func (st *statement) arrayElement(array *term) *term { return st.expansion("unnest(%s)", array) }

func (st *statement) jsonKey(object *term) *term {
	return st.expansion(`(SELECT jsonb_object_keys(`+objectOnly+`)
UNION ALL SELECT jsonb_array_elements_text(CASE jsonb_typeof(%[1]s::jsonb) WHEN 'array' THEN %[1]s::jsonb END))`, object)
}
