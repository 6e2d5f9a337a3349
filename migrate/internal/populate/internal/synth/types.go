package synth

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// Null stands for SQL's NULL among values, which are otherwise in PostgreSQL's text form.
const Null = sqltext.Null

const day = 24 * time.Hour

// traits holds all that a column's natural values depend on.
type traits struct {
	cat         *pg.Catalog
	typ         *pg.Type // never a domain
	modifier    int
	name        nameWords
	seed        uint64
	rows        int    // the table's nominal number of rows
	defaultText string // the default, if that is a constant
	unique      bool   // the column is a key by itself
}

// series gives a value for each row number from 1.
type series struct {
	at       func(n int) string // nil for an unknown type
	labels   []string           // instead of at: all the type's values
	distinct bool               // no two of the table's rows get the same value
}

// withType returns the traits for another type, such as that of an element or a field.
func (t traits) withType(oid uint32, modifier int) traits {
	t.typ, t.modifier = cmp.Or(t.cat.Base(oid), &pg.Type{}), modifier
	for _, domain := range t.cat.Domains(oid) {
		t.modifier = max(t.modifier, domain.Modifier)
	}
	return t
}

func (t traits) element() traits { return t.withType(t.typ.Element, t.modifier) }

// natural returns the values that the column has when nothing constrains it.
func (t traits) natural() series {
	switch {
	case t.typ.Kind == "e":
		return series{labels: t.typ.Labels}
	case t.typ.Kind == "c":
		return t.composite()
	case t.typ.Kind == "r", t.typ.Kind == "m":
		return t.ranges()
	case t.typ.Category == "A":
		return t.array()
	case t.typ.Category == "S":
		return t.asReferences(t.text())
	case t.numeric():
		return t.asReferences(t.number())
	}
	switch t.typ.Name {
	case "bool":
		return series{labels: []string{"true", "false"}}
	case "uuid":
		return t.asReferences(distinct(uuid))
	case "timestamptz", "timestamp", "date":
		return t.timestamps()
	case "time", "timetz":
		late := t.offsetWithin(3600)
		return series{at: func(n int) string { return time.Unix(int64(n*7+late), 0).UTC().Format(time.TimeOnly) }}
	case "interval":
		return series{at: func(n int) string { return strconv.Itoa(shuffle(t.seed, n)) + " minutes" }}
	case "json", "jsonb":
		return t.json()
	case "bytea":
		return distinct(func(n int) string { return `\x` + hexDigits(n, 64) })
	case "tsvector":
		return distinct(prose)
	case "inet", "cidr":
		return distinct(func(n int) string { return fmt.Sprintf("10.%d.%d.%d", n>>16&255, n>>8&255, n&255) })
	case "macaddr", "macaddr8":
		return distinct(func(n int) string { return fmt.Sprintf("02%010x", n) })
	case "bit", "varbit":
		return series{at: t.bits}
	case "vector", "halfvec":
		return series{at: t.vector}
	}
	if layout := t.layout(); layout != "" {
		return series{at: func(n int) string {
			x, y := float64(n%100)/2, float64(n/100%160)/2
			return fmt.Sprintf(layout, word(n), n, x, y, x+0.25, y+0.25)
		}}
	}
	return series{}
}

// layout returns how to write the remaining known types, from a word, the row
// number and the corners of a small box.
func (t traits) layout() string {
	switch t.typ.Name {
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
		return v.labels[evenlyBelow(seed, n, len(v.labels))]
	case v.at == nil:
		return Null
	}
	return v.at(n)
}

// asReferences turns a series of keys into references to them, if the column is named like
// a foreign key. Joins then match even where no constraint is declared.
func (t traits) asReferences(keys series) series {
	if t.unique || !t.name.reference() {
		return keys
	}
	if t.name.ancestor() {
		return series{at: func(n int) string {
			if above := levelAbove(min(n, t.rows), t.rows); above > 0 {
				return keys.at((n-1)%above + 1)
			}
			return keys.at(2*t.rows + 1) // no row, so that walks up the tree end
		}}
	}
	return series{at: func(n int) string { return keys.at(referenced(t.seed, n, t.rows, referable(t.rows)) + 1) }}
}

// limit returns the most characters that a text column takes.
func (t traits) limit() int {
	if t.typ.Category == "S" && t.modifier > 4 {
		return t.modifier - 4
	}
	return math.MaxInt
}

func (t traits) text() series {
	at := word
	switch limit := t.limit(); {
	case t.name.email() && limit >= len(email(1)):
		at = email
	case t.name.url() && limit >= len(url(1)):
		at = url
	case t.name.prose():
		at = prose
	}
	return series{
		at:       func(n int) string { v := at(n); return strings.TrimSpace(v[:min(len(v), t.limit())]) },
		distinct: math.Pow(26, float64(min(t.limit(), 10))) >= float64(t.rows),
	}
}

func (t traits) numeric() bool { return t.typ.Category == "N" && !strings.HasPrefix(t.typ.Name, "reg") }

func (t traits) integer() bool { return strings.HasPrefix(t.typ.Name, "int") || t.typ.Name == "oid" }

// precision returns a numeric's digits in all and after the point; 0 digits means no limit.
func (t traits) precision() (digits, scale int) {
	if t.typ.Name != "numeric" || t.modifier < 4 {
		return 0, 0
	}
	return (t.modifier - 4) >> 16, ((t.modifier-4)&0x7ff ^ 0x400) - 0x400
}

