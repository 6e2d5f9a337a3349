package main

// The script commands that run planguard and look at its JSON report.

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

var reportSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	return jsonschema.NewCompiler().Compile(filepath.Join("..", "..", "docs", "report.schema.json"))
})

func cmdRun(ts *testscript.TestScript, args []string) {
	code := 0
	err := ts.Exec("planguard", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	stateOf(ts).report = nil
	output := ts.ReadFile("stdout") + ts.ReadFile("stderr")
	switch {
	case strings.Contains(output, "\ngoroutine "): // a panic exits with 2 as well
		ts.Fatalf("planguard crashed")
	case strings.Contains(output, "\x1b"):
		ts.Fatalf("an escape code went into a pipe")
	case strings.Contains(output, password):
		ts.Fatalf("the password was shown")
	case strconv.Itoa(code) != args[0]:
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func cmdReport(ts *testscript.TestScript, args []string) {
	cmdRun(ts, append(args, "--format", "json"))
	report, err := jsonschema.UnmarshalJSON(strings.NewReader(ts.ReadFile("stdout")))
	ts.Check(err)
	schema, err := reportSchema()
	ts.Check(err)
	ts.Check(schema.Validate(report))
	s := stateOf(ts)
	s.report, s.judged = report.(map[string]any), map[string]bool{}
	cmdIs(ts, []string{"result", map[string]string{"0": "passed", "1": "failed", "2": "error"}[args[0]]})
}

// lookup follows a dotted path through the last report. In a list, a part picks
// the item of that name, version or rule, or else is looked up in every item.
func lookup(ts *testscript.TestScript, path string) []any {
	if stateOf(ts).report == nil {
		ts.Fatalf("the last run was not a report")
	}
	found := []any{stateOf(ts).report}
	for part := range strings.SplitSeq(path, ".") {
		part = strings.ReplaceAll(part, "\x00", ".") // in a query's name
		var picked, inside []any
		known := len(found) == 0
		for _, item := range found {
			object, _ := item.(map[string]any)
			if slices.Contains([]string{text(object["name"]), text(object["version"]), text(object["rule"])}, part) {
				picked = append(picked, item)
			}
			value, ok := object[part]
			if list, isList := value.([]any); isList {
				inside = append(inside, list...)
			} else if ok {
				inside = append(inside, value)
			}
			known = known || ok
		}
		switch {
		case known:
			found = inside
		case len(picked) > 0:
			found = picked
		default:
			ts.Fatalf("the report has no %q on the way to %s", part, path)
		}
	}
	return found
}

func text(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

func texts(ts *testscript.TestScript, path string) []string {
	var all []string
	for _, value := range lookup(ts, path) {
		all = append(all, text(value))
	}
	return all
}

func cmdIs(ts *testscript.TestScript, args []string) {
	if got := texts(ts, args[0]); !slices.Equal(got, args[1:]) {
		ts.Fatalf("%s is %q, want %q", args[0], got, args[1:])
	}
}

func cmdHas(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 2 {
		ts.Fatalf("usage: [!] has PATH REGEXP")
	}
	pattern, err := regexp.Compile(args[1])
	ts.Check(err)
	if got := texts(ts, args[0]); slices.ContainsFunc(got, pattern.MatchString) == negated {
		ts.Fatalf("%s is %q", args[0], got)
	}
}

func cmdVerdict(ts *testscript.TestScript, args []string) {
	path := "queries." + strings.ReplaceAll(args[0], ".", "\x00")
	got := texts(ts, path+".status")
	for i, item := range lookup(ts, path+".blame") {
		blame := item.(map[string]any)
		culprit := text(blame["cause"])
		if culprit == "migration" {
			culprit = text(blame["version"])
		}
		if len(args) > 2+i && strings.Contains(args[2+i], ":") {
			culprit += ":" + text(blame["line"])
		}
		if healer := text(blame["healed_by"]); healer != "" {
			culprit += ".." + healer
		}
		if blame["accepted"] == true {
			culprit = "(" + culprit + ")"
		}
		got = append(got, culprit)
	}
	if !slices.Equal(got, args[1:]) {
		ts.Fatalf("%s is %v, want %v; reasons: %q", args[0], got, args[1:], texts(ts, path+".reasons.text"))
	}
	stateOf(ts).judged[args[0]] = true
}

func cmdOthers(ts *testscript.TestScript, args []string) {
	names := slices.DeleteFunc(texts(ts, "queries.name"), func(name string) bool { return stateOf(ts).judged[name] })
	if len(names) == 0 {
		ts.Fatalf("there are no other queries")
	}
	for _, name := range names {
		cmdVerdict(ts, append([]string{name}, args...))
	}
}
