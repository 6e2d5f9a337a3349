package plan

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// cutKey splits "Sort Key: a, b".
func cutKey(text string) (key, value string, ok bool) {
	key, value, ok = strings.Cut(text, ":")
	ok = ok && capitalized(key) && !strings.ContainsAny(key, `"(=`) && (value == "" || value[0] == ' ')
	return key, strings.TrimSpace(value), ok
}

// isDetail reports whether a line is one of the details that only a node has.
func isDetail(text string) bool {
	key, value, ok := cutKey(text)
	if !ok {
		return false
	}
	known, _ := new(Node).setDetail(key, value)
	return known
}

// holdsSQL reports whether a key's value has brackets and quotes in pairs.
func holdsSQL(key string) bool {
	return key == "Output" || key == "Order By" || key == "Function Call" || key == "Run Condition" || key == "Settings" ||
		key == "Remote SQL" || key == "Window" ||
		strings.HasSuffix(key, " Key") || strings.HasSuffix(key, " Cond") || strings.HasSuffix(key, "Filter")
}

// setDetail stores a line below a node's headline. Keys that it does not know,
// such as an extension's, are no error.
func (n *Node) setDetail(key, value string) (known bool, err error) {
	if holdsSQL(key) && !strings.HasPrefix(key, "Rows Removed") {
		if value == "" || strings.HasSuffix(value, ",") && key != "Output" {
			return true, errors.New("its value is cut off")
		}
		return true, store(n.field(key), value)
	}
	switch key {
	case "Rows Removed by Filter", "Rows Removed by Join Filter", "Rows Removed by Index Recheck",
		"Rows Removed by Conflict Filter", "Tuples Inserted", "Conflicting Tuples", "Heap Fetches", "Index Searches",
		"Subplans Removed", "Workers Planned", "Workers Launched", "Inner Unique", "Disabled", "Conflict Resolution":
		err = store(n.field(key), value)
	case "Conflict Arbiter Indexes":
		n.ConflictIndexes = strings.Split(value, ", ")
	case "Buffers", "Heap Blocks", "Tuples":
		err = n.setCounters(value)
	case "Sort Method", "Full-sort Groups", "Pre-sorted Groups", "Buckets", "Batches", "Planned Partitions",
		"Hits", "Storage", "Peak Memory Usage", "Disk Usage":
		err = n.setUsage(key + ": " + value)
	default:
		return false, nil
	}
	return true, err
}

// field returns a pointer to the field with that key in the JSON format, or nil.
func (n *Node) field(key string) any {
	index, ok := fieldsByKey()[reflect.TypeFor[Node]()][key]
	if !ok {
		return nil
	}
	return reflect.ValueOf(n).Elem().FieldByIndex(index).Addr().Interface()
}

// counterKeys and usageKeys give the JSON format's keys for the names of the
// text format. A counter with an empty key is not kept.
var (
	counterKeys = map[string]string{
		"shared hit": "Shared Hit Blocks", "shared read": "Shared Read Blocks",
		"shared dirtied": "Shared Dirtied Blocks", "shared written": "Shared Written Blocks",
		"local hit": "Local Hit Blocks", "local read": "Local Read Blocks", "local dirtied": "", "local written": "",
		"temp read": "Temp Read Blocks", "temp written": "Temp Written Blocks",
		"exact": "Exact Heap Blocks", "lossy": "Lossy Heap Blocks",
		"inserted": "Tuples Inserted", "updated": "Tuples Updated", "deleted": "Tuples Deleted", "skipped": "",
	}
	usageKeys = map[string]string{
		"Buckets": "Hash Buckets", "Planned Partitions": "Planned Partitions",
		"Memory Usage": "Peak Memory Usage", "Peak Memory Usage": "Peak Memory Usage",
		"Disk Usage": "Disk Usage", "Maximum Storage": "Maximum Storage",
		"Hits": "Cache Hits", "Misses": "Cache Misses", "Evictions": "Cache Evictions",
	}
)

// setCounters reads lists such as "shared hit=5 read=2, temp written=9".
func (n *Node) setCounters(value string) error {
	if !strings.Contains(value[strings.LastIndex(value, " ")+1:], "=") || strings.HasSuffix(value, ",") {
		return errors.New("its value is cut off")
	}
	scope := ""
	for word := range strings.FieldsSeq(value) {
		name, text, ok := strings.Cut(strings.TrimSuffix(word, ","), "=")
		if !ok {
			scope = name + " "
			continue
		}
		key, known := counterKeys[scope+name]
		if _, err := parseNumber(text); err != nil {
			return err
		} else if !known {
			return fmt.Errorf("%q is no counter that PostgreSQL prints", clip(scope+name))
		}
		_ = store(n.field(key), text) // it is a number
	}
	return nil
}

// setUsage reads lines such as "Sort Method: external merge  Disk: 96kB", whose
// parts are two spaces apart.
func (n *Node) setUsage(text string) error {
	var groups *sortGroups
	for part := range strings.SplitSeq(strings.ReplaceAll(text, ":  ", ": "), "  ") {
		key, value, ok := cutKey(strings.TrimSpace(part))
		if !ok || value == "" {
			return errors.New("its value is cut off or damaged")
		}
		value, original, _ := strings.Cut(strings.TrimSuffix(value, ")"), " (originally ")
		var size *int64
		switch key {
		case "Sort Method", "Sort Methods":
			if groups != nil {
				groups.Methods = strings.Split(value, ", ")
			} else {
				n.SortMethod = value
			}
		case "Storage":
			n.Storage = value
		case "Full-sort Groups":
			groups = &n.FullSortGroups
			size = &groups.Count
		case "Pre-sorted Groups":
			groups = &n.PresortedGroups
			size = &groups.Count
		case "Memory", "Disk":
			n.SortSpaceType, size = key, &n.SortSpaceUsed
		case "Batches", "HashAgg Batches":
			if size = &n.HashAggBatches; n.Type == "Hash" {
				size = &n.HashBatches
			}
		default:
			size, _ = n.field(usageKeys[key]).(*int64)
		}
		if size == nil {
			continue
		}
		var err error
		if *size, err = parseInteger(strings.TrimSpace(strings.TrimSuffix(value, "kB"))); err != nil {
			return err
		}
		if size == &n.HashBatches {
			if n.OriginalHashBatches, err = parseInteger(original); err != nil {
				n.OriginalHashBatches = n.HashBatches
			}
		}
	}
	if n.SortMethod != "" && n.SortSpaceType == "" {
		return errors.New("its value is cut off")
	}
	return nil
}

// nesting follows the brackets and quotes of an expression, piece by piece.
type nesting struct {
	depth int
	quote byte
}

func (s *nesting) step(c byte) {
	switch {
	case s.quote != 0:
		if c == s.quote {
			s.quote = 0
		}
	case c == '\'' || c == '"':
		s.quote = c
	case c == '(' || c == '[':
		s.depth++
	case c == ')' || c == ']':
		s.depth--
	}
}

func (s *nesting) add(text string) {
	for i := range len(text) {
		s.step(text[i])
	}
}

func (s nesting) open() bool { return s.depth > 0 || s.quote != 0 }

// splitList splits at the commas outside brackets and quotes.
func splitList(text string) []string {
	var items []string
	var s nesting
	start := 0
	for i := range len(text) {
		if s.step(text[i]); text[i] == ',' && !s.open() {
			items = append(items, strings.TrimSpace(text[start:i]))
			start = i + 1
		}
	}
	return append(items, strings.TrimSpace(text[start:]))
}
