package plan

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// An element is a value of the YAML or XML format. Both have the keys of the
// JSON format, so a decoder fills a [Plan] by its fields' JSON names.
type element struct {
	key      string
	text     string
	children []*element
	line     line
}

type decoder struct {
	source map[*Node]*element
}

// decodeElements turns each element that has a "Plan" into one. A document is
// closed if its syntax shows that nothing is missing from its end.
func decodeElements(documents []*element, closed bool) ([]*Plan, error) {
	d := decoder{source: map[*Node]*element{}}
	var plans []*Plan
	for _, e := range documents {
		if len(e.children) == 0 {
			continue // a utility statement
		}
		p := &Plan{Line: e.line.no}
		if err := d.assign(reflect.ValueOf(p).Elem(), e); err != nil {
			return nil, err
		}
		if err := checkTree(p.Root, 1); err != nil {
			return nil, e.line.errorf("%w", err)
		}
		if n, err := checkComplete(p, closed || p.PlanningTime+p.ExecutionTime > 0); err != nil {
			return nil, d.source[n].line.errorf("%w", err)
		}
		if err := d.checkKeys(p); err != nil {
			return nil, err
		}
		plans = append(plans, p)
	}
	return plans, nil
}

// checkKeys finds a node that was cut short, by the keys that EXPLAIN gives
// either to every node or to none.
func (d *decoder) checkKeys(p *Plan) error {
	if root := d.source[p.Root]; root.has("Startup Cost") && !root.has("Plan Width") ||
		(root.has("Actual Startup Time") || root.has("Actual Rows")) && !root.has("Actual Loops") {
		return root.line.errorf("the figures of %s are cut off", p.Root.Name())
	}
	for _, key := range []string{"Parallel Aware", "Plan Width", "Actual Loops", "Temp Written Blocks"} {
		if !d.source[p.Root].has(key) {
			continue
		}
		for n := range p.Nodes() {
			if e := d.source[n]; !e.has(key) {
				return e.line.errorf("%s has no %q; the plan is cut off or damaged", n.Name(), key)
			}
		}
	}
	return nil
}

func (e *element) has(key string) bool {
	tag := xmlName(key)
	return slices.ContainsFunc(e.children, func(child *element) bool { return child.key == key || child.key == tag })
}

func xmlName(key string) string { return strings.ReplaceAll(key, " ", "-") }

// fieldsByKey gives, for each struct in a plan, the field behind each key.
var fieldsByKey = sync.OnceValue(func() map[reflect.Type]map[string][]int {
	types := map[reflect.Type]map[string][]int{}
	var add func(t reflect.Type)
	add = func(t reflect.Type) {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct || types[t] != nil {
			return
		}
		types[t] = map[string][]int{}
		for _, f := range reflect.VisibleFields(t) {
			if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" && key != "-" {
				types[t][key], types[t][xmlName(key)] = f.Index, f.Index
				add(f.Type)
			}
		}
	}
	add(reflect.TypeFor[Plan]())
	return types
})

func (d *decoder) assign(v reflect.Value, e *element) error {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		if n, ok := v.Interface().(*Node); ok {
			d.source[n] = e
		}
		return d.assign(v.Elem(), e)
	case reflect.Struct:
		return d.assignFields(v, e)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), len(e.children), len(e.children)))
		for i, child := range e.children {
			if err := d.assign(v.Index(i), child); err != nil {
				return err
			}
		}
	case reflect.Map:
		settings := map[string]string{}
		for _, child := range e.children {
			settings[child.key] = child.text
		}
		v.Set(reflect.ValueOf(settings))
	case reflect.Bool:
		text := strings.ToLower(e.text)
		if text != "true" && text != "false" {
			return e.line.errorf("%s: %q is neither true nor false", e.key, clip(text))
		}
		v.SetBool(text == "true")
	default:
		if err := store(v.Addr().Interface(), e.text); err != nil {
			return e.line.errorf("%s: %w", e.key, err)
		}
	}
	return nil
}

func (d *decoder) assignFields(v reflect.Value, e *element) error {
	fields := fieldsByKey()[v.Type()]
	for _, child := range e.children {
		index, known := fields[child.key]
		if !known {
			continue
		}
		field := v.FieldByIndex(index)
		// Before version 13, a parallel sort lists its workers twice.
		if !field.IsZero() && child.key != "Workers" {
			return child.line.errorf("%s is given twice; the plan is damaged", child.key)
		}
		if !field.IsZero() {
			continue
		}
		if err := d.assign(field, child); err != nil {
			return err
		}
	}
	return nil
}

// store parses text into the field that a pointer points at. It ignores nil.
func store(pointer any, text string) (err error) {
	switch field := pointer.(type) {
	case *string:
		*field = text
	case *[]string:
		*field = splitList(text)
	case *bool:
		*field = text == "true"
	case *float64:
		*field, err = parseNumber(text)
	case *int64:
		*field, err = parseInteger(text)
	case **int64:
		*field = new(int64)
		**field, err = parseInteger(text)
	}
	return err
}

func parseInteger(text string) (int64, error) {
	f, err := parseNumber(text)
	return rounded(f), err
}

// parseNumber reads a figure, which is never negative.
func parseNumber(text string) (float64, error) {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || text[0] < '0' || text[0] > '9' || math.IsInf(f, 0) || strings.HasSuffix(text, ".") {
		return 0, fmt.Errorf("%q is not a number", clip(text))
	}
	return f, nil
}
