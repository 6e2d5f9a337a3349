//go:build unix

package scratch_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/scratch"
)

// openTempDir returns a folder that the server's account can pass through.
func openTempDir(t *testing.T, pattern string) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", pattern)
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

// run is the test binary acting as planguard, in a process group of its own.
type run struct {
	*exec.Cmd
	output *bufio.Reader
}

func startRun(t *testing.T, env ...string) run {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env = append(append(os.Environ(), childVariable+"=1"), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return run{cmd, bufio.NewReader(output)}
}

func (r run) ready(t *testing.T) run {
	t.Helper()
	line, _ := r.output.ReadString('\n')
	require.Equal(t, "ready\n", line)
	return r
}

// end signals the run's whole group, as a terminal or a CI runner does.
func (r run) end(t *testing.T, signal syscall.Signal) error {
	t.Helper()
	require.NoError(t, syscall.Kill(-r.Process.Pid, signal))
	return r.Wait()
}

// serving reports whether initdb or a server is at work below dir.
func serving(t *testing.T, dir string) bool {
	t.Helper()
	out, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	require.NoError(t, err)
	return strings.Contains(string(out), dir+"/")
}

func folders(t *testing.T, dir string) []string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	return found
}

func TestInterruptLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		temp := openTempDir(t, "")
		r := startRun(t, "TMPDIR="+temp).ready(t)
		require.True(t, serving(t, temp))
		require.NoError(t, r.end(t, signal))
		require.False(t, serving(t, temp))
		require.Empty(t, folders(t, temp))
	}
}

func TestSignalAtAnyMoment(t *testing.T) {
	t.Parallel()
	temp := openTempDir(t, "")
	cold := cacheVariable + "=" + t.TempDir()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		// The moments are those at which a run's folder gains each of these.
		for _, moment := range []struct{ file, env string }{
			{"lock", cold}, {"data.next/global", cold}, {"data.next/base", "CACHED=1"},
			{"data/postmaster.pid", "CACHED=1"}, {"data/planguard.json", "CACHED=1"},
		} {
			before := folders(t, temp)
			r := startRun(t, "TMPDIR="+temp, moment.env)
			awaitNew(t, temp, moment.file, before)
			_ = r.end(t, signal)
			eventually(t, "the server is gone", func() bool { return !serving(t, temp) })
			if signal == syscall.SIGINT {
				require.Empty(t, folders(t, temp), moment.file)
			}
		}
	}
	require.NoError(t, startRun(t, "TMPDIR="+temp, cold).ready(t).end(t, syscall.SIGINT))
	require.Empty(t, folders(t, temp))
}

// awaitNew waits until a folder that is not among the old ones has the file, or is past it.
func awaitNew(t *testing.T, temp, file string, old []string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		for _, dir := range folders(t, temp) {
			_, at := os.Stat(filepath.Join(dir, file))
			_, past := os.Stat(filepath.Join(dir, "data/planguard.json"))
			if (at == nil || past == nil) && !slices.Contains(old, dir) {
				return
			}
		}
	}
	t.Fatal("the run never made " + file)
}

func TestSweepSparesLiveRuns(t *testing.T) {
	t.Parallel()
	temp := openTempDir(t, "a b é")
	bystander := filepath.Join(temp, "planguard-server-notes")
	require.NoError(t, os.Mkdir(bystander, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(bystander, "lock"), nil, 0o600))
	live := startRun(t, "TMPDIR="+temp).ready(t)
	spared := folders(t, temp)

	require.Error(t, startRun(t, "TMPDIR="+temp).ready(t).end(t, syscall.SIGKILL))
	require.Len(t, folders(t, temp), len(spared)+1)
	require.NoError(t, startRun(t, "TMPDIR="+temp).ready(t).end(t, syscall.SIGINT))
	require.Equal(t, spared, folders(t, temp))
	require.NoError(t, live.end(t, syscall.SIGINT))
}

