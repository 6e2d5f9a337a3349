package recording

import (
	"slices"
	"strings"
)

func nesting(p piece) int {
	switch p.text {
	case "(", "[":
		return 1
	case ")", "]":
		return -1
	}
	return 0
}

// folded returns the shape with one item in each list whose length depends on the data.
func (s shape) folded() (out shape) {
	for i := 0; i < len(s); i++ {
		out = append(out, s[i])
		if i+1 == len(s) || nesting(s[i+1]) <= 0 {
			continue
		}
		switch strings.ToLower(s[i].text) {
		case "in", "array":
			end := s.closing(i + 1)
			out = append(append(out, s[i+1]), foldItems(s[i+2:end].folded())...)
			i = end - 1
		case "values":
			end := s.closing(i + 1)
			for end+2 < len(s) && s[end+1].text == "," && s[end+2].text == "(" {
				end = s.closing(end + 2)
			}
			out = append(out, foldRows(s[i+1:end+1].folded())...)
			i = end
		}
	}
	return out
}

// closing returns the index of the bracket that closes s[open].
func (s shape) closing(open int) int {
	depth := 0
	for i := open; i < len(s); i++ {
		if depth += nesting(s[i]); depth == 0 {
			return i
		}
	}
	return len(s) - 1
}

// items cuts a list at its commas.
func (s shape) items() (items []shape) {
	depth, start := 0, 0
	for i, p := range s {
		if depth += nesting(p); depth == 0 && p.text == "," {
			items, start = append(items, s[start:i]), i+1
		}
	}
	return append(items, s[start:])
}

// foldItems folds a list of like items. One of constants becomes one value, which is kept if it never varies.
func foldItems(list shape) shape {
	items := list.items()
	first := items[0].key()
	if len(items) == 1 || slices.ContainsFunc(items, func(item shape) bool { return item.key() != first }) {
		return list
	}
	if slices.ContainsFunc(list, piece.isParam) {
		for _, value := range items[0].values() {
			value.text = ""
		}
		return items[0]
	}
	if len(items[0]) == 1 && list[0].isValue() {
		list[0].text = list.sql()
		return items[0]
	}
	return list
}

// foldRows keeps one row, unless all are constants. Rows may differ in which columns are DEFAULT.
func foldRows(list shape) shape {
	if !slices.ContainsFunc(list, piece.isParam) {
		return list
	}
	row := slices.MinFunc(list.items(), func(a, b shape) int { return strings.Compare(a.key(), b.key()) })
	row[0].spaced = true
	return row
}
