package gosource

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/planguard/sqltext"
)

// A name must outlast edits to the statement and to the lines around it, so that
// an edit is judged against the lock. It is therefore made of as little as tells
// a statement from its neighbours.

// nameVariants gives each variant the suffix that will follow the site's name.
func (s *Site) nameVariants(drafts []draft) {
	if len(drafts) == 0 {
		return
	}
	s.subject, s.key = Describe(drafts[0].SQL)
	// What every variant has on is no option.
	shared := slices.DeleteFunc(slices.Clone(drafts[0].labels), func(label string) bool {
		return slices.ContainsFunc(drafts, func(d draft) bool { return !slices.Contains(d.labels, label) })
	})
	names := make([]string, len(drafts))
	for i, d := range drafts {
		for _, label := range d.labels {
			if !slices.Contains(shared, label) {
				names[i] += "+" + label
			}
		}
	}
	tellApart(names, func(i int) (string, string) { return Describe(drafts[i].SQL) })

	// Variants that differ only in their constants are the first to go.
	var fresh, alike []Variant
	seen := map[string]bool{}
	for i, d := range drafts {
		d.Name = names[i]
		if len(drafts) <= maxVariants {
			fresh = append(fresh, d.Variant)
		} else if shape := sqltext.MaskConstants(d.SQL); seen[shape] {
			alike = append(alike, d.Variant)
		} else {
			fresh, seen[shape] = append(fresh, d.Variant), true
		}
	}
	s.Variants = append(fresh, alike...)[:min(len(drafts), maxVariants)]
}

// nameSites names sites, which are sorted by file.
func nameSites(sites []*Site) {
	names := make([]string, len(sites))
	for i, s := range sites {
		names[i] = s.File + "#" + s.Func
	}
	tellApart(names, func(i int) (string, string) { return cmp.Or(sites[i].subject, "unread"), sites[i].key })
	for i, s := range sites {
		s.Name = names[i][len(s.File)+1:]
		for j := range s.Variants {
			s.Variants[j].Name = s.Name + s.Variants[j].Name
		}
	}
}

// tellApart adds to equal names their statement's subject, then its key, then a number.
func tellApart(names []string, about func(i int) (subject, key string)) {
	for round := range 3 {
		groups := map[string][]int{}
		for i, name := range names {
			groups[name] = append(groups[name], i)
		}
		for _, group := range groups {
			if len(group) == 1 {
				continue
			}
			var keys []string
			for _, i := range group {
				_, key := about(i)
				keys = append(keys, key)
			}
			for n, i := range group {
				switch subject, key := about(i); {
				case round == 0:
					names[i] += ":" + subject
				case round == 1 && key != "" && slices.ContainsFunc(keys, func(other string) bool { return other != key }):
					names[i] += "-by-" + key
				case round == 2 && n > 0:
					names[i] += "-" + strconv.Itoa(n+1)
				}
			}
		}
	}
}

// Describe returns a statement's verb and first table, as in "update-orders", and the first column that it searches.
func Describe(sql string) (subject, key string) {
	tokens, _ := sqltext.Code(sql)
	nameAt := func(i int) string {
		for i < len(tokens) && (tokens[i].Text == "(" || tokens[i].Word() == "only" || tokens[i].Word() == "not") {
			i++
		}
		for i+2 < len(tokens) && tokens[i+1].Text == "." {
			i += 2
		}
		if i >= len(tokens) || tokens[i].Word() == "select" {
			return ""
		}
		return word(tokens[i].Word())
	}
	table := ""
	for i, t := range tokens {
		switch t.Word() {
		case "from", "into", "update":
			table = cmp.Or(table, nameAt(i+1))
		case "where":
			key = cmp.Or(key, nameAt(i+1))
		}
	}
	return strings.TrimSuffix(word(firstWord(sql))+"-"+table, "-"), key
}
