package reports

import (
	"html"
	"regexp"
	"strings"
	"unicode"
)

// GitHub finds mentions, issue numbers, links and emoji after it has rendered
// Markdown, so a backslash does not stop them. Only code is left alone. So all
// of the user's text goes into code, but for words that can mean nothing else.

// maxProse bounds a sentence, so that no single one can use up a report's room.
const maxProse = 600

// harmless matches a word or a number, with ordinary punctuation around it.
var harmless = regexp.MustCompile(`^[("']*(\pL+(['-]\pL+)*|[+-]?\d+([.,]\d+)*[×%]?|[→·…])[)"',.;:]*$`)

// listMarker matches what would start a numbered list.
var listMarker = regexp.MustCompile(`^\d+[.)]$`)

// prose quotes a sentence for one line of Markdown.
func prose(s string) string {
	var out, run []string
	flush := func() {
		if len(run) == 0 {
			return
		}
		start, text, stop := cutPunctuation(strings.Join(run, " "))
		out, run = append(out, start+code(text)+stop), nil
	}
	words := strings.Fields(clip(oneLine(s), maxProse))
	expressionEnd := 0
	for i, word := range words {
		if i >= expressionEnd {
			expressionEnd = i + expression(words[i:])
		}
		if i < expressionEnd || !harmless.MatchString(word) || i == 0 && listMarker.MatchString(word) {
			run = append(run, word)
			continue
		}
		flush()
		out = append(out, word)
	}
	flush()
	return strings.Join(out, " ")
}

var sqlString = regexp.MustCompile(`'[^']*'`)

// cutPunctuation parts some code from the sentence's stop, and from the sentence's brackets, which have no pair in it.
func cutPunctuation(s string) (start, text, stop string) {
	text = s
	if last := len(text) - 1; last > 0 && strings.ContainsRune(",.:", rune(text[last])) {
		text = text[:last]
	}
	bare := sqlString.ReplaceAllString(text, "")
	for extra := strings.Count(bare, ")") - strings.Count(bare, "("); extra > 0 && len(text) > 1 && strings.HasSuffix(text, ")"); extra-- {
		text = text[:len(text)-1]
	}
	stop = s[len(text):]
	if rest, ok := strings.CutPrefix(text, "("); ok && rest != "" && !strings.ContainsAny(rest, "()…") {
		start, text = "(", rest
	}
	return start, text, stop
}

// sqlOperator matches a word that only an expression holds.
var sqlOperator = regexp.MustCompile(`^([-+*/<>=~!@#%^&|?]+|IS|AND|OR|NOT)$|::|^[^(]*\w\(`)

// expression returns how many of the first words make up an SQL expression in
// brackets, or 0. One that was cut short ends at the cut.
func expression(words []string) int {
	if !strings.Contains(words[0], "(") {
		return 0
	}
	depth, quoted, isSQL := 0, false, false
	for i, word := range words {
		if word == "→" && !quoted {
			return 0
		}
		isSQL = isSQL || sqlOperator.MatchString(word)
		previous := ' '
		for _, c := range word {
			switch {
			case c == '\'' && (quoted || !unicode.IsLetter(previous)):
				quoted = !quoted
			case c == '(' && !quoted:
				depth++
			case c == ')' && !quoted:
				depth--
			}
			previous = c
		}
		if depth <= 0 || previous == '…' {
			if isSQL {
				return i + 1
			}
			break
		}
	}
	return 0
}

// ticks returns at least n backticks, and more than s holds in a row.
func ticks(s string, n int) string {
	run := 0
	for _, c := range []byte(s) {
		if run++; c != '`' {
			run = 0
		}
		n = max(n, run+1)
	}
	return strings.Repeat("`", n)
}

// code quotes s as a code span.
func code(s string) string {
	if s = clip(oneLine(s), maxProse); strings.TrimSpace(s) == "" {
		return ""
	}
	delimiter := ticks(s, 1)
	if len(delimiter) > 1 {
		s = " " + s + " "
	}
	return delimiter + s + delimiter
}

// fenced quotes s as a code block, which must start a line that is not indented.
func fenced(language, s string) string {
	s = strings.TrimRight(Clean(s), "\n")
	fence := ticks(s, 3)
	return fence + language + "\n" + s + "\n" + fence + "\n\n"
}

// htmlCode quotes s inside an HTML element, where Markdown is not read.
func htmlCode(s string) string {
	return "<code>" + html.EscapeString(clip(oneLine(s), maxProse)) + "</code>"
}

// tableRow joins quoted cells. A bar ends a cell even inside a code span.
func tableRow(cells ...string) string {
	var b strings.Builder
	for _, cell := range cells {
		b.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	return b.String() + "|\n"
}
