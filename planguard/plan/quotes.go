package plan

import (
	"encoding/json"
	"strings"
)

// unquote takes plans out of quotes: the cells of CSV files and csvlog, rows
// copied from a grid, and the messages of jsonlog.
func unquote(lines []line) ([]line, error) {
	out := make([]line, 0, len(lines))
	inGrid := false // the lines before were a plan's rows, so this one may be
	for i := 0; i < len(lines); i++ {
		l := lines[i]
		if l.kind != plain {
			out = append(out, l)
			if l.kind == verbatim && i+1 < len(lines) && lines[i+1].kind != verbatim && hasFigures(lines[:i+1]) {
				out = append(out, line{no: l.no, kind: boundary})
			}
			continue
		}
		if message, ok, err := jsonLogMessage(l); err != nil {
			return nil, err
		} else if ok {
			for text := range strings.SplitSeq(message, "\n") {
				out = append(out, line{text, l.no, verbatim})
			}
			out = append(out, line{no: l.no, kind: boundary})
			continue
		}
		if text, ok := gridRow(l.text, inGrid); ok {
			l.text, inGrid = text, true
		} else if at := cellStart(l.text, inGrid); at >= 0 {
			cell, err := quotedCell(lines[i:], at)
			if err != nil {
				return nil, err
			}
			i += len(cell) - 1
			out = append(out, cell...)
			if !inGrid || at > 0 {
				out = append(out, line{no: lines[i].no, kind: boundary})
			}
			continue
		} else if startsJSON(lines[i:]) {
			inGrid = false
		}
		out = append(out, l)
	}
	return out, nil
}

// hasFigures reports whether the log message that ends lines got as far as a
// text plan. One that did not may go on after a stray new line in its query.
func hasFigures(lines []line) bool {
	for i := len(lines) - 1; i >= 0 && lines[i].kind == verbatim; i-- {
		if isHeadlineWithFigures(lines[i].trimmed()) {
			return true
		}
	}
	return false
}

// jsonLogMessage returns the message of a jsonlog entry that auto_explain wrote.
func jsonLogMessage(l line) (message string, ok bool, err error) {
	if !strings.HasPrefix(l.text, "{") || !strings.Contains(l.text, ` plan:\n`) {
		return "", false, nil
	}
	var entry struct{ Message string }
	if err := json.Unmarshal([]byte(l.text), &entry); err != nil {
		return "", false, l.errorf("this log entry is cut off or damaged: %w", err)
	}
	first, _, _ := strings.Cut(entry.Message, "\n")
	_, ok = logHeadline(first)
	return entry.Message, ok, nil
}

// gridRow unquotes a line that is one row of a text plan. Grids differ in the
// quote they use and in whether they double it inside.
func gridRow(text string, inGrid bool) (string, bool) {
	text = strings.TrimRight(text, " ,;\t")
	if len(text) < 2 || !hasSuffixRune(text, `"'`) {
		return "", false
	}
	quote, body := text[len(text)-1:], text[:len(text)-1]
	body, opened := strings.CutPrefix(body, quote)
	trimmed := strings.TrimSpace(body)
	_, arrow := cutArrow(trimmed)
	switch {
	case !opened:
		// A selection that began inside the first cell, or inside each.
		return body, quote == `"` && strings.Count(body, quote)%2 == 0 && (inGrid || isHeadlineWithFigures(trimmed) && strings.HasSuffix(body, ")"))
	case !inGrid && trimmed != header && !arrow && !isHeadlineWithFigures(trimmed) && !isDetail(trimmed) && !isBareHeadline(trimmed):
		return "", false
	case cellStart(text, false) == 0 && !isHeadlineWithFigures(trimmed):
		return "", false
	case strings.Contains(strings.ReplaceAll(body, quote+quote, ""), quote):
		return body, true
	}
	return strings.ReplaceAll(body, quote+quote, quote), true
}

// cellStart returns where a quoted cell with a whole plan or log message opens, or -1.
func cellStart(text string, inGrid bool) int {
	for at := strings.IndexByte(text, '"'); at >= 0; {
		if rest := text[at+1:]; at == 0 || strings.IndexByte(",;\t", text[at-1]) >= 0 {
			opening := strings.TrimLeft(rest, "[{ ")
			switch {
			case opening != rest && rest[0] != ' ' && (opening == "" || strings.HasPrefix(opening, `""`)),
				strings.HasPrefix(rest, "<explain"), strings.HasPrefix(rest, "- Plan:"),
				strings.HasPrefix(rest, "duration: ") && strings.HasSuffix(rest, " plan:"),
				at == 0 && (isHeadlineWithFigures(rest) || inGrid && strings.HasPrefix(rest, "  ")):
				return at
			}
		}
		next := strings.IndexByte(text[at+1:], '"')
		if next < 0 {
			break
		}
		at += 1 + next
	}
	return -1
}

// quotedCell returns the lines of the cell whose quote is at lines[0].text[at].
func quotedCell(lines []line, at int) ([]line, error) {
	var cell []line
	for i, l := range lines {
		text := l.text
		if i == 0 {
			text = text[at+1:]
		}
		end := closingQuote(text)
		cell = append(cell, line{strings.ReplaceAll(text[:end], `""`, `"`), l.no, verbatim})
		if end < len(text) {
			return cell, nil
		}
	}
	return nil, lines[0].errorf("the quoted cell that starts here never ends; the plan is cut off")
}

// closingQuote returns the offset of the first quote that is not doubled, or len(text).
func closingQuote(text string) int {
	for i := 0; i < len(text); i++ {
		if text[i] != '"' {
			continue
		}
		if i+1 == len(text) || text[i+1] != '"' {
			return i
		}
		i++
	}
	return len(text)
}
