package plan

import "strings"

// startsText reports whether line i is the first of a text plan. Without
// figures, "Result" or "Update on orders" could as well be a title, so the
// lines around it must look like a plan too.
func (f *finder) startsText(i int) bool {
	l := f.lines[i]
	text := l.trimmed()
	if rest, arrow := cutArrow(text); arrow {
		// At the margin, it is a branch that someone copied on purpose. Indented,
		// it is the rest of a plan whose top was lost.
		return l.indent() < 2 && isHeadlineWithFigures(rest)
	}
	if isHeadlineWithFigures(text) {
		return true
	}
	if !capitalized(text) {
		return false
	}
	next := nextFilled(f.lines, i+1)
	below := line{}
	if next < len(f.lines) {
		below = f.lines[next]
	}
	if !isBareHeadline(text) {
		return next == i+1 && isHeadlineWithFigures(strings.TrimLeft(l.text, " \t")+below.text) // broken by a terminal
	}
	_, arrow := cutArrow(below.trimmed())
	_, footer := rowCount(below.trimmed())
	switch {
	case below.indent() > l.indent() && (arrow || isDetail(below.trimmed()) || isSubplanName(below.trimmed()) || isTarget(below.trimmed())),
		footer, isSummary(below.trimmed()),
		i > 0 && (f.lines[i-1].kind == divider || f.lines[i-1].trimmed() == header),
		f.costless && (strings.Contains(text, "Scan ") || len(f.lines) == 1):
		return true
	}
	return !isHeadlineWithFigures(below.trimmed()) && isHeadlineWithFigures(strings.TrimLeft(l.text, " \t")+below.text)
}

// startsPlan reports whether a line could be the first of a plan in any format.
func startsPlan(text string) bool {
	return hasPrefixRune(text, "[{<") || strings.HasPrefix(text, "- Plan:") || isHeadlineWithFigures(text) || isBareHeadline(text) ||
		hasSuffixRune(text, wrapMarks)
}

func isSubplanName(text string) bool {
	word, rest, _ := strings.Cut(text, " ")
	return word == "SubPlan" || word == "InitPlan" || word == "CTE" && rest != "" && !strings.HasPrefix(rest, "Scan on ")
}

// isTarget recognises the lines that list the partitions that a write may reach.
func isTarget(text string) bool {
	var n Node
	return strings.Contains(text, " on ") && n.parseName(text) == nil && n.Operation != "" && n.Operation != "Select"
}

// A textLines yields the lines of one text plan as the server wrote them,
// mending those that a terminal or a mail program broke.
type textLines struct {
	lines  []line
	next   int
	base   int // the first line's indent
	wrapAt int // the width of the last line that was broken
	widest int
	// mendTo is the end of a run of lines that are known to be pieces of the
	// line before them, since the plan goes on after them.
	mendTo int
	// costed and actuals say which figures every headline must have.
	costed, actuals bool
}

// belongs reports whether a line is recognisably one of a plan's own.
func (t *textLines) belongs(l line) bool {
	text := l.trimmed()
	if _, arrow := cutArrow(text); arrow {
		return !strings.HasPrefix(text, "->>") && (l.indent() > t.base+1 || strings.HasPrefix(text, "->  ") || isFragment(text))
	}
	if strings.HasPrefix(text, "Trigger ") && l.indent() == t.base && width(l.text) == t.wrapAt {
		return true // its figures are on the next line
	}
	return isSummary(text) || l.indent() > t.base && (isDetail(text) || isSubplanName(text))
}

// ends reports whether a line cannot be in the plan, nor be followed by more of it.
func (t *textLines) ends(i int) bool {
	if i >= len(t.lines) || t.lines[i].kind >= divider {
		return true
	}
	text := t.lines[i].trimmed()
	_, footer := rowCount(text)
	_, logged := logHeadline(text)
	return footer || logged || text == header || strings.HasPrefix(text, "```") || strings.HasPrefix(text, "~~~") ||
		startsJSON(t.lines[i:]) || startsYAML(t.lines[i:]) || startsXML(t.lines[i:]) ||
		t.lines[i].indent() <= t.base+1 && (isHeadlineWithFigures(text) || !t.costed && !t.actuals && isBareHeadline(text))
}

