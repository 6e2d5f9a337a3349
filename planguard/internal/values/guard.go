package values

import "strconv"

// guard recognises an optional filter, such as "$1 IS NULL OR status = $1", and
// notes the value that switches it off.
func (st *statement) guard(c *cond) {
	p, off := escape(c.test)
	if k := c.test.bare().kind; p == nil || k != kindOr && k != kindCase {
		return
	}
	c.guard, p.guards, p.off = p, true, off
	if p.typ.Category == "B" && off != nil {
		p.suggest(constant(new(strconv.FormatBool(!isTrue(off)))), rankFlag, Other)
	}
}

// optional reports whether p, or what it is a part of, can switch a filter off.
func (p *param) optional() bool { return p.guards || p.whole != nil && p.whole.guards }

// escape returns a parameter and a value for it that make t true on any row.
func escape(t *term) (*param, *string) {
	switch t = t.bare(); t.kind {
	case kindOr:
		for _, arg := range t.args {
			if p, off := escape(arg); p != nil {
				return p, off
			}
		}
	case kindCase:
		if isTrue(t.args[1].text) {
			return force(t.args[0], true)
		}
		if len(t.args) == 3 && isTrue(t.args[2].text) {
			return force(t.args[0], false)
		}
	}
	return force(t, true)
}

// force returns a parameter and a value for it that give t the wanted truth,
// if t is a test of that parameter alone.
func force(t *term, truth bool) (*param, *string) {
	params := t.params()
	if len(params) != 1 || !t.rowless() {
		return nil, nil
	}
	p := params[0]
	switch t = t.bare(); t.kind {
	case kindParam:
		return p, new(strconv.FormatBool(truth))
	case kindNot:
		return force(t.args[0], !truth)
	case kindIsNull:
		if truth {
			return p, nil
		}
	case kindOr, kindAnd:
		if truth == (t.kind == kindOr) {
			return force(t.args[0], truth)
		}
	case kindOperator:
		name, side, other := t.name, t.args[0].bare(), t.args[1].bare()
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
