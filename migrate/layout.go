package migrate

import (
	"cmp"
	"os"

	"github.com/planguard/planguard/migrate/internal/layout"
	"github.com/planguard/planguard/planguard/textfile"
)

// Layout says where a project's migrations, queries and seeds are.
type Layout = layout.Layout

// Layout finds what the configuration leaves open, from sqlc's config or the folders.
func (c Config) Layout() (Layout, error) {
	if c.Located != nil {
		return *c.Located, nil
	}
	given := Layout{Migrations: c.Migrations, Queries: c.Queries, Seeds: c.Seeds, Table: c.Table}.Split(c.Dir)
	if c.FS != nil && len(c.Queries) > 0 {
		given.Migrations = cmp.Or(given.Migrations, "migrations")
		return given, nil
	}
	return layout.Discover(textfile.Absolute(c.Dir, "."), given, os.Getenv)
}

// locateCopy finds the layout of a copy of the project in another folder.
func (c Config) locateCopy(dir string) (Layout, error) {
	c.Dir, c.Located = dir, nil
	return c.Layout()
}

// FindQueries finds the queries of the project in dir, which need have no migrations.
func FindQueries(dir string) (Layout, error) { return layout.Queries(dir) }

// Gaps reads the project, with no database, and says in sentences what a check of it will leave out.
func (c Config) Gaps() ([]string, error) {
	p, err := c.load()
	if err != nil {
		return nil, err
	}
	gaps := p.Gaps()
	others, _ := layout.Databases(p.Dir, os.Getenv) // where the search fails, it has found no others
	for _, other := range others {
		if other.Migrations != p.Layout.Migrations {
			gaps = append(gaps, other.Migrations+" is another database; check it with its own --config and --lock.")
		}
	}
	return gaps, nil
}
