package history

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/planguard/planguard/migrate/internal/clock"
	"github.com/planguard/planguard/migrate/internal/gomigrate"
	"github.com/planguard/planguard/planguard/textfile"
)

// Command is a program, with its arguments, that migrates a database up to a
// version. No shell reads it. In the arguments, {url} and {version} stand for
// the scratch database and the version. They are in the environment too.
type Command []string

// runCommand applies a Go migration through the configured command.
func (s *Session) runCommand(ctx context.Context, m *Migration) error {
	url, _ := s.server.Env()
	args := slices.Clone(s.history.source.Command)
	for i, arg := range args {
		args[i] = strings.NewReplacer("{url}", url, "{version}", strconv.FormatInt(m.Version, 10)).Replace(arg)
	}
	if err := s.run(ctx, m, "migrate_command", args, nil); err != nil {
		return err
	}
	if s.noteApplied(ctx, m) != nil {
		return textfile.Errorf(m.File, 0, "migrate_command succeeded, but %s on the scratch database does not list version %d; "+
			"it must migrate {url} up to {version}", s.history.Table(), m.Version)
	}
	return nil
}

// buildOthers has the Go migrations that are not compiled in applied by a program that is built from their folder.
func (h *History) buildOthers(registered map[int64]bool) {
	files := map[string]string{}
	keys := sync.OnceValue(func() map[string]string { return h.code.Keys() })
	for _, m := range h.Migrations {
		if m.Go && m.Text != "" {
			files[m.Name] = m.Text
		}
		if m.Go && !registered[m.Version] {
			m.builtFrom = func() string { return keys()[m.Name] }
		}
	}
	h.code = gomigrate.Open(textfile.Absolute(h.source.WorkDir, h.source.Dir), files)
}

// Prepare builds what a migration needs, so that [Session.Apply] takes only the migration's own time.
func (s *Session) Prepare(ctx context.Context, m *Migration) (err error) {
	if m.builtFrom != nil && s.program == nil {
		if s.program, err = s.history.code.Build(ctx); err != nil {
			return &textfile.Error{File: m.File, Err: err}
		}
	}
	return nil
}

// runProgram applies a Go migration through the program that is built from its package.
func (s *Session) runProgram(ctx context.Context, m *Migration) error {
	if err := s.Prepare(ctx, m); err != nil {
		return err
	}
	settings, err := s.Settings(ctx)
	if err != nil {
		return InFile(m.File, err)
	}
	env := s.program.Env(s.history.table.written, "SELECT pg_catalog.setseed(0);"+settings)
	if err := s.run(ctx, m, "the Go migration failed", []string{s.program.Path()}, env); gomigrate.Unregistered(err) {
		return textfile.Errorf(m.File, 0, "importing its package does not register this migration with goose; "+
			"call goose.AddMigrationContext in an init function, or set migrate_command")
	} else if err != nil {
		return err
	}
	if s.noteApplied(ctx, m) != nil {
		return textfile.Errorf(m.File, 0, "the package of this Go migration ended the program before goose had recorded it in %s", s.history.Table())
	}
	return nil
}

// run runs a program against the scratch database. Its failure is called what.
func (s *Session) run(ctx context.Context, m *Migration, what string, args, more []string) error {
	url, env := s.server.Env()
	for i, variable := range env {
		if strings.HasPrefix(variable, "PGOPTIONS=") {
			env[i] += " -c " + clock.Migrating + "=on"
		}
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.WaitDelay = s.history.source.WorkDir, time.Second
	// The usual variables are overridden, so that a program which reads them
	// cannot reach the developer's real database.
	cmd.Env = append(slices.Concat(os.Environ(), env, more), "PLANGUARD_VERSION="+strconv.FormatInt(m.Version, 10),
		"PLANGUARD_SCRATCH_URL="+url, "DATABASE_URL="+url, "GOOSE_DBSTRING="+url, "GOOSE_DRIVER=postgres")
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	text := strings.TrimSpace(string(output))
	if password := s.server.Config().Password; password != "" {
		text = strings.ReplaceAll(text, password, "xxxxx")
	}
	return &textfile.Error{File: m.File, Err: &Failure{
		Message: fmt.Sprintf("%s: %v", what, err), Statement: text[max(len(text)-2000, 0):], cause: err,
	}}
}

// noteApplied takes the time of another program's transaction from goose's record, and fails if there is none.
func (s *Session) noteApplied(ctx context.Context, m *Migration) error {
	var began time.Time
	err := s.db.QueryRowContext(ctx, "SELECT tstamp::timestamptz FROM "+s.history.table.written+" WHERE version_id = $1", m.Version).Scan(&began)
	if err == nil {
		s.began = append(s.began, began)
	}
	return err
}