// take returns the next line of the plan, if it has one.
func (t *textLines) take() (l line, ok bool, err error) {
	i := nextFilled(t.lines, t.next)
	if t.next > 0 {
		// A blank line as wide as the terminal is the start of a long indent.
		if i > t.next && t.wrapAt > 0 && width(t.lines[i-1].text) == t.wrapAt && !t.ends(i) {
			for i > t.next && width(t.lines[i-1].text) == t.wrapAt {
				i--
			}
		} else if t.ends(i) || !t.belongs(t.lines[i]) && (t.lines[i].indent() <= t.base+1 || i > t.next && !t.resumes(i)) {
			return line{}, false, nil
		}
	}
	l = t.lines[i]
	t.widest = max(t.widest, width(l.text))
	var open nesting
	open.add(l.text)
	var b strings.Builder
	for t.next = i + 1; t.continues(l, open); t.next++ {
		piece := t.lines[t.next].text
		if b.Len() == 0 {
			b.WriteString(l.text)
		}
		if previous := width(t.lines[t.next-1].text); open.quote == '\'' && !t.atEdge(previous) {
			b.WriteByte('\n') // in a constant
			piece = strings.TrimPrefix(piece, "\t")
		} else if strings.Trim(piece, " .…[]<>") == "" && strings.ContainsAny(piece, ".…") && !open.open() {
			return line{}, false, t.lines[t.next].errorf("lines were left out of the plan here")
		} else {
			t.wrapAt = previous
		}
		b.WriteString(piece)
		open.add(piece)
		l.text = b.String()
	}
	if key, _, _ := cutKey(l.trimmed()); open != (nesting{}) && holdsSQL(key) {
		return line{}, false, l.errorf("%s has a bracket or quote without its pair; the plan is cut off or damaged", key)
	}
	return l, true, nil
}

// atEdge guesses whether a line of this width was broken by a terminal, rather
// than by a new line in a constant.
func (t *textLines) atEdge(w int) bool {
	const narrowest = 60
	return w == t.wrapAt || t.wrapAt == 0 && w == t.widest && w >= narrowest
}

// resumes reports whether a line after a blank one is a detail of the plan.
func (t *textLines) resumes(i int) bool {
	_, _, keyed := cutKey(t.lines[i].trimmed())
	return keyed || isTarget(t.lines[i].trimmed())
}

// maxHeadline bounds the work of asking, piece by piece, whether a line is whole.
const maxHeadline = 1024

// continues reports whether the next line is a piece of l.
func (t *textLines) continues(l line, open nesting) bool {
	i := t.next
	if i >= len(t.lines) || t.lines[i].kind >= divider {
		return false
	}
	next := t.lines[i]
	head := strings.TrimSpace(l.text[:min(len(l.text), l.indent()+maxHeadline)])
	key, _, keyed := cutKey(head)
	_, footer := rowCount(next.trimmed())
	switch {
	case open.quote == '\'' && holdsSQL(key):
		return !isFragment(next.trimmed())
	case head == "":
		return true
	case width(t.lines[i-1].text) == t.wrapAt && l.indent() > t.base+2 && next.indent() <= t.base+2 && isSecondFigure(next):
		return true
	case next.blank() || footer || t.belongs(next):
		return false
	case open.open() && (!keyed || holdsSQL(key)), t.unfinished(head):
		return true
	case t.ends(i):
		return false
	case width(t.lines[i-1].text) == t.wrapAt && next.indent() <= t.base+2 && !isTarget(next.trimmed()), startsFigures(next.trimmed()):
		return true
	case next.indent() > t.base+1:
		return false
	}
	if i >= t.mendTo {
		end := i
		for !t.ends(end) && !t.lines[end].blank() && !t.belongs(t.lines[end]) {
			end++
		}
		if !t.ends(end) && t.belongs(t.lines[end]) {
			t.mendTo = end
		}
	}
	return i < t.mendTo
}

// isSecondFigure reports whether a line may be the rest of one such as "Buckets: 8  Batches: 1".
func isSecondFigure(l line) bool {
	_, arrow := cutArrow(l.trimmed())
	return l.indent() > 0 && !arrow && isDetail(l.trimmed()) && !isSummary(l.trimmed()) && !strings.HasPrefix(l.trimmed(), "Worker ")
}

func startsFigures(text string) bool {
	return strings.HasPrefix(text, "(a") || strings.HasPrefix(text, "(never") || strings.HasPrefix(text, "(cost=")
}

// unfinished reports whether a headline lacks its end.
func (t *textLines) unfinished(text string) bool {
	text, arrow := cutArrow(text)
	if !arrow && (t.costed || t.actuals || strings.Contains(text, ":") || isSubplanName(text)) || len(text) >= maxHeadline-8 {
		return false
	}
	name, figures := cutFigures(text)
	if figures == "" {
		return t.costed || t.actuals || !isBareHeadline(name) ||
			!arrow && t.next < len(t.lines) && !isHeadlineWithFigures(t.lines[t.next].trimmed()) && isHeadlineWithFigures(text+" "+t.lines[t.next].trimmed())
	}
	return t.actuals && !strings.Contains(figures, "(actual") && !strings.Contains(figures, "(never")
}
