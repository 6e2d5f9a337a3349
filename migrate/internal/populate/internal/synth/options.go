package synth

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/planguard/planguard/planguard/pin"
	"github.com/planguard/planguard/planguard/sqltext"
)

// tier ranks the ways to fill a column, best first.
type tier int

const (
	tierNatural tier = iota
	tierShaped       // made to fit a pattern or a length; the first that fits is used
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
func (s shape) naturalOptions() []option {
	natural := s.natural()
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
func (s shape) alternatives(h hints) []option {
	var options []option
	switch {
	case s.typ.Kind == "e", s.typ.Name == "bool":
		return nil
	case s.typ.Category == "A":
		options = s.arrayOptions(h)
	case s.typ.Category == "S":
		options = s.textOptions(h)
	case s.numeric():
		options = s.numberOptions(h)
	case s.typ.Name == "date", strings.HasPrefix(s.typ.Name, "timestamp"):
		options = s.timeOptions(h)
	case s.typ.Name == "json", s.typ.Name == "jsonb":
		options = s.jsonOptions(h)
	default:
		options = s.otherOptions(h)
	}
	if s.initial != "" {
		options = append(options, fixed(tierLast, s.initial))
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

func (s shape) textOptions(h hints) []option {
	var options []option
	add := func(t tier, at func(int) string) {
		if utf8.RuneCountInString(at(s.span)) <= s.limit() {
			options = append(options, varying(t, s.keyed(series{at: at}).at))
		}
	}
	sizes := h.sizes(min(s.limit(), 2000))
	for _, pattern := range h.patterns {
		re := parsePattern(pattern)
		if re == nil {
			continue
		}
		shortest := utf8.RuneCountInString(spell(re, 1, 0, 0))
		add(tierShaped, func(n int) string { return spell(re, n, 24, 7) })
		for _, size := range append(slices.Clone(sizes), shortest+12, shortest+6, shortest+3, shortest) {
			add(tierShaped, func(n int) string { return spell(re, n, size-shortest, size) })
		}
	}
	for _, size := range sizes {
		add(tierShaped, func(n int) string { return (word(n) + digest(n, size))[:size] })
	}
	short := func(n int) string { return word(n)[:min(len(word(n)), s.limit())] }
	for _, text := range h.texts {
		if utf8.RuneCountInString(text) <= s.limit() {
			options = append(options, fixed(tierListed, text))
		}
	}
	if h.compared {
		add(tierRelated, short)
		add(tierRelated, func(n int) string { return "zz" + word(n) })
	}
	for _, text := range h.texts[:min(len(h.texts), 3)] {
		add(tierShaped, func(n int) string { return text + word(n) })
		add(tierShaped, func(n int) string { return word(n) + text })
		add(tierLast, func(n int) string { return word(n) + text + word(n) + text })
	}
	for _, size := range append(sizes, min(len(word(1)), s.limit())) {
		add(tierLast, func(n int) string { return strings.ToUpper(word(n) + digest(n, size))[:size] })
	}
	for _, at := range []func(int) string{short, strconv.Itoa, email, url, uuid, jsonObject} {
		add(tierLast, at)
	}
	add(tierLast, func(n int) string { return s.moment(n).Format(time.DateOnly) })
	return append(options, fixed(tierLast, "UTC"[:min(3, s.limit())]))
}

func (s shape) numberOptions(h hints) []option {
	var bounds []float64
	var options []option
	for _, text := range slices.Concat(h.numbers, h.texts) {
		if x, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(x) < 1e15 {
			bounds = appendNew(bounds, x)
		}
	}
	slices.Sort(bounds)
	digits, scale := s.precision()
	whole := s.integer() || digits > 0 && scale <= 0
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
				return format(low + width*float64(512+shuffle(s.seed, n)%15360)/16384)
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
			options = append(options, varying(tierRelated, func(n int) string { return strconv.Itoa(n + rank*s.span) }))
		}
	}
	for _, factor := range bounds {
		if h.remainder && factor > 1 {
			options = append(options, varying(tierShaped, func(n int) string { return format(factor * float64(n)) }))
		}
	}
	return append(options, fixed(tierLast, "0"), fixed(tierLast, "1"), fixed(tierLast, "2"))
}

func (s shape) timeOptions(h hints) []option {
	var bounds []int64
	var options []option
	for _, text := range h.texts {
		for _, layout := range []string{time.DateTime + "-07", time.DateTime, time.DateOnly} {
			if t, err := time.Parse(layout, text); err == nil {
				bounds = appendNew(bounds, t.Unix())
			}
		}
	}
	slices.Sort(bounds)
	now, year := pin.Now().Unix(), int64(364*day/time.Second)
	format := func(seconds int64) string { return s.formatTime(time.Unix(seconds, 0).UTC()) }
	period := func(t tier, from, to int64) {
		if from >= now && !s.name.expiry() {
			t = tierLast
		} else if from < now && now < to && !s.name.expiry() {
			to = now
		}
		step := max((to-from)/int64(s.span+1), 1)
		options = append(options, varying(t, func(n int) string { return format(to - 1 - int64(n)*step%(to-from)) }))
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
			options = append(options, varying(tierRelated, func(n int) string { return s.formatTime(s.moment(n).Add(gap)) }))
		}
	}
	for _, years := range []int{1, -30} {
		options = append(options, varying(tierLast, func(n int) string { return s.formatTime(s.moment(n).AddDate(years, 0, 2)) }))
	}
	options = append(options,
		varying(tierLast, func(n int) string { return s.formatTime(s.moment(n).Truncate(day)) }),
		varying(tierLast, func(n int) string { return s.formatTime(s.moment(n).Truncate(7 * day)) }),
		varying(tierLast, func(n int) string { t := s.moment(n).Truncate(day); return s.formatTime(t.AddDate(0, 0, 1-t.Day())) }))
	for _, bound := range bounds[:min(len(bounds), 50)] {
		options = append(options, fixed(tierLast, format(bound)))
	}
	return options
}

func (s shape) arrayOptions(h hints) []option {
	var options []option
	item := s.element()
	sizes := append(h.sizes(64), 1)
	for i, o := range append(item.naturalOptions(), item.alternatives(h)...) {
		lengths := sizes
		if i > 0 && o.tier != tierShaped {
			lengths = []int{1}
		}
		for _, length := range lengths {
			many := o
			many.tier = max(o.tier, tierShaped)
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
func (s shape) otherOptions(h hints) []option {
	var options []option
	for _, text := range h.texts {
		options = append(options, fixed(tierListed, text))
	}
	switch natural := s.natural(); {
	case s.typ.Name == "bytea":
		for _, size := range h.sizes(2000) {
			options = append(options, varying(tierShaped, func(n int) string { return `\x` + digest(n, 2*size) }))
		}
	case s.typ.Name == "interval":
		options = append(options, varying(tierShaped, func(n int) string { return strconv.Itoa(1+n%3599) + " seconds" }))
	case natural.at == nil:
		options = append(options, varying(tierLast, word), varying(tierLast, strconv.Itoa), fixed(tierLast, "pg_class"), fixed(tierLast, "simple"))
	case h.compared:
		options = append(options, varying(tierRelated, natural.at), varying(tierRelated, func(n int) string { return natural.at(n + 1) }))
	}
	return options
}
