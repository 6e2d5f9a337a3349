package scratch_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/textfile"
)

func TestUsersServerIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	host, url := usersServer(t)
	migrate(t, host, "CREATE TABLE real_data (); CREATE ROLE existing; CREATE ROLE builder LOGIN CREATEDB CREATEROLE")
	for _, user := range []string{"postgres", "builder"} {
		server := started(t, scratch.Config{URL: url + "&user=" + user})
		require.False(t, server.Private())
		require.Empty(t, server.DataDir())
		require.Equal(t, host.Version(), server.Version())
		require.Empty(t, ask(t, server.Config(), listTables))
		migrate(t, server,
			"CREATE TABLE t (); CREATE ROLE app; GRANT SELECT ON t TO app, existing; GRANT app TO existing",
			"DO $$ BEGIN CREATE ROLE existing; EXCEPTION WHEN duplicate_object THEN NULL; END $$",
			"CREATE ROLE again", "DROP ROLE again; CREATE ROLE again",
			"CREATE ROLE "+strings.Repeat("long", 20))
		snapshot, err := server.Snapshot(t.Context())
		require.NoError(t, err)
		require.NoError(t, server.Reset(t.Context()))
		require.NoError(t, snapshot.Restore(t.Context()))
		require.NoError(t, server.Save(t.Context(), "key", nil))
		_, ok, err := server.Load(t.Context(), "key")
		require.NoError(t, err)
		require.False(t, ok)

		connect(t, server.Config())
		require.NoError(t, server.Close())
		require.Empty(t, ask(t, host.Config(), listScratches))
		require.Equal(t, "builder existing", ask(t, host.Config(), listRoles))
		require.Equal(t, "real_data", ask(t, host.Config(), listTables))
	}
}

func TestRoleThatMayNotCreateDatabases(t *testing.T) {
	t.Parallel()
	host, url := usersServer(t)
	migrate(t, host, "CREATE ROLE reader LOGIN")
	_, err := scratch.Open(t.Context(), scratch.Config{URL: url + "&user=reader"})
	require.ErrorContains(t, err, "the role reader may not create databases")
}

func TestGuard(t *testing.T) {
	t.Parallel()
	host, url := usersServer(t)
	migrate(t, host, "CREATE ROLE existing")
	server := started(t, scratch.Config{URL: url})
	migrate(t, server, "CREATE ROLE ours", "CREATE FUNCTION lock_out() RETURNS void LANGUAGE sql AS 'ALTER ROLE existing NOLOGIN'",
		"ALTER FUNCTION lock_out() RENAME TO tidy")

	for sql, cause := range map[string]string{
		"ALTER SYSTEM SET jit = off":                                 "ALTER SYSTEM would change your server",
		"SELECT tidy()":                                              "ALTER ROLE in tidy() would change the role existing",
		"SELECT pg_reload_conf()":                                    "pg_reload_conf() would change your server",
		"UPDATE pg_database SET datconnlimit = 5":                    "UPDATE of pg_database would change your server",
		"drop role existing":                                         "DROP ROLE would change the role existing",
		"GRANT existing TO ours":                                     "GRANT would change the role existing",
		"CREATE ROLE existing; ALTER ROLE existing LOGIN":            "ALTER ROLE would change the role existing",
		"ALTER ROLE CURRENT_USER SET jit = off":                      "may change a role that these migrations did not create",
		"DO $$ BEGIN EXECUTE format('CREATE ROLE %I', 'x'); END $$;": "name is not written out",
	} {
		require.NoError(t, host.Guard(sql), "a private server has nothing to protect")
		var refusal *textfile.Error
		require.ErrorAs(t, server.Guard("SELECT 1;\n\n"+sql), &refusal, sql)
		require.Equal(t, 3, refusal.Line)
		require.ErrorContains(t, refusal, cause)
		require.ErrorContains(t, refusal, "private server")
	}
	require.ErrorContains(t, server.Guard("DROP DATABASE x; SELECT 'unfinished"), "cannot be read")

	migrate(t, server,
		"ALTER ROLE ours LOGIN; GRANT ours TO existing; CREATE ROLE fresh; ALTER ROLE fresh SET jit = off; DROP ROLE fresh",
		"DO $$ BEGIN IF EXISTS (SELECT FROM pg_roles WHERE rolname = 'absent') THEN ALTER ROLE absent REPLICATION; END IF; END $$")
}

