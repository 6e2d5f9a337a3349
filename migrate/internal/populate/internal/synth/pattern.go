package synth

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// likePattern turns a LIKE pattern into a regular expression.
func likePattern(like string) string {
	var b strings.Builder
	escaped := false
	for _, r := range like {
		switch {
		case escaped || r != '\\' && r != '%' && r != '_':
			b.WriteString(regexp.QuoteMeta(string(r)))
		case r == '%':
			b.WriteString(".*")
		case r == '_':
			b.WriteString(".")
		}
		escaped = !escaped && r == '\\'
	}
	return "^" + b.String() + "$"
}

// parsePattern reads as much of a PostgreSQL regular expression as Go knows.
// Look-around and word boundaries are left out.
func parsePattern(pattern string) *syntax.Regexp {
	var b strings.Builder
	skipping := 0 // depth of parentheses inside a look-around
	for i := 0; i < len(pattern); i++ {
		piece := pattern[i : i+1]
		if piece == `\` && i+1 < len(pattern) {
			piece = pattern[i : i+2]
			i++
		}
		rest := strings.TrimPrefix(strings.TrimPrefix(pattern[i:], "(?<"), "(?")
		switch {
		case piece == "(" && (skipping > 0 || strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, "!")):
			skipping++
		case piece == ")" && skipping > 0:
			skipping--
		case skipping == 0 && piece != `\m` && piece != `\M` && piece != `\y` && piece != `\Z`:
			b.WriteString(piece)
		}
	}
	re, err := syntax.Parse(b.String(), syntax.Perl)
	if err != nil {
		return nil
	}
	return re
}

// matchWriter writes one text that matches a regular expression. The digits of the
// row number decide the choices that the expression leaves, so that
// rows differ for as long as the expression has room.
type matchWriter struct {
	text  []rune
	rest  int    // what is left of the row number
	state uint64 // the choices so far
	spare int    // optional repetitions still to make
	each  int    // the most of them to make in one place
}

func matchingText(re *syntax.Regexp, n, spare, each int) string {
	s := matchWriter{rest: n, spare: spare, each: each}
	s.write(re)
	return string(s.text)
}

func (s *matchWriter) choose(among int) int {
	choice := (s.rest%among + randomBelow(s.state, len(s.text)+1, among)) % among
	s.rest, s.state = s.rest/among, s.state*31+uint64(choice)+1
	return choice
}

func (s *matchWriter) write(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		s.text = append(s.text, re.Rune...)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		s.text = append(s.text, 'a'+rune(s.choose(26)))
	case syntax.OpCharClass:
		if runes := plainRunes(re.Rune); len(runes) > 0 {
			s.text = append(s.text, runes[s.choose(len(runes))])
		}
	case syntax.OpAlternate:
		s.write(re.Sub[s.choose(len(re.Sub))])
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			s.write(sub)
		}
	case syntax.OpStar:
		s.repeat(re.Sub[0], 0, -1)
	case syntax.OpPlus:
		s.repeat(re.Sub[0], 1, -1)
	case syntax.OpQuest:
		s.repeat(re.Sub[0], 0, 1)
	case syntax.OpRepeat:
		s.repeat(re.Sub[0], re.Min, re.Max)
	}
}

func (s *matchWriter) repeat(re *syntax.Regexp, least, most int) {
	for i := 0; i < least || i != most && i < least+s.each && s.spare > 0 && re.Op != syntax.OpLiteral; i++ {
		if i >= least {
			s.spare--
		}
		s.write(re)
	}
}

// plainRunes returns the letters of one case and the digits that a character
// class holds, or failing that its first printable character.
func plainRunes(ranges []rune) []rune {
	within := func(from, to rune) (runes []rune) {
		for i := 0; i < len(ranges); i += 2 {
			for r := max(from, ranges[i]); r <= min(to, ranges[i+1]) && len(runes) < 26; r++ {
				runes = append(runes, r)
			}
		}
		return runes
	}
	letters := within('a', 'z')
	if len(letters) == 0 {
		letters = within('A', 'Z')
	}
	if runes := slices.Concat(letters, within('0', '9')); len(runes) > 0 {
		return runes
	}
	runes := within(' ', 0xd7ff)
	return runes[:min(len(runes), 1)]
}
