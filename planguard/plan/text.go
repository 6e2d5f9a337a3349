package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A textReader builds a plan from the text format, where indents give the tree.
type textReader struct {
	src     textLines
	plan    Plan
	open    []level
	lineOf  map[*Node]line
	summary bool // the tree has ended

	// Of the node whose details are being read:
	last    *Node
	keys    []string
	section *Node // takes the details indented below sectionAt, those of a worker or a partition
	// sectionAt is the indent of the line that opened the section.
	sectionAt int
}

// A level is a node, or the name of a subplan, that may get further children.
type level struct {
	line    line
	indent  int
	node    *Node // for a subplan, the node that owns it
	subplan string
	filled  bool
	depth   int
}

// readText reads the plan that starts at lines[0].
func readText(lines []line) (p *Plan, used int, err error) {
	r := &textReader{src: textLines{lines: lines, base: lines[0].indent()}, lineOf: map[*Node]line{}}
	for {
		l, ok, err := r.src.take()
		if err != nil {
			return nil, 0, err
		}
		if !ok {
			break
		}
		if err := r.add(l); err != nil {
			return nil, 0, l.errorf("%w", err)
		}
	}
	return &r.plan, r.src.next, r.finish()
}

func (r *textReader) add(l line) error {
	text := strings.ReplaceAll(l.trimmed(), "\u00a0", " ")
	rest, arrow := cutArrow(text)
	switch {
	case r.summary && (arrow || isSubplanName(text)):
		return errFragment
	case arrow || r.plan.Root == nil:
		return r.addNode(l, rest)
	case r.summary || isSummary(text) && (text != "JIT:" || r.section == nil || l.indent() <= r.src.base+1):
		r.summary = true
		return r.plan.setSummary(text)
	case isSubplanName(text):
		if err := r.closeTo(l.indent()); err != nil {
			return err
		}
		top := r.open[len(r.open)-1]
		r.open = append(r.open, level{line: l, indent: l.indent(), node: top.node, subplan: text, depth: top.depth})
		r.last = nil
		return nil
	}
	return r.addDetail(l, text)
}

// closeTo closes the levels that a line with this indent is not inside.
func (r *textReader) closeTo(indent int) error {
	for len(r.open) > 1 && r.open[len(r.open)-1].indent >= indent {
		if top := r.open[len(r.open)-1]; top.subplan != "" && !top.filled {
			return fmt.Errorf("%s has no plan; the plan is cut off or damaged", top.subplan)
		}
		r.open = r.open[:len(r.open)-1]
	}
	return nil
}

// The server indents an arrow by 6 from its parent's, and by 2 from the first
// line or a subplan's name. Up to 4 more are put down to careless copying.
// Beyond that, a node between the two is missing.
const (
	maxIndentBelowArrow = 10
	maxIndentBelowName  = 6
)

func (r *textReader) addNode(l line, text string) error {
	s, err := parseHeadline(text)
	if err != nil {
		return err
	}
	n, depth := &s.node, 1
	if r.plan.Root == nil {
		r.plan.Root, r.src.costed, r.src.actuals = n, s.costed, s.actuals
	} else {
		if s.costed != r.src.costed || s.actuals != r.src.actuals {
			return errors.New("this step does not have the same figures as the first; the plan is cut off or damaged")
		}
		if err := r.closeTo(l.indent()); err != nil {
			return err
		}
		parent := &r.open[len(r.open)-1]
		// No two scans have the same alias, and since version 8.4 no two subplans the same name.
		if r.last != nil && len(r.keys) == 0 && n.Alias+n.Index != "" && l.text == r.lineOf[r.last].text ||
			parent.filled && strings.Contains(parent.subplan, " ") {
			return errors.New("this step is repeated or out of place; the plan is damaged")
		}
		limit := maxIndentBelowName
		if strings.HasPrefix(parent.line.trimmed(), "->") {
			limit = maxIndentBelowArrow
		}
		if l.indent()-parent.indent > limit && strings.Count(l.text, "\t") == strings.Count(parent.line.text, "\t") {
			return errors.New("this step is indented too far for the one above; a line is missing or damaged")
		}
		if depth = parent.depth + 1; depth > maxDepth {
			return errTooDeep
		}
		parent.adopt(n)
	}
	r.open = append(r.open, level{line: l, indent: l.indent(), node: n, depth: depth})
	r.lineOf[n] = l
	r.last, r.keys, r.section = n, r.keys[:0], nil
	return nil
}

