package plan

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// A headline is a node's first line in the text format. Costed and actuals say
// which figures it has.
type headline struct {
	node            Node
	costed, actuals bool
}

func cutArrow(text string) (string, bool) {
	rest, ok := strings.CutPrefix(text, "->")
	return strings.TrimSpace(rest), ok
}

// cutFigures splits a headline where "(cost=", "(actual" or "(never" starts.
func cutFigures(text string) (name, figures string) {
	quoted := false
	for i := range len(text) {
		if text[i] == '"' {
			quoted = !quoted
		}
		if rest := text[i:]; text[i] == '(' && !quoted &&
			(strings.HasPrefix(rest, "(cost=") || strings.HasPrefix(rest, "(actual ") || strings.HasPrefix(rest, "(never ")) {
			return strings.TrimSpace(text[:i]), rest
		}
	}
	return text, ""
}

func parseHeadline(text string) (*headline, error) {
	s := new(headline)
	name, figures := cutFigures(strings.ReplaceAll(text, "\u00a0", " "))
	if err := s.node.parseName(name); err != nil {
		return nil, err
	}
	return s, s.parseFigures(figures)
}

// isHeadlineWithFigures reports whether a line is a headline with figures, whole or not.
func isHeadlineWithFigures(text string) bool {
	if !capitalized(text) {
		return false
	}
	name, figures := cutFigures(strings.ReplaceAll(text, "\u00a0", " "))
	if at := strings.LastIndex(name, " ("); figures == "" && at > 0 {
		if cut := name[at+1:]; isStartOf(cut, "(cost=") || isStartOf(cut, "(actual ") {
			name, figures = strings.TrimSpace(name[:at]), cut
		}
	}
	return figures != "" && new(Node).parseName(name) == nil
}

func isStartOf(piece, text string) bool { return strings.HasPrefix(text, piece) }

// isBareHeadline reports whether a line is a headline as under COSTS OFF.
func isBareHeadline(text string) bool {
	return capitalized(text) && new(Node).parseName(text) == nil
}

func (s *headline) parseFigures(text string) error {
	n := &s.node
	var plannedWidth float64
	rest := text
	if after, ok := scanFigures(rest, "(cost=#..# rows=# width=#)", &n.StartupCost, &n.TotalCost, &n.PlanRows, &plannedWidth); ok {
		rest, s.costed, n.PlanWidth = strings.TrimSpace(after), true, rounded(plannedWidth)
	}
	if rest == "" {
		return nil
	}
	after, ok := scanFigures(rest, "(actual time=#..# rows=# loops=#)", &n.ActualStartupTime, &n.ActualTotalTime, &n.ActualRows, &n.ActualLoops)
	if !ok {
		after, ok = scanFigures(rest, "(actual rows=# loops=#)", &n.ActualRows, &n.ActualLoops)
	}
	if !ok {
		after, ok = strings.CutPrefix(rest, "(never executed)")
	}
	if s.actuals = ok; !ok || after != "" {
		return fmt.Errorf("the figures %q are cut off or damaged", clip(text))
	}
	return nil
}

// scanFigures matches the start of text with a form in which each # is a
// number, and returns the rest.
func scanFigures(text, form string, figures ...*float64) (rest string, ok bool) {
	for _, figure := range figures {
		var literal string
		literal, form, _ = strings.Cut(form, "#")
		if text, ok = strings.CutPrefix(text, literal); !ok {
			return "", false
		}
		end := 0
		for end < len(text) && (isDigit(text[end]) || text[end] == '.' && end+1 < len(text) && isDigit(text[end+1])) {
			end++
		}
		f, err := parseNumber(text[:end])
		if err != nil {
			return "", false
		}
		*figure, text = f, text[end:]
	}
	return strings.CutPrefix(text, form)
}

