package main

// The script commands that make and change a project's files.

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"
)

// unpack writes one of the projects that the tests share into dir.
func unpack(name, dir string) error {
	archive, err := txtar.ParseFile(filepath.Join(scripts, "projects", name+".txtar"))
	if err != nil {
		return err
	}
	return txtar.Write(archive, dir)
}

func write(ts *testscript.TestScript, name, content string) {
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(name)), 0o777))
	ts.Check(os.WriteFile(ts.MkAbs(name), []byte(content), 0o666))
}

func cmdProject(ts *testscript.TestScript, args []string) {
	dir := filepath.Join(ts.Getenv("WORK"), "main")
	ts.Check(unpack(args[0], dir))
	ts.Check(ts.Chdir(dir))
}

func cmdPropose(ts *testscript.TestScript, changes []string) {
	work := ts.Getenv("WORK")
	branch := filepath.Join(work, "branch")
	ts.Check(os.RemoveAll(branch))
	for _, change := range append([]string{"main"}, changes...) {
		layOver(ts, change, branch)
	}
	ts.Check(ts.Chdir(branch))
}

func cmdEdit(ts *testscript.TestScript, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[1])
	ts.Check(err)
	before := ts.ReadFile(args[0])
	after := pattern.ReplaceAllString(before, strings.ReplaceAll(args[2], `\n`, "\n"))
	if after == before {
		ts.Fatalf("the edit leaves %s as it was", args[0])
	}
	write(ts, args[0], after)
}

func cmdResave(ts *testscript.TestScript, args []string) {
	for _, name := range args[1:] {
		content := ts.ReadFile(name)
		for style := range strings.SplitSeq(args[0], ",") {
			var err error
			switch style {
			case "crlf":
				content = strings.ReplaceAll(content, "\n", "\r\n")
			case "unterminated":
				content = strings.TrimRight(content, "\r\n")
			case "bom":
				content = "\ufeff" + content
			case "utf16":
				content, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
			default:
				err = fmt.Errorf("unknown style %q", style)
			}
			ts.Check(err)
		}
		write(ts, name, content)
	}
}

func cmdFollowAdvice(ts *testscript.TestScript, args []string) {
	statements := texts(ts, "queries.advice.sql")
	if len(statements) == 0 {
		ts.Fatalf("the report suggests no index")
	}
	write(ts, args[0], "-- +goose NO TRANSACTION\n-- +goose Up\n"+strings.Join(statements, ";\n")+";\n")
}

func cmdLockEntry(ts *testscript.TestScript, args []string) {
	var lock struct{ Queries map[string]json.RawMessage }
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &lock))
	entry, ok := lock.Queries[args[1]]
	if !ok {
		ts.Fatalf("%s has no entry %s", args[0], args[1])
	}
	fmt.Fprintf(ts.Stdout(), "%s\n", entry)
}
