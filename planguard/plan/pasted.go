package plan

import (
	"slices"
	"strconv"
	"strings"
)

const fence = "```"

// unfence gives a line of its own to each code fence that shares one with a
// plan, as when it is typed into a chat.
func unfence(lines []line) []line {
	out := make([]line, 0, len(lines))
	for _, l := range lines {
		bare := line{text: fence, no: l.no}
		if before, rest, found := strings.Cut(l.text, fence); found {
			rest = strings.TrimLeft(rest, "`")
			for _, language := range []string{"postgresql", "postgres", "pgsql", "psql", "sql", "text", "txt", "json", "yaml", "xml"} {
				rest = strings.TrimPrefix(rest, language)
			}
			if opens := strings.TrimSpace(strings.TrimRight(rest, "` ")); opens == header || opens == "[" || opens == "{" || startsPlan(opens) ||
				strings.HasPrefix(opens, "[{") || isDivider(opens) {
				out, l.text = append(out, bare), rest
				if strings.TrimSpace(before) == "" {
					l.text = before + rest
				}
			}
		}
		if text, closes := strings.CutSuffix(strings.TrimRight(l.text, " "), fence); closes && strings.Trim(text, "` \t") != "" {
			l.text = strings.TrimRight(text, "`")
			out = append(out, l, bare)
		} else {
			out = append(out, l)
		}
	}
	return out
}

// unnumber takes the numbers off each run of lines that is numbered 1., 2. and
// so on, and holds a plan.
func unnumber(lines []line) []line {
	for start := 0; start < len(lines); {
		first, _, _ := cutLineNumber(lines[start].text)
		var texts []string
		for _, l := range lines[start:] {
			n, text, ok := cutLineNumber(l.text)
			if !ok || n != first+len(texts) {
				break
			}
			texts = append(texts, text)
		}
		if slices.ContainsFunc(texts, func(text string) bool {
			// A step that a terminal broke in its width goes on as in "0) (actual time=".
			text = strings.TrimSpace(text)
			return isFragment(text) && !startsFigures(text) || len(texts) > 1 && isBareHeadline(text)
		}) {
			for i, text := range texts {
				lines[start+i].text = text
			}
		}
		start += max(len(texts), 1)
	}
	return lines
}

// cutLineNumber splits "12. text" or "12) text".
func cutLineNumber(text string) (n int, rest string, ok bool) {
	text = strings.TrimLeft(text, " \t")
	rest = strings.TrimLeft(text, "0123456789")
	if rest == text || !hasPrefixRune(rest, ".)") || len(rest) > 1 && !hasPrefixRune(rest[1:], " \t") {
		return 0, "", false
	}
	n, err := strconv.Atoi(text[:len(text)-len(rest)])
	return n, rest[min(2, len(rest)):], err == nil
}
