package query

import (
	"iter"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/sqltext"
)

// section is the part of a file that belongs to one query.
type section struct {
	header *header         // nil for what precedes the first name
	tokens []sqltext.Token // from the header on
	above  []sqltext.Token // the comments directly above the header
	adrift []sqltext.Token // comments that touch no query
}

// header is a "-- name:" comment.
type header struct {
	name   string
	suffix bool // has sqlc's ":one" or the like, which no prose has
}

// labelled returns what follows "label:" at the start of a comment's text.
func labelled(text, label string) (string, bool) {
	word, rest, found := strings.Cut(text, ":")
	return strings.TrimSpace(rest), found && strings.EqualFold(strings.TrimSpace(word), label)
}

// commentText returns a comment without its markers.
func commentText(comment string) string {
	if strings.HasPrefix(comment, "/*") {
		comment, _, _ = strings.Cut(comment[2:], "*/")
		return strings.TrimLeft(comment, "*")
	}
	return strings.TrimLeft(comment, "-")
}

// parseHeader returns nil for a comment that does not name a query, such as
// "-- name: the customer's full name".
func parseHeader(comment string) *header {
	rest, ok := labelled(commentText(comment), "name")
	if !ok {
		return nil
	}
	name, command, _ := strings.Cut(rest, ":")
	h := &header{name: strings.TrimSpace(name)}
	if words := strings.Fields(strings.ToLower(command)); len(words) > 0 {
		h.suffix = slices.ContainsFunc([]string{"one", "many", "exec", "batch", "copyfrom"}, func(prefix string) bool {
			return strings.HasPrefix(words[0], prefix)
		})
	}
	if !h.suffix && len(strings.Fields(h.name)) != 1 {
		return nil
	}
	return h
}

// headerLines returns the offsets of the lines that look like a header, inside
// quotes or not.
func headerLines(text string) []int {
	var offsets []int
	offset := 0
	for line := range strings.Lines(text) {
		if s := strings.TrimSpace(line); (strings.HasPrefix(s, "--") || strings.HasPrefix(s, "/*")) && parseHeader(s) != nil {
			offsets = append(offsets, offset)
		}
		offset += len(line)
	}
	return offsets
}

// HasNames reports whether text has a line that names a query.
func HasNames(text string) bool { return len(headerLines(text)) > 0 }

// maxUnclosed is how many times one file is searched in vain for the end of a
// quote. It keeps a file full of them from taking quadratic time.
const maxUnclosed = 50

// scan returns the file's tokens. It scans from one header line to the next,
// so that a quote left open ends there instead of swallowing the next queries.
func (src *fileText) scan() []sqltext.Token {
	var tokens []sqltext.Token
	from, unclosed := 0, 0
	cuts := append(headerLines(src.text), len(src.text))
	for _, to := range cuts {
		for from < to {
			tokens = slices.AppendSeq(tokens, src.tokens(from, to))
			from = to
			last := len(tokens) - 1
			if last < 0 || tokens[last].Kind != sqltext.Unclosed || tokens[last].End != to || unclosed >= maxUnclosed {
				break
			}
			if whole := src.complete(tokens[last]); src.meant(tokens[last], whole, cuts) {
				tokens[last], from = whole, whole.End
			} else {
				unclosed++
			}
		}
	}
	return tokens
}

func (src *fileText) tokens(from, to int) iter.Seq[sqltext.Token] {
	return func(yield func(sqltext.Token) bool) {
		for t := range sqltext.Tokens(src.text[from:to]) {
			t.Start, t.End = t.Start+from, t.End+from
			if !yield(t) {
				return
			}
		}
	}
}

// complete returns the whole of a token that was cut short at a header line.
func (src *fileText) complete(open sqltext.Token) sqltext.Token {
	for size := 2 * len(open.Text); ; size *= 2 {
		to := min(open.Start+size, len(src.text))
		for t := range src.tokens(open.Start, to) {
			if t.End < to || to == len(src.text) {
				return t
			}
			break
		}
	}
}

// meant reports whether the user meant the token to hold a header line, as when
// a query is commented out. Any later quote closes a string that was left open
// by mistake, so a string must not run past a statement's end, nor leave the
// quotes after it unpaired.
func (src *fileText) meant(open, whole sqltext.Token, cuts []int) bool {
	if whole.Kind == sqltext.Unclosed {
		return false
	}
	if _, body := whole.Body(); body || whole.Comment() {
		return true
	}
	for line := range strings.Lines(open.Text) {
		if code, _, _ := strings.Cut(line, "--"); strings.HasSuffix(strings.TrimSpace(code), ";") {
			return false
		}
	}
	next, _ := slices.BinarySearch(cuts, whole.End)
	for t := range src.tokens(whole.End, cuts[next]) {
		if t.Kind == sqltext.Unclosed {
			return false
		}
	}
	return true
}

// sections cuts the file at its headers.
func (src *fileText) sections() []section {
	tokens := src.scan()
	var (
		sections []section
		current  section
		start    int
		lastCode = -1
	)
	for i, t := range tokens {
		if !t.Comment() {
			lastCode = i
			continue
		}
		h := parseHeader(t.Text)
		if h == nil {
			continue
		}
		between := lastCode < start || tokens[lastCode].Text == ";" || tokens[lastCode].Kind == sqltext.Unclosed
		if !h.suffix && !between && !opensStatement(tokens[i:]) {
			continue // a remark on a column called name
		}

		// The comments since the last statement go to the query that they touch.
		tail := max(lastCode+1, start)
		if current.header != nil && lastCode < start {
			tail++
		}
		for tail > 0 && tail < i && src.gap(tokens[tail-1], tokens[tail]) == 0 {
			tail++
		}
		above := i
		for above > tail && src.gap(tokens[above-1], tokens[above]) <= 1 {
			above--
		}
		for tail > 0 && tail < above && src.gap(tokens[tail-1], tokens[tail]) <= 1 {
			tail++
		}
		current.tokens = tokens[start:tail]
		sections = append(sections, current)
		current, start = section{header: h, above: tokens[above:i], adrift: tokens[tail:above]}, i
	}
	current.tokens = tokens[start:]
	sections = append(sections, current)
	if !slices.ContainsFunc(sections[0].tokens, func(t sqltext.Token) bool { return !t.Comment() && t.Text != ";" }) {
		return sections[1:]
	}
	return sections
}

// gap returns the number of line breaks between two tokens.
func (src *fileText) gap(a, b sqltext.Token) int {
	return src.line(b.Start) - src.line(a.End)
}

// opensStatement reports whether the code after a comment begins a statement.
func opensStatement(tokens []sqltext.Token) bool {
	const remarks = 100 // bounds the work for a long run of comments
	for _, t := range tokens[:min(len(tokens), remarks)] {
		if !t.Comment() {
			return isPlanned(t) || isUtility(t) && !slices.Contains([]string{"set", "end", "fetch", "comment"}, t.Word())
		}
	}
	return false
}