func TestSignalsOnAUsersServer(t *testing.T) {
	t.Parallel()
	host, url := usersServer(t)
	left := func() string { return ask(t, host.Config(), listScratches) + ask(t, host.Config(), listRoles) }
	require.NoError(t, startRun(t, urlVariable+"="+url).ready(t).end(t, syscall.SIGINT))
	require.Empty(t, left())

	r := startRun(t, urlVariable+"="+url).ready(t)
	eventually(t, "the role is marked", func() bool {
		return ask(t, host.Config(), "SELECT shobj_description('child'::regrole, 'pg_authid')") != ""
	})
	require.Error(t, r.end(t, syscall.SIGKILL))
	eventually(t, "the server notices", func() bool {
		return ask(t, host.Config(), "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == "0"
	})
	require.NotEmpty(t, left())
	open(t, scratch.Config{URL: url})
	require.Empty(t, left())
}

func TestServerDies(t *testing.T) {
	t.Parallel()
	server := started(t, scratch.Config{})
	ordinary := errors.New("an ordinary error")
	require.Same(t, ordinary, server.Explain(ordinary))
	snapshot, err := server.Snapshot(t.Context())
	require.NoError(t, err)

	conn := connect(t, server.Config())
	require.NoError(t, syscall.Kill(int(conn.PgConn().PID()), syscall.SIGKILL))
	_, err = conn.Exec(t.Context(), "SELECT pg_sleep(10)")
	require.Error(t, err)
	eventually(t, "the server has ended", func() bool { return server.DataDir() == "" })
	_, refused := pgx.ConnectConfig(t.Context(), server.Config())
	for _, err := range []error{server.Explain(err), refused, snapshot.Restore(t.Context()), server.Save(t.Context(), t.Name(), nil)} {
		require.ErrorIs(t, err, scratch.ErrServerDied)
		require.ErrorContains(t, err, "the private PostgreSQL server died")
		require.ErrorContains(t, err, "terminated by signal 9")
	}

	require.NoError(t, server.Reset(t.Context()))
	migrate(t, server, "CREATE TABLE t ()")
	require.ErrorIs(t, snapshot.Restore(t.Context()), scratch.ErrSnapshotGone)
}

// wrapped returns a folder, closed to other users, whose programs are the real
// ones with extra arguments for the one that is named.
func wrapped(t *testing.T, program, extra string) string {
	t.Helper()
	options, err := os.ReadFile(filepath.Join(started(t, scratch.Config{}).DataDir(), "postmaster.opts"))
	require.NoError(t, err)
	postgres, _, _ := strings.Cut(string(options), ` "-D"`)
	bin := filepath.Join(t.TempDir(), "bin")
	require.NoError(t, os.Mkdir(bin, 0o700))
	for _, name := range []string{"postgres", "initdb"} {
		script := fmt.Sprintf("#!/bin/sh\nexec %s \"$@\" %s\n", strconv.Quote(filepath.Join(filepath.Dir(postgres), name)), map[string]string{program: extra}[name])
		syscall.ForkLock.RLock() // a child that inherited the open file would keep it from running
		err := os.WriteFile(filepath.Join(bin, name), []byte(script), 0o700)
		syscall.ForkLock.RUnlock()
		require.NoError(t, err)
	}
	return bin
}

func TestServerCannotStart(t *testing.T) {
	t.Parallel()
	err := open(t, scratch.Config{Postgres: wrapped(t, "postgres", "-c shared_preload_libraries=absent")}).Reset(t.Context())
	require.ErrorContains(t, err, "did not start")
	require.ErrorContains(t, err, `could not access file "absent"`)

	err = open(t, scratch.Config{Postgres: wrapped(t, "initdb", "--encoding=absent")}).Reset(t.Context())
	require.ErrorContains(t, err, "initdb failed")
	require.ErrorContains(t, err, `"absent" is not a valid server encoding`)
}

func TestAwkwardTempDirs(t *testing.T) {
	base := openTempDir(t, "")
	for name, mode := range map[string]os.FileMode{"closed": 0o700, strings.Repeat("long", 30): 0o755, "a,b": 0o755, "it's": 0o755, "absent": 0} {
		dir := filepath.Join(base, name)
		if mode != 0 {
			require.NoError(t, os.Mkdir(dir, mode))
		}
		t.Setenv("TMPDIR", dir)
		server := started(t, scratch.Config{})
		socket, err := os.Stat(server.Config().Host)
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o700), socket.Mode().Perm())
		require.NoError(t, server.Close())
	}
}
