package history

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/planguard/planguard/migrate/internal/clock"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/textfile"
)

// Command is a program, with its arguments, that migrates a database up to a
// version. No shell reads it. In the arguments, {url} and {version} stand for
// the scratch database and the version. They are in the environment too.
type Command []string

// runCommand applies a Go migration through the configured command.
func (h *History) runCommand(ctx context.Context, server *scratch.Server, m *Migration) error {
	url, env := server.Env()
	for i, variable := range env {
		if strings.HasPrefix(variable, "PGOPTIONS=") {
			env[i] += " -c " + clock.Migrating + "=on"
		}
	}
	version := strconv.FormatInt(m.Version, 10)
	args := make([]string, len(h.source.Command))
	for i, arg := range h.source.Command {
		args[i] = strings.NewReplacer("{url}", url, "{version}", version).Replace(arg)
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.WaitDelay = h.source.WorkDir, time.Second
	// The usual variables are overridden, so that a command which reads them
	// cannot reach the developer's real database.
	cmd.Env = append(append(os.Environ(), env...), "PLANGUARD_VERSION="+version,
		"PLANGUARD_SCRATCH_URL="+url, "DATABASE_URL="+url, "GOOSE_DBSTRING="+url, "GOOSE_DRIVER=postgres")
	if output, err := cmd.CombinedOutput(); err != nil {
		text := strings.TrimSpace(string(output))
		if password := server.Config().Password; password != "" {
			text = strings.ReplaceAll(text, password, "xxxxx")
		}
		return &textfile.Error{File: m.File, Err: &Failure{
			Message: fmt.Sprintf("migrate_command: %v", err), Statement: text[max(len(text)-2000, 0):], cause: err,
		}}
	}

	conn, err := pgconn.ConnectConfig(ctx, &server.Config().Config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	applied, err := pg.Rows[struct{}](ctx, conn, "SELECT FROM "+h.table.written+" WHERE version_id = $1", version)
	if err != nil || len(applied) == 0 {
		return textfile.Errorf(m.File, 0, "migrate_command succeeded, but %s on the scratch database does not list version %d; "+
			"it must migrate {url} up to {version}", h.Table(), m.Version)
	}
	return nil
}
