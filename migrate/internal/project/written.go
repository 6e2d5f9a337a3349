package project

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planguard/planguard/migrate/internal/git"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
)

// Written reports whether a migration or the setup file holds the text.
// A text in lower case is found in upper case too.
func (p *Project) Written(text string) bool {
	upper := strings.ToUpper(text)
	holds := func(file string) bool { return strings.Contains(file, text) || strings.Contains(file, upper) }
	return slices.ContainsFunc(p.History.Migrations, func(m *history.Migration) bool { return holds(m.Text) }) ||
		slices.ContainsFunc(p.Setup, func(s populate.Seed) bool { return holds(s.SQL) })
}

// Constant reports whether the user wrote a value that starts with the text: in SQL, or for a parameter.
func (p *Project) Constant(text string) bool { return p.Written("'"+text) || p.inQueries(text) }

func (p *Project) inQueries(text string) bool {
	return slices.ContainsFunc(p.Probes, func(probe *query.Probe) bool {
		for _, value := range probe.Given {
			if value != nil && strings.Contains(*value, text) {
				return true
			}
		}
		return strings.Contains(probe.SQL, text)
	})
}

// Secrets returns the values of ENVSUB variables, but for those that the
// migrations, the queries or their names and paths spell out.
func (p *Project) Secrets() history.Secrets {
	return p.History.Secrets(func(value string) bool {
		inMigration := func(m *history.Migration) bool {
			return strings.Contains(m.Text, value) || strings.Contains(m.File, value)
		}
		inName := func(probe *query.Probe) bool { return strings.Contains(probe.ID, value) }
		return p.inQueries(value) || slices.ContainsFunc(p.History.Migrations, inMigration) || slices.ContainsFunc(p.Probes, inName)
	})
}

// Confidential reports whether the project's database may hold what its repository does not
// show: a secret from the environment, or a seed, setup or statistics file that is not committed.
func (p *Project) Confidential(ctx context.Context) bool {
	var files []string
	for _, seed := range slices.Concat(p.Setup, p.Seeds, []populate.Seed{{File: p.StatsFile}}) {
		if seed.File == "" {
			continue
		}
		file, err := filepath.EvalSymlinks(textfile.Absolute(p.Dir, seed.File))
		if err != nil {
			return true
		}
		files = append(files, file)
	}
	repository, err := git.Open(p.Dir)
	return p.Secrets().Any() || len(files) > 0 && (err != nil || !repository.Holds(ctx, files))
}
