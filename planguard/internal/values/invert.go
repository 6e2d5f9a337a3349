package values

import (
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
)

// goal is the value that an expression should have, and why.
type goal struct {
	want *expr
	// For a Range, the expression should lie above or below want.
	above, strict bool
	rank          int
	how           How
	bound         *expr // what a Range is compared with
	upper         bool  // the comparison bounds it from above
	write         *write
	wrapped       bool
}

// through returns the goal for an operand, which is to have the value want.
func (g goal) through(want *expr) goal {
	g.want, g.wrapped = want, true
	return g
}

// invert gives the parameters in e the sources that make e meet the goal. Where
// it cannot undo a function it guesses that the function changes nothing, as
// lower and trim do to a stored value.
func (st *statement) invert(e *expr, g goal) {
	if !e.has(kindParam) {
		return
	}
	switch e.kind {
	case kindParam:
		st.addSource(e.param, g)
	case kindCast:
		if e.name == "interval" && st.invertDuration(e, g) {
			return
		}
		st.invert(e.args[0], g)
	case kindCase:
		for i, arg := range e.args {
			if i%2 == 1 || i == len(e.args)-1 {
				st.invert(arg, g)
			}
		}
	case kindArray:
		for _, arg := range e.args {
			st.invert(arg, g.through(sqlf("%s[1]", g.want)))
		}
	case kindOperator:
		st.invertOperator(e, g)
	case kindCall:
		st.invertCall(e, g)
	}
}

func (st *statement) invertOperator(e *expr, g goal) {
	side, other := e.args[0], e.args[1]
	onRight := !side.has(kindParam)
	if onRight {
		side, other = other, side
	}
	if e.name == "||" {
		// Drop the constant text around the parameter, except for wildcards.
		want := g.want
		if text := other.uncast().text; text != nil && strings.Trim(*text, "%") != "" && g.how != Written && !isJSON(st.typeOf(side)) {
			format := "left(%s::text, -length(%s))"
			if onRight {
				format = "substr(%s::text, length(%s) + 1)"
			}
			want = sqlf(format, want, constant(new(strings.Trim(*text, "%"))))
		}
		st.invert(side, g.through(want))
		return
	}
	// In SET n = n + $1 or SET expires = now() + $1, the small fallback value suits
	// better than one worked out from the column.
	if g.how == Written {
		return
	}
	if g.how == Range && !g.bound.has(kindColumn) && other.has(kindColumn) {
		// As in created_at + $1 < now(), where the bound is on this side.
		g.bound, g.upper = other, g.above == (e.name == "-" && !onRight)
	}
	switch {
	case e.name == "*" && st.invertDuration(e, g):
	case e.name == "+":
		st.invert(side, g.through(operator("-", g.want, other)))
	case e.name == "-" && onRight:
		g.above = !g.above
		st.invert(side, g.through(operator("-", other, g.want)))
	case e.name == "-":
		st.invert(side, g.through(operator("+", g.want, other)))
	case e.name == "*":
		st.invert(side, g.through(sqlf("%s / nullif(%s, 0)", g.want, other)))
	case e.name == "/" && !onRight:
		st.invert(side, g.through(operator("*", g.want, other)))
	}
}

