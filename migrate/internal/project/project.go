// Package project reads, once at the start of a check, everything that it takes
// from files: migrations, queries, seeds, statistics and the lock. A [Route] is
// the order in which the check then meets the migrations, and a [Release] the
// same project at the commit where its branch began.
package project

import (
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
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
	"github.com/planguard/planguard/planguard/textfile"
)

// Config says what to read. Paths are relative to Dir, which is absolute.
type Config struct {
	Dir    string
	Layout layout.Layout
	// Locate finds the layout of a copy of the project in another folder. It may be nil.
	Locate func(dir string) (layout.Layout, error)
	// Migrations says how they are applied. If its FS is nil, they are read from the layout's folder.
	Migrations history.Source
	// Selection holds the queries' options. Its folders and paths are filled in from the layout and the lock.
	Selection          query.Selection
	Setup, Stats, Lock string
	// Update is set when the lock is about to be written, and so need not exist.
	Update bool
	Rows   populate.Config
}

// Project is the content of a project's files.
type Project struct {
	Dir       string
	Layout    layout.Layout
	History   *history.History
	Selection query.Selection
	Probes    []*query.Probe
	// Setup holds the setup file, or else the other files of sqlc's schema.
	Setup, Seeds []populate.Seed
	Rows         populate.Config
	// Stats is nil without production statistics.
	Stats                *stats.File
	StatsFile, StatsHash string
	// Lock is what the queries are judged against: the working tree's, or the
	// state of the Release. With a Release, Branch is the working tree's.
	Lock, Branch *lock.File
	LockPath     string
	// Release is the project at the merge base, if it is judged against one.
	Release *Release
	// Moved holds the IDs that moved and renamed queries had, by their present ones.
	Moved map[string]string
	// Command applies the Go migrations that are not compiled in.
	Command history.Command

	config Config
	// queryInputs lists the files of queries, and inputs that of the statistics.
	queryInputs, inputs []textfile.Input
	// notes say what came of reading the release.
	notes []string
	// words holds every identifier in the queries, once Mentions has been called.
	words map[string]bool
}

// Load reads a project. It needs no database.
func Load(cfg Config) (*Project, error) {
	p := &Project{Dir: cfg.Dir, Layout: cfg.Layout, Rows: cfg.Rows, Command: cfg.Migrations.Command, config: cfg}
	var err error
	if p.Lock, p.LockPath, err = lock.Open(p.Dir, cfg.Lock, cfg.Update); err != nil {
		return nil, err
	}
	// A live entry still tells what the query's text was.
	p.Lock.Queries = p.Lock.Baselines(judge.Scratch)

	source := cfg.Migrations
	source.Dir, source.Table, source.WorkDir = textfile.Relative(p.Dir, p.Layout.Migrations), p.Layout.Table, p.Dir
	if source.FS == nil {
		source.FS = os.DirFS(textfile.Absolute(p.Dir, p.Layout.Migrations))
	}
	if p.History, err = history.Load(source); err != nil {
		return nil, err
	}
	p.Rows.Ignore = []string{p.History.Table()}

	p.Selection = cfg.Selection
	p.Selection.Dir, p.Selection.Root, p.Selection.Paths = p.Dir, textfile.Absolute(p.LockPath, ".."), p.Layout.Queries
	p.Selection.Go = p.Layout.Go
	if err := p.readQueries(); err != nil {
		return nil, err
	}
	if p.Probes, p.notes = query.Admit(p.Probes, p.Lock.Queries, cfg.Update); len(p.Probes) == 0 && len(p.Layout.Queries) == 0 {
		return nil, layout.ErrNoQueries
	} else if len(p.Probes) == 0 {
		return nil, fmt.Errorf("no queries in %s", strings.Join(p.Layout.Queries, ", "))
	}
	p.Moved = p.trace()
	p.findConstants()
	return p, p.readData(cfg)
}

// findConstants has rows made for the constants of every text that a check may
// run. A whole new lock must not depend on the one before it.
func (p *Project) findConstants() {
	var texts []string
	for _, probe := range p.Probes {
		texts = append(texts, probe.SQL)
	}
	for _, b := range p.Lock.Queries {
		if b.Origin == judge.Scratch && (!p.config.Update || !p.Selection.Whole) {
			texts = append(texts, b.SQL)
		}
	}
	slices.Sort(texts)
	p.Rows.Constants = populate.FindConstants(slices.Compact(texts))
}

// sources lists where the project's queries come from.
func (p *Project) sources() []query.Source {
	return []query.Source{query.SQLFiles(p.Layout.Queries), p.Layout.Go}
}

func (p *Project) readQueries() error {
	for _, source := range p.sources() {
		queries, inputs, err := source.Read(p.Dir)
		if err != nil {
			return err
		}
		p.Probes, p.queryInputs = append(p.Probes, p.Selection.Probes(queries, rules.Exists)...), append(p.queryInputs, inputs...)
	}
	return nil
}

func (p *Project) readData(cfg Config) (err error) {
	if cfg.Setup != "" {
		text, err := textfile.Read(textfile.Absolute(p.Dir, cfg.Setup))
		if err != nil {
			return err
		}
		p.Setup = []populate.Seed{{File: textfile.Relative(p.Dir, cfg.Setup), SQL: text}}
	}
	if err := p.readOtherSchemas(); err != nil {
		return err
	}
	if cfg.Stats != "" {
		text, err := textfile.Read(textfile.Absolute(p.Dir, cfg.Stats))
		if err != nil {
			return err
		}
		p.StatsFile, p.StatsHash = textfile.Relative(p.Dir, cfg.Stats), textfile.Hash(strings.TrimSpace(text))
		p.inputs = append(p.inputs, textfile.NewInput(p.StatsFile, text))
		if p.Stats, err = stats.Parse(p.StatsFile, text); err != nil {
			return err
		}
		p.Rows.Distributions = p.Stats.Distributions()
	}
	if p.Layout.Seeds != "" {
		p.Seeds, err = populate.LoadSeeds(textfile.Absolute(p.Dir, p.Layout.Seeds))
	}
	for i := range p.Seeds {
		seed := &p.Seeds[i]
		seed.File = textfile.Relative(p.Dir, seed.File)
		// A number that is no migration's only orders its file among the unnumbered ones.
		if !slices.ContainsFunc(p.History.Migrations, func(m *history.Migration) bool { return m.Version == seed.Version }) {
			seed.Version = 0
		}
	}
	return err
}

// Mentions reports whether a query mentions a column of that name.
func (p *Project) Mentions(column string) bool {
	if p.words == nil {
		p.words = map[string]bool{}
		for _, probe := range p.Probes {
			for _, word := range query.Words(probe.SQL) {
				p.words[word] = true
			}
		}
	}
	return p.words[column]
}

// Record adds the project's files and row settings, and the server's settings, to a run's provenance.
func (p *Project) Record(to *planguard.Provenance, settings map[string]string) {
	maps.Copy(to.Settings, settings)
	to.Settings["generator"], to.Settings["rows"] = strconv.Itoa(populate.Version), strconv.Itoa(p.Rows.Rows)
	for _, m := range p.History.Migrations {
		to.Inputs = append(to.Inputs, textfile.NewInput(m.File, m.Text))
	}
	for _, seed := range slices.Concat(p.Setup, p.Seeds) {
		to.Inputs = append(to.Inputs, textfile.NewInput(seed.File, seed.SQL))
	}
	to.Inputs = slices.Concat(to.Inputs, p.queryInputs, p.inputs, p.Lock.Source)
}
