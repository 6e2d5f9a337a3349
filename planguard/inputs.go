package planguard

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// inputs is what [Check] found under its paths.
type inputs struct {
	Selection
	stdin io.Reader
	// live is set when there is a database to run SQL on.
	live bool

	plans    []captured
	queries  []query.Query
	problems []Problem
	read     []Input
	// passedOver lists the files in folders that turned out to hold no plan.
	passedOver []string
	seen       map[string]bool
}

// gather reads everything under the selection's paths. A fault in one file
// never keeps the others from being read.
func (in *inputs) gather() {
	in.seen = map[string]bool{}
	for _, path := range in.Paths {
		if path == Stdin {
			text, err := textfile.Decode("stdin", in.stdin)
			in.add("stdin", text, err, true)
			continue
		}
		matches := []string{Absolute(in.Dir, path)}
		if _, err := os.Stat(matches[0]); err != nil {
			if matches, _ = doublestar.FilepathGlob(matches[0]); len(matches) == 0 {
				in.problems = append(in.problems, NewProblem(in.Dir, err))
			}
		}
		for _, match := range matches {
			if info, err := os.Stat(match); err == nil && info.IsDir() {
				in.folder(match)
			} else {
				in.file(match, true)
			}
		}
	}
}

func (in *inputs) folder(dir string) {
	before := len(in.plans) + len(in.queries)
	if in.live {
		// A folder without SQL files may still hold plans.
		files, _ := query.Files([]string{dir})
		for _, file := range files {
			in.file(file, true)
		}
	}
	holdsSQL := len(in.plans)+len(in.queries) > before
	err := filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			in.problems = append(in.problems, NewProblem(in.Dir, err))
		case entry.IsDir() && filepath.Clean(path) != dir && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !entry.IsDir() && plan.IsPlanFile(path):
			// Notes and settings share folders and extensions with plans.
			mayBeOther := holdsSQL || slices.Contains([]string{".md", ".yaml", ".yml", ".log", ".csv"}, strings.ToLower(filepath.Ext(path)))
			in.file(path, !mayBeOther)
		}
		return nil
	})
	if err == nil && len(in.plans)+len(in.queries) == before {
		err = textfile.Errorf(dir, 0, "holds no plans%s", in.hint())
	}
	if err != nil {
		in.problems = append(in.problems, NewProblem(in.Dir, err))
	}
}

func (in *inputs) hint() string {
	if in.live {
		return " and no queries"
	}
	return "; to check SQL, give a database with -d"
}

func (in *inputs) file(path string, required bool) {
	text, err := textfile.Read(path)
	in.add(Relative(in.Dir, path), text, err, required)
}

// add takes one file's text. A file that is not required may hold no plan.
func (in *inputs) add(file, text string, err error, required bool) {
	if in.seen[file] {
		return
	}
	in.seen[file] = true
	if err == nil {
		in.read = append(in.read, NewInput(file, text))
	}
	isSQL := strings.EqualFold(filepath.Ext(file), ".sql")
	var plans []*plan.Plan
	if err == nil && (!in.live || !isSQL) {
		plans, err = plan.Read(file, text)
	}
	noPlan := errors.Is(err, plan.ErrNoPlan)
	switch {
	case len(plans) > 0 && err == nil:
		in.plans = append(in.plans, in.capture(file, plans)...)
	case noPlan && !required:
		in.passedOver = append(in.passedOver, file)
	case in.live && (err == nil || noPlan && !plan.IsPlanFile(file)):
		in.queries = append(in.queries, query.Parse(file, text)...)
	case noPlan && isSQL:
		err = fmt.Errorf("%w%s", err, in.hint())
		fallthrough
	default:
		in.queries = append(in.queries, unreadable(file, err))
	}
}
