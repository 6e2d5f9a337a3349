package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// FromJSON reads the result of one EXPLAIN (FORMAT JSON) as a server sent it.
// Where rules rewrite a statement into several, it returns the first plan.
func FromJSON(data []byte) (*Plan, error) {
	plans, err := decodeJSON(data)
	if err != nil {
		return nil, fmt.Errorf("reading a plan: %w", err)
	}
	if len(plans) == 0 {
		return nil, ErrNoPlan
	}
	return plans[0], nil
}

// A document is a plan, or a row of a result that some client saved as JSON.
type document struct {
	Plan
	Cell json.RawMessage `json:"QUERY PLAN"`
}

func decodeJSON(data []byte) ([]*Plan, error) {
	documents := make([]document, 1)
	var err error
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		err = json.Unmarshal(data, &documents[0])
	} else {
		err = json.Unmarshal(data, &documents)
	}
	// A utility statement, such as a rule's NOTIFY, is a string in place of a plan.
	var mismatch *json.UnmarshalTypeError
	if err != nil && (!errors.As(err, &mismatch) || mismatch.Field != "") {
		return nil, err
	}
	var plans []*Plan
	var rows []string
	for i := range documents {
		d := &documents[i]
		var text string
		switch {
		case d.Root != nil:
			if err := checkTree(d.Root, 1); err != nil {
				return nil, err
			}
			plans = append(plans, &d.Plan)
		case json.Unmarshal(d.Cell, &text) == nil:
			rows = append(rows, text)
		case bytes.Count(d.Cell, []byte(header)) > 0:
			return nil, errors.New("a result's cell holds another result")
		case d.Cell != nil:
			rows = append(rows, string(d.Cell))
		}
	}
	if len(rows) == 0 {
		return plans, nil
	}
	inner, err := read(strings.Join(rows, "\n"))
	for _, p := range inner {
		p.Line = 0
	}
	if err != nil {
		return nil, fmt.Errorf("in the result's rows: %s", errors.Unwrap(err).Error())
	}
	return append(plans, inner...), nil
}

// startsJSON reports whether the lines open an object, alone or in a list,
// with one of a plan's keys. Tools that sort keys may have put any first.
func startsJSON(lines []line) bool {
	if !hasPrefixRune(lines[0].trimmed(), "[{") {
		return false
	}
	opening := ""
	for _, l := range lines[:min(len(lines), 8)] {
		text := l.trimmed()
		opening += text[:min(len(text), 64)]
	}
	opening, ok := strings.CutPrefix(strings.TrimLeft(opening, "[ \t"), "{")
	key, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(opening), `"`), `"`)
	return ok && slices.Contains([]string{
		"Plan", "Query Text", "Query Parameters", "Query Identifier", "Settings", "Planning", "Planning Time",
		"Triggers", "JIT", "Serialization", "Execution Time", header,
	}, key)
}

// readJSON joins lines with nothing between them, which also mends a string or
// a number that a terminal broke.
func readJSON(lines []line) (plans []*Plan, used int, err error) {
	used, size, closed := jsonExtent(lines)
	data := make([]byte, 0, size)
	var rest string // what follows the document on its last line
	for _, l := range lines[:used] {
		end := min(len(l.text), size-len(data))
		data, rest = append(data, l.text[:end]...), l.text[end:]
	}
	if closed && !bytes.Contains(data, []byte(`"Node Type"`)) && !bytes.Contains(data, []byte(header)) {
		return nil, used, nil // some other document
	}
	plans, err = decodeJSON(data)
	var syntax *json.SyntaxError
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.As(err, &syntax) && strings.Contains(syntax.Error(), "max depth"):
		return nil, 0, lines[0].errorf("%w", errTooDeep)
	case syntax != nil && !closed && int(syntax.Offset) >= size:
		return nil, 0, lines[used-1].errorf("the JSON plan that starts at line %d is cut off", lines[0].no)
	case syntax != nil:
		return nil, 0, lineAt(lines, syntax.Offset).errorf("the JSON plan is damaged: %w", err)
	case errors.As(err, &mismatch):
		key := mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:]
		return nil, 0, lineAt(lines, mismatch.Offset).errorf("the JSON plan is damaged: %q cannot be a %s", key, mismatch.Value)
	case err == nil && len(plans) == 0:
		err = errors.New(`the JSON plan is damaged: it has no "Plan"`)
	}
	for _, p := range plans {
		if _, fault := checkComplete(p, true); fault != nil {
			err = fault
		}
	}
	if err != nil {
		return nil, 0, lines[0].errorf("%w", err)
	}
	// Further documents may follow on the last line.
	if rest = strings.TrimLeft(rest, ", "); startsJSON([]line{{text: rest}}) {
		lines[used-1].text = rest
		used--
	}
	return plans, used, nil
}

// jsonExtent finds the bracket that closes the first one, and returns how many
// lines and bytes lead up to it.
func jsonExtent(lines []line) (used, size int, closed bool) {
	depth, quoted, escaped := 0, false, false
	for i, l := range lines {
		if l.kind == boundary {
			return i, size, false
		}
		for j := range len(l.text) {
			switch c := l.text[j]; {
			case escaped:
				escaped = false
			case c == '"':
				quoted = !quoted
			case quoted:
				escaped = c == '\\'
			case c == '[' || c == '{':
				depth++
			case c == ']' || c == '}':
				if depth--; depth == 0 {
					return i + 1, size + j + 1, true
				}
			}
		}
		size += len(l.text)
	}
	return len(lines), size, false
}

// lineAt returns the line in which the joined lines reach a length of offset.
func lineAt(lines []line, offset int64) line {
	for _, l := range lines {
		if offset -= int64(len(l.text)); offset <= 0 {
			return l
		}
	}
	return lines[len(lines)-1]
}
