package main

// What the fault tests need to start planguard, hold it at a known point, and see what it leaves.

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

// patience is how long anything may take on a busy machine before it counts as a hang.
const patience = 2 * time.Minute

// site is the locked ferry project, with a TMPDIR of its own and one more
// migration, which regresses FindTicket. So no check of it may pass.
type site struct {
	t        *testing.T
	dir, tmp string
	env      []string
	lock     string
}

// gates makes a migration and a query wait for as long as a file of that name is in TMPDIR.
// pg_sleep returns at once on a scratch database, so they call the original.
const gates = `-- +goose Up
-- +goose StatementBegin
CREATE FUNCTION pass(gate text) RETURNS int LANGUAGE plpgsql AS $$ BEGIN
    WHILE (pg_stat_file('../../' || gate, true)).size IS NOT NULL LOOP PERFORM planguard_pg_sleep(0.05); END LOOP;
    RETURN 0;
END $$;
-- +goose StatementEnd
`

func newSite(t *testing.T) *site {
	t.Helper()
	// Unlike t.TempDir, this is short enough for a socket and open to the server's account.
	tmp, err := os.MkdirTemp("/tmp", "planguard-fault")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(tmp)) })
	require.NoError(t, os.Chmod(tmp, 0o755))

	s := &site{t: t, dir: t.TempDir(), tmp: tmp, env: []string{"TMPDIR=" + tmp}}
	require.NoError(t, unpack("ferry", s.dir))
	s.write("migrations/004_gates.sql", gates)
	s.write("queries/gate.sql", "SELECT fare + pass('query') FROM tickets WHERE id = 1;\n")
	s.start("migrate-and-check", "--update").exits(0)
	s.lock = s.read("planguard.lock")
	s.write("migrations/005_drop.sql", "-- +goose Up\nSELECT pass('migration');\nDROP INDEX tickets_barcode;\n")
	return s
}

func (s *site) write(name, content string) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o666))
}

func (s *site) read(name string) string {
	content, err := os.ReadFile(filepath.Join(s.dir, name))
	require.NoError(s.t, err)
	return string(content)
}

func (s *site) glob(pattern string) []string {
	matches, err := filepath.Glob(filepath.Join(s.tmp, pattern))
	require.NoError(s.t, err)
	return matches
}

// shut closes a gate, and returns the function that opens it.
func (s *site) shut(gate string) func() {
	path := filepath.Join(s.tmp, gate)
	require.NoError(s.t, os.WriteFile(path, nil, 0o644))
	return func() { require.NoError(s.t, os.Remove(path)) }
}

// awaitGate waits until the site's one server has a session at a gate, and
// returns a connection to that server.
func (s *site) awaitGate() (conn *pgconn.PgConn) {
	s.t.Helper()
	await(s.t, "a session at the gate", func() bool {
		for _, socket := range s.glob("planguard-server-*/s") {
			var err error
			if conn, err = pgconn.Connect(s.t.Context(), "user=postgres dbname=postgres port=5432 sslmode=disable host="+socket); err != nil {
				return false
			}
			if waiting, _ := ask(conn, "SELECT pid "+sleepers); waiting != "" {
				return true
			}
			conn.Close(s.t.Context())
		}
		return false
	})
	s.t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

const sleepers = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'"

// servers returns the processes that work in, or were started on, the site's TMPDIR.
func (s *site) servers() (pids []string) {
	processes, err := filepath.Glob("/proc/[0-9]*")
	require.NoError(s.t, err)
	for _, process := range processes {
		cwd, _ := os.Readlink(process + "/cwd")
		args, _ := os.ReadFile(process + "/cmdline")
		if strings.Contains(cwd+string(args), s.tmp+"/") {
			pids = append(pids, filepath.Base(process))
		}
	}
	return pids
}

// postmaster returns the process ID of the site's one server.
func (s *site) postmaster() int {
	files := s.glob("planguard-server-*/data/postmaster.pid")
	require.Len(s.t, files, 1)
	content, err := os.ReadFile(files[0])
	require.NoError(s.t, err)
	pid, err := strconv.Atoi(strings.Fields(string(content))[0])
	require.NoError(s.t, err)
	return pid
}

func (s *site) requireTidy() {
	s.t.Helper()
	require.Empty(s.t, s.servers())
	require.Empty(s.t, s.glob("planguard-server-*"))
}

// requireRecovery checks that the lock is untouched, and that the next run is right and leaves nothing.
func (s *site) requireRecovery() {
	s.t.Helper()
	require.Equal(s.t, s.lock, s.read("planguard.lock"))
	s.start("migrate-and-check").blamesTheDrop()
	s.requireTidy()
}

// process is a run of planguard.
type process struct {
	*exec.Cmd
	t      *testing.T
	output bytes.Buffer
}

func (s *site) start(args ...string) *process { return s.startProgram("planguard", args...) }

func (s *site) startProgram(name string, args ...string) *process {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	s.t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, name, args...), t: s.t}
	p.Dir, p.Env, p.Stdout, p.Stderr = s.dir, append(os.Environ(), s.env...), &p.output, &p.output
	p.WaitDelay = patience
	require.NoError(s.t, p.Start())
	return p
}

// wait returns the exit code, which is -1 after death by a signal.
func (p *process) wait() int {
	p.t.Helper()
	if p.ProcessState == nil {
		_ = p.Wait() // the code says what matters
	}
	require.NotContains(p.t, p.output.String(), "\ngoroutine ")
	require.NotContains(p.t, p.output.String(), password)
	return p.ProcessState.ExitCode()
}

// exits requires an exit code, and returns the output.
func (p *process) exits(code int) string {
	p.t.Helper()
	got := p.wait()
	require.Equal(p.t, code, got, p.output.String())
	return p.output.String()
}

func (p *process) blamesTheDrop() {
	p.t.Helper()
	output := p.exits(1)
	require.Contains(p.t, output, "FindTicket  queries/tickets.sql:1\n  regressed by migrations/005_drop.sql:3")
	require.Contains(p.t, output, "1 failed, 5 passed")
}

// isRightOrSays requires the right verdict, or an error that matches the pattern.
func (p *process) isRightOrSays(pattern string) {
	p.t.Helper()
	if p.wait() == 1 {
		p.blamesTheDrop()
	} else {
		require.Regexp(p.t, pattern, p.exits(2))
	}
}

func (p *process) commandLine() string {
	args, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.Process.Pid))
	require.NoError(p.t, err)
	return string(args)
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain for %s", what)
	}
}
