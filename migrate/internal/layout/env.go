package layout

import (
	"fmt"
	"strings"

	"github.com/joho/godotenv"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/textfile"
)

// readEnvironment fills in l's migrations and table as the goose command would:
// from the environment, else from .env. It never looks at GOOSE_DBSTRING, which
// points at real data.
func (p *project) readEnvironment(l *Layout, getenv func(string) string) error {
	if l.Migrations != "" && l.Table != "" {
		return nil
	}
	text, _ := textfile.Read(p.absolute(".env")) // like goose, do without a .env that is unreadable
	file, err := godotenv.Unmarshal(text)
	if err != nil {
		// The error quotes the file, passwords and all.
		if file = nil; strings.Contains(text, "GOOSE_") {
			l.notef("left out: .env (it is not a list of NAME=value lines)")
		}
	}
	lookUp := func(name string) (value, source string, inFile bool) {
		if getenv != nil && getenv(name) != "" {
			return getenv(name), name, false
		}
		return file[name], name + " in .env", true
	}

	dir, dirSource, inFile := lookUp("GOOSE_MIGRATION_DIR")
	table, tableSource, _ := lookUp("GOOSE_TABLE")
	if driver, source, _ := lookUp("GOOSE_DRIVER"); pg.NamesOtherEngine(driver) {
		if dir != "" || table != "" {
			l.notef("left out: goose's variables (%s is not PostgreSQL)", source)
		}
		return nil
	}
	if l.Migrations == "" && dir != "" {
		switch folder := p.relative(".", dir); {
		case p.isFolder(folder):
			l.Migrations = folder
			l.notef("migrations: %s (from %s)", folder, dirSource)
		case inFile:
			// A .env is often written for a container.
			l.notef("left out: %s (there is no folder %s)", dirSource, dir)
		default:
			return fmt.Errorf("%s: there is no folder %s", dirSource, dir)
		}
	}
	if l.Table == "" && table != "" {
		l.Table = table
		l.notef("version table: %s (from %s)", table, tableSource)
	}
	return nil
}
