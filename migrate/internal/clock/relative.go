package clock

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planguard/planguard/migrate/internal/retext"
	"github.com/planguard/planguard/planguard/measure"
)

var (
	date         = regexp.MustCompile(`\b\d{4}-\d\d-\d\d`)
	relativeDate = regexp.MustCompile(`\{clock([+-]\d{1,7})\}`)
)

// Relative returns a profile that is the same wherever the clock stands. A date
// among its values becomes a number of days, as in "{clock-3} 09:30:00", unless
// constant says that the user wrote it, and partitions go by their places.
func (s State) Relative(p measure.Profile, constant func(date string) bool) measure.Profile {
	names := maps.Clone(s.Places)
	if names == nil {
		names = map[string]string{}
	}
	for _, value := range valuesOf(p) {
		for _, text := range date.FindAllString(value, -1) {
			if t, err := time.Parse(time.DateOnly, text); err == nil && !constant(text) {
				names[text] = fmt.Sprintf("{clock%+d}", (t.Unix()-s.Now.Truncate(day).Unix())/int64(day.Seconds()))
			}
		}
	}
	return rename(p, replacer(names).Replace)
}

// Absolute undoes [State.Relative], for the place where this clock stands.
func (s State) Absolute(p measure.Profile) measure.Profile {
	names := map[string]string{}
	for name, place := range s.Places {
		names[place] = name
	}
	places := replacer(names)
	return rename(p, func(text string) string {
		return relativeDate.ReplaceAllStringFunc(places.Replace(text), func(relative string) string {
			days, _ := strconv.Atoi(relativeDate.FindStringSubmatch(relative)[1]) // it has few digits
			return s.Now.AddDate(0, 0, days).Format(time.DateOnly)
		})
	})
}

func valuesOf(p measure.Profile) (texts []string) {
	for _, m := range p {
		for _, v := range m.Values {
			if v.Text != nil {
				texts = append(texts, *v.Text)
			}
		}
	}
	return texts
}

// replacer replaces each key with its value, and prefers the longer key.
func replacer(names map[string]string) *strings.Replacer {
	var pairs []string
	for _, name := range slices.SortedFunc(maps.Keys(names), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		pairs = append(pairs, name, names[name])
	}
	return strings.NewReplacer(pairs...)
}

// rename rewrites a profile's text. A plan's shape follows its tables' names.
func rename(p measure.Profile, f func(string) string) measure.Profile {
	renamed := retext.Map(p, f)
	for i, m := range renamed {
		if m.Plan != nil && m.Plan.Shape() != p[i].Plan.Shape() {
			m.Shape = m.Plan.Shape()
		}
	}
	return renamed
}
