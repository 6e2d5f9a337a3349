package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/query/internal/recording"
	"github.com/planguard/planguard/planguard/textfile"
)

// RecordedName is the name by which a [Recording]'s file is found.
const RecordedName = "planguard.recorded.sql"

// Recording writes the statements that an application sends into a query file.
// Paths are relative to Dir.
type Recording struct {
	Dir, File string
	// Command runs tests that use package record, and Logs are a server's. One of them is needed.
	Command *exec.Cmd
	Logs    []string
	// Migrations is the folder of goose files, and Table goose's own; either may be empty.
	Migrations, Table string
	// Others are the project's other sources, whose statements are left out.
	Others []Source
}

// Write replaces the file, and says in sentences what it holds. After an error, the file is as it was.
func (r Recording) Write(ctx context.Context) (summary []string, err error) {
	r.Dir = textfile.Absolute(r.Dir, ".")
	file := textfile.Absolute(r.Dir, r.File)
	r.File = textfile.Relative(r.Dir, file)
	former, err := r.former(file)
	if err != nil {
		return nil, err
	}
	set, err := r.collect(ctx)
	if err != nil {
		return nil, err
	}
	text, queries := set.File(former)
	leftOut := strings.Join(set.LeftOut(), ", ")
	switch {
	case !set.Sent():
		return nil, errors.New("no statement was seen: hook the tests' connections with record.DB, record.Driver or record.Pgx " +
			"from github.com/planguard/planguard/planguard/record, and see that the tests are not skipped")
	case len(queries) == 0:
		return nil, fmt.Errorf("there is nothing to record; the statements were %s", leftOut)
	case len(text) > MaxSize:
		return nil, fmt.Errorf("%d queries would pass the limit of %d MiB for a query file", len(queries), MaxSize>>20)
	}
	if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
		return nil, err
	}
	summary = describeChanges(r.File, former, queries)
	if leftOut != "" {
		summary = append(summary, "Left out: "+leftOut+".")
	}
	return summary, nil
}

// former returns the queries of the last recording. It refuses to replace any other file.
func (r Recording) former(file string) (queries []recording.Query, err error) {
	text, err := textfile.Read(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		_, err = os.Stat(filepath.Dir(file))
		return nil, err
	case err != nil:
		return nil, err
	case text != "" && !strings.HasPrefix(text, recording.Header):
		return nil, textfile.Errorf(r.File, 0, "is no recording, and would be replaced; choose another file")
	}
	for _, q := range Parse(r.File, text) {
		if q.Err == nil {
			queries = append(queries, recording.Query{Name: q.Name, SQL: q.SQL})
		}
	}
	return queries, nil
}

func (r Recording) collect(ctx context.Context) (*recording.Set, error) {
	project := recording.Project{Dir: r.Dir, VersionTable: cmp.Or(r.Table, "goose_db_version"), Walk: func(root string, visit func(string)) {
		GoFiles{Paths: []string{"."}}.Walk(root, func(file string, folder bool) {
			if !folder {
				visit(file)
			}
		})
	}}
	dir := textfile.Absolute(r.Dir, r.Migrations)
	entries, _ := os.ReadDir(dir) // a check says what is wrong with the migrations
	for _, entry := range entries {
		if file := filepath.Join(dir, entry.Name()); IsMigration(file) {
			text, _ := textfile.Read(file)
			project.Migrations = append(project.Migrations, text)
		}
	}
	for _, source := range r.Others {
		queries, _, err := source.Read(r.Dir)
		if err != nil {
			return nil, err
		}
		for _, q := range queries {
			if q.File != r.File && q.SQL != "" && q.Err == nil {
				project.Checked = append(project.Checked, q.SQL)
			}
		}
	}

	set := recording.New(project)
	for _, name := range r.Logs {
		log, err := os.Open(textfile.Absolute(r.Dir, name))
		if err != nil {
			return nil, err
		}
		if err := errors.Join(set.ReadLog(name, log), log.Close()); err != nil {
			return nil, err
		}
	}
	if r.Command != nil {
		if err := set.Run(ctx, r.Command); err != nil {
			return nil, fmt.Errorf("%s was not written: %w", r.File, err)
		}
	}
	return set, ctx.Err()
}

func describeChanges(file string, former, queries []recording.Query) []string {
	gone := map[string]string{}
	for _, q := range former {
		gone[q.Name] = q.SQL
	}
	var added, changed int
	for _, q := range queries {
		if was, known := gone[q.Name]; !known {
			added++
		} else if was != q.SQL {
			changed++
		}
		delete(gone, q.Name)
	}
	lines := []string{fmt.Sprintf("Wrote %s. Queries: %d (%d new, %d changed, %d gone).", file, len(queries), added, changed, len(gone))}
	if len(gone) > 0 {
		const shown = 10
		names := sortedKeys(gone)
		if len(names) > shown {
			names = append(names[:shown], "…")
		}
		lines = append(lines, "Gone: "+strings.Join(names, ", ")+". If their tests did not run, record again with all tests.")
	}
	return lines
}

// withoutRecorded drops the notices of SQL in Go that is not read, where a recording
// stands in: for an ORM, and for the functions that its queries are named after.
func withoutRecorded(probes []*Probe) []*Probe {
	callers := map[string]bool{}
	for _, p := range probes {
		if filepath.Base(p.File) == RecordedName {
			caller, _, _ := strings.Cut(p.Name, "+")
			callers[caller] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(probes), func(p *Probe) bool {
		if p.Call == nil || p.SQL != "" || p.Err != nil || len(callers) == 0 {
			return false
		}
		return p.Call.Mapper || callers[p.Call.Func] || callers[strings.ReplaceAll(path.Dir(p.File), "/", ".")+"."+p.Call.Func]
	})
}
