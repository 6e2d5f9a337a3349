package plan

import (
	"cmp"
	"errors"
	"strings"

	"github.com/planguard/planguard/planguard/sqltext"
)

// Outline returns the plan in a line for each node, indented by its depth. It
// keeps what the shape rests on: the columns that each index is searched by, and
// beside that the names of indexes and the first keys of sorts. It holds no figure or constant:
//
//	Limit
//	 Index Scan using orders_customer on orders o: customer_id
func (p *Plan) Outline() []string {
	var lines []string
	for v := range p.Walk() {
		n := v.Node
		line := strings.Repeat(" ", v.Depth)
		if v.Subplan {
			line += n.Relationship + " "
		}
		line += n.headline()
		if n.IndexCond != "" {
			line += ": " + cmp.Or(n.searchedBy(), "?")
		} else if len(n.SortKey) > 0 {
			line += ": " + sqltext.MaskConstants(strings.Join(n.SortKey[:min(len(n.SortKey), outlinedKeys)], ", "))
		}
		lines = append(lines, line)
	}
	return lines
}

// outlinedKeys is how many keys of a sort an outline has. SELECT DISTINCT * sorts by every column.
const outlinedKeys = 4

// searchedBy lists the columns of an index scan's conditions, in their order.
func (n *Node) searchedBy() string {
	var columns []string
	for _, c := range n.indexConditions() {
		for _, column := range c.columns {
			columns = append(columns, sqltext.Ident(column))
		}
	}
	return strings.Join(distinct(columns), ", ")
}

// headline is the node's first line in the text format, without figures.
func (n *Node) headline() string {
	quote := func(name string) string {
		if strings.ContainsAny(name, ` ."():`) {
			return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
		return name
	}
	line := cmp.Or(strings.TrimSpace(n.Name()), "?")
	if n.ScanDirection == "Backward" {
		line += " Backward"
	}
	if n.Index != "" && n.Relation != "" {
		line += " using " + quote(n.Index)
	}
	if target := cmp.Or(n.Relation, n.Function, n.CTE, n.Index, n.Alias); target != "" {
		if line += " on " + quote(target); n.Alias != "" && n.Alias != target {
			line += " " + quote(n.Alias)
		}
	}
	return line
}

// FromOutline is the inverse of [Plan.Outline].
func FromOutline(lines []string) (*Plan, error) {
	var path []*Node
	for i, line := range lines {
		text := strings.TrimLeft(line, " ")
		depth := len(line) - len(text)
		if depth > len(path) || depth == 0 && i > 0 || text == "" {
			return nil, errors.New("the lines of its plan make no tree")
		} else if depth > maxDepth {
			return nil, errTooDeep
		}
		n := outlined(text)
		if path = append(path[:depth], n); depth > 0 {
			path[depth-1].Children = append(path[depth-1].Children, n)
		}
	}
	if len(path) == 0 {
		return nil, errors.New("it has no plan")
	}
	return &Plan{Root: path[0]}, nil
}

// outlined reads one line of an outline. A step that it does not know keeps its whole name as its type.
func outlined(text string) *Node {
	var relationship, detail string
	if word, rest, _ := strings.Cut(text, " "); word == "InitPlan" || word == "SubPlan" {
		relationship, text = word, rest
	}
	for i, quoted := 0, false; i < len(text); i++ {
		if quoted = quoted != (text[i] == '"'); !quoted && strings.HasPrefix(text[i:], ": ") {
			text, detail = text[:i], text[i+2:]
		}
	}
	n := &Node{}
	if n.parseName(text) != nil {
		n = &Node{Type: text}
	}
	if n.Relationship = relationship; n.Index != "" && detail != "" {
		n.IndexCond = "(" + strings.ReplaceAll(detail, ", ", " AND ") + ")"
	} else if detail != "" {
		n.SortKey = []string{detail}
	}
	return n
}