// invertDuration handles a number of units, such as $1 * interval '1 day' or
// make_interval(secs => $1), and reports whether e is one.
func (st *statement) invertDuration(e *expr, g goal) bool {
	p := e.first(kindParam).param
	interval := e.find(func(e *expr) bool { return e.name == "interval" || e.name == "make_interval" }) != nil
	if !interval || p.typ.Category != "N" && (p.typ.Category != "S" || e.uncast().kind == kindParam) {
		return false
	}
	unit := e.replace(func(e *expr) *expr {
		if e.param == p {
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

func (st *statement) invertCall(e *expr, g goal) {
	switch name := e.name; {
	case name == "coalesce" || name == "greatest":
		for _, arg := range e.args {
			st.invert(arg, g)
		}
	case name == "make_interval":
		st.invertDuration(e, g)
	case name == "to_timestamp" && len(e.args) == 1:
		st.invert(e.args[0], g.through(sqlf("extract(epoch FROM %s)", g.want)))
	case (name == "to_timestamp" || name == "to_date") && len(e.args) == 2:
		st.invert(e.args[0], g.through(sqlf("to_char(%s, %s)", g.want, e.args[1])))
	case name == "decode" && len(e.args) == 2:
		st.invert(e.args[0], g.through(sqlf("encode(%s, %s)", g.want, e.args[1])))
	case name == "string_to_array" && len(e.args) > 1:
		st.invert(e.args[0], g.through(sqlf("array_to_string(%s, %s)", g.want, e.args[1])))
	case name == "to_jsonb" || name == "to_json":
		st.invert(e.args[0], g.through(sqlf("%s::jsonb #>> '{}'", g.want)))
	case name == "jsonb_build_array" && g.how != Written:
		st.invert(e.args[0], g.through(sqlf("%s ->> 0", g.want)))
	case name == "jsonb_build_object" && g.how != Written:
		for pair := range slices.Chunk(e.args, 2) {
			st.invert(pair[len(pair)-1], g.through(sqlf("%s ->> %s::text", g.want, pair[0])))
		}
	case st.types[name] != nil && st.types[name].Kind == "r" && len(e.args) > 1:
		if typ := st.typeOf(g.want); typ != nil && typ.Kind != "r" {
			st.relate(g.want, ">=", e.args[0], 0)
			st.relate(g.want, "<", e.args[1], 0)
			return
		}
		st.invert(e.args[0], g.through(sqlf("lower(%s)", g.want)))
		st.invert(e.args[1], g.through(sqlf("upper(%s)", g.want)))
	case name == "date_trunc" || name == "timezone" || strings.HasSuffix(name, "to_tsquery"):
		st.invert(e.args[min(1, len(e.args)-1)], g.through(g.want))
	case strings.HasPrefix(name, "json") || strings.HasSuffix(name, "length") || name == "cardinality":
	default:
		i := slices.IndexFunc(e.args, func(arg *expr) bool { return arg.has(kindParam) })
		if !e.has(kindColumn) || name == "nullif" && i == 0 {
			st.invert(e.args[i], g.through(g.want))
		}
	}
}

// addSource gives p the source that meets the goal.
func (st *statement) addSource(p *param, g goal) {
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

func (g goal) source(value *expr) *source {
	s := &source{value: value, rank: g.rank, bound: g.bound, write: g.write, null: g.how == Written}
	s.use = Use{How: g.how, Upper: g.upper, Wrapped: g.wrapped || g.want.uncast().kind != kindColumn}
	subject := g.want
	if g.bound != nil {
		subject = g.bound
	}
	if column := subject.first(kindColumn); column != nil {
		s.use.Table, s.use.Column = column.table.def, column.name
	}
	return s
}

// convertible reports whether a value of one type may be cast to the other.
func convertible(from, to *pg.Type) bool {
	return from.Category == to.Category || from.Category == "S" && to.Category != "A" || to.Category == "S"
}

// beyond returns a value of the type just above or below v, which a bound that
// is not strict may equal.
func beyond(v *expr, typ *pg.Type, above, strict bool) *expr {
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

// match returns a value for side that makes the operator called name true, with
// known on its left, and matches few other rows. It is nil for an unknown operator.
func (st *statement) match(known *expr, name string, side *expr) *expr {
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
		case isJSON(wanted) && side.uncast().name != "jsonb_build_object":
			return sqlf("coalesce(%s, %s)", st.expansion(`(SELECT jsonb_build_object(key, value) FROM jsonb_each(`+objectOnly+`)
UNION ALL SELECT jsonb_build_array(value) FROM jsonb_array_elements(CASE jsonb_typeof(%[1]s) WHEN 'array' THEN %[1]s END))`, known), known)
		case typ != nil && typ.Category == "R" && wanted.Category != "R":
			return sqlf("lower(%s)", known)
		}
		return known
	case "<@":
		if typ != nil && typ.Category != "R" && wanted.Kind == "r" {
			return sqlf(escapeFormat(wanted.SQL)+"(%[1]s, %[1]s, '[]')", known)
		}
		return known
	case "%", "<%", "%>", "<->", "<=>", "<#>", "<<=", ">>=", "^@":
		return known
	}
	return nil
}

// objectOnly is a format that turns any JSON but an object into NULL.
const objectOnly = "CASE jsonb_typeof(%[1]s::jsonb) WHEN 'object' THEN %[1]s::jsonb END"

// expansion stands for one of the rows of a FROM item. The search takes the
// rarest.
func (st *statement) expansion(format string, of *expr) *expr {
	return &expr{kind: kindElement, name: st.newAlias(), format: format, args: []*expr{of}}
}

func (st *statement) arrayElement(array *expr) *expr { return st.expansion("unnest(%s)", array) }

func (st *statement) jsonKey(object *expr) *expr {
	return st.expansion(`(SELECT jsonb_object_keys(`+objectOnly+`)
UNION ALL SELECT jsonb_array_elements_text(CASE jsonb_typeof(%[1]s::jsonb) WHEN 'array' THEN %[1]s::jsonb END))`, object)
}
