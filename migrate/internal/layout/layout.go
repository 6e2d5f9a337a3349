package layout

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/planguard/planguard/planguard/query"
)

// Layout says where one database's files are. The paths that this package
// finds are relative to the project's folder and have forward slashes.
type Layout struct {
	Migrations string        // the folder of goose files
	Queries    []string      // files, folders and globs
	Go         query.GoFiles // the code whose SQL is checked
	Seeds      string        // a folder; "" for none
	Table      string        // goose's version table; "" for its default
	Found      []string      // a short sentence for each discovery
}

// The ways in which a project can lack what planguard needs.
var (
	ErrNoMigrations = errors.New("no folder of goose migrations found; name it with --migrations DIR")
	ErrNoQueries    = errors.New(`no queries found in an sqlc config, in files with "-- name:" comments, in a queries folder or in Go code; give their paths as arguments`)
	ErrAmbiguous    = errors.New("this project has several databases")
)

// Discover fills in what given leaves empty, for the project in dir. It looks
// up goose's variables with getenv, which may be nil.
func Discover(dir string, given Layout, getenv func(string) string) (Layout, error) {
	l := given.clone()
	p, err := newProject(dir)
	if err != nil {
		return given, err
	}
	if err := p.readEnvironment(&l, getenv); err != nil {
		return given, err
	}
	if l.Migrations == "" || l.lacksQueries() {
		if err := p.findDatabases(); err != nil {
			return given, err
		}
		db, err := p.choose(l)
		if err != nil {
			return given, err
		}
		p.fill(&l, db)
	}
	p.findSeeds(&l)
	if l.lacksQueries() {
		return l, ErrNoQueries
	}
	return l, nil
}

// Databases returns the layout of each database in dir: the one that goose's
// variables name first, then by folder. A layout may lack queries. With no
// database, the error is [ErrNoMigrations].
func Databases(dir string, getenv func(string) string) ([]Layout, error) {
	p, err := newProject(dir)
	if err != nil {
		return nil, err
	}
	var fromEnv Layout
	if err := p.readEnvironment(&fromEnv, getenv); err != nil {
		return nil, err
	}
	if err := p.findDatabases(); err != nil {
		return nil, err
	}
	var layouts []Layout
	add := func(l Layout, db database) {
		p.fill(&l, db)
		p.findSeeds(&l)
		layouts = append(layouts, l)
	}
	if fromEnv.Migrations != "" {
		add(fromEnv, p.byMigrations(fromEnv.Migrations))
	}
	for _, db := range p.databases {
		switch {
		case fromEnv.Migrations == "":
			add(fromEnv.clone(), db)
		case db.migrations != fromEnv.Migrations:
			add(Layout{}, db)
		}
	}
	if len(layouts) == 0 {
		return nil, ErrNoMigrations
	}
	return layouts, nil
}

// Queries finds the queries in dir, whether or not it has migrations. It sets
// only Queries, Go and Found.
func Queries(dir string) (Layout, error) {
	p, err := newProject(dir)
	if err != nil {
		return Layout{}, err
	}
	if err := p.findDatabases(); err != nil {
		return Layout{}, err
	}
	sets := slices.DeleteFunc(slices.Concat(p.databases, p.withoutGoose), func(db database) bool { return len(db.queries) == 0 })
	if len(sets) == 0 {
		sets = []database{p.byConvention("")}
	}
	if len(sets) > 1 {
		var choices []string
		for _, db := range sets {
			choices = append(choices, shellWords(db.queries...))
		}
		return Layout{}, fmt.Errorf("%w; give the query paths of one:\n  %s", ErrAmbiguous, strings.Join(choices, "\n  "))
	}
	l := Layout{Migrations: sets[0].migrations, Queries: sets[0].queries}
	if len(l.Queries) > 0 {
		l.Found = []string{sets[0].queriesFound()}
	}
	p.findCode(&l)
	if p.findRecordings(&l); l.lacksQueries() {
		return Layout{}, ErrNoQueries
	}
	l.Migrations = ""
	return l, nil
}

func (l Layout) clone() Layout {
	l.Found = slices.Clone(l.Found)
	return l
}

