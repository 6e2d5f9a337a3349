package synth

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/planguard/planguard/planguard/sqltext"
)

// tier ranks the ways to fill a column, best first.
type tier int

const (
	tierNatural tier = iota
	tierFitted       // made to fit a pattern or a length; the first that fits is used
	tierListed       // a constant, or the values between two; all that fit are used
	tierRelated      // in a fixed order with the other columns of the row
	tierNull
	tierLast // anything else that might do
)

// plenty is the weight of an option that has many values.
const plenty = 1000

// option is one way to fill a column.
type option struct {
	tier     tier
	at       func(n int) string
	constant bool
	weight   int // its share of the rows, among the options in use
}

func varying(t tier, at func(int) string) option { return option{tier: t, at: at, weight: plenty} }

func fixed(t tier, value string) option {
	return option{tier: t, at: func(int) string { return value }, constant: true, weight: 1}
}

// naturalOptions returns the one natural series, or an option for each label.
func (t traits) naturalOptions() []option {
	natural := t.natural()
	if natural.at != nil {
		return []option{varying(tierNatural, natural.at)}
	}
	var options []option
	for _, label := range natural.labels {
		options = append(options, fixed(tierListed, label))
	}
	return options
}

// alternatives returns what else might satisfy conditions with these hints.
func (t traits) alternatives(h hints) []option {
	var options []option
	switch {
	case t.typ.Kind == "e", t.typ.Name == "bool":
		return nil
	case t.typ.Category == "A":
		options = t.arrayOptions(h)
	case t.typ.Category == "S":
		options = t.textOptions(h)
	case t.numeric():
		options = t.numberOptions(h)
	case t.typ.Name == "date", strings.HasPrefix(t.typ.Name, "timestamp"):
		options = t.timeOptions(h)
	case t.typ.Name == "json", t.typ.Name == "jsonb":
		options = t.jsonOptions(h)
	default:
		options = t.otherOptions(h)
	}
	if t.defaultText != "" {
		options = append(options, fixed(tierLast, t.defaultText))
	}
	return options
}

// sizes returns the lengths that the hints may be asking for.
func (h hints) sizes(most int) []int {
	var sizes []int
	for _, offset := range []int{0, 1, -1} {
		for _, text := range h.numbers {
			if size, err := strconv.Atoi(text); err == nil && size+offset > 0 && size+offset <= most {
				sizes = appendNew(sizes, size+offset)
			}
		}
	}
	// The nearer to a natural length, the better.
	slices.SortStableFunc(sizes, func(a, b int) int { return max(a-12, 2*(12-a)) - max(b-12, 2*(12-b)) })
	return sizes
}

func (t traits) textOptions(h hints) []option {
	var options []option
	add := func(rank tier, at func(int) string) {
		if utf8.RuneCountInString(at(t.rows)) <= t.limit() {
			options = append(options, varying(rank, t.asReferences(series{at: at}).at))
		}
	}
	sizes := h.sizes(min(t.limit(), 2000))
	for _, pattern := range h.patterns {
		re := parsePattern(pattern)
		if re == nil {
			continue
		}
		shortest := utf8.RuneCountInString(matchingText(re, 1, 0, 0))
		add(tierFitted, func(n int) string { return matchingText(re, n, 24, 7) })
		for _, size := range append(slices.Clone(sizes), shortest+12, shortest+6, shortest+3, shortest) {
			add(tierFitted, func(n int) string { return matchingText(re, n, size-shortest, size) })
		}
	}
	for _, size := range sizes {
		add(tierFitted, func(n int) string { return (word(n) + hexDigits(n, size))[:size] })
	}
	short := func(n int) string { return word(n)[:min(len(word(n)), t.limit())] }
	for _, text := range h.texts {
		if utf8.RuneCountInString(text) <= t.limit() {
			options = append(options, fixed(tierListed, text))
		}
	}
	if h.compared {
		add(tierRelated, short)
		add(tierRelated, func(n int) string { return "zz" + word(n) })
	}
	for _, text := range h.texts[:min(len(h.texts), 3)] {
		add(tierFitted, func(n int) string { return text + word(n) })
		add(tierFitted, func(n int) string { return word(n) + text })
		add(tierLast, func(n int) string { return word(n) + text + word(n) + text })
	}
	for _, size := range append(sizes, min(len(word(1)), t.limit())) {
		add(tierLast, func(n int) string { return strings.ToUpper(word(n) + hexDigits(n, size))[:size] })
	}
	for _, at := range []func(int) string{short, strconv.Itoa, email, url, uuid, jsonObject} {
		add(tierLast, at)
	}
	add(tierLast, func(n int) string { return t.rowTime(n).Format(time.DateOnly) })
	return append(options, fixed(tierLast, "UTC"[:min(3, t.limit())]))
}

