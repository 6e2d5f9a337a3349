package values

import "strconv"

// noteOptionalFilter recognises an optional filter, such as "$1 IS NULL OR status = $1", and
// notes the value that switches it off.
func (st *statement) noteOptionalFilter(c *cond) {
	p, off := offValue(c.test)
	if k := c.test.uncast().kind; p == nil || k != kindOr && k != kindCase {
		return
	}
	c.toggle, p.toggles, p.off = p, true, off
	if p.typ.Category == "B" && off != nil {
		p.suggest(constant(new(strconv.FormatBool(!isTrue(off)))), rankFlag, Other)
	}
}

// optional reports whether p, or what it is a part of, can switch a filter off.
func (p *param) optional() bool { return p.toggles || p.whole != nil && p.whole.toggles }

// offValue returns a parameter and a value for it that make e true on any row, or nils.
func offValue(e *expr) (*param, *string) {
	switch e = e.uncast(); e.kind {
	case kindOr:
		for _, arg := range e.args {
			if p, off := offValue(arg); p != nil {
				return p, off
			}
		}
	case kindCase:
		if isTrue(e.args[1].text) {
			return valueForTruth(e.args[0], true)
		}
		if len(e.args) == 3 && isTrue(e.args[2].text) {
			return valueForTruth(e.args[0], false)
		}
	}
	return valueForTruth(e, true)
}

// valueForTruth returns a parameter and a value for it that give e the wanted truth,
// if e is a test of that parameter alone.
func valueForTruth(e *expr, truth bool) (*param, *string) {
	params := e.params()
	if len(params) != 1 || !e.rowless() {
		return nil, nil
	}
	p := params[0]
	switch e = e.uncast(); e.kind {
	case kindParam:
		return p, new(strconv.FormatBool(truth))
	case kindNot:
		return valueForTruth(e.args[0], !truth)
	case kindIsNull:
		if truth {
			return p, nil
		}
	case kindOr, kindAnd:
		if truth == (e.kind == kindOr) {
			return valueForTruth(e.args[0], truth)
		}
	case kindOperator:
		name, side, other := e.name, e.args[0].uncast(), e.args[1].uncast()
		if !side.has(kindParam) {
			name, side, other = mirror(name), other, side
		}
		if !truth {
			name = negation(name)
		}
		switch {
		case name != "=" && name != "<=" && name != ">=":
		case side.name == "coalesce", side.name == "array_length" && !truth:
			return p, nil
		case p.typ.Category == "A":
			return p, new("{}")
		case side.name == "jsonb_array_length":
			return p, new("[]")
		case side.name == "length" || side.name == "char_length":
			return p, new("")
		case other.text != nil:
			return p, other.text
		}
	}
	return nil, nil
}