func (l *level) adopt(n *Node) {
	switch owner := l.node.Type; {
	case strings.HasPrefix(l.subplan, "SubPlan"):
		n.Relationship = "SubPlan"
	case l.subplan != "":
		n.Relationship = "InitPlan"
	case owner == "Append" || owner == "Merge Append" || owner == "BitmapAnd" || owner == "BitmapOr":
		n.Relationship = "Member"
	case owner == "Subquery Scan":
		n.Relationship = "Subquery"
	case l.filled:
		n.Relationship = "Inner"
	default:
		n.Relationship = "Outer"
	}
	n.SubplanName, l.filled = l.subplan, true
	l.node.Children = append(l.node.Children, n)
}

func (r *textReader) addDetail(l line, text string) error {
	n := r.last
	if n == nil || len(r.open) > 1 && l.indent() <= r.open[len(r.open)-1].indent {
		return errors.New("this line has no step above it; a line is missing or damaged")
	}
	if n.Type == "ModifyTable" && isTarget(text) {
		r.section, r.sectionAt = new(Node), l.indent()
		return nil
	}
	key, value, ok := cutKey(text)
	if !ok || strings.Contains(value, "->  ") && isFragment(value[strings.LastIndex(value, "->  "):]) {
		return fmt.Errorf("%q is cut off, damaged or no part of a plan", clip(text))
	}
	if label, isWorker := strings.CutPrefix(key, "Worker "); isWorker {
		id, err := parseInteger(label)
		if err != nil {
			return err
		}
		n.Workers = append(n.Workers, worker{Number: id})
		r.section, r.sectionAt = &Node{Type: n.Type}, l.indent()
		key, value, _ = cutKey(value)
	} else if l.indent() <= r.sectionAt {
		r.section = nil
	}
	target := n
	if r.section != nil {
		target = r.section
	}
	known, err := target.setDetail(key, value)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", key, err)
	case target != n && len(n.Workers) > 0:
		n.Workers[len(n.Workers)-1].memory = target.memory
	case target != n || !known || n.Type == "Aggregate" && strings.HasSuffix(key, " Key") || key == "Remote SQL":
		// These may be repeated, as grouping sets repeat their keys.
	case slices.Contains(r.keys, key):
		return fmt.Errorf("%s has a second %s; a line is missing or damaged", n.Name(), key)
	default:
		r.keys = append(r.keys, key)
	}
	return nil
}

func (r *textReader) finish() error {
	if err := r.closeTo(0); err != nil {
		return r.open[len(r.open)-1].line.errorf("%w", err)
	}
	closed := r.summary
	if at := nextFilled(r.src.lines, r.src.next); at < len(r.src.lines) {
		// A bordered table has a divider between its last row and its footer.
		footer := r.src.lines[at]
		closed = closed || footer.kind >= divider
		if footer.kind == divider && at+1 < len(r.src.lines) {
			footer = r.src.lines[at+1]
		}
		if rows, ok := rowCount(footer.trimmed()); ok {
			if closed = true; rows > r.src.next {
				return footer.errorf("psql printed %d lines of this plan, but only %d are here", rows, r.src.next)
			}
		}
	}
	r.plan.Abridged = r.summary && len(r.plan.unfinished()) > 0
	if n, err := checkComplete(&r.plan, closed); err != nil {
		return r.lineOf[n].errorf("%w", err)
	}
	return nil
}
