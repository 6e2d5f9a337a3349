package plan

import (
	"encoding/xml"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// nth returns the line with a 1-based number among lines, or the nearest.
func nth(lines []line, n int) line { return lines[min(max(n, 1), len(lines))-1] }

func startsXML(lines []line) bool { return strings.HasPrefix(lines[0].trimmed(), "<explain") }

func readXML(lines []line) (plans []*Plan, used int, err error) {
	var text strings.Builder
	for ; used < len(lines) && (used == 0 || !strings.Contains(lines[used-1].text, "</explain>")); used++ {
		text.WriteString(lines[used].text + "\n")
	}
	lines = lines[:used]
	decoder := xml.NewDecoder(strings.NewReader(text.String()))
	var open []*element
	for {
		token, err := decoder.Token()
		no, _ := decoder.InputPos()
		at := nth(lines, no)
		var syntax *xml.SyntaxError
		if errors.As(err, &syntax) {
			err = errors.New(syntax.Msg)
		}
		if err != nil {
			return nil, 0, at.errorf("the XML plan is cut off or damaged: %w", err)
		}
		switch t := token.(type) {
		case xml.StartElement:
			if len(open) > 2*maxDepth+8 {
				return nil, 0, at.errorf("%w", errTooDeep)
			}
			open = append(open, &element{key: t.Name.Local, line: at})
		case xml.CharData:
			if len(open) > 0 && len(open[len(open)-1].children) == 0 {
				open[len(open)-1].text = string(t)
			}
		case xml.EndElement:
			e := open[len(open)-1]
			if open = open[:len(open)-1]; len(open) == 0 {
				documents := e.children
				if e.has("Plan") { // auto_explain has no <Query> around it
					documents = []*element{e}
				}
				plans, err := decodeElements(documents, true)
				return plans, used, err
			}
			parent := open[len(open)-1]
			if e.key == "Incremental-Sort-Groups" { // XML has one name for both
				if e.key = "Full-sort Groups"; parent.has(e.key) {
					e.key = "Pre-sorted Groups"
				}
			}
			parent.children = append(parent.children, e)
		}
	}
}

// startsYAML recognises EXPLAIN's list of plans and auto_explain's single one.
func startsYAML(lines []line) bool {
	first := strings.TrimPrefix(lines[0].trimmed(), "- ")
	if first != "Plan:" && !strings.HasPrefix(first, `Query Text: "`) {
		return false
	}
	next := nextFilled(lines, 1)
	if next == len(lines) {
		return false
	}
	second := lines[next].trimmed()
	return strings.HasPrefix(second, "Node Type:") ||
		first != "Plan:" && (second == "Plan:" || strings.HasPrefix(second, `Query Parameters: "`))
}

func readYAML(lines []line) (plans []*Plan, used int, err error) {
	lines = lines[:yamlExtent(lines)]
	margin := len(lines[0].margin())
	var b strings.Builder
	for _, l := range lines {
		text := l.trimmed()
		if text != "" && !isYAMLLine(text) {
			return nil, 0, l.errorf("this line of the YAML plan is cut off or damaged")
		}
		b.WriteString(l.text[min(margin, len(l.margin())):] + "\n")
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(b.String()), &document); err != nil {
		no, cause := 1, strings.TrimPrefix(err.Error(), "yaml: ")
		if _, err := fmt.Sscanf(cause, "line %d:", &no); err == nil {
			_, cause, _ = strings.Cut(cause, ": ")
		}
		return nil, 0, nth(lines, no).errorf("the YAML plan is damaged: %s", cause)
	}
	top := yamlElement(document.Content[0], lines)
	documents := top.children
	if document.Content[0].Kind != yaml.SequenceNode {
		documents = []*element{top}
	}
	plans, err = decodeElements(documents, false)
	// In the list form, EXPLAIN ANALYZE always goes on to the triggers.
	if last := documents[len(documents)-1]; len(plans) > 0 && last != top && plans[len(plans)-1].Analyzed() && last.has("Plan") && !last.has("Triggers") {
		return nil, 0, lines[len(lines)-1].errorf("the YAML plan that starts at line %d is cut off", lines[0].no)
	}
	return plans, len(lines), err
}

// yamlExtent counts the lines of the document: those indented below the first,
// and in auto_explain's form those beside it that have a key.
func yamlExtent(lines []line) int {
	base, listed := lines[0].indent(), strings.HasPrefix(lines[0].trimmed(), "-")
	used := 1
	for i := nextFilled(lines, 1); i < len(lines) && lines[i].kind < divider; i = nextFilled(lines, i+1) {
		text, indent := lines[i].trimmed(), lines[i].indent()
		key, _, _ := strings.Cut(text, ":")
		beside := indent == base && !listed && (key == "Plan" && used <= 2 || key == "Query Parameters" || isSummary(text) || key == "Triggers")
		if indent <= base && !beside {
			break
		}
		used = i + 1
	}
	return used
}

// isYAMLLine reports whether a line is whole. PostgreSQL never folds a value
// or uses an alias, so a line that YAML could read that way is damaged.
func isYAMLLine(text string) bool {
	text = strings.TrimPrefix(text, "- ")
	if text == "[]" || strings.HasPrefix(text, `["`) { // a grouping set
		return strings.HasSuffix(text, "]")
	}
	if !strings.HasPrefix(text, `"`) {
		_, value, ok := strings.Cut(text+" ", ": ")
		if text = strings.TrimSpace(value); !ok || text == "" {
			return ok
		}
	}
	if text[0] != '"' {
		return !strings.ContainsAny(text, "*&[{|>")
	}
	return (strings.Count(text, `"`)-strings.Count(strings.ReplaceAll(text, `\\`, ""), `\"`))%2 == 0
}

func yamlElement(n *yaml.Node, lines []line) *element {
	e := &element{text: n.Value, line: nth(lines, n.Line)}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			continue
		}
		c := yamlElement(child, lines)
		if n.Kind == yaml.MappingNode {
			c.key = n.Content[i-1].Value
		}
		e.children = append(e.children, c)
	}
	return e
}
