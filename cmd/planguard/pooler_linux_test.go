package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
)

// startPgBouncer puts a pool of one connection, in transaction mode, before a
// database, and returns the URL that leads through it.
func startPgBouncer(t *testing.T, url string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			t.Skip("PgBouncer is not installed")
		}
	}
	db, err := pgconn.ParseConfig(url)
	require.NoError(t, err)
	dir, err := os.MkdirTemp("", "pool") // a test's own folder is too long for a socket
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o777))
	target := fmt.Sprintf("host=%s port=%d dbname=%s user=%s", db.Host, db.Port, db.Database, db.User)
	if db.Password != "" {
		target += " password=" + db.Password
	}
	config := filepath.Join(dir, "pgbouncer.ini")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, "[databases]\npooled = %s\n[pgbouncer]\nunix_socket_dir = %s\n"+
		"listen_port = 6432\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n", target, dir), 0o644))

	args := []string{config}
	if os.Geteuid() == 0 {
		args = append(args, "--user=nobody") // as the private server does
	}
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	require.Eventually(t, func() bool {
		conn, err := net.Dial("unix", filepath.Join(dir, ".s.PGSQL.6432"))
		return err == nil && conn.Close() == nil
	}, 10*time.Second, 10*time.Millisecond)
	return "postgres://anyone@/pooled?port=6432&host=" + dir
}

func TestCheckThroughPgBouncer(t *testing.T) {
	t.Parallel()
	direct := scratchtest.URL(t)
	scratchtest.Exec(t, scratchtest.Connect(t, direct), "CREATE TABLE t AS SELECT generate_series(1, 5000) AS id; ALTER TABLE t ADD PRIMARY KEY (id); ANALYZE t")
	pooled, dir := startPgBouncer(t, direct), t.TempDir()
	queries := "-- name: Fails\nSELECT 1 / (id - id) FROM t WHERE id = $1;\n-- name: Writes\nDELETE FROM t WHERE id = $1;\n"
	for i := range 8 {
		queries += fmt.Sprintf("-- name: Reads%d\nSELECT id + %[1]d FROM t WHERE id = $1;\n", i)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "q.sql"), []byte(queries), 0o644))

	session := func() string {
		state, err := ask(scratchtest.Connect(t, pooled), `SELECT pg_backend_pid(); SELECT name FROM pg_prepared_statements;
			SELECT name, setting FROM pg_settings WHERE source = 'session'`)
		require.NoError(t, err)
		return state
	}
	before := session()
	for _, args := range [][]string{{"check", "q.sql", "--update"}, {"check", "q.sql", "--jobs=3"}, {"check", "q.sql", "--allow-dml"}, {"stats"}} {
		cmd := exec.CommandContext(t.Context(), "planguard", append(args, "-d", pooled)...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		require.Equal(t, before, session(), "the pool's connection is as it was after %s", args)
	}
}
