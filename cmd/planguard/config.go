package main

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

// configName is the config file's name unless --config gives another.
const configName = "planguard.yaml"

// configPath returns the config file to read, which need not exist.
func (s *settings) configPath() string {
	if _, err := os.Stat("planguard.yml"); s.file == "" && err == nil {
		if _, err := os.Stat(configName); err != nil {
			return "planguard.yml"
		}
	}
	return cmp.Or(s.file, configName)
}

// readConfig applies the config file to the settings, and to those of the
// command's flags that nothing else has set.
func (s *settings) readConfig(flags *pflag.FlagSet) error {
	c := configFile{s.configPath()}
	text, err := textfile.Read(c.name)
	if errors.Is(err, fs.ErrNotExist) && s.file == "" {
		return nil
	} else if err != nil {
		return err
	}
	s.config = []textfile.Input{textfile.NewInput(c.name, text)}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return &textfile.Error{File: c.name, Err: errors.New(strings.TrimPrefix(err.Error(), "yaml: "))}
	} else if len(document.Content) == 0 {
		return nil
	}

	keys := c.optionKeys(&s.Defaults)
	keys["queries"] = c.list(&s.Queries)
	keys["migrate_command"] = func(n *yaml.Node) error {
		if n.Kind != yaml.SequenceNode {
			return c.errorf(n, `want a list, such as [go, run, ./cmd/migrate, "{url}", "{version}"]; no shell reads it`)
		}
		return c.list(&s.MigrateCommand)(n)
	}
	keys["tables"] = entries(c, &s.Tables, c.table)
	keys["overrides"] = entries(c, &s.PerQuery, c.override)
	for _, group := range allFlags() {
		// Every key is checked, also those that this command has no use for.
		known := pflag.NewFlagSet("", pflag.ContinueOnError)
		group(&settings{}, known)
		known.VisitAll(func(flag *pflag.Flag) { keys[keyOf(flag)] = c.flag(flag, flags) })
	}
	keys["update"] = func(n *yaml.Node) error {
		return c.errorf(n, "update is a flag only: in the config it would accept every regression")
	}
	return c.fields(document.Content[0], keys)
}

// configFile reads YAML nodes, and names the file and line in every error.
type configFile struct{ name string }

// A reader stores the value of one key.
type reader func(*yaml.Node) error

func (c configFile) errorf(n *yaml.Node, format string, args ...any) error {
	return textfile.Errorf(c.name, n.Line, format, args...)
}

// pairs calls f for each key of a mapping, following aliases.
func (c configFile) pairs(n *yaml.Node, f func(key, value *yaml.Node) error) error {
	if n.Tag == "!!null" {
		return nil
	} else if n.Kind != yaml.MappingNode {
		return c.errorf(n, "want keys with values, such as name: value")
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		if seen[pair[0].Value] {
			return c.errorf(pair[0], "%s is given twice", pair[0].Value)
		}
		seen[pair[0].Value] = true
		if err := f(pair[0], cmp.Or(pair[1].Alias, pair[1])); err != nil {
			return err
		}
	}
	return nil
}

// fields reads a mapping with fixed keys, which may be written like flags.
func (c configFile) fields(n *yaml.Node, keys map[string]reader) error {
	return c.pairs(n, func(key, value *yaml.Node) error {
		read := keys[strings.ReplaceAll(strings.ToLower(key.Value), "-", "_")]
		if read == nil {
			return c.errorf(key, "unknown key %q; the keys here are %s", key.Value, strings.Join(slices.Sorted(maps.Keys(keys)), ", "))
		} else if value.Tag == "!!null" {
			return nil
		}
		return read(value)
	})
}

// entries reads a mapping whose keys are the user's names.
func entries[V any](c configFile, into *map[string]V, read func(*yaml.Node) (V, error)) reader {
	return func(n *yaml.Node) error {
		*into = map[string]V{}
		return c.pairs(n, func(key, value *yaml.Node) (err error) {
			(*into)[key.Value], err = read(value)
			return err
		})
	}
}

