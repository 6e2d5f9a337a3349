package query

import (
	"github.com/planguard/planguard/planguard/textfile"
)

// Source is somewhere that a project keeps queries.
type Source interface {
	// Read returns the source's queries and the files that it read, with paths
	// relative to dir. A fault in one query goes into that query's Err; an error
	// means that the source as a whole cannot be read.
	Read(dir string) ([]Query, []textfile.Input, error)
}

// SQLFiles is the [Source] of the .sql files under some paths, as [Files] expands them.
type SQLFiles []string

// Read parses each file.
func (paths SQLFiles) Read(dir string) ([]Query, []textfile.Input, error) {
	absolute := make([]string, len(paths))
	for i, path := range paths {
		absolute[i] = textfile.Absolute(dir, path)
	}
	files, err := Files(absolute)
	if err != nil {
		return nil, nil, err
	}
	var queries []Query
	var inputs []textfile.Input
	for _, path := range files {
		file := textfile.Relative(dir, path)
		if text, err := textfile.Read(path); err != nil {
			queries = append(queries, FromFile(file, err))
		} else {
			queries, inputs = append(queries, Parse(file, text)...), append(inputs, textfile.NewInput(file, text))
		}
	}
	return queries, inputs, nil
}
