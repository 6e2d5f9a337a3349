package lock

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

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
	return parse(path, text)
}

// parse reads a lock of any format.
func parse(path, text string) (*File, error) {
	var head struct {
		Version int
		Queries json.RawMessage
	}
	err := json.Unmarshal([]byte(text), &head)
	var format interface{ file() (*File, error) }
	switch {
	case head.Version > Version:
		return nil, textfile.Errorf(path, 0, "the lock has format version %d, and this planguard reads up to %d; upgrade planguard", head.Version, Version)
	case err != nil:
		return nil, explain(path, text, err)
	case head.Version < 1 || head.Queries == nil:
		return nil, textfile.Errorf(path, 0, "this is not a planguard lock; %s", startOver)
	case head.Version == 1:
		format = &file1{}
	default:
		format = &file2{}
	}
	if err := json.Unmarshal([]byte(text), format); err != nil {
		return nil, explain(path, text, err)
	}
	f, err := format.file()
	if err != nil {
		return nil, textfile.Errorf(path, 0, "%w; %s", err, startOver)
	}
	f.Source = []textfile.Input{textfile.NewInput(filepath.Base(path), text)}
	return f, nil
}

func explain(path, text string, err error) error {
	if at := conflictAt(text); at >= 0 {
		command := "planguard resolve"
		if filepath.Base(path) != DefaultName {
			command += ", with the same --lock"
		}
		return textfile.Errorf(path, textfile.LineAt(text, at), "the lock holds merge conflict markers; run: %s", command)
	}
	line := 0
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line = textfile.LineAt(text, int(syntax.Offset))
	} else if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		line, err = textfile.LineAt(text, int(mistyped.Offset)), fmt.Errorf("%s cannot be a %s", mistyped.Field, mistyped.Value)
	}
	return textfile.Errorf(path, line, "the lock is damaged: %w; %s", err, startOver)
}
