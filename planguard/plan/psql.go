package plan

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// header is the name of EXPLAIN's one column.
const header = "QUERY PLAN"

const (
	bars      = "|│║"
	dashes    = "-─═"
	corners   = "+|┌┐└┘├┤┬┴┼╔╗╚╝╠╣╦╩╬╒╕╘╛╞╡╤╧╪╓╖╙╜╟╢╥╨╫"
	wrapMarks = ".…"
)

// A row is a line of a table without its borders and label. psql keeps a column
// on each side of the text for marks: "+" or "↵" where the value has a new
// line, and "." or "…" on both sides of a place where it wrapped one.
type row struct {
	line    line
	left    rune // 0 if there is no such column
	padded  bool // the text's last character is the right column
	quoted  bool // inside a cell of csvlog, so not in a table at all
	overrun bool // it reaches past the divider, as only a mark does at border 0
}

// unframe takes off what psql and other clients draw around a result: dividers,
// borders, the labels of \x records, and the marks for new and wrapped lines.
func unframe(lines []line) []line {
	var f frame
	out := lines[:0]
	var pending strings.Builder // the start of a wrapped line
	next := f.row(lines)
	for i := range lines {
		r, following := next, f.row(lines[i+1:])
		next = following
		text, wraps := r.withoutMark(following)
		if wraps || pending.Len() > 0 {
			if pending.Len() == 0 {
				out = append(out, r.line)
			}
			pending.WriteString(text)
			if !wraps {
				out[len(out)-1].text = pending.String()
				pending.Reset()
			}
			continue
		}
		r.line.text = text
		out = append(out, r.line)
	}
	return out
}

func (r row) withoutMark(next row) (text string, wraps bool) {
	if r.line.kind != plain || r.quoted {
		return r.line.text, false
	}
	end := strings.TrimRight(r.line.text, " ")
	mark, size := utf8.DecodeLastRuneInString(end)
	body := end[:len(end)-size]
	// A terminal may break a number or a time zone after its sign. psql would have drawn a margin.
	signed := !r.padded && next.left == 0 && hasPrefixRune(next.line.text, "0123456789") && hasSuffixRune(body, "0123456789e")
	switch {
	case mark == '↵', mark == '+' && endsValue(body) && !signed:
		return strings.TrimRight(body, " "), false
	case body != "" && next.line.no > 0 && strings.ContainsRune(wrapMarks, mark) && (next.left == mark || r.overrun && end == r.line.text):
		return body, true
	case r.padded:
		text = strings.TrimSuffix(r.line.text, " ")
	default:
		text = r.line.text
	}
	return text, next.left == ';' && text != "" // the old-ascii style's mark
}

// endsValue tells a line of a multi-line value from an expression that a
// terminal broke after a plus sign.
func endsValue(body string) bool {
	return strings.HasSuffix(body, "  ") || strings.Count(body, "(") <= strings.Count(body, ")") || strings.Count(body, "'")%2 == 1
}

// A frame is what is known of the drawn table that the current line is in.
type frame struct {
	indent       string // of the last divider
	width        int    // of the last divider, or of all its pieces if a terminal broke it
	afterDivider bool   // the previous line was a divider
	intactLines  int    // how many more lines are known to fit under the divider
	margin       bool   // those lines have a left column
	rightBar     bool   // they end in a bar, as in DBeaver
	records      bool   // inside \x records
	divided      bool   // a bar divides their labels from their text
	logged       bool   // inside a message of auto_explain
	quoted       bool   // inside such a message in csvlog
	wrapped      bool   // the previous line ended in a wrap mark
}

// row takes the borders off lines[0], and returns the zero row if there is none.
func (f *frame) row(lines []line) row {
	if len(lines) == 0 {
		return row{}
	}
	r := row{line: lines[0]}
	if r.quoted = f.quoted; r.quoted {
		f.quoted = closingQuote(r.line.text) == len(r.line.text)
		return r
	}
	if f.logged && strings.HasPrefix(r.line.text, "\t") {
		r.line.kind = verbatim
		return r
	}
	trimmed := r.line.trimmed()
	_, f.logged = logHeadline(trimmed)
	f.quoted = f.logged && strings.Contains(trimmed, `,"duration: `)
	if isDivider(trimmed) {
		return f.divider(lines)
	}
	afterMark := f.wrapped
	f.afterDivider, f.wrapped = false, hasSuffixRune(trimmed, wrapMarks) && !splitsRange(lines)
	if hasPrefixRune(trimmed, bars) && hasSuffixRune(trimmed, bars) && width(trimmed) > 3 {
		r.line.text, r.padded = dropLast(dropFirst(trimmed)), true
		f.intactLines = 0
		if !f.cutLabel(&r, strings.TrimPrefix(r.line.text, " ")) {
			r.cutLeft()
		}
		return r
	}
	if f.cutLabel(&r, strings.TrimPrefix(r.line.text, f.indent)) {
		return r
	}
	if strings.TrimRight(trimmed, " |") == header {
		f.rightBar, r.line.text = strings.HasSuffix(trimmed, "|"), header
		return r
	}
	if f.rightBar = f.rightBar && strings.HasSuffix(trimmed, "|"); f.rightBar {
		r.line.text = strings.TrimRight(r.line.text, " |")
	} else if f.intactLines > 0 {
		f.intactLines--
		r.line.text = strings.TrimPrefix(r.line.text, f.indent)
		w := width(r.line.text)
		r.overrun, r.padded = !f.margin && w == f.width+1, f.margin && w == f.width || w == f.width+1
		if f.margin {
			r.cutLeft()
		}
	} else if afterMark && f.width == 0 && hasPrefixRune(r.line.text, wrapMarks) {
		r.cutLeft() // psql -t draws no divider
	}
	return r
}

