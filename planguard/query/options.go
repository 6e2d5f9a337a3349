package query

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/planguard/textfile"
)

// Merge lays over on top of o and changes neither. Where both set the same
// thing, over wins; rules that either turns off stay off; cases with the same
// name are merged value by value.
func (o Options) Merge(over Options) Options {
	var merged Options
	merged.add(o)
	merged.add(over)
	return merged
}

// add is [Options.Merge] in place. It shares no map or slice with over.
func (o *Options) add(over Options) {
	if over.Skip != "" {
		o.Skip = over.Skip
	}
	if over.Role != "" {
		o.Role = over.Role
	}
	for _, rule := range over.Off {
		if !slices.Contains(o.Off, rule) {
			o.Off = append(o.Off, rule)
		}
	}
	for _, name := range sortedKeys(over.Settings) {
		if o.Settings == nil {
			o.Settings = map[string]string{}
		}
		// The server ignores the case of a setting's name.
		o.Settings[strings.ToLower(name)] = over.Settings[name]
	}
	for _, c := range over.Cases {
		i := slices.IndexFunc(o.Cases, func(have Case) bool { return have.Name == c.Name })
		if i < 0 {
			i, o.Cases = len(o.Cases), append(o.Cases, Case{Name: c.Name, Values: map[string]*string{}})
		}
		maps.Copy(o.Cases[i].Values, c.Values)
	}
}

// withDefaults returns the query with base, from the config file, laid below
// its own options. The values in base may name parameters in any way that a
// comment may; one that names none sets Err.
func (q Query) withDefaults(base Options) Query {
	var err error
	base.Cases, err = resolve(base.Cases, q.Params)
	q.Options = base.Merge(q.Options)
	if err != nil && q.Err == nil && q.Skip == "" {
		q.Err = textfile.Errorf(q.File, q.Line, "the configured values of %s: %w", q.Name, err)
	}
	return q
}

// resolve returns the cases with each value under its parameter's own name.
func resolve(cases []Case, params []Param) ([]Case, error) {
	var resolved []Case
	for _, c := range cases {
		values := make(map[string]*string, len(c.Values))
		for _, key := range sortedKeys(c.Values) {
			name, err := lookUp(key, params)
			if err != nil {
				return nil, err
			}
			if _, twice := values[name]; twice {
				return nil, fmt.Errorf("%s is given twice", name)
			}
			values[name] = c.Values[key]
		}
		resolved = append(resolved, Case{Name: c.Name, Values: values})
	}
	return resolved, nil
}

// lookUp finds a parameter by its name, with or without its sign and in any
// case, or by its position.
func lookUp(key string, params []Param) (string, error) {
	bare := strings.TrimLeft(key, "$@:")
	names := make([]string, len(params))
	for i, p := range params {
		names[i] = p.Name
	}
	if slices.Contains(names, bare) {
		return bare, nil
	}
	for i, name := range names {
		// A parameter written as $3 goes by that number alone, even after a gap.
		_, err := strconv.Atoi(name)
		if strings.EqualFold(name, bare) || err != nil && bare == strconv.Itoa(i+1) {
			return name, nil
		}
	}
	if len(names) == 0 {
		return "", fmt.Errorf("unknown parameter %q: the query has none", key)
	}
	return "", fmt.Errorf("unknown parameter %q: the query has %s", key, strings.Join(names, ", "))
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