func (t traits) numberOptions(h hints) []option {
	var bounds []float64
	var options []option
	for _, text := range slices.Concat(h.numbers, h.texts) {
		if x, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(x) < 1e15 {
			bounds = appendNew(bounds, x)
		}
	}
	slices.Sort(bounds)
	digits, scale := t.precision()
	whole := t.integer() || digits > 0 && scale <= 0
	format := func(x float64) string {
		if whole {
			x = math.Floor(x)
		}
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	for i, low := range bounds {
		options = append(options, fixed(tierListed, format(low)))
		if i+1 == len(bounds) {
			break
		}
		width := bounds[i+1] - low
		if inside := int(math.Ceil(width)) - 1; whole && inside > 0 {
			o := varying(tierListed, func(n int) string { return format(low + float64(1+(n-1)%inside)) })
			o.weight = min(inside, plenty)
			options = append(options, o)
		} else if !whole {
			options = append(options, varying(tierListed, func(n int) string {
				return format(low + width*float64(512+shuffle(t.seed, n)%15360)/16384)
			}))
		}
	}
	if len(bounds) > 0 {
		for _, room := range []struct {
			tier tier
			size int
		}{{tierListed, math.MaxInt}, {tierLast, 9}} {
			options = append(options,
				varying(room.tier, func(n int) string { return format(bounds[len(bounds)-1] + float64(1+(n-1)%room.size)) }),
				varying(room.tier, func(n int) string { return format(bounds[0] - float64(1+(n-1)%room.size)) }))
		}
	}
	if h.compared {
		for _, rank := range []int{1, 2, 0, 3} {
			options = append(options, varying(tierRelated, func(n int) string { return strconv.Itoa(n + rank*t.rows) }))
		}
	}
	for _, factor := range bounds {
		if h.remainder && factor > 1 {
			options = append(options, varying(tierFitted, func(n int) string { return format(factor * float64(n)) }))
		}
	}
	return append(options, fixed(tierLast, "0"), fixed(tierLast, "1"), fixed(tierLast, "2"))
}

func (t traits) timeOptions(h hints) []option {
	var bounds []int64
	var options []option
	for _, text := range h.texts {
		for _, layout := range []string{time.DateTime + "-07", time.DateTime, time.DateOnly} {
			if bound, err := time.Parse(layout, text); err == nil {
				bounds = appendNew(bounds, bound.Unix())
			}
		}
	}
	slices.Sort(bounds)
	now, year := t.cat.Clock.Now.Unix(), int64(364*day/time.Second)
	format := func(seconds int64) string { return t.formatTime(time.Unix(seconds, 0).UTC()) }
	period := func(rank tier, from, to int64) {
		if from >= now && !t.name.expiry() {
			rank = tierLast
		} else if from < now && now < to && !t.name.expiry() {
			to = now
		}
		step := max((to-from)/int64(t.rows+1), 1)
		options = append(options, varying(rank, func(n int) string { return format(to - 1 - int64(n)*step%(to-from)) }))
	}
	for i := len(bounds) - 1; i > 0; i-- {
		period(tierListed, bounds[i-1], bounds[i])
	}
	if len(bounds) > 0 {
		period(tierListed, bounds[len(bounds)-1], bounds[len(bounds)-1]+year)
		period(tierListed, bounds[0]-year, bounds[0])
	}
	if h.compared {
		for _, gap := range []time.Duration{time.Hour, day, 0, -day, 2 * day, 40 * day, -40 * day} {
			options = append(options, varying(tierRelated, func(n int) string { return t.formatTime(t.rowTime(n).Add(gap)) }))
		}
	}
	for _, years := range []int{1, -30} {
		options = append(options, varying(tierLast, func(n int) string { return t.formatTime(t.rowTime(n).AddDate(years, 0, 2)) }))
	}
	options = append(options,
		varying(tierLast, func(n int) string { return t.formatTime(t.rowTime(n).Truncate(day)) }),
		varying(tierLast, func(n int) string { return t.formatTime(t.rowTime(n).Truncate(7 * day)) }),
		varying(tierLast, func(n int) string { d := t.rowTime(n).Truncate(day); return t.formatTime(d.AddDate(0, 0, 1-d.Day())) }))
	for _, bound := range bounds[:min(len(bounds), 50)] {
		options = append(options, fixed(tierLast, format(bound)))
	}
	return options
}

func (t traits) arrayOptions(h hints) []option {
	var options []option
	item := t.element()
	sizes := append(h.sizes(64), 1)
	for i, o := range append(item.naturalOptions(), item.alternatives(h)...) {
		lengths := sizes
		if i > 0 && o.tier != tierFitted {
			lengths = []int{1}
		}
		for _, length := range lengths {
			many := o
			many.tier = max(o.tier, tierFitted)
			many.at = func(n int) string {
				items := make([]string, length)
				for j := range items {
					items[j] = o.at(n + j)
				}
				return sqltext.Array(items)
			}
			options = append(options, many)
		}
	}
	return append(options, fixed(tierLast, sqltext.Array(h.texts)), fixed(tierLast, "{}"))
}

// otherOptions serves the types that have no options of their own, known or not.
func (t traits) otherOptions(h hints) []option {
	var options []option
	for _, text := range h.texts {
		options = append(options, fixed(tierListed, text))
	}
	switch natural := t.natural(); {
	case t.typ.Name == "bytea":
		for _, size := range h.sizes(2000) {
			options = append(options, varying(tierFitted, func(n int) string { return `\x` + hexDigits(n, 2*size) }))
		}
	case t.typ.Name == "interval":
		options = append(options, varying(tierFitted, func(n int) string { return strconv.Itoa(1+n%3599) + " seconds" }))
	case natural.at == nil:
		options = append(options, varying(tierLast, word), varying(tierLast, strconv.Itoa), fixed(tierLast, "pg_class"), fixed(tierLast, "simple"))
	case h.compared:
		options = append(options, varying(tierRelated, natural.at), varying(tierRelated, func(n int) string { return natural.at(n + 1) }))
	}
	return options
}
