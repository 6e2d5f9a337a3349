package scratch_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/scratch"
)

// BenchmarkServer times each step of a server's life, on a base of about 110 MB.
func BenchmarkServer(b *testing.B) {
	ctx := b.Context()
	base := started(b, scratch.Config{})
	migrate(b, base, `DO $$ BEGIN FOR i IN 1..50 LOOP
		EXECUTE format('CREATE TABLE t%s AS SELECT g AS id, repeat(md5(g::text), 4) AS body FROM generate_series(1, 11000) g', i);
		EXECUTE format('ALTER TABLE t%s ADD PRIMARY KEY (id)', i);
	END LOOP; END $$`, "VACUUM ANALYZE")
	b.Log(base.Version().Full, ask(b, base.Config(), "SELECT pg_size_pretty(pg_database_size(current_database()))"))
	require.NoError(b, base.Save(ctx, "base", nil))

	toFirstQuery := func(config scratch.Config, start func(*scratch.Server)) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				server := open(b, config)
				start(server)
				ask(b, server.Config(), "SELECT 1")
				b.StopTimer()
				require.NoError(b, server.Close())
				b.StartTimer()
			}
		}
	}
	reset := func(server *scratch.Server) { require.NoError(b, server.Reset(ctx)) }
	loadBase := func(server *scratch.Server) {
		_, ok := load(b, server, "base")
		require.True(b, ok)
	}
	b.Run("start_uncached", toFirstQuery(scratch.Config{NoCache: true}, reset))
	b.Run("start_empty", toFirstQuery(scratch.Config{}, reset))
	b.Run("start_base", toFirstQuery(scratch.Config{}, loadBase))
	b.Run("save", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			require.NoError(b, os.RemoveAll(filepath.Join(os.Getenv(cacheVariable), "clusters")))
			b.StartTimer()
			require.NoError(b, base.Save(ctx, "base", nil))
		}
	})
	b.Run("snapshot", func(b *testing.B) {
		for b.Loop() {
			snapshot, err := base.Snapshot(ctx)
			require.NoError(b, err)
			b.StopTimer()
			require.NoError(b, snapshot.Drop(ctx))
			b.StartTimer()
		}
	})
	b.Run("restore", func(b *testing.B) {
		snapshot, err := base.Snapshot(ctx)
		require.NoError(b, err)
		for b.Loop() {
			require.NoError(b, snapshot.Restore(ctx))
		}
	})
	b.Run("close", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			server := open(b, scratch.Config{})
			loadBase(server)
			b.StartTimer()
			require.NoError(b, server.Close())
		}
	})
}
