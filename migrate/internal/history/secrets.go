package history

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// A value shorter than minSecret is no secret, and would match all over a
	// report. Neither is a number shorter than minNumber.
	minSecret, minNumber = 4, 6
	// A value shorter than minWithin is hidden only where it is a whole word.
	minWithin = 8
	// minPart is the length from which a part of a value is hidden, such as a prefix that was chosen for LIKE.
	minPart = 12
)

// Secrets are the values that ENVSUB puts into migrations.
type Secrets struct {
	values variables
	// parts holds where each run of minPart bytes occurs, and whole the shorter values, longest first.
	parts map[string][]place
	whole []string
}

// place is an offset in a variable's value.
type place struct {
	name   string
	offset int
}

// lowered, after a variable's name, stands for its value in lower case, as SQL folds a name.
const lowered = ",,"

// Secrets returns the values of the migrations' variables, but for those that are public.
func (h *History) Secrets(public func(value string) bool) Secrets {
	all := variables{}
	for _, m := range h.Migrations {
		maps.Copy(all, m.variables)
	}
	return all.secrets(public)
}

// commonValues are no secrets, and are words of any report.
var commonValues = []string{"public", "postgres", "planguard", "true", "false"}

func (v variables) secrets(public func(value string) bool) Secrets {
	s := Secrets{values: variables{}, parts: map[string][]place{}}
	for name, value := range v {
		if len(value) < minSecret || len(value) < minNumber && strings.Trim(value, "0123456789") == "" {
			continue
		}
		s.values[name+lowered] = strings.ToLower(value)
		if s.values[name] = value; value == s.values[name+lowered] {
			delete(s.values, name+lowered)
		}
	}
	maps.DeleteFunc(s.values, func(_, value string) bool { return slices.Contains(commonValues, value) || public(value) })
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		value := s.values[name]
		if len(value) < minPart {
			s.whole = append(s.whole, name)
		}
		for i := 0; i+minPart <= len(value); i++ {
			s.parts[value[i:i+minPart]] = append(s.parts[value[i:i+minPart]], place{name, i})
		}
	}
	slices.SortStableFunc(s.whole, func(a, b string) int { return cmp.Compare(len(s.values[b]), len(s.values[a])) })
	return s
}

// Any reports whether there is anything to hide.
func (s Secrets) Any() bool { return len(s.values) > 0 }

// Hide writes each value in text as a shell would name it: ${NAME}, ${NAME,,} in
// lower case, and ${NAME:4:20} for a part.
func (s Secrets) Hide(text string) string {
	var hidden strings.Builder
	for i := 0; i < len(text); {
		name, length := s.match(text, i)
		if length == 0 {
			name, length = text[i:i+1], 1
		}
		hidden.WriteString(name)
		i += length
	}
	return hidden.String()
}

// match returns the name and length of the longest secret that starts at text[i].
func (s Secrets) match(text string, i int) (name string, length int) {
	rest := text[i:]
	for _, p := range s.parts[rest[:min(minPart, len(rest))]] {
		value, n := s.values[p.name][p.offset:], minPart
		for n < len(value) && n < len(rest) && value[n] == rest[n] {
			n++
		}
		if n > length {
			name, length = fmt.Sprintf("${%s:%d:%d}", p.name, p.offset, n), n
			if n == len(s.values[p.name]) {
				name = "${" + p.name + "}"
			}
		}
	}
	if length > 0 {
		return name, length
	}
	inWord := func(at int) bool {
		return at >= 0 && at < len(text) && strings.IndexByte("abcdefghijklmnopqrstuvwxyz0123456789", text[at]|0x20) >= 0
	}
	for _, name := range s.whole {
		if value := s.values[name]; strings.HasPrefix(rest, value) && (len(value) >= minWithin || !inWord(i-1) && !inWord(i+len(value))) {
			return "${" + name + "}", len(value)
		}
	}
	return "", 0
}

var hiddenSecret = regexp.MustCompile(`\$\{(\w+(?:,,)?)(?::(\d{1,8}):(\d{1,8}))?\}`)

// Reveal undoes [Secrets.Hide], with the values that the variables have now.
func (s Secrets) Reveal(text string) string {
	return hiddenSecret.ReplaceAllStringFunc(text, func(hidden string) string {
		match := hiddenSecret.FindStringSubmatch(hidden)
		value, known := s.values[match[1]]
		if !known {
			return hidden
		} else if match[2] == "" {
			return value
		}
		offset, _ := strconv.Atoi(match[2]) // both have few digits
		length, _ := strconv.Atoi(match[3])
		return value[min(offset, len(value)):min(offset+length, len(value))]
	})
}
