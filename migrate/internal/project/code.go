package project

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
)

// ReleasedCode keeps the queries in a release's Go code from one check to the
// next, since it takes the whole module to read them. The zero value is empty.
type ReleasedCode struct {
	// wanted identifies the commit and the paths that are needed, and kept those that were read.
	wanted, kept string
	queries      []query.Query
}

// releaseInputs returns those of the project's files of queries whose like must be taken from a commit.
func (p *Project) releaseInputs(code *ReleasedCode, commit string) []textfile.Input {
	code.wanted = textfile.Hash(p.Dir, commit, p.Layout.Go.Paths, p.Layout.Go.Unasked)
	if p.checksCode() && code.kept != code.wanted {
		return p.queryInputs
	}
	return slices.DeleteFunc(slices.Clone(p.queryInputs), func(input textfile.Input) bool { return path.Ext(input.File) == ".go" })
}

func (p *Project) checksCode() bool {
	return slices.ContainsFunc(p.Probes, func(probe *query.Probe) bool { return probe.Call != nil })
}

// readReleasedCode returns the queries in the Go code of the project's copy in dir.
func (p *Project) readReleasedCode(code *ReleasedCode, dir string) ([]query.Query, error) {
	if !p.checksCode() {
		return nil, nil
	} else if code.kept == code.wanted {
		return code.queries, nil
	}
	files := query.GoFiles{Unasked: p.Layout.Go.Unasked}
	for _, name := range p.Layout.Go.Paths {
		name, excluded := strings.CutPrefix(name, "!")
		if name = textfile.Relative(p.Dir, strings.TrimSuffix(name, "...")); excluded {
			files.Paths = append(files.Paths, "!"+name)
		} else if _, err := os.Stat(textfile.Absolute(dir, name)); err == nil {
			files.Paths = append(files.Paths, name)
		}
	}
	queries, _, err := files.Read(dir)
	if err == nil {
		code.kept, code.queries = code.wanted, queries
	}
	return queries, err
}
