package layout

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
)

// project is a folder and, after [project.findDatabases], what it holds.
type project struct {
	root string // absolute

	// What search finds, sorted.
	sqlcConfigs []string
	gooseDirs   []string // folders of migrations
	sqlDirs     []string // other folders with .sql files
	recordings  []string // files that planguard record wrote
	goDirs      []string // folders with Go code other than migrations, in no order

	entries       []entry // of all the sqlc configs
	emptyConfigs  []string
	databases     []database // sorted by their migrations
	withoutGoose  []database // sqlc's queries for which there is no goose folder
	leftOut       []string   // goose folders that are not among the databases
	leftOutReason string
	owners        map[string][]string // see [project.looseQueries]
}

// database is a folder of migrations and the queries that run on its schema.
type database struct {
	migrations  string
	source      string // how the migrations were found
	queries     []string
	querySource string
	schema      []string // as sqlc's entries list it
	configs     []string
	alsoListed  []string // the other goose folders in schema
}

func (db database) queriesFound() string {
	return fmt.Sprintf("queries: %s (%s)", abbreviate(db.queries), db.querySource)
}

// add takes in the queries of an sqlc entry.
func (db *database) add(e entry) {
	db.queries = union(db.queries, e.queries...)
	db.schema = union(db.schema, e.schema...)
	db.configs = union(db.configs, e.config)
	db.alsoListed = union(db.alsoListed, without(e.goose, []string{db.migrations})...)
	db.querySource = "from " + abbreviate(db.configs)
}

func (db database) sharesSchema(e entry) bool {
	return slices.ContainsFunc(e.schema, func(s string) bool { return slices.Contains(db.schema, s) })
}

func newProject(dir string) (*project, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	_, err = os.ReadDir(root)
	return &project{root: root}, err
}

// findDatabases searches the project and sorts what it finds into databases.
func (p *project) findDatabases() error {
	p.search()
	var notPostgres []string
	for _, config := range p.sqlcConfigs {
		entries, err := p.readConfig(config)
		if err != nil {
			return err
		}
		if len(entries) == 0 {
			p.emptyConfigs = append(p.emptyConfigs, config)
		}
		for _, e := range entries {
			if !e.postgres {
				notPostgres = union(notPostgres, e.goose...)
			}
		}
		p.entries = append(p.entries, entries...)
	}
	candidates := likelyMigrations(without(p.gooseDirs, notPostgres))

	for _, e := range p.entries {
		if e.postgres && len(e.goose) > 0 {
			p.database(e.goose[0], "from "+e.config).add(e)
		}
	}
	listed := len(p.databases)
	for _, e := range p.entries {
		if e.postgres && len(e.goose) == 0 {
			p.assign(e, candidates, listed)
		}
	}
	p.leftOutReason = "goose files that no PostgreSQL entry of sqlc's config refers to"
	if len(p.databases) == 0 {
		p.leftOutReason = "goose files for seeds or another kind of database"
		for _, dir := range candidates {
			p.databases = append(p.databases, p.byConvention(dir))
		}
	}
	p.leftOut = slices.Clone(p.gooseDirs)
	for _, db := range p.databases {
		p.leftOut = without(p.leftOut, []string{db.migrations})
	}
	slices.SortFunc(p.databases, func(a, b database) int { return strings.Compare(a.migrations, b.migrations) })
	return nil
}

// likelyMigrations drops the goose folders whose path speaks of seeds or of another kind
// of database, unless that leaves none.
func likelyMigrations(folders []string) []string {
	kept := slices.DeleteFunc(slices.Clone(folders), func(dir string) bool {
		name := strings.ToLower(path.Base(dir))
		return name == "seeds" || name == "seed" || pg.NamesOtherEngine(dir)
	})
	if len(kept) == 0 {
		return folders
	}
	return kept
}

// database returns the database with those migrations, adding it if need be.
func (p *project) database(migrations, source string) *database {
	i := slices.IndexFunc(p.databases, func(db database) bool { return db.migrations == migrations })
	if i < 0 {
		i, p.databases = len(p.databases), append(p.databases, database{migrations: migrations, source: source})
	}
	return &p.databases[i]
}

// assign finds the database of an sqlc entry whose schema is not in goose files,
// as when it is a dump. That is the nearest goose folder, unless sqlc lists that
// folder as another schema. Those folders are p.databases[:listed].
func (p *project) assign(e entry, candidates []string, listed int) {
	if i := slices.IndexFunc(p.databases[:listed], func(db database) bool { return db.sharesSchema(e) }); i >= 0 {
		p.databases[i].add(e)
		return
	}
	scope := e.commonFolder()
	near := slices.DeleteFunc(slices.Clone(candidates), func(dir string) bool { return !within(scope, dir) })
	if len(near) == 0 && len(p.sqlcConfigs) == 1 {
		near = candidates
	}
	near = nearest(near, slices.Concat(e.schema, []string{e.config})[0])
	if len(near) > 0 && !slices.ContainsFunc(p.databases[:listed], func(db database) bool { return slices.Contains(near, db.migrations) }) {
		for _, dir := range near {
			p.database(dir, "the goose files nearest to the schema in "+e.config).add(e)
		}
		return
	}
	i := slices.IndexFunc(p.withoutGoose, func(db database) bool { return db.sharesSchema(e) })
	if i < 0 {
		i, p.withoutGoose = len(p.withoutGoose), append(p.withoutGoose, database{})
	}
	p.withoutGoose[i].add(e)
}

// byMigrations returns the database for migrations that the user has named.
func (p *project) byMigrations(written string) database {
	dir := p.relative(".", written)
	same := func(other string) bool { return other == dir || p.sameFolder(other, dir) }
	if i := slices.IndexFunc(p.databases, func(db database) bool { return same(db.migrations) }); i >= 0 {
		return p.databases[i]
	}
	db := database{migrations: dir}
	for _, e := range p.entries {
		if e.postgres && (slices.ContainsFunc(e.goose, same) || slices.ContainsFunc(e.schema, same)) {
			db.add(e)
		}
	}
	if len(db.queries) > 0 {
		return db
	}
	if db = p.byConvention(dir); len(db.queries) > 0 {
		return db
	}
	// A folder that the search does not know, such as a copy of the migrations,
	// goes with the project's only queries.
	if all := slices.Concat(p.databases, p.withoutGoose); len(all) == 1 && (len(p.databases) == 0 || !slices.Contains(p.gooseDirs, dir)) {
		db.queries, db.querySource = all[0].queries, all[0].querySource
	}
	return db
}

func (p *project) sameFolder(a, b string) bool {
	first, errA := os.Stat(p.absolute(a))
	second, errB := os.Stat(p.absolute(b))
	return errA == nil && errB == nil && os.SameFile(first, second)
}
