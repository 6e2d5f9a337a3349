package synth

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/pin"
	"github.com/planguard/planguard/planguard/sqltext"
)

// Null stands for SQL's NULL among values, which are otherwise in PostgreSQL's text form.
const Null = sqltext.Null

const day = 24 * time.Hour

// shape is all that a column's natural values depend on.
type shape struct {
	cat      *pg.Catalog
	typ      *pg.Type // never a domain
	modifier int
	name     name
	seed     uint64
	span     int    // the table's nominal number of rows
	initial  string // the default, if that is a constant
	unique   bool   // the column is a key by itself
}

// series gives a value for each row number from 1.
type series struct {
	at       func(n int) string // nil for an unknown type
	labels   []string           // instead of at: all the type's values
	distinct bool               // the first span values differ
}

// as returns the shape of a part of the value that has the given type.
func (s shape) as(oid uint32, modifier int) shape {
	s.typ, s.modifier = s.cat.Types[oid], modifier
	for s.typ != nil && s.typ.Kind == "d" {
		s.typ, s.modifier = s.cat.Types[s.typ.Element], max(s.modifier, s.typ.Modifier)
	}
	if s.typ == nil {
		s.typ = &pg.Type{}
	}
	return s
}

func (s shape) element() shape { return s.as(s.typ.Element, s.modifier) }

// natural returns the values that the column has when nothing constrains it.
func (s shape) natural() series {
	switch {
	case s.typ.Kind == "e":
		return series{labels: s.typ.Labels}
	case s.typ.Kind == "c":
		return s.composite()
	case s.typ.Kind == "r", s.typ.Kind == "m":
		return s.ranges()
	case s.typ.Category == "A":
		return s.array()
	case s.typ.Category == "S":
		return s.keyed(s.text())
	case s.numeric():
		return s.keyed(s.number())
	}
	switch s.typ.Name {
	case "bool":
		return series{labels: []string{"true", "false"}}
	case "uuid":
		return s.keyed(distinct(uuid))
	case "timestamptz", "timestamp", "date":
		return s.instants()
	case "time", "timetz":
		late := s.lateness(3600)
		return series{at: func(n int) string { return time.Unix(int64(n*7+late), 0).UTC().Format(time.TimeOnly) }}
	case "interval":
		return series{at: func(n int) string { return strconv.Itoa(shuffle(s.seed, n)) + " minutes" }}
	case "json", "jsonb":
		return s.json()
	case "bytea":
		return distinct(func(n int) string { return `\x` + digest(n, 64) })
	case "tsvector":
		return distinct(func(n int) string { return word(n) + " " + word(n+1) })
	case "inet", "cidr":
		return distinct(func(n int) string { return fmt.Sprintf("10.%d.%d.%d", n>>16&255, n>>8&255, n&255) })
	case "macaddr", "macaddr8":
		return distinct(func(n int) string { return fmt.Sprintf("02%010x", n) })
	case "bit", "varbit":
		return series{at: s.bits}
	case "vector", "halfvec":
		return series{at: s.vector}
	}
	if layout := s.layout(); layout != "" {
		return series{at: func(n int) string {
			x, y := float64(n%100)/2, float64(n/100%160)/2
			return fmt.Sprintf(layout, word(n), n, x, y, x+0.25, y+0.25)
		}}
	}
	return series{}
}

// layout returns how to write the remaining known types, from a word, the row
// number and the corners of a small box.
func (s shape) layout() string {
	switch s.typ.Name {
	case "char", "tsquery", "lquery":
		return "%[1]s"
	case "ltree":
		return "top.%[1]s"
	case "hstore":
		return "name=>%[1]s,%[1]s=>%[2]d"
	case "xml":
		return `<item id="%[2]d">%[1]s</item>`
	case "jsonpath":
		return "$.%[1]s"
	case "pg_lsn":
		return "0/%[2]X"
	case "xid", "xid8", "seg":
		return "%[2]d"
	case "point", "cube":
		return "(%[3]g,%[4]g)"
	case "box", "lseg", "line", "path":
		return "((%[3]g,%[4]g),(%[5]g,%[6]g))"
	case "polygon":
		return "((%[3]g,%[4]g),(%[5]g,%[4]g),(%[5]g,%[6]g))"
	case "circle":
		return "<(%[3]g,%[4]g),0.2>"
	case "geometry", "geography":
		return "POINT(%[3]g %[4]g)"
	}
	return ""
}

