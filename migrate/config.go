package migrate

import (
	"cmp"
	"io/fs"
	"runtime"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/layout"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/rules"
)

// Config configures a check. The zero value checks the project in the current
// directory against its planguard.lock, on a private server.
type Config struct {
	// Dir is the project's folder. The other paths are relative to it.
	Dir string

	// Migrations is the folder of goose files, and Queries are files, folders or
	// globs. What is left empty is found from sqlc's config or the folder layout.
	Migrations string
	Queries    []string
	// Partial is set when Queries are only some of the project's.
	Partial bool
	// Located, if set, is what [Config.Layout] returned, and spares a second search.
	Located *layout.Layout
	// FS, if set, holds the migration files at its top level, and Migrations
	// only names them in reports.
	FS fs.FS
	// GoMigrations are run beside those in goose's global registry.
	GoMigrations []*goose.Migration
	// MigrateCommand applies Go migrations that are not compiled in.
	MigrateCommand history.Command
	// Table is goose's version table.
	Table string

	// Setup is SQL to run on the empty database, Seeds the folder of the user's
	// rows, and Stats a file of production statistics.
	Setup, Seeds, Stats string
	// Rows is the number of generated rows in a table; Tables has the exceptions.
	Rows   int
	Tables map[string]populate.TableConfig

	// Defaults apply to every query, and PerQuery to one, by name, ID or file.
	Defaults query.Options
	PerQuery map[string]query.Options

	// Lock is the lock's path. If it is set, the file must exist or be updated.
	Lock string
	// Update accepts the plans as they are and writes the lock.
	Update bool
	// All checks after the locked migrations too.
	All bool
	// To is the version of the migration to stop at.
	To int64

	// Limits defaults to [planguard.DefaultLimits].
	Limits *planguard.Limits
	FailOn rules.Severity
	// CheckRows fails a query whose result a migration changed.
	CheckRows bool
	Prove     bool
	NoAnalyze bool
	// Timing is the number of interleaved runs that time each query before and
	// after the new migrations. Zero times nothing.
	Timing  int
	Timeout time.Duration
	// Exhaustive measures every query after every step.
	Exhaustive bool
	// Jobs is the number of connections. It defaults to the number of processors, up to 8.
	Jobs int

	Server   scratch.Config
	Progress planguard.Progress
}

// DefaultJobs returns the number of connections that a run uses by default.
func DefaultJobs() int { return min(runtime.GOMAXPROCS(0), 8) }

func (c Config) withDefaults() Config {
	c.Limits = new(c.Policy().Limits)
	c.Rows = cmp.Or(c.Rows, populate.DefaultRows)
	if c.Timeout == 0 {
		c.Timeout = planguard.DefaultTimeout
	}
	if c.Jobs == 0 {
		c.Jobs = DefaultJobs()
	}
	if c.Progress == nil {
		c.Progress = func(string, int, int) {}
	}
	c.Dir = planguard.Absolute(c.Dir, ".")
	return c
}

// Policy returns what fails a query under this configuration.
func (c Config) Policy() planguard.Policy {
	return planguard.Policy{Limits: *cmp.Or(c.Limits, new(planguard.DefaultLimits())), FailOn: c.FailOn, Prove: c.Prove, Update: c.Update}
}