func capitalized(text string) bool { return text != "" && 'A' <= text[0] && text[0] <= 'Z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

var errUnknownStep = errors.New("not a step that PostgreSQL 12 to 18 prints")

// parseName is the inverse of [Node.Label].
func (n *Node) parseName(text string) error {
	name := text
	name, n.ParallelAware = strings.CutPrefix(name, "Parallel ")
	name, n.AsyncCapable = strings.CutPrefix(name, "Async ")
	if rest, ok := strings.CutPrefix(name, "Custom Scan ("); ok {
		if n.Provider, rest, ok = strings.Cut(rest, ")"); ok {
			name = "Custom Scan" + rest
		}
	}
	var kind, target string
	if at := strings.Index(name, " using "); at >= 0 && strings.HasPrefix(name, "Index ") {
		kind = name[:at]
		n.Index, target = cutName(name[at+len(" using "):])
		target, _ = strings.CutPrefix(target, " on ")
	} else if alias, ok := strings.CutPrefix(name, "Subquery Scan "); ok {
		kind, target = "Subquery Scan", strings.TrimPrefix(alias, "on ")
	} else {
		kind, target, _ = strings.Cut(name, " on ")
	}
	if !n.parseKind(kind) || !n.parseTarget(target) {
		return fmt.Errorf("%q is cut off, damaged or %w", clip(text), errUnknownStep)
	}
	return nil
}

func (n *Node) parseKind(kind string) bool {
	n.Type = kind
	switch kind {
	case "Result", "ProjectSet", "Append", "Merge Append", "Recursive Union", "BitmapAnd", "BitmapOr", "Gather",
		"Gather Merge", "Materialize", "Memoize", "Sort", "Incremental Sort", "Group", "WindowAgg", "Unique",
		"LockRows", "Limit", "Hash", "Seq Scan", "Sample Scan", "Bitmap Index Scan", "Bitmap Heap Scan", "Tid Scan",
		"Tid Range Scan", "Subquery Scan", "Function Scan", "Table Function Scan", "Values Scan", "CTE Scan",
		"Named Tuplestore Scan", "WorkTable Scan", "Custom Scan":
	case "Index Scan", "Index Only Scan":
		n.ScanDirection = "Forward"
		return n.Index != ""
	case "Index Scan Backward", "Index Only Scan Backward":
		n.Type, n.ScanDirection = strings.TrimSuffix(kind, " Backward"), "Backward"
		return n.Index != ""
	case "Insert", "Update", "Delete", "Merge":
		n.Type, n.Operation = "ModifyTable", kind
	case "Foreign Scan":
		n.Operation = "Select"
	case "Foreign Insert", "Foreign Update", "Foreign Delete":
		n.Type, n.Operation = "Foreign Scan", strings.TrimPrefix(kind, "Foreign ")
	case "Nested Loop", "Hash Join", "Merge Join":
		n.JoinType = "Inner"
	default:
		return n.parseJoin(kind) || n.parseAggregate(kind) || n.parseSetOp(kind)
	}
	return true
}

func (n *Node) parseJoin(kind string) bool {
	for _, method := range []string{"Nested Loop", "Hash Join", "Merge Join"} {
		rest, _ := strings.CutPrefix(kind, strings.TrimSuffix(method, " Join")+" ")
		switch rest {
		case kind:
		case "Left Join", "Right Join", "Full Join", "Semi Join", "Anti Join", "Right Semi Join", "Right Anti Join":
			n.Type, n.JoinType = method, strings.TrimSuffix(rest, " Join")
			return true
		}
	}
	return false
}

func (n *Node) parseAggregate(kind string) bool {
	mode, name, split := strings.Cut(kind, " ")
	if !split {
		mode, name = "Simple", kind
	} else if mode != "Partial" && mode != "Finalize" {
		return false
	}
	for strategy, spelled := range aggregateNames {
		if name == spelled {
			n.Type, n.Strategy, n.PartialMode = "Aggregate", strategy, mode
			return true
		}
	}
	return false
}

func (n *Node) parseSetOp(kind string) bool {
	kind, hashed := strings.CutPrefix(kind, "Hash")
	switch kind {
	case "SetOp Intersect", "SetOp Intersect All", "SetOp Except", "SetOp Except All":
		n.Type, n.Command, n.Strategy = "SetOp", strings.TrimPrefix(kind, "SetOp "), "Sorted"
		if hashed {
			n.Strategy = "Hashed"
		}
		return true
	}
	return false
}

// parseTarget reads what follows "on": [schema.]name [alias].
func (n *Node) parseTarget(target string) bool {
	takesTarget := n.Type == "ModifyTable" || strings.HasSuffix(n.Type, " Scan")
	if target == "" {
		return !takesTarget || n.Type == "Foreign Scan" || n.Type == "Custom Scan"
	}
	name, rest := cutName(target)
	if qualified, ok := strings.CutPrefix(rest, "."); ok {
		n.Schema = name
		name, rest = cutName(qualified)
	}
	if aliased, ok := strings.CutPrefix(rest, " "); ok {
		n.Alias, rest = cutName(aliased)
	}
	n.Alias = cmp.Or(n.Alias, name)
	switch n.Type {
	case "Bitmap Index Scan":
		n.Index, n.Alias = name, ""
	case "Function Scan":
		n.Function = name
	case "CTE Scan", "WorkTable Scan":
		n.CTE = name
	case "Subquery Scan", "Values Scan", "Table Function Scan", "Named Tuplestore Scan":
	default:
		n.Relation = name
	}
	return takesTarget && name != "" && rest == ""
}

// cutName reads one name, quoted or not, from the start of text.
func cutName(text string) (name, rest string) {
	if quoted, ok := strings.CutPrefix(text, `"`); ok {
		end := closingQuote(quoted)
		if end == len(quoted) {
			return "", text
		}
		return strings.ReplaceAll(quoted[:end], `""`, `"`), quoted[end+1:]
	}
	end := strings.IndexAny(text, ` ."()`)
	if end < 0 {
		return text, ""
	}
	return text[:end], text[end:]
}