func distinct(at func(int) string) series { return series{at: at, distinct: true} }

// value returns the series' value for row n, whichever kind of series it is.
func (v series) value(seed uint64, n int) string {
	switch {
	case len(v.labels) > 0:
		return v.labels[deal(seed, n, len(v.labels))]
	case v.at == nil:
		return Null
	}
	return v.at(n)
}

// keyed turns a series of keys into references to them, if the name says so.
func (s shape) keyed(keys series) series {
	if s.unique || !s.name.reference() {
		return keys
	}
	if s.name.ancestor() {
		return series{at: func(n int) string {
			if above := levelAbove(min(n, s.span), s.span); above > 0 {
				return keys.at((n-1)%above + 1)
			}
			return keys.at(2*s.span + 1) // no row, so that walks up the tree end
		}}
	}
	return series{at: func(n int) string { return keys.at(referenced(s.seed, n, s.span, usable(s.span)) + 1) }}
}

// limit returns the most characters that a text column takes.
func (s shape) limit() int {
	if s.typ.Category == "S" && s.modifier > 4 {
		return s.modifier - 4
	}
	return math.MaxInt
}

func (s shape) text() series {
	at := word
	switch limit := s.limit(); {
	case s.name.email() && limit >= len(email(1)):
		at = email
	case s.name.url() && limit >= len(url(1)):
		at = url
	case s.name.prose():
		at = prose
	}
	return series{
		at:       func(n int) string { v := at(n); return strings.TrimSpace(v[:min(len(v), s.limit())]) },
		distinct: math.Pow(26, float64(min(s.limit(), 10))) >= float64(s.span),
	}
}

func (s shape) numeric() bool { return s.typ.Category == "N" && !strings.HasPrefix(s.typ.Name, "reg") }

func (s shape) integer() bool { return strings.HasPrefix(s.typ.Name, "int") || s.typ.Name == "oid" }

// precision returns a numeric's digits in all and after the point; 0 digits means no limit.
func (s shape) precision() (digits, scale int) {
	if s.typ.Name != "numeric" || s.modifier < 4 {
		return 0, 0
	}
	return (s.modifier - 4) >> 16, ((s.modifier-4)&0x7ff ^ 0x400) - 0x400
}

func (s shape) number() series {
	key := s.name.key()
	whole := func(n int) int {
		if key {
			return n
		}
		return shuffle(s.seed, n)
	}
	digits, scale := s.precision()
	switch {
	case s.typ.Name == "int2":
		return series{at: func(n int) string { return strconv.Itoa((whole(n)-1)%30000 + 1) }, distinct: s.span <= 30000}
	case digits > 0 && (scale < 0 || digits-scale < len(strconv.Itoa(s.span+10000))):
		most := int(math.Pow10(min(digits, 9))) - 1
		return series{at: func(n int) string { return fmt.Sprintf("%de%d", (whole(n)-1)%most+1, -scale) }}
	case strings.HasPrefix(s.typ.Name, "float") && !key:
		// Exact in binary, and small enough for a latitude or a percentage.
		return distinct(func(n int) string { return strconv.FormatFloat(float64(whole(n))/128, 'f', -1, 64) })
	}
	return distinct(func(n int) string { return strconv.Itoa(whole(n)) })
}

// step returns the time between neighbouring rows, when they are spread over a period.
func (s shape) step(period time.Duration) time.Duration {
	return max(period/time.Duration(s.span), time.Second).Truncate(time.Second)
}

// lateness places a column within a row's period of that many seconds: starts come first and ends last.
func (s shape) lateness(seconds int) int {
	switch {
	case s.name.start():
		return 0
	case s.name.end():
		return seconds * (50 + below(s.seed, 0, 40)) / 100
	}
	return seconds * (10 + below(s.seed, 0, 35)) / 100
}

