package migrate

import (
	"cmp"
	"io/fs"
	"runtime"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/run"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/textfile"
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
	Located *Layout
	// FS, if set, holds the migration files at its top level, and Migrations
	// only names them in reports.
	FS fs.FS
	// GoMigrations are run beside those in goose's global registry.
	GoMigrations []*goose.Migration
	// MigrateCommand applies Go migrations that are not compiled in.
	MigrateCommand []string
	// Table is goose's version table.
	Table string

	// Setup is SQL to run on the empty database, Seeds the folder of the user's
	// rows, and Stats a file of production statistics.
	Setup, Seeds, Stats string
	// Rows is the number of generated rows in a table; Tables has the exceptions.
	Rows   int
	Tables map[string]TableConfig

	// Defaults apply to every query, and PerQuery to one, by name, ID or file.
	Defaults query.Options
	PerQuery map[string]query.Options

	// Lock is the lock's path. If it is set, the file must exist or be updated.
	Lock string
	// Update accepts the plans as they are and writes the lock.
	Update bool
	// Since is the git revision whose merge base the project is judged against.
	// The default is the base of the pull request in CI, or else the default
	// branch, where git knows one. "none" judges against the lock alone.
	Since string
	// All checks after the locked migrations too.
	All bool
	// To is the version of the migration to stop at.
	To int64

	// Limits defaults to [planguard.DefaultLimits].
	Limits *judge.Limits
	// FailOn is the severity from which findings fail, and FailOnNew that from which new ones do.
	FailOn, FailOnNew judge.Severity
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

	Server   ServerConfig
	Progress measure.Progress
}

type (
	// TableConfig holds one table's number of rows and its columns' expressions.
	TableConfig = populate.TableConfig
	// ServerConfig says where the scratch database comes from. The zero value
	// asks for a private server.
	ServerConfig = scratch.Config
)

// MaxRows is the most rows that a table can be given.
const MaxRows = populate.MaxRows

// DefaultJobs returns the number of connections that a run uses by default.
func DefaultJobs() int { return min(runtime.GOMAXPROCS(0), 8) }

// Policy returns what fails a query under this configuration.
func (c Config) Policy() judge.Policy {
	return judge.Policy{Limits: *cmp.Or(c.Limits, new(judge.DefaultLimits())), FailOn: c.FailOn, FailOnNew: c.FailOnNew, CheckRows: c.CheckRows, Update: c.Update}
}

func (c Config) options() run.Options {
	opts := run.Options{
		Policy: c.Policy(), Server: c.Server, All: c.All, Exhaustive: c.Exhaustive, Prove: c.Prove, To: c.To, Timing: c.Timing,
		Measure: measure.Options{
			Timeout: cmp.Or(c.Timeout, measure.DefaultTimeout), Jobs: cmp.Or(c.Jobs, DefaultJobs()), NoAnalyze: c.NoAnalyze, Progress: c.Progress,
		},
	}
	if c.Progress == nil {
		opts.Measure.Progress = func(string, int, int) {}
	}
	return opts
}

func (c Config) load() (*project.Project, error) {
	found, err := c.Layout()
	if err != nil {
		return nil, err
	}
	return project.Load(project.Config{
		Locate: c.locateCopy,
		Dir:    textfile.Absolute(c.Dir, "."), Layout: found, Setup: c.Setup, Stats: c.Stats, Lock: c.Lock, Update: c.Update,
		Migrations: history.Source{FS: c.FS, Go: c.GoMigrations, Command: c.MigrateCommand},
		Selection:  query.Selection{Whole: !c.Partial, Defaults: c.Defaults, PerQuery: c.PerQuery},
		Rows:       populate.Config{Rows: cmp.Or(c.Rows, populate.DefaultRows), Tables: c.Tables, Jobs: cmp.Or(c.Jobs, DefaultJobs())},
	})
}