func (l *Layout) notef(format string, args ...any) {
	l.Found = append(l.Found, fmt.Sprintf(format, args...))
}

// choose returns the database that l's migrations or queries select, or else
// the only one.
func (p *project) choose(l Layout) (database, error) {
	if l.Migrations != "" {
		if !p.isFolder(p.relative(".", l.Migrations)) {
			return database{}, fmt.Errorf("%s: no such folder of migrations", l.Migrations)
		}
		return p.byMigrations(l.Migrations), nil
	}
	switch len(p.databases) {
	case 0:
		return database{}, ErrNoMigrations
	case 1:
		return p.databases[0], nil
	}
	holders := slices.DeleteFunc(slices.Clone(p.databases), func(db database) bool {
		return slices.ContainsFunc(l.Queries, func(q string) bool { return !covers(db.queries, p.relative(".", q)) })
	})
	if len(holders) == 1 {
		holders[0].source = "it goes with the queries given"
		return holders[0], nil
	}
	// A folder with no queries has nothing to check.
	if holders = slices.DeleteFunc(holders, func(db database) bool { return len(db.queries) == 0 }); len(holders) == 1 {
		holders[0].source = "the only goose folder with queries"
		return holders[0], nil
	}
	var choices []string
	for _, db := range p.databases {
		queries := "no queries found"
		if len(db.queries) > 0 {
			queries = "queries: " + abbreviate(db.queries)
		} else if len(p.goDirs) > 0 {
			queries = "the SQL in Go code"
		}
		choices = append(choices, fmt.Sprintf("--migrations %s    # %s", shellWords(db.migrations), queries))
	}
	return database{}, fmt.Errorf("%w; choose one:\n  %s", ErrAmbiguous, strings.Join(choices, "\n  "))
}

// fill completes l from the database, and says what the search left out.
func (p *project) fill(l *Layout, db database) {
	chosen := l.Migrations == ""
	if chosen {
		l.Migrations = db.migrations
		l.notef("migrations: %s (%s)", db.migrations, db.source)
	}
	search := l.lacksQueries()
	if search && len(db.queries) > 0 {
		l.Queries = db.queries
		l.Found = append(l.Found, db.queriesFound())
		for _, other := range p.withoutGoose {
			if !slices.Equal(other.queries, db.queries) {
				l.notef("left out: %s (queries for a schema that is not in goose files)", abbreviate(other.queries))
			}
		}
	}
	if search {
		p.findCode(l)
		p.findRecordings(l)
	}
	if len(p.emptyConfigs) > 0 {
		l.notef(`left out: %s (no entries under "sql" or "packages")`, abbreviate(p.emptyConfigs))
	}
	if len(db.alsoListed) > 0 {
		l.notef("left out: %s (more goose files in sqlc's schema; one folder is checked)", abbreviate(db.alsoListed))
	}
	if leftOut := without(p.leftOut, db.alsoListed); chosen && len(leftOut) > 0 {
		l.notef("left out: %s (%s)", abbreviate(leftOut), p.leftOutReason)
	}
}

func (p *project) findSeeds(l *Layout) {
	if l.Seeds != "" {
		return
	}
	if seeds := p.sibling(p.relative(".", l.Migrations), "seeds"); seeds != "" {
		l.Seeds = seeds
		l.notef("seeds: %s (beside the migrations)", seeds)
	}
}

// abbreviate lists paths, or the first few of many.
func abbreviate(paths []string) string {
	const shown = 3
	if len(paths) <= shown+1 {
		return strings.Join(paths, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(paths[:shown], ", "), len(paths)-shown)
}

// shellWords spells paths so that they can be pasted into a shell.
func shellWords(paths ...string) string {
	words := make([]string, len(paths))
	for i, p := range paths {
		if strings.HasPrefix(p, "-") {
			p = "./" + p
		}
		if strings.ContainsFunc(p, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-", r)
		}) {
			p = "'" + strings.ReplaceAll(p, "'", `'\''`) + "'"
		}
		words[i] = p
	}
	return strings.Join(words, " ")
}
