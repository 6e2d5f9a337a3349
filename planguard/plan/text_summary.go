package plan

import (
	"fmt"
	"strings"
)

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
		p.JIT = new(jit)
	case "functions":
		if p.JIT != nil {
			var err error
			p.JIT.Functions, err = parseInteger(value)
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