var rangeStart, rangeEnd = regexp.MustCompile(`(cost|time)=\d+\.\d+\.$`), regexp.MustCompile(`^\.\d+\.\d`)

// splitsRange reports whether a terminal broke the first line between the dots
// of "0.02..0.07", which then look like psql's marks.
func splitsRange(lines []line) bool {
	return len(lines) > 1 && rangeEnd.MatchString(lines[1].text) && rangeStart.MatchString(lines[0].text)
}

func (r *row) cutLeft() {
	if hasPrefixRune(r.line.text, " "+wrapMarks) {
		r.left, _ = utf8.DecodeRuneInString(r.line.text)
		r.line.text = dropFirst(r.line.text)
	}
}

// cutLabel takes the label, or the blank below it, off a line of a \x record.
func (f *frame) cutLabel(r *row, text string) bool {
	rest, labelled := strings.CutPrefix(text, header)
	switch {
	case labelled && strings.Trim(rest, " |,;") == "":
		return false
	case labelled && hasPrefixRune(rest, "|,"): // unaligned, or CSV
		r.line.text, f.records = rest[1:], false
		return true
	case labelled && hasPrefixRune(strings.TrimPrefix(rest, " "), bars):
		f.records, f.divided = true, true
	case labelled && !f.records && !startsPlan(strings.TrimSpace(rest)):
		return false
	case labelled:
		f.records, f.divided = true, false
	default:
		var blank bool
		if rest, blank = strings.CutPrefix(text, strings.Repeat(" ", len(header))); !blank || !f.records {
			f.records = false
			return false
		}
	}
	separator := ' '
	if f.divided {
		separator, _ = utf8.DecodeRuneInString(strings.TrimPrefix(rest, " "))
		rest = dropFirst(dropFirst(rest))
	}
	r.line.text = rest
	r.cutLeft()
	if separator == ';' {
		r.left = separator
	}
	return true
}

func (f *frame) divider(lines []line) row {
	l := lines[0]
	trimmed := l.trimmed()
	if f.records || strings.Contains(trimmed, "RECORD") || strings.HasPrefix(trimmed, "*") {
		f.indent = l.margin()
		return row{line: line{no: l.no}} // records are lines of one plan
	}
	if !f.afterDivider {
		f.width, f.indent = 0, l.margin()
	}
	f.width += width(trimmed)
	f.intactLines, f.margin = 0, true
	if !f.afterDivider {
		f.findMargin(lines[1:])
	}
	f.afterDivider = true
	return row{line: line{no: l.no, kind: divider}}
}

// findMargin finds out whether the lines under a divider are as psql left them. If a
// terminal broke them, their first column is text and not a margin.
func (f *frame) findMargin(lines []line) {
	for i, l := range lines {
		text := strings.TrimPrefix(l.text, f.indent)
		if _, footer := rowCount(l.trimmed()); footer || text == "" || strings.HasPrefix(text, "```") || isDivider(l.trimmed()) {
			return
		}
		margin := hasPrefixRune(text, " "+wrapMarks)
		if i == 0 {
			f.margin = margin
		}
		if f.margin && !margin {
			f.intactLines = 0
			return
		}
		f.intactLines++
	}
}

func isDivider(text string) bool {
	if strings.HasPrefix(text, "* Record ") {
		return true
	}
	if !hasPrefixRune(text, dashes+corners) {
		return false
	}
	if before, after, ok := strings.Cut(text, "[ RECORD "); ok {
		text = before + "---" + strings.TrimLeft(after, "0123456789 ]"+bars)
	}
	drawn := 0
	for _, r := range text {
		if strings.ContainsRune(dashes, r) {
			drawn++
		} else if !strings.ContainsRune(corners+" :", r) {
			return false
		}
	}
	return drawn >= 3
}

// rowCount recognises psql's footer, "(3 rows)", in any language.
func rowCount(text string) (int, bool) {
	if len(text) < 4 || len(text) > 30 || text[0] != '(' || text[len(text)-1] != ')' {
		return 0, false
	}
	n, word := 0, text[1:len(text)-1]
	for word != "" && '0' <= word[0] && word[0] <= '9' && n < 1e8 {
		n, word = n*10+int(word[0]-'0'), word[1:]
	}
	return n, n > 0 && word != "" && !strings.ContainsAny(word, "0123456789()=<>+*/:'")
}

func width(text string) int { return utf8.RuneCountInString(text) }

func hasPrefixRune(text, set string) bool {
	r, size := utf8.DecodeRuneInString(text)
	return size > 0 && strings.ContainsRune(set, r)
}

func hasSuffixRune(text, set string) bool {
	r, size := utf8.DecodeLastRuneInString(text)
	return size > 0 && strings.ContainsRune(set, r)
}

func dropFirst(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return text[size:]
}

func dropLast(text string) string {
	_, size := utf8.DecodeLastRuneInString(text)
	return text[:len(text)-size]
}
