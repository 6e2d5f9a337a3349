package values

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

const timestampLayout = "2006-01-02 15:04:05.999999-07:00"

// fallback returns an unremarkable value of a type, or NULL for a type that we do
// not know.
func (st *statement) fallback(t *pg.Type) *string {
	if t == nil {
		return nil
	}
	switch t.Kind {
	case "d":
		return st.fallback(st.cat.Types[t.Element])
	case "e":
		if len(t.Labels) == 0 {
			return nil
		}
		return new(t.Labels[0])
	case "r", "m":
		bound := quoted(st.fallback(st.cat.Types[t.Element]))
		if t.Kind == "m" {
			return new("{[" + bound + "," + bound + "]}")
		}
		return new("[" + bound + "," + bound + "]")
	case "c":
		fields := make([]string, len(t.Fields))
		for i, oid := range t.Fields {
			fields[i] = quoted(st.fallback(st.cat.Types[oid]))
		}
		return new("(" + strings.Join(fields, ",") + ")")
	}
	switch t.Name {
	case "date":
		return new(st.now.Format(time.DateOnly))
	case "time", "timetz":
		return new(st.now.Format(time.TimeOnly))
	case "timestamp":
		return new(st.now.Format(time.DateTime))
	case "timestamptz":
		return new(st.now.Format(timestampLayout))
	case "uuid":
		return new("00000000-0000-4000-8000-000000000001")
	case "json", "jsonb":
		return new("{}")
	case "jsonpath":
		return new("$")
	case "bytea":
		return new(`\x01`)
	case "tsvector", "tsquery", "ltree", "char":
		return new("a")
	case "xml":
		return new("<a/>")
	case "macaddr", "macaddr8":
		return new("02:00:00:00:00:01")
	case "point":
		return new("(0,0)")
	case "regconfig":
		return new("simple")
	}
	switch t.Category {
	case "A":
		return new(array([]*string{st.fallback(st.cat.Types[t.Element])}))
	case "B":
		return new(strconv.FormatBool(!st.strategy.otherBranch))
	case "N", "V":
		return new("1")
	case "S", "X":
		return new("a")
	case "T":
		return new("1 hour")
	case "I":
		return new("192.0.2.1")
	}
	return nil
}

// quoted writes a value as a part of a range or composite value, where NULL is
// an empty place.
func quoted(text *string) string {
	if text == nil {
		return ""
	}
	return sqltext.Element(*text)
}

// array is [sqltext.Array] with only the quotes that the server would print,
// since people read these values in reports and in the lock.
func array(elements []*string) string {
	items := make([]string, len(elements))
	for i, e := range elements {
		switch {
		case e == nil:
			items[i] = "NULL"
		case *e == "" || strings.ContainsAny(*e, "{},\"\\ \t\n\r\v\f") || strings.EqualFold(*e, "null"):
			items[i] = sqltext.Element(*e)
		default:
			items[i] = *e
		}
	}
	return "{" + strings.Join(items, ",") + "}"
}

// assemble puts a parameter together from its parts.
func (s *search) assemble(p *param) *string {
	value := func(part *param) *string {
		if text, bound := s.bound[part]; bound {
			return text
		}
		return s.stmt.fallback(part.declared)
	}
	elements := append([]*string{value(p.parts[0])}, s.more[p.parts[0]]...)
	if p.typ.Category == "A" {
		return new(array(elements))
	}
	items := make([]json.RawMessage, len(elements))
	for i, e := range elements {
		items[i], _ = json.Marshal(e)
	}
	if p.parts[0].field != "" {
		record := map[string]json.RawMessage{}
		for _, part := range p.parts {
			record[part.field], _ = json.Marshal(value(part))
			if text := value(part); text != nil && isJSON(part.typ) {
				record[part.field] = json.RawMessage(*text)
			}
		}
		items = items[:1]
		items[0], _ = json.Marshal(record)
	}
	list, _ := json.Marshal(items)
	return new(string(list))
}
