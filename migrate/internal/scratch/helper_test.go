package scratch_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/scratch"
)

// open returns a server that lasts as long as the test, and never downloads.
func open(t testing.TB, config scratch.Config) *scratch.Server {
	t.Helper()
	config.NoDownload = true
	if config.Postgres == "" {
		config.Postgres = os.Getenv("PLANGUARD_POSTGRES")
	}
	if config.CacheDir == "" {
		config.CacheDir = os.Getenv(cacheVariable)
	}
	server, err := scratch.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return server
}

// started is open and Reset.
func started(t testing.TB, config scratch.Config) *scratch.Server {
	t.Helper()
	server := open(t, config)
	require.NoError(t, server.Reset(t.Context()))
	return server
}

// usersServer stands in for a user's server: one that the test may change freely.
func usersServer(t testing.TB) (server *scratch.Server, url string) {
	t.Helper()
	server = started(t, scratch.Config{})
	url, _ = server.Env()
	return server, url
}

// bothKinds runs a test on a private server and on a user's.
func bothKinds(t *testing.T, test func(*testing.T, *scratch.Server)) {
	t.Parallel()
	t.Run("private", func(t *testing.T) { test(t, started(t, scratch.Config{})) })
	t.Run("users", func(t *testing.T) {
		_, url := usersServer(t)
		test(t, started(t, scratch.Config{URL: url}))
	})
}

func connect(t testing.TB, config *pgx.ConnConfig) *pgx.Conn {
	t.Helper()
	conn, err := pgx.ConnectConfig(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// migrate guards and runs each script in a session of its own.
func migrate(t testing.TB, server *scratch.Server, scripts ...string) {
	t.Helper()
	for _, sql := range scripts {
		require.NoError(t, server.Guard(sql))
		conn := connect(t, server.Config())
		_, err := conn.Exec(t.Context(), sql)
		require.NoError(t, err, sql)
		require.NoError(t, conn.Close(t.Context()))
	}
}

// ask returns a query's one value as text.
func ask(t testing.TB, config *pgx.ConnConfig, sql string) (value string) {
	t.Helper()
	conn := connect(t, config)
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT coalesce(("+sql+")::text, '')").Scan(&value), sql)
	require.NoError(t, conn.Close(t.Context()))
	return value
}

const (
	listRoles     = "SELECT string_agg(rolname, ' ' ORDER BY rolname) FROM pg_roles WHERE oid >= 16384"
	listTables    = "SELECT string_agg(tablename, ' ' ORDER BY tablename) FROM pg_tables WHERE schemaname = 'public'"
	listScratches = "SELECT string_agg(datname, ' ' ORDER BY datname) FROM pg_database WHERE datname LIKE 'planguard\\_%'"
)

func entries(t testing.TB, cacheDir string) []string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(cacheDir, "clusters", "*"))
	require.NoError(t, err)
	return found
}

// logbook collects a server's messages.
type logbook struct{ strings.Builder }

func (l *logbook) log(message string) { l.WriteString(message + "\n") }

func (l *logbook) count(part string) int { return strings.Count(l.String(), part) }
