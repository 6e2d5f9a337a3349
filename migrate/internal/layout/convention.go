package layout

import (
	"path"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard/pg"
)

// byConvention returns the database for a goose folder that sqlc says nothing
// of. With no folder, it has all the named queries that sqlc does not list.
func (p *project) byConvention(migrations string) database {
	db := database{migrations: migrations, source: "the only folder of goose files"}
	if len(p.gooseDirs) > 1 {
		db.source = "a folder of goose files"
	}
	whole := ""
	if migrations != "" {
		whole = p.sibling(migrations, "queries")
	} else if i := slices.IndexFunc(p.sqlDirs, isQueriesFolder); i >= 0 && !slices.ContainsFunc(p.sqlDirs[i+1:], isQueriesFolder) {
		whole = p.sqlDirs[i]
	}
	if whole != "" && (p.inSqlc(whole) || slices.ContainsFunc(p.sqlDirs, func(dir string) bool {
		return within(whole, dir) && pg.NamesOtherEngine(strings.TrimPrefix(dir, whole))
	})) {
		whole = ""
	}
	if whole != "" {
		db.queries, db.querySource = []string{whole}, "a folder called queries"
	}
	owners := p.looseQueries()
	for _, dir := range p.sqlDirs {
		near, loose := owners[dir]
		mine := migrations == "" || len(near) == 0 || slices.Contains(near, migrations)
		if loose && mine && (!pg.NamesOtherEngine(dir) || pg.NamesOtherEngine(migrations)) && (whole == "" || !within(whole, dir)) {
			db.queries, db.querySource = append(db.queries, p.withoutSubfolders(dir)), `files with "-- name:" comments`
		}
	}
	return db
}

func isQueriesFolder(dir string) bool { return strings.EqualFold(path.Base(dir), "queries") }

// looseQueries maps each folder of named queries that sqlc does not list to
// the goose folders nearest to it.
func (p *project) looseQueries() map[string][]string {
	if p.owners == nil {
		p.owners = map[string][]string{}
		candidates := likelyMigrations(p.gooseDirs)
		for _, dir := range p.sqlDirs {
			if !p.inSqlc(dir) && p.hasNamedQueries(dir) {
				p.owners[dir] = nearest(candidates, dir)
			}
		}
	}
	return p.owners
}

// inSqlc reports whether an sqlc entry, for any engine, has queries in dir.
func (p *project) inSqlc(dir string) bool {
	return slices.ContainsFunc(p.entries, func(e entry) bool {
		return covers(e.queries, dir) || slices.ContainsFunc(e.queries, func(q string) bool { return path.Dir(q) == dir && !p.isFolder(q) })
	})
}
