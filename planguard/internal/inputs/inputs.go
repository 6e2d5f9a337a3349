// Package inputs finds the captured plans and the SQL that `planguard check` is given.
package inputs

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

// Found is what lies under some paths.
type Found struct {
	Plans    []Plan
	Queries  []query.Query
	Problems []textfile.Problem
	// Files lists what was read, and PassedOver those files in folders that
	// turned out to hold no plan.
	Files      []textfile.Input
	PassedOver []string

	dir  string
	live bool
	seen map[string]bool
}

// Gather reads files, folders and globs relative to dir, and stdin for the path
// "-". Live says that there is a database to run SQL on. A fault in one file
// never keeps the others from being read.
func Gather(dir string, paths []string, stdin io.Reader, live bool) *Found {
	in := &Found{dir: dir, live: live, seen: map[string]bool{}}
	for _, path := range paths {
		if path == "-" {
			text, err := textfile.Decode("stdin", stdin)
			in.add("stdin", text, err, true)
			continue
		}
		matches := []string{textfile.Absolute(in.dir, path)}
		if _, err := os.Stat(matches[0]); err != nil {
			if matches, _ = doublestar.FilepathGlob(matches[0]); len(matches) == 0 {
				in.Problems = append(in.Problems, textfile.NewProblem(in.dir, err))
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
	return in
}

func (in *Found) folder(dir string) {
	before := len(in.Plans) + len(in.Queries)
	if in.live {
		// A folder without SQL files may still hold plans.
		files, _ := query.Files([]string{dir})
		for _, file := range files {
			in.file(file, true)
		}
	}
	holdsSQL := len(in.Plans)+len(in.Queries) > before
	err := filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			in.Problems = append(in.Problems, textfile.NewProblem(in.dir, err))
		case entry.IsDir() && filepath.Clean(path) != dir && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !entry.IsDir() && plan.IsPlanFile(path):
			// Notes and settings share folders and extensions with plans.
			mayBeOther := holdsSQL || slices.Contains([]string{".md", ".yaml", ".yml", ".log", ".csv"}, strings.ToLower(filepath.Ext(path)))
			in.file(path, !mayBeOther)
		}
		return nil
	})
	if err == nil && len(in.Plans)+len(in.Queries) == before {
		err = textfile.Errorf(dir, 0, "holds no plans%s", in.hint())
	}
	if err != nil {
		in.Problems = append(in.Problems, textfile.NewProblem(in.dir, err))
	}
}

func (in *Found) hint() string {
	if in.live {
		return " and no queries"
	}
	return "; to check SQL, give a database with -d"
}

func (in *Found) file(path string, required bool) {
	text, err := textfile.Read(path)
	in.add(textfile.Relative(in.dir, path), text, err, required)
}

// add takes one file's text. A file that is not required may hold no plan.
func (in *Found) add(file, text string, err error, required bool) {
	if in.seen[file] {
		return
	}
	in.seen[file] = true
	if err == nil {
		in.Files = append(in.Files, textfile.NewInput(file, text))
	}
	isSQL := query.IsSQL(file)
	var plans []*plan.Plan
	if err == nil && (!in.live || !isSQL) {
		plans, err = plan.Read(file, text)
	}
	noPlan := errors.Is(err, plan.ErrNoPlan)
	switch {
	case len(plans) > 0 && err == nil:
		in.Plans = append(in.Plans, named(file, plans)...)
	case noPlan && !required:
		in.PassedOver = append(in.PassedOver, file)
	case in.live && (err == nil || noPlan && !plan.IsPlanFile(file)):
		in.Queries = append(in.Queries, query.Parse(file, text)...)
	case noPlan && isSQL:
		err = fmt.Errorf("%w%s", err, in.hint())
		fallthrough
	default:
		in.Queries = append(in.Queries, query.FromFile(file, err))
	}
}
