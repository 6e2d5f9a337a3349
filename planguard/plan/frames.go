package plan

import (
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
	line
	left    rune // 0 if there is no such column
	padded  bool // the text's last character is the right column
	quoted  bool // inside a cell of csvlog, so not in a table at all
	overrun bool // it reaches past the rule, as only a mark does at border 0
}

// unframe takes off what psql and its kin draw around a result: rules, borders,
// the labels of \x records, and the marks for new and wrapped lines.
func unframe(lines []line) []line {
	var t table
	out := lines[:0]
	var pending strings.Builder // the start of a wrapped line
	next := t.row(lines)
	for i := range lines {
		r, following := next, t.row(lines[i+1:])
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
		r.text = text
		out = append(out, r.line)
	}
	return out
}

func (r row) withoutMark(next row) (text string, wraps bool) {
	if r.kind != plain || r.quoted {
		return r.text, false
	}
	end := strings.TrimRight(r.text, " ")
	mark, size := utf8.DecodeLastRuneInString(end)
	body := end[:len(end)-size]
	switch {
	case mark == '↵', mark == '+' && endsValue(body):
		return strings.TrimRight(body, " "), false
	case body != "" && next.no > 0 && strings.ContainsRune(wrapMarks, mark) && (next.left == mark || r.overrun && end == r.text):
		return body, true
	case r.padded:
		text = strings.TrimSuffix(r.text, " ")
	default:
		text = r.text
	}
	return text, next.left == ';' && text != "" // the old-ascii style's mark
}

// endsValue tells a line of a multi-line value from an expression that a
// terminal broke after a plus sign.
func endsValue(body string) bool {
	return strings.HasSuffix(body, "  ") || strings.Count(body, "(") <= strings.Count(body, ")") || strings.Count(body, "'")%2 == 1
}

// A table is what is known of the one that the current line is in.
type table struct {
	indent   string // of the last rule
	width    int    // of the last rule, or of all its pieces if a terminal broke it
	ruled    bool   // the previous line was a rule
	regular  int    // how many more lines are known to fit under the rule
	margin   bool   // those lines have a left column
	rightBar bool   // they end in a bar, as in DBeaver
	records  bool   // inside \x records
	divided  bool   // a bar divides their labels from their text
	logged   bool   // inside a message of auto_explain
	quoted   bool   // inside such a message in csvlog
	wrapped  bool   // the previous line ended in a wrap mark
}

// row takes the borders off lines[0], and returns the zero row if there is none.
func (t *table) row(lines []line) row {
	if len(lines) == 0 {
		return row{}
	}
	r := row{line: lines[0]}
	if r.quoted = t.quoted; r.quoted {
		t.quoted = closingQuote(r.text) == len(r.text)
		return r
	}
	if t.logged && strings.HasPrefix(r.text, "\t") {
		r.kind = verbatim
		return r
	}
	trimmed := r.trimmed()
	_, t.logged = logHeadline(trimmed)
	t.quoted = t.logged && strings.Contains(trimmed, `,"duration: `)
	if isRule(trimmed) {
		return t.rule(lines)
	}
	afterMark := t.wrapped
	t.ruled, t.wrapped = false, hasSuffixRune(trimmed, wrapMarks)
	if hasPrefixRune(trimmed, bars) && hasSuffixRune(trimmed, bars) && width(trimmed) > 3 {
		r.text, r.padded = dropLast(dropFirst(trimmed)), true
		t.regular = 0
		if !t.cutLabel(&r, strings.TrimPrefix(r.text, " ")) {
			r.cutLeft()
		}
		return r
	}
	if t.cutLabel(&r, strings.TrimPrefix(r.text, t.indent)) {
		return r
	}
	if strings.TrimRight(trimmed, " |") == header {
		t.rightBar, r.text = strings.HasSuffix(trimmed, "|"), header
		return r
	}
	if t.rightBar = t.rightBar && strings.HasSuffix(trimmed, "|"); t.rightBar {
		r.text = strings.TrimRight(r.text, " |")
	} else if t.regular > 0 {
		t.regular--
		r.text = strings.TrimPrefix(r.text, t.indent)
		w := width(r.text)
		r.overrun, r.padded = !t.margin && w == t.width+1, t.margin && w == t.width || w == t.width+1
		if t.margin {
			r.cutLeft()
		}
	} else if afterMark && t.width == 0 && hasPrefixRune(r.text, wrapMarks) {
		r.cutLeft() // psql -t draws no rule
	}
	return r
}

func (r *row) cutLeft() {
	if hasPrefixRune(r.text, " "+wrapMarks) {
		r.left, _ = utf8.DecodeRuneInString(r.text)
		r.text = dropFirst(r.text)
	}
}

// cutLabel takes the label, or the blank below it, off a line of a \x record.
func (t *table) cutLabel(r *row, text string) bool {
	rest, labelled := strings.CutPrefix(text, header)
	switch {
	case labelled && strings.Trim(rest, " |,;") == "":
		return false
	case labelled && hasPrefixRune(rest, "|,"): // unaligned, or CSV
		r.text, t.records = rest[1:], false
		return true
	case labelled && hasPrefixRune(strings.TrimPrefix(rest, " "), bars):
		t.records, t.divided = true, true
	case labelled && !t.records && !startsPlan(strings.TrimSpace(rest)):
		return false
	case labelled:
		t.records, t.divided = true, false
	default:
		var blank bool
		if rest, blank = strings.CutPrefix(text, strings.Repeat(" ", len(header))); !blank || !t.records {
			t.records = false
			return false
		}
	}
	separator := ' '
	if t.divided {
		separator, _ = utf8.DecodeRuneInString(strings.TrimPrefix(rest, " "))
		rest = dropFirst(dropFirst(rest))
	}
	r.text = rest
	r.cutLeft()
	if separator == ';' {
		r.left = separator
	}
	return true
}

func (t *table) rule(lines []line) row {
	l := lines[0]
	trimmed := l.trimmed()
	if t.records || strings.Contains(trimmed, "RECORD") || strings.HasPrefix(trimmed, "*") {
		t.indent = l.margin()
		return row{line: line{no: l.no}} // records are lines of one plan
	}
	if !t.ruled {
		t.width, t.indent = 0, l.margin()
	}
	t.width += width(trimmed)
	t.regular, t.margin = 0, true
	if !t.ruled {
		t.measure(lines[1:])
	}
	t.ruled = true
	return row{line: line{no: l.no, kind: rule}}
}

// measure finds out whether the lines under a rule are as psql left them. If a
// terminal broke them, their first column is text and not a margin.
func (t *table) measure(lines []line) {
	for i, l := range lines {
		text := strings.TrimPrefix(l.text, t.indent)
		if _, footer := rowCount(l.trimmed()); footer || text == "" || strings.HasPrefix(text, "```") || isRule(l.trimmed()) {
			return
		}
		margin := hasPrefixRune(text, " "+wrapMarks)
		if i == 0 {
			t.margin = margin
		}
		if t.margin && !margin {
			t.regular = 0
			return
		}
		t.regular++
	}
}

func isRule(text string) bool {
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