func TestReplicationSlotsAreLeftAlone(t *testing.T) {
	t.Parallel()
	host, url := usersServer(t)
	migrate(t, host, "CREATE ROLE builder LOGIN CREATEDB REPLICATION")
	const unreached = "DO $$ BEGIN IF false THEN PERFORM pg_create_logical_replication_slot('s', 'pgoutput'); END IF; END $$"
	server := started(t, scratch.Config{URL: url})
	migrate(t, server, unreached)
	for _, sql := range []string{"SELECT pg_drop_replication_slot('s')", "SELECT * FROM pg_create_physical_replication_slot('s')"} {
		_, err := connect(t, server.Config()).Exec(t.Context(), sql)
		require.ErrorContains(t, err, "would change your server")
	}
	require.ErrorContains(t, started(t, scratch.Config{URL: url + "&user=builder"}).Guard(unreached), "would change your server")
}

func TestLettersBeyondASCII(t *testing.T) {
	bothKinds(t, func(t *testing.T, server *scratch.Server) {
		migrate(t, server, "CREATE EXTENSION pg_trgm")
		require.Equal(t, "7", ask(t, server.Config(), "SELECT cardinality(show_trgm('Привет'))::text"))
		require.Equal(t, "'привет':1", ask(t, server.Config(), "SELECT to_tsvector('simple', 'Привет')::text"))
	})
}

func TestTwoRunsShareAServer(t *testing.T) {
	t.Parallel()
	host, url := usersServer(t)
	first := started(t, scratch.Config{URL: url})
	require.NoError(t, first.Guard("CREATE ROLE app"))

	// Advisory locks belong to one database, so this run comes through another.
	second := started(t, scratch.Config{URL: url + "&dbname=postgres"})
	require.Len(t, strings.Fields(ask(t, host.Config(), listScratches)), 2)
	require.ErrorContains(t, second.Guard("CREATE ROLE app"), "another planguard run is using")

	migrate(t, first, "CREATE ROLE app", "ALTER ROLE app LOGIN")
	require.NoError(t, second.Close())
	open(t, scratch.Config{URL: url})
	require.Equal(t, first.Config().Database, ask(t, host.Config(), listScratches))
	require.Equal(t, "app", ask(t, host.Config(), listRoles))
}

func TestDroppedAdminSession(t *testing.T) {
	t.Parallel()
	host, url := usersServer(t)
	server := started(t, scratch.Config{URL: url})
	const drop = "SELECT count(pg_terminate_backend(pid, 5000)) FROM pg_locks WHERE locktype = 'advisory'"
	require.Equal(t, "1", ask(t, host.Config(), drop))
	eventually(t, "the lock is taken again", func() bool { return ask(t, host.Config(), drop) == "1" })
	require.NoError(t, server.Close())
	require.Empty(t, ask(t, host.Config(), listScratches))
}

func TestNoPasswordInErrors(t *testing.T) {
	t.Parallel()
	nowhere := t.TempDir()
	for _, text := range []string{
		"postgres://u:SECRET@/db?host=%s",
		"postgres://u:SECRET@/db?host=%s&sslmode=x&port=x",
		"postgres://u:SECRET%%zz@/db?host=%s",
		"postgres://u:SECRET SECRET@/db?host=%s",
		"postgres://u:a@SECRET@/db?host=%s",
		"postgres://u:12/SECRET@/db?host=%s",
		"postgres://u:SECRET/a@/db?host=%s",
		"postgres:///db?host=%s&password=a&SECRET",
		"postgress://u:SECRET@/db?x=y host=%s",
		"u:SECRET@/db host=%s",
		"host=%s password = SECRET port=x",
		"host=%s password=a SECRET",
		"host=%s password='SECRET",
		"host=%s password=SECRET statement_cache_capacity=x",
		"host=%s password=SECRET service=absent",
	} {
		_, err := scratch.Open(t.Context(), scratch.Config{URL: fmt.Sprintf(text, nowhere)})
		require.Error(t, err, text)
		require.NotContains(t, err.Error(), "SECRET", text)
	}
}

func TestParseURL(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"postgres://me%40corp:p%40%2F@db.example:6543/app?application_name=a@b\r\n",
		"host=db.example port=6543 user=me@corp password=p@/ dbname=app",
	} {
		config, err := pg.ParseURL(text)
		require.NoError(t, err)
		require.Equal(t, "me@corp p@/ db.example 6543 app", fmt.Sprint(config.User, " ", config.Password, " ", config.Host, " ", config.Port, " ", config.Database))
	}
	_, err := pg.ParseURL("postgres://db.example/app?sslmode=sure")
	require.ErrorContains(t, err, "sslmode")
	_, err = pg.ParseURL(" ")
	require.ErrorContains(t, err, "malformed")
}

// eventually polls on the test's own goroutine, so that done may use require.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "timed out waiting until %s", what)
	}
}
