package migrate

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"

	"github.com/planguard/planguard/migrate/internal/layout"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
)

// Record writes a recording of the project's statements, given its Command or Logs,
// and says in sentences what it holds. Its File defaults to the one that a check reads.
func (c Config) Record(ctx context.Context, r query.Recording) ([]string, error) {
	found, err := c.Layout()
	if err != nil && !errors.Is(err, layout.ErrNoQueries) {
		return nil, err
	}
	if r.File == "" {
		r.File = query.RecordedName
		if i := slices.IndexFunc(found.Queries, func(name string) bool { return path.Base(name) == query.RecordedName }); i >= 0 {
			r.File = found.Queries[i]
		} else if all, _ := layout.Databases(textfile.Absolute(c.Dir, "."), os.Getenv); len(all) > 1 {
			// At the top, it would go with each of them.
			r.File = path.Join(path.Dir(textfile.Relative(c.Dir, found.Migrations)), query.RecordedName)
		}
	}
	file := textfile.Absolute(c.Dir, r.File)
	// files leaves out a path that has none yet, as one that is meant for the recording.
	files := func(paths []string) (names []string) {
		for _, name := range paths {
			some, _ := query.Files([]string{textfile.Absolute(c.Dir, name)})
			names = append(names, some...)
		}
		return names
	}
	r.Dir, r.Migrations, r.Table = c.Dir, found.Migrations, found.Table
	r.Others = []query.Source{query.SQLFiles(files(found.Queries)), found.Go}
	summary, err := r.Write(ctx)
	if err != nil {
		return nil, err
	}
	if found, _ = c.Layout(); !slices.Contains(files(found.Queries), file) {
		summary = append(summary, "A check will not read it until you add "+textfile.Relative(c.Dir, file)+" to queries in the config.")
	}
	return summary, nil
}
