package lock

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/textfile"
)

const startOver = "restore it from version control, or delete it and run with --update"

// Open reads the lock that a run is to use, and returns its absolute path. An
// empty name means [DefaultName] in dir. A missing lock is an empty one, unless
// it was asked for by name and is not about to be written.
func Open(dir, name string, update bool) (*File, string, error) {
	path := textfile.Absolute(dir, cmp.Or(name, DefaultName))
	f, err := Read(path)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return f, path, err
	case name != "" && !update:
		return nil, path, textfile.Errorf(path, 0, "there is no such lock; write it with --update")
	}
	return New(), path, nil
}

// Read reads the lock at path. A missing file gives an error that matches
// [fs.ErrNotExist]; any other says what is wrong and how to mend it.
func Read(path string) (*File, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var f file1
	err = json.Unmarshal([]byte(text), &f)
	switch {
	case f.Version > Version:
		return nil, textfile.Errorf(path, 0, "the lock has format version %d, and this planguard reads up to %d; upgrade planguard", f.Version, Version)
	case err != nil:
		return nil, explain(path, text, err)
	case f.Version < 1 || f.Queries == nil:
		return nil, textfile.Errorf(path, 0, "this is not a planguard lock; %s", startOver)
	}
	file := &File{f.Environment, f.Migrations, map[string]*planguard.Baseline{}, []textfile.Input{textfile.NewInput(filepath.Base(path), text)}}
	for _, id := range slices.Sorted(maps.Keys(f.Queries)) {
		e := f.Queries[id]
		if e == nil || e.Source == "" || !e.complete() || !e.Production.complete() {
			return nil, textfile.Errorf(path, 0, "the entry for %s is incomplete; %s", id, startOver)
		}
		file.Queries[id] = e.baseline()
	}
	return file, nil
}

func explain(path, text string, err error) error {
	if at := strings.Index("\n"+text, "\n<<<<<<< "); at >= 0 {
		return textfile.Errorf(path, textfile.LineAt(text, at),
			"the lock holds merge conflict markers; take either side (git checkout --theirs), check, then run with --update")
	}
	line := 0
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line = textfile.LineAt(text, int(syntax.Offset))
	} else if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		line, err = textfile.LineAt(text, int(mistyped.Offset)), fmt.Errorf("%s cannot be a %s", mistyped.Field, mistyped.Value)
	}
	return textfile.Errorf(path, line, "the lock is damaged: %w; %s", err, startOver)
}