// moment returns when row n came about. The lowest rows, which are the best
// connected, are the latest, so that filters on recent times find them.
func (s shape) moment(n int) time.Time {
	return time.Unix(pin.Now().Unix()-int64(n)*int64(s.step(364*day).Seconds()), 0).UTC()
}

func (s shape) instants() series {
	step := int64(s.step(364 * day).Seconds())
	origin := pin.Now().Unix() + int64(s.lateness(int(step)))
	if s.name.expiry() { // all but the last twentieth are still to come
		origin, step = pin.Now().Add(60*day).Unix(), int64(s.step(63*day).Seconds())
	}
	return series{
		at:       func(n int) string { return s.formatTime(time.Unix(origin-int64(n)*step, 0).UTC()) },
		distinct: s.typ.Name != "date",
	}
}

// formatTime writes t as the server does, so that keys compare as text.
func (s shape) formatTime(t time.Time) string {
	text := t.AppendFormat(make([]byte, 0, 32), time.RFC3339) // the layout that is quickest to write
	text[len(time.DateOnly)] = ' '
	switch s.typ.Name {
	case "date":
		return string(text[:len(time.DateOnly)])
	case "timestamp":
		return string(text[:len(time.DateTime)])
	}
	return string(append(text[:len(time.DateTime)], "+00"...))
}

func (s shape) json() series {
	if strings.HasPrefix(s.initial, "[") {
		return distinct(s.jsonArrays())
	}
	return distinct(jsonObject)
}

func jsonObject(n int) string {
	w := word(n)
	return `{"name": "` + w + `", "` + w + `": "` + strconv.Itoa(n) + `"}`
}

func (s shape) jsonArrays() func(n int) string {
	if s.name.labels() {
		return func(n int) string { return `["` + word(n) + `", "` + word(n+1) + `"]` }
	}
	return func(n int) string { return "[" + jsonObject(n) + "]" }
}

func (s shape) bits(n int) string {
	size := s.modifier
	if size <= 0 {
		size = 32
	}
	all := fmt.Sprintf("%0*b", size, n)
	return all[len(all)-size:]
}

func (s shape) vector(n int) string {
	parts := make([]string, max(s.modifier, 1))
	for i := range parts {
		parts[i] = strconv.Itoa(1 + below(uint64(i), n, 99))
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func (s shape) array() series {
	items := s.element().natural()
	if items.at == nil || s.element().typ.Name == "box" { // boxes are not separated by commas
		return series{at: func(n int) string { return sqltext.Array([]string{items.value(s.seed, n)}) }}
	}
	return series{at: func(n int) string { return sqltext.Array([]string{items.at(n), items.at(n + 1)}) }, distinct: items.distinct}
}

func (s shape) composite() series {
	fields := make([]series, len(s.typ.Fields))
	for i, oid := range s.typ.Fields {
		fields[i] = s.as(oid, -1).natural()
	}
	return series{at: func(n int) string {
		parts := make([]string, len(fields))
		for i, field := range fields {
			if v := field.value(s.seed, n); v != Null {
				parts[i] = sqltext.Element(v)
			}
		}
		return "(" + strings.Join(parts, ",") + ")"
	}}
}

// ranges returns ranges that do not overlap, as far as the subtype has room.
func (s shape) ranges() series {
	sub := s.as(s.typ.Element, -1)
	points := sub.natural()
	return series{at: func(n int) string {
		var text string
		switch {
		case sub.typ.Category == "N":
			text = fmt.Sprintf("[%d,%d)", 10*n, 10*n+5)
		case strings.HasPrefix(sub.typ.Name, "timestamp"):
			from := sub.moment(n)
			text = "[" + sub.formatTime(from) + "," + sub.formatTime(from.Add(max(sub.step(364*day)/2, time.Second))) + ")"
		default:
			point := sqltext.Element(points.value(s.seed, n))
			text = "[" + point + "," + point + "]"
		}
		if s.typ.Kind == "m" {
			return "{" + text + "}"
		}
		return text
	}}
}
