package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/lock"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/layout"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/migrate/internal/stats"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
)

// project is everything that a check reads from files, read once at its start.
type project struct {
	Config
	layout    layout.Layout
	history   *history.History
	selection planguard.Selection
	probes    []*planguard.Probe
	setup     []populate.Seed
	seeds     []populate.Seed
	seedNeeds map[string]populate.Needs
	stats     *stats.File
	statsHash string
	lock      *lock.File
	// inputs lists the files of queries and statistics.
	inputs   []planguard.Input
	lockPath string
	// words holds every identifier in the queries, once wants has been called.
	words map[string]bool
}

// Layout returns where the project's migrations, queries and seeds are.
func (c Config) Layout() (layout.Layout, error) {
	if c.Located != nil {
		return *c.Located, nil
	}
	given := layout.Layout{Migrations: c.Migrations, Queries: c.Queries, Seeds: c.Seeds, Table: c.Table}
	if c.FS != nil && len(c.Queries) > 0 {
		given.Migrations = cmp.Or(given.Migrations, "migrations")
		return given, nil
	}
	return layout.Discover(planguard.Absolute(c.Dir, "."), given, os.Getenv)
}

func load(cfg Config) (*project, error) {
	p := &project{Config: cfg.withDefaults()}
	var err error
	if p.layout, err = p.Layout(); err != nil {
		return nil, err
	}
	if p.lock, p.lockPath, err = lock.Open(p.Dir, p.Lock, p.Update); err != nil {
		return nil, err
	}

	source := history.Source{FS: p.FS, Dir: p.relative(p.layout.Migrations), Table: p.layout.Table, Go: p.GoMigrations, Command: p.MigrateCommand, WorkDir: p.Dir}
	if source.FS == nil {
		source.FS = os.DirFS(p.absolute(p.layout.Migrations))
	}
	if p.history, err = history.Load(source); err != nil {
		return nil, err
	}

	p.selection = planguard.Selection{
		Dir: p.Dir, Root: planguard.Absolute(p.lockPath, ".."), Paths: p.layout.Queries, Whole: !p.Partial,
		Defaults: p.Defaults, PerQuery: p.PerQuery,
	}
	if p.probes, p.inputs, err = p.selection.Load(); err != nil {
		return nil, err
	}

	if p.Setup != "" {
		text, err := textfile.Read(p.absolute(p.Setup))
		if err != nil {
			return nil, err
		}
		p.setup = []populate.Seed{{File: p.relative(p.Setup), SQL: text}}
	}
	if p.Stats != "" {
		text, err := textfile.Read(p.absolute(p.Stats))
		if err != nil {
			return nil, err
		}
		if p.stats, err = stats.Parse(p.relative(p.Stats), text); err != nil {
			return nil, err
		}
		p.inputs = append(p.inputs, planguard.NewInput(p.relative(p.Stats), text))
		p.statsHash = planguard.Digest(strings.TrimSpace(text))
	}
	if p.layout.Seeds != "" {
		if p.seeds, err = populate.LoadSeeds(p.absolute(p.layout.Seeds)); err != nil {
			return nil, err
		}
		p.placeSeeds()
	}
	return p, nil
}

func (p *project) absolute(path string) string { return planguard.Absolute(p.Dir, path) }

func (p *project) relative(path string) string { return planguard.Relative(p.Dir, p.absolute(path)) }

// notes says what the project holds that the check makes no use of.
func (p *project) notes() []string {
	var notes []string
	if ignored := p.history.Ignored; len(ignored) > 0 {
		notes = append(notes, "goose does not take "+strings.Join(ignored, ", ")+" for a migration; those are named like 00001_name.sql.")
	}
	if unused := p.selection.Unused(p.probes); len(unused) > 0 && p.selection.Whole {
		notes = append(notes, fmt.Sprintf("The config has settings for %s, and there is no such query.", strings.Join(unused, ", ")))
	}
	return notes
}

// evidence lists what a run of the project rests on.
func (p *project) evidence(base *stage) planguard.Evidence {
	e := planguard.NewEvidence(*p.Limits, planguard.Options{Timeout: p.Timeout, NoAnalyze: p.NoAnalyze})
	maps.Copy(e.Settings, base.Settings)
	e.Settings["generator"], e.Settings["rows"] = strconv.Itoa(populate.Version), strconv.Itoa(p.Rows)
	for _, m := range p.history.Migrations {
		e.Inputs = append(e.Inputs, planguard.NewInput(m.File, m.Text))
	}
	for _, seed := range slices.Concat(p.setup, p.seeds) {
		e.Inputs = append(e.Inputs, planguard.NewInput(seed.File, seed.SQL))
	}
	e.Inputs = slices.Concat(e.Inputs, p.inputs, p.lock.Source)
	return e
}

// wants reports whether a query mentions a column of that name.
func (p *project) wants(column string) bool {
	if p.words == nil {
		p.words = map[string]bool{}
		for _, probe := range p.probes {
			for _, word := range query.Words(probe.SQL) {
				p.words[word] = true
			}
		}
	}
	return p.words[column]
}

func (p *project) population() populate.Config {
	return populate.Config{Rows: p.Rows, Tables: p.Tables, Ignore: []string{p.history.Table()}, Jobs: p.Jobs}
}
