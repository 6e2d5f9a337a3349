package reports

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/planguard/planguard/planguard"
)

const (
	// maxLabel is the widest label that pushes its neighbours' text to the right.
	maxLabel = 32
	indent   = "  "
)

// A printer lays out plain text. Whatever it is given, it cleans.
type printer struct {
	*view
	out   io.StringWriter
	color bool
}

// paint cleans s, which must fit one line, and colours it.
func (p *printer) paint(t tone, s string) string {
	s = oneLine(s)
	if !p.color || t == plain || s == "" {
		return s
	}
	code := map[tone]string{bad: "1;31", warn: "33", good: "32", quiet: "2", loud: "1"}[t]
	return "\x1b[" + code + "m" + s + "\x1b[0m"
}

// line writes parts that are clean already.
func (p *printer) line(parts ...string) {
	_, _ = p.out.WriteString(strings.TrimRight(strings.Join(parts, ""), " ") + "\n")
}

// hang writes text after a clean prefix, with its further lines that far in.
func (p *printer) hang(prefix string, width int, text string) {
	for line := range strings.SplitSeq(strings.TrimRight(Clean(text), "\n"), "\n") {
		p.line(prefix, line)
		prefix = strings.Repeat(" ", width)
	}
}

func pad(s string, width int) string {
	return strings.Repeat(" ", max(0, width-utf8.RuneCountInString(oneLine(s))))
}

// rows writes labels and texts in two columns.
func (p *printer) rows(rows []row) {
	width := 0
	for _, r := range rows {
		if n := utf8.RuneCountInString(oneLine(r.label)); n <= maxLabel {
			width = max(width, n)
		}
	}
	for _, r := range rows {
		if r.label == "" {
			p.hang(indent, len(indent), r.text)
			continue
		}
		p.hang(indent+p.paint(r.tone, r.label)+pad(r.label, width)+indent, width+2*len(indent), r.text)
	}
}

// blames writes a query's culprits, with the statements of those that still count or were just accepted.
func (p *printer) blames(q *planguard.QueryResult) {
	for _, b := range q.Blame {
		quoted := b.Open() || q.Accepted && b.HealedBy == 0 || p.Verbose
		t := warn
		if b.Open() {
			t = bad
		}
		p.line(indent, p.paint(t, p.blame(b)))
		if sql := statement(b); sql != "" && quoted {
			deep := strings.Repeat(indent, 3)
			p.hang(deep, len(deep), sql)
		}
		if b.Effect != "" && quoted {
			p.line(indent, oneLine(b.Effect))
		}
	}
}

// plainly returns what write writes, without colour, for formats that embed text.
func (v *view) plainly(write func(*printer)) string {
	var b strings.Builder
	write(&printer{view: v, out: &b})
	return b.String()
}
