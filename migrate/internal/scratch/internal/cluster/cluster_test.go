//go:build unix

package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/scratch/internal/cluster"
	"github.com/planguard/planguard/migrate/internal/scratch/internal/install"
	"github.com/planguard/planguard/migrate/scratchtest"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

// newCluster returns a cluster that has no data yet.
func newCluster(t *testing.T) *cluster.Cluster {
	t.Helper()
	programs, err := install.Finder{Folders: install.Folders, NoDownload: true}.Find(t.Context(), os.Getenv("PLANGUARD_POSTGRES"), 0)
	require.NoError(t, err)
	folder, err := cluster.NewFolder()
	require.NoError(t, err)
	c := cluster.New(folder, programs)
	t.Cleanup(func() {
		require.NoError(t, c.Close())
		require.NoDirExists(t, folder.Dir)
	})
	return c
}

// query returns the one value of a statement, run in a session of its own.
func query(t *testing.T, c *cluster.Cluster, sql string) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), fmt.Sprintf("host='%s' port=%d user=%s dbname=postgres", c.Folder.SocketDir(), cluster.Port, cluster.Superuser))
	require.NoError(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	require.NoError(t, err)
	return string(results[len(results)-1].Rows[0][0])
}

// The steps share one cluster, since initdb takes most of the time.
func TestLifeCycle(t *testing.T) {
	c := newCluster(t)
	require.False(t, c.Running())
	require.NoError(t, c.Init(t.Context()))
	require.NoError(t, c.Start(t.Context()))
	require.True(t, c.Running())

	t.Run("only_its_account_can_connect", func(t *testing.T) {
		require.Empty(t, query(t, c, "SHOW listen_addresses"))
		info, err := os.Stat(c.Folder.SocketDir())
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o700), info.Mode().Perm())
	})

	t.Run("a_clean_stop_keeps_unlogged_rows_and_settings", func(t *testing.T) {
		query(t, c, "CREATE UNLOGGED TABLE kept AS SELECT 42 AS n; SELECT 1")
		require.NoError(t, c.Stop())
		require.False(t, c.Running())
		require.NoError(t, c.Died(0))
		require.ErrorContains(t, c.Stop(), "not running")

		require.NoError(t, c.Folder.WriteData("postgresql.auto.conf", []byte("autovacuum = on\nwork_mem = '7MB'\n")))
		require.NoError(t, c.Start(t.Context()))
		require.Equal(t, "42", query(t, c, "SELECT n FROM kept"))
		require.Equal(t, "7MB", query(t, c, "SHOW work_mem"))
		require.Equal(t, "off", query(t, c, "SHOW autovacuum"), "the command line outranks the file")
	})

	t.Run("a_failed_replacement_leaves_the_server_running", func(t *testing.T) {
		failure := errors.New("nothing to unpack")
		ok, err := c.Replace(func(string) (bool, error) { return false, failure })
		require.False(t, ok)
		require.ErrorIs(t, err, failure)
		require.Equal(t, "42", query(t, c, "SELECT n FROM kept"))
	})

	t.Run("a_death_is_reported_with_the_log", func(t *testing.T) {
		text, err := c.Folder.ReadData("postmaster.pid")
		require.NoError(t, err)
		pid, err := strconv.Atoi(strings.Fields(string(text))[0])
		require.NoError(t, err)
		require.NoError(t, syscall.Kill(pid, syscall.SIGQUIT))

		err = c.Died(30 * time.Second)
		require.ErrorIs(t, err, cluster.ErrDied)
		require.ErrorContains(t, err, "the private PostgreSQL server died (it was shut down); its log ends:\n")
		require.ErrorContains(t, err, "immediate shutdown")
		require.False(t, c.Running())
		require.ErrorIs(t, c.Stop(), cluster.ErrDied)
	})

	t.Run("a_failed_start_is_no_death", func(t *testing.T) {
		c.Kill()
		require.NoError(t, c.Folder.WriteData("postgresql.auto.conf", []byte("no_such_setting = 1\n")))
		err := c.Start(t.Context())
		require.ErrorContains(t, err, "did not start")
		require.ErrorContains(t, err, "no_such_setting")
		require.NotErrorIs(t, err, cluster.ErrDied)
	})
}

func TestInterruptedInitLeavesNoData(t *testing.T) {
	c := newCluster(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, c.Init(ctx), context.Canceled)
	require.NoDirExists(t, c.Folder.DataDir())
}

func TestNewFolderRemovesOnlyAbandonedFolders(t *testing.T) {
	// A test's own folder is too long for a socket, and closed to the server's account.
	base, err := os.MkdirTemp("/tmp", "cluster-test-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(base) })
	require.NoError(t, os.Chmod(base, 0o755))
	t.Setenv("TMPDIR", base)

	live, err := cluster.NewFolder()
	require.NoError(t, err)
	require.Equal(t, base, filepath.Dir(live.Dir))
	abandoned, unrelated := filepath.Join(base, "planguard-server-1"), filepath.Join(base, "planguard-server-notes")
	for _, dir := range []string{abandoned, unrelated} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, "data"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "lock"), nil, 0o600))
	}

	next, err := cluster.NewFolder()
	require.NoError(t, err)
	require.NoError(t, next.Remove())
	require.NoDirExists(t, abandoned)
	require.DirExists(t, unrelated)
	require.DirExists(t, live.SocketDir())
	require.NoError(t, live.Remove())
}
