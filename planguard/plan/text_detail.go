package plan

import (
	"errors"
	"fmt"
	"strings"
)

// cutKey splits "Sort Key: a, b".
func cutKey(text string) (key, value string, ok bool) {
	key, value, ok = strings.Cut(text, ":")
	ok = ok && key != "" && 'A' <= key[0] && key[0] <= 'Z' && !strings.ContainsAny(key, `"(=`) && (value == "" || value[0] == ' ')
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
		n.setExpression(key, value)
		return true, nil
	}
	if figure := n.figure(key); figure != nil {
		*figure, err = number(value)
		return true, err
	}
	switch key {
	case "Heap Fetches":
		n.HeapFetches, err = integer(value)
	case "Index Searches":
		n.IndexSearches, err = integer(value)
	case "Subplans Removed":
		n.SubplansRemoved, err = integer(value)
	case "Workers Planned":
		n.WorkersPlanned, err = integer(value)
	case "Workers Launched":
		n.WorkersLaunched = new(int64)
		*n.WorkersLaunched, err = integer(value)
	case "Inner Unique":
		n.InnerUnique = value == "true"
	case "Disabled":
		n.Disabled = value == "true"
	case "Conflict Resolution":
		n.ConflictResolution = value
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

func (n *Node) setExpression(key, value string) {
	for _, e := range n.expressions() {
		if e.name == key {
			*e.text = value
		}
	}
	if key == "Output" {
		n.Output = splitList(value)
	}
	for _, k := range n.keys() {
		if k.name == key {
			*k.items = splitList(value)
		}
	}
}

func (n *Node) figure(key string) *float64 {
	switch key {
	case "Rows Removed by Filter":
		return &n.RemovedByFilter
	case "Rows Removed by Join Filter":
		return &n.RemovedByJoinFilter
	case "Rows Removed by Index Recheck":
		return &n.RemovedByRecheck
	case "Rows Removed by Conflict Filter":
		return &n.RemovedByConflictFilter
	case "Tuples Inserted":
		return &n.TuplesInserted
	case "Conflicting Tuples":
		return &n.ConflictingTuples
	}
	return nil
}

func integer(text string) (int64, error) {
	f, err := number(text)
	return whole(f), err
}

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
		v, err := integer(text)
		if err != nil {
			return err
		}
		switch scope + name {
		case "shared hit":
			n.SharedHit = v
		case "shared read":
			n.SharedRead = v
		case "shared dirtied":
			n.SharedDirtied = v
		case "shared written":
			n.SharedWritten = v
		case "local hit":
			n.LocalHit = v
		case "local read":
			n.LocalRead = v
		case "temp read":
			n.TempRead = v
		case "temp written":
			n.TempWritten = v
		case "exact":
			n.ExactHeapBlocks = v
		case "lossy":
			n.LossyHeapBlocks = v
		case "inserted":
			n.TuplesInserted = float64(v)
		case "updated":
			n.TuplesUpdated = float64(v)
		case "deleted":
			n.TuplesDeleted = float64(v)
		case "local dirtied", "local written", "skipped":
		default:
			return fmt.Errorf("%q is no counter that PostgreSQL prints", clip(scope+name))
		}
	}
	return nil
}

// setUsage reads lines such as "Sort Method: external merge  Disk: 96kB", whose
// parts are two spaces apart.
func (n *Node) setUsage(text string) error {
	var groups *SortGroups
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
		default:
			size = n.size(key)
		}
		if size == nil {
			continue
		}
		var err error
		if *size, err = integer(strings.TrimSpace(strings.TrimSuffix(value, "kB"))); err != nil {
			return err
		}
		if size == &n.HashBatches {
			if n.OriginalHashBatches, err = integer(original); err != nil {
				n.OriginalHashBatches = n.HashBatches
			}
		}
	}
	if n.SortMethod != "" && n.SortSpaceType == "" {
		return errors.New("its value is cut off")
	}
	return nil
}

func (n *Node) size(key string) *int64 {
	switch key {
	case "Buckets":
		return &n.HashBuckets
	case "Batches", "HashAgg Batches":
		if n.Type == "Hash" {
			return &n.HashBatches
		}
		return &n.HashAggBatches
	case "Planned Partitions":
		return &n.PlannedPartitions
	case "Memory Usage", "Peak Memory Usage":
		return &n.PeakMemory
	case "Disk Usage":
		return &n.DiskUsage
	case "Maximum Storage":
		return &n.MaximumStorage
	case "Hits":
		return &n.CacheHits
	case "Misses":
		return &n.CacheMisses
	case "Evictions":
		return &n.CacheEvictions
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

// isSummary reports whether a line is one of those that follow the tree.
func isSummary(text string) bool {
	if strings.HasPrefix(text, "Trigger ") {
		return strings.Contains(text, ": time=") || strings.Contains(text, ": calls=")
	}
	switch key, _, ok := cutKey(text); key {
	case "Planning", "Planning Time", "Planning time", "Execution Time", "Execution time", "Total runtime",
		"JIT", "Settings", "Query Identifier", "Serialization":
		return ok
	}
	return false
}

// setSummary stores such a line, or one indented below it.
func (p *Plan) setSummary(text string) error {
	if strings.HasPrefix(text, "Trigger ") {
		return p.addTrigger(text)
	}
	key, value, _ := cutKey(text)
	rest, ok := "", true
	switch strings.ToLower(key) {
	case "planning time":
		rest, ok = scanFigures(value, "# ms", &p.PlanningTime)
	case "execution time", "total runtime":
		rest, ok = scanFigures(value, "# ms", &p.ExecutionTime)
	case "settings":
		p.Settings = map[string]string{}
		for _, item := range splitList(value) {
			name, setting, _ := strings.Cut(item, " = ")
			p.Settings[name] = strings.TrimSuffix(strings.TrimPrefix(setting, "'"), "'")
		}
	case "jit":
		p.JIT = new(JIT)
	case "functions":
		if p.JIT != nil {
			var err error
			p.JIT.Functions, err = integer(value)
			ok = err == nil
		}
	case "timing":
		if p.JIT != nil {
			_, total, _ := strings.Cut(value, "Total ")
			rest, ok = scanFigures(total, "# ms", &p.JIT.Timing.Total)
		}
	}
	if !ok || rest != "" {
		return fmt.Errorf("%q is cut off or damaged", clip(text))
	}
	return nil
}

// addTrigger reads "Trigger [name] [for constraint name] [on table]: [time=#] calls=#".
func (p *Plan) addTrigger(text string) error {
	var t Trigger
	at := strings.LastIndex(text, ": ")
	rest, ok := scanFigures(text[at+1:], " time=# calls=#", &t.Time, &t.Calls)
	if !ok {
		rest, ok = scanFigures(text[at+1:], " calls=#", &t.Calls)
	}
	if !ok || rest != "" || at < 0 {
		return fmt.Errorf("%q is cut off or damaged", clip(text))
	}
	names := text[len("Trigger"):at]
	if on := strings.LastIndex(names, " on "); on > 0 {
		names, t.Relation = names[:on], names[on+len(" on "):]
	}
	names, t.Constraint, _ = strings.Cut(names, " for constraint ")
	t.Name = strings.TrimSpace(names)
	p.Triggers = append(p.Triggers, t)
	return nil
}