func (c configFile) scalar(n *yaml.Node) (string, error) {
	if n.Kind != yaml.ScalarNode {
		return "", c.errorf(n, "want a single value")
	}
	return n.Value, nil
}

func (c configFile) text(into *string) reader {
	return func(n *yaml.Node) (err error) {
		*into, err = c.scalar(n)
		return err
	}
}

// list reads a list, or one value in place of a list.
func (c configFile) list(into *[]string) reader {
	return func(n *yaml.Node) error {
		items := n.Content
		if n.Kind != yaml.SequenceNode {
			items = []*yaml.Node{n}
		}
		for _, item := range items {
			text, err := c.scalar(item)
			if err != nil {
				return err
			}
			*into = append(*into, text)
		}
		return nil
	}
}

// flag checks a value against the flag of that name, and gives it to the
// command's own flag unless that is set.
func (c configFile) flag(known *pflag.Flag, flags *pflag.FlagSet) reader {
	return func(n *yaml.Node) error {
		value, err := c.scalar(n)
		if err != nil {
			return err
		}
		var yes bool
		if known.Value.Type() == "bool" && n.Decode(&yes) == nil {
			value = strconv.FormatBool(yes)
		}
		if err := known.Value.Set(value); err != nil {
			return c.errorf(n, "%s cannot be %q: %s", known.Name, value, cmp.Or(errors.Unwrap(err), err))
		}
		if own := flags.Lookup(known.Name); own != nil && !own.Changed && keyOf(own) == keyOf(known) {
			return own.Value.Set(value)
		}
		return nil
	}
}

// optionKeys are the keys that apply to all queries at the top level, and to
// one under overrides.
func (c configFile) optionKeys(o *query.Options) map[string]reader {
	return map[string]reader{
		"role":     c.text(&o.Role),
		"settings": entries(c, &o.Settings, c.scalar),
		"off": func(n *yaml.Node) error {
			err := c.list(&o.Off)(n)
			for _, id := range o.Off {
				if _, ok := rules.Lookup(id); !ok {
					return c.errorf(n, "there is no rule %q; see planguard rules", id)
				}
			}
			return err
		},
	}
}

func (c configFile) override(n *yaml.Node) (o query.Options, err error) {
	addCase := func(name string, n *yaml.Node) error {
		given := query.Case{Name: name}
		err := entries(c, &given.Values, c.value)(n)
		o.Cases = append(o.Cases, given)
		return err
	}
	keys := c.optionKeys(&o)
	keys["skip"] = func(n *yaml.Node) error {
		err := c.text(&o.Skip)(n)
		if skip := false; n.Decode(&skip) == nil {
			o.Skip = map[bool]string{true: "skipped in " + c.name}[skip]
		}
		return err
	}
	keys["values"] = func(n *yaml.Node) error { return addCase("", n) }
	keys["cases"] = func(n *yaml.Node) error {
		return c.pairs(n, func(name, values *yaml.Node) error { return addCase(name.Value, values) })
	}
	err = c.fields(n, keys)
	return o, err
}

// value reads a parameter's value as PostgreSQL's text: nil for null, and an
// array for a list.
func (c configFile) value(n *yaml.Node) (*string, error) {
	if n.Tag == "!!null" {
		return nil, nil
	}
	var items []string
	if err := c.list(&items)(n); err != nil {
		return nil, err
	} else if n.Kind != yaml.SequenceNode {
		return &items[0], nil
	}
	return new(sqltext.Array(items)), nil
}

func (c configFile) table(n *yaml.Node) (t migrate.TableConfig, err error) {
	err = c.fields(n, map[string]reader{
		"columns": entries(c, &t.Columns, c.scalar),
		"rows": func(n *yaml.Node) error {
			if n.Decode(&t.Rows) != nil || *t.Rows < 0 || *t.Rows > mostRows {
				return c.errorf(n, "rows must be from 0 to %d", mostRows)
			}
			return nil
		},
	})
	return t, err
}
