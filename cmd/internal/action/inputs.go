package action

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/google/shlex"
)

// environment is a process's variables, as NAME=value.
type environment []string

func (e environment) get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// input returns the Action's input of that name, which action.yml passes as INPUT_NAME.
func (e environment) input(name string) string {
	return strings.TrimSpace(e.get("INPUT_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))))
}

func (e environment) flag(name string, unset bool) (bool, error) {
	switch value := e.input(name); strings.ToLower(value) {
	case "":
		return unset, nil
	case "true":
		return true, nil
	case "false":
		return false, nil
	default:
		return false, fmt.Errorf("input %s must be true or false, not %q", name, value)
	}
}

// words splits an input at spaces and line ends, minding quotes. Nothing is expanded.
func (e environment) words(name string) ([]string, error) {
	words, err := shlex.Split(e.input(name))
	if err != nil {
		return nil, fmt.Errorf("input %s has an unclosed quote or ends in a backslash", name)
	}
	return words, nil
}

// inputs are the Action's inputs, checked.
type inputs struct {
	command, dir string
	since        string
	flags, paths []string
	databaseURL  string
	cacheDir     string
	comment      bool
	key, token   string
}

func readInputs(env environment) (inputs, error) {
	in := inputs{
		command: cmp.Or(env.input("command"), "migrate-and-check"), dir: cmp.Or(env.input("working-directory"), "."),
		since: env.input("since"), databaseURL: env.input("database-url"), token: env.input("github-token"),
		cacheDir: env.input("cache-dir"),
	}
	// Without a key of their own, the checks of two projects in one repository
	// would overwrite each other's comment.
	in.key = cmp.Or(env.input("comment-key"), in.command+":"+path.Clean(in.dir))
	var err error
	if in.comment, err = env.flag("comment", true); err != nil {
		return in, err
	}
	// action.yml acts on these, and would take a misspelling for false.
	for _, name := range []string{"upload-sarif", "cache"} {
		if _, err = env.flag(name, false); err != nil {
			return in, err
		}
	}
	if in.command != "migrate-and-check" && in.command != "check" {
		return in, fmt.Errorf("input command must be migrate-and-check or check, not %q", in.command)
	}
	if in.paths, err = env.words("paths"); err != nil {
		return in, err
	}
	in.flags, err = readFlags(env)
	return in, err
}

func readFlags(env environment) ([]string, error) {
	flags, err := env.words("args")
	if err != nil {
		return nil, err
	}
	for _, word := range flags {
		switch name, _, _ := strings.Cut(word, "="); {
		case name == "--format" || name == "--sarif":
			return nil, fmt.Errorf("input args may not hold %s: the Action sets it, and gives the files as outputs", name)
		case name == "--database-url" || strings.HasPrefix(name, "-d"):
			return nil, errors.New("input args may not hold a database URL: use the input database-url, which stays out of the process list")
		case name == "--":
			return nil, errors.New("input args may not hold --: use the input paths")
		}
	}
	for _, name := range []string{"migrations", "lock", "since", "fail-on", "fail-on-new"} {
		if value := env.input(name); value != "" {
			flags = append(flags, "--"+name+"="+value)
		}
	}
	strict, err := env.flag("strict", false)
	if strict {
		flags = append(flags, "--strict")
	}
	return flags, err
}