func (t traits) number() series {
	key := t.name.key()
	whole := func(n int) int {
		if key {
			return n
		}
		return shuffle(t.seed, n)
	}
	digits, scale := t.precision()
	switch {
	case t.typ.Name == "int2":
		return series{at: func(n int) string { return strconv.Itoa((whole(n)-1)%30000 + 1) }, distinct: t.rows <= 30000}
	case digits > 0 && (scale < 0 || digits-scale < len(strconv.Itoa(t.rows+10000))):
		most := int(math.Pow10(min(digits, 9))) - 1
		return series{at: func(n int) string { return fmt.Sprintf("%de%d", (whole(n)-1)%most+1, -scale) }}
	case strings.HasPrefix(t.typ.Name, "float") && !key:
		// Exact in binary, and small enough for a latitude or a percentage.
		return distinct(func(n int) string { return strconv.FormatFloat(float64(whole(n))/128, 'f', -1, 64) })
	}
	return distinct(func(n int) string { return strconv.Itoa(whole(n)) })
}

// step returns the time between neighbouring rows, when they are spread over a period.
func (t traits) step(period time.Duration) time.Duration {
	return max(period/time.Duration(t.rows), time.Second).Truncate(time.Second)
}

// offsetWithin returns the column's offset within a period of that many seconds, such
// that a column named like a start comes before one named like an end.
func (t traits) offsetWithin(seconds int) int {
	switch {
	case t.name.start():
		return 0
	case t.name.end():
		return seconds * (50 + randomBelow(t.seed, 0, 40)) / 100
	}
	return seconds * (10 + randomBelow(t.seed, 0, 35)) / 100
}

// rowTime returns when row n was created. The lowest rows, which other tables refer
// to most, are the latest, so that filters on recent times find them.
func (t traits) rowTime(n int) time.Time {
	return time.Unix(t.cat.Clock.Now.Unix()-int64(n)*int64(t.step(364*day).Seconds()), 0).UTC()
}

func (t traits) timestamps() series {
	step := int64(t.step(364 * day).Seconds())
	origin := t.cat.Clock.Now.Unix() + int64(t.offsetWithin(int(step)))
	if t.name.expiry() { // all but the last twentieth are still to come
		origin, step = t.cat.Clock.Now.Add(60*day).Unix(), int64(t.step(63*day).Seconds())
	}
	return series{
		at:       func(n int) string { return t.formatTime(time.Unix(origin-int64(n)*step, 0).UTC()) },
		distinct: t.typ.Name != "date",
	}
}

// formatTime writes a time as the server does, so that keys compare as text.
func (t traits) formatTime(at time.Time) string {
	text := at.AppendFormat(make([]byte, 0, 32), time.RFC3339) // the layout that is quickest to write
	text[len(time.DateOnly)] = ' '
	switch t.typ.Name {
	case "date":
		return string(text[:len(time.DateOnly)])
	case "timestamp":
		return string(text[:len(time.DateTime)])
	}
	return string(append(text[:len(time.DateTime)], "+00"...))
}

func (t traits) json() series {
	if strings.HasPrefix(t.defaultText, "[") {
		return distinct(t.jsonArrays())
	}
	return distinct(jsonObject)
}

func jsonObject(n int) string {
	w := word(n)
	return `{"name": "` + w + `", "` + w + `": "` + strconv.Itoa(n) + `"}`
}

func (t traits) jsonArrays() func(n int) string {
	if t.name.labels() {
		return func(n int) string { return `["` + word(n) + `", "` + word(n+1) + `"]` }
	}
	return func(n int) string { return "[" + jsonObject(n) + "]" }
}

func (t traits) bits(n int) string {
	size := t.modifier
	if size <= 0 {
		size = 32
	}
	all := fmt.Sprintf("%0*b", size, n)
	return all[len(all)-size:]
}

func (t traits) vector(n int) string {
	parts := make([]string, max(t.modifier, 1))
	for i := range parts {
		parts[i] = strconv.Itoa(1 + randomBelow(uint64(i), n, 99))
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func (t traits) array() series {
	items := t.element().natural()
	if items.at == nil || t.element().typ.Name == "box" { // boxes are not separated by commas
		return series{at: func(n int) string { return sqltext.Array([]string{items.value(t.seed, n)}) }}
	}
	return series{at: func(n int) string { return sqltext.Array([]string{items.at(n), items.at(n + 1)}) }, distinct: items.distinct}
}

func (t traits) composite() series {
	fields := make([]series, len(t.typ.Fields))
	for i, oid := range t.typ.Fields {
		fields[i] = t.withType(oid, -1).natural()
	}
	return series{at: func(n int) string {
		parts := make([]string, len(fields))
		for i, field := range fields {
			if v := field.value(t.seed, n); v != Null {
				parts[i] = sqltext.Element(v)
			}
		}
		return "(" + strings.Join(parts, ",") + ")"
	}}
}

// ranges returns ranges that do not overlap, as far as the subtype has room.
func (t traits) ranges() series {
	sub := t.withType(t.typ.Element, -1)
	points := sub.natural()
	return series{at: func(n int) string {
		var text string
		switch {
		case sub.typ.Category == "N":
			text = fmt.Sprintf("[%d,%d)", 10*n, 10*n+5)
		case strings.HasPrefix(sub.typ.Name, "timestamp"):
			from := sub.rowTime(n)
			text = "[" + sub.formatTime(from) + "," + sub.formatTime(from.Add(max(sub.step(364*day)/2, time.Second))) + ")"
		default:
			point := sqltext.Element(points.value(t.seed, n))
			text = "[" + point + "," + point + "]"
		}
		if t.typ.Kind == "m" {
			return "{" + text + "}"
		}
		return text
	}}
}
