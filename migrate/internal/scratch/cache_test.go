package scratch_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/planguard/planguard/migrate/internal/scratch"
)

func load(t testing.TB, server *scratch.Server, key string) (meta string, ok bool) {
	t.Helper()
	saved, ok, err := server.Load(t.Context(), key)
	require.NoError(t, err)
	return string(saved), ok
}

func TestLoadGivesWhatWasSaved(t *testing.T) {
	t.Parallel()
	const state = `SELECT concat_ws(' ', (` + listRoles + `), (SELECT count(*) FROM kept), (SELECT count(*) FROM unlogged),
		(SELECT last_value FROM kept_id_seq), current_setting('work_mem'), 'kept'::regclass::oid,
		(SELECT concat(relallvisible, '/', reltuples) FROM pg_class WHERE relname = 'kept'))`
	first := started(t, scratch.Config{})
	migrate(t, first, `CREATE ROLE app; CREATE TABLE kept (id serial); INSERT INTO kept SELECT FROM generate_series(1, 1000);
		CREATE UNLOGGED TABLE unlogged AS TABLE kept; ALTER DATABASE planguard SET work_mem = '7MB'`, "VACUUM ANALYZE kept")
	want := ask(t, first.Config(), state)
	snapshot, err := first.Snapshot(t.Context())
	require.NoError(t, err)
	require.NoError(t, first.Save(t.Context(), t.Name(), []byte("meta")))
	require.Equal(t, want, ask(t, first.Config(), state))

	_, ok := load(t, first, "another key")
	require.False(t, ok)
	require.NoError(t, snapshot.Restore(t.Context()), "a snapshot outlives Save and a miss")
	migrate(t, first, "CREATE ROLE later; DELETE FROM kept")

	for _, server := range []*scratch.Server{first, open(t, scratch.Config{})} {
		meta, ok := load(t, server, t.Name())
		require.True(t, ok)
		require.Equal(t, "meta", meta)
		require.Equal(t, want, ask(t, server.Config(), state))
		require.Empty(t, ask(t, server.Config(), listScratches))
		require.NoError(t, server.Reset(t.Context()))
		require.Empty(t, ask(t, server.Config(), listRoles))
	}
	require.ErrorIs(t, snapshot.Restore(t.Context()), scratch.ErrSnapshotGone)
	require.NoError(t, snapshot.Drop(t.Context()))

	_, ok = load(t, open(t, scratch.Config{NoCache: true}), t.Name())
	require.False(t, ok)
}

func TestAlterSystemIsNotSaved(t *testing.T) {
	t.Parallel()
	server := started(t, scratch.Config{})
	migrate(t, server, "ALTER SYSTEM SET random_page_cost = 1")
	require.NoError(t, server.Save(t.Context(), t.Name(), nil))
	require.Equal(t, "4", ask(t, server.Config(), "SELECT current_setting('random_page_cost')"))
	_, ok := load(t, server, t.Name())
	require.False(t, ok)
}

func TestDamagedCacheIsRebuilt(t *testing.T) {
	t.Parallel()
	var book logbook
	config := scratch.Config{CacheDir: t.TempDir(), Log: book.log}
	require.NoError(t, started(t, config).Save(t.Context(), "key", nil))
	saved := entries(t, config.CacheDir)
	require.Len(t, saved, 2, "the blank cluster and the saved one")
	for _, entry := range saved {
		content, err := os.ReadFile(entry)
		require.NoError(t, err)
		content[len(content)/2] ^= 1
		require.NoError(t, os.WriteFile(entry, content, 0o600))
	}

	server := open(t, config)
	_, ok := load(t, server, "key")
	require.False(t, ok)
	require.NoError(t, server.Reset(t.Context()))
	require.Equal(t, 2, book.count("damaged"))
	require.NoError(t, server.Save(t.Context(), "key", nil))
	_, ok = load(t, server, "key")
	require.True(t, ok)
}

func TestRunsWithoutACache(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, started(t, scratch.Config{CacheDir: dir, NoCache: true}).Save(t.Context(), "key", nil))
	require.Empty(t, entries(t, dir))

	// Not even root can make a folder inside a file.
	var book logbook
	require.NoError(t, os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
	server := started(t, scratch.Config{CacheDir: filepath.Join(dir, "file", "cache"), Log: book.log})
	migrate(t, server, "CREATE TABLE t ()")
	require.NoError(t, server.Save(t.Context(), "key", nil))
	require.Equal(t, "t", ask(t, server.Config(), listTables))
	require.Equal(t, 1, book.count("could not be cached"))
}

func TestRunsShareACache(t *testing.T) {
	t.Parallel()
	var servers []*scratch.Server
	for i := range 3 {
		servers = append(servers, started(t, scratch.Config{}))
		migrate(t, servers[i], fmt.Sprintf("CREATE TABLE t%d ()", i))
	}
	metas := make([][]byte, len(servers))
	var group errgroup.Group
	for i, server := range servers {
		group.Go(func() (err error) {
			if err = server.Save(t.Context(), t.Name(), fmt.Appendf(nil, "t%d", i)); err == nil {
				metas[i], _, err = server.Load(t.Context(), t.Name())
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	for i, server := range servers {
		require.Equal(t, string(metas[i]), ask(t, server.Config(), listTables))
	}
}
