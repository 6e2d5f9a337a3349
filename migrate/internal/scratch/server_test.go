package scratch_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/scratch"
)

func TestPrivateServerLife(t *testing.T) {
	t.Parallel()
	server := open(t, scratch.Config{})
	require.True(t, server.Private())
	require.Empty(t, server.DataDir(), "nothing starts before it is needed")

	require.NoError(t, server.Reset(t.Context()))
	config, data := server.Config(), server.DataDir()
	require.Equal(t, data, ask(t, config, "SELECT current_setting('data_directory')"))
	require.Equal(t, server.Version().Full, ask(t, config, "SELECT split_part(current_setting('server_version'), ' ', 1)"))
	require.Equal(t, strconv.Itoa(server.Version().Major), ask(t, config, "SELECT current_setting('server_version_num')::int / 10000"))
	require.Equal(t, "postgres", ask(t, config, "SELECT rolname FROM pg_roles WHERE rolname = current_user AND rolsuper"))
	require.Empty(t, ask(t, config, "SELECT current_setting('listen_addresses')"))
	migrate(t, server, "GRANT CONNECT ON DATABASE postgres TO public")

	require.NoError(t, server.Close())
	require.NoDirExists(t, filepath.Dir(data))
	require.Empty(t, server.DataDir())
	require.ErrorContains(t, server.Reset(t.Context()), "closed")
}

func TestResetLetsAHistoryApplyAgain(t *testing.T) {
	bothKinds(t, func(t *testing.T, server *scratch.Server) {
		for range 2 {
			migrate(t, server,
				`CREATE ROLE app; CREATE USER "Odd One" IN ROLE app; GRANT app TO postgres`,
				`CREATE TABLE t (id int); ALTER TABLE t OWNER TO app; ALTER ROLE app RENAME TO renamed`,
				`DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET work_mem = 123', current_database()); END $$`)
			connect(t, server.Config()) // a forgotten session is no obstacle
			require.NoError(t, server.Reset(t.Context()))
			require.Empty(t, ask(t, server.Config(), listRoles))
			require.Empty(t, ask(t, server.Config(), listTables))
			require.Equal(t, "4MB", ask(t, server.Config(), "SELECT current_setting('work_mem')"))
		}
	})
}

func TestPrivateResetUndoesServerWideChanges(t *testing.T) {
	t.Parallel()
	server := started(t, scratch.Config{})
	const state = `SELECT concat_ws(' ', current_setting('search_path'), current_setting('work_mem'),
		(SELECT rolpassword FROM pg_authid WHERE oid = 10), (SELECT count(*) FROM pg_parameter_acl),
		(SELECT string_agg(concat(datname, datdba, datacl), ' ' ORDER BY datname) FROM pg_database))`
	before := ask(t, server.Config(), state)
	for range 2 {
		migrate(t, server, "CREATE ROLE app", "CREATE DATABASE other OWNER app", "ALTER DATABASE planguard OWNER TO app",
			"ALTER ROLE postgres SET search_path = elsewhere", "ALTER ROLE postgres PASSWORD 'x'", "GRANT SET ON PARAMETER jit TO app",
			"ALTER SYSTEM SET work_mem = '9MB'", "SELECT pg_reload_conf()")
		require.NoError(t, server.Reset(t.Context()))
		require.Equal(t, before, ask(t, server.Config(), state))
	}
}

func TestRepeatability(t *testing.T) {
	bothKinds(t, func(t *testing.T, server *scratch.Server) {
		migrate(t, server, "CREATE TABLE t AS SELECT g AS id, md5(g::text) AS name FROM generate_series(1, 5000) g",
			"CREATE INDEX ON t (name)", "VACUUM ANALYZE t")
		require.Equal(t, "true", ask(t, server.Config(), "SELECT relallvisible = relpages FROM pg_class WHERE relname = 't'"))
		if ask(t, server.Config(), "SELECT count(*) FROM pg_collation WHERE collprovider = 'i' AND collname = 'en-x-icu'") == "1" {
			require.Equal(t, "a B c é", ask(t, server.Config(), "SELECT string_agg(x, ' ' ORDER BY x) FROM unnest('{c,é,B,a}'::text[]) x"))
		}

		var plan string
		require.NoError(t, connect(t, server.Config()).QueryRow(t.Context(), "EXPLAIN SELECT * FROM t WHERE name LIKE 'abc%'").Scan(&plan))
		require.Contains(t, plan, "Seq Scan", "as in production, a plain index does not serve LIKE")
	})
}

func TestEnvironmentHasNoEffect(t *testing.T) {
	_, url := usersServer(t)
	check := func(server *scratch.Server) {
		const settings = `SELECT string_agg(current_setting(name), ' | ') FROM unnest('{TimeZone, DateStyle, IntervalStyle, extra_float_digits,
			client_encoding, jit, max_parallel_workers, synchronize_seqscans, enable_seqscan, work_mem}'::text[]) name`
		require.Equal(t, "UTC | ISO, MDY | postgres | 1 | UTF8 | off | 0 | off | on | 4MB", ask(t, server.Config(), settings))
	}
	t.Setenv("PGOPTIONS", "-c enable_seqscan=off -c jit=on")
	t.Setenv("PGTZ", "Asia/Tokyo")
	check(started(t, scratch.Config{URL: url + "&TimeZone=Asia/Tokyo&DateStyle=German"}))

	for _, name := range strings.Fields(`PGSERVICE PGSERVICEFILE PGPORT PGUSER PGDATABASE PGPASSWORD PGDATA PGDATESTYLE PGCLIENTENCODING
		PGCONNECT_TIMEOUT PGSSLMODE PGSSLCERTMODE PGSSLROOTCERT PGSSLNEGOTIATION PGTARGETSESSIONATTRS PGMINPROTOCOLVERSION
		PGMAXPROTOCOLVERSION PGCHANNELBINDING PGREQUIREAUTH LC_ALL LANG TZ`) {
		t.Setenv(name, "nonsense")
	}
	t.Setenv("PGHOST", t.TempDir())
	check(started(t, scratch.Config{NoCache: true}))
}

func TestEnvReachesTheWorkingDatabase(t *testing.T) {
	host, url := usersServer(t)
	for _, server := range []*scratch.Server{host, started(t, scratch.Config{URL: url + "&password=hunter2&search_path=a,%20b"})} {
		t.Setenv("PGSERVICE", "stale")
		url, env := server.Env()
		require.NotContains(t, url, "hunter2")
		for _, variable := range env {
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
		}
		for _, text := range []string{url, ""} {
			config, err := pgx.ParseConfig(text)
			require.NoError(t, err)
			const session = "SELECT concat_ws(' ', current_database(), current_setting('jit'), current_setting('search_path'))"
			require.Equal(t, ask(t, server.Config(), session), ask(t, config, session))
		}
	}
	require.Equal(t, "hunter2", os.Getenv("PGPASSWORD"))
}

func TestSnapshotsRestoreInAnyOrder(t *testing.T) {
	bothKinds(t, func(t *testing.T, server *scratch.Server) {
		const state = `SELECT concat_ws(' | ', (` + listRoles + ` AND rolname NOT LIKE 'planguard%'), current_setting('search_path'),
			(SELECT string_agg(concat(relname, oid, relowner::regrole), ' ' ORDER BY oid) FROM pg_class WHERE relnamespace = 2200))`
		steps := []string{
			`CREATE ROLE one; CREATE TABLE a (id int); ALTER TABLE a OWNER TO one;
			DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path = public, "A b"', current_database()); END $$`,
			`CREATE ROLE two; CREATE TABLE b (id int); ALTER TABLE b OWNER TO two; ALTER ROLE one RENAME TO uno;
			DO $$ BEGIN EXECUTE format('ALTER DATABASE %I RESET search_path', current_database()); END $$`,
		}
		var snapshots []*scratch.Snapshot
		var states []string
		for _, sql := range steps {
			migrate(t, server, sql)
			states = append(states, ask(t, server.Config(), state))
			connect(t, server.Config())
			snapshot, err := server.Snapshot(t.Context())
			require.NoError(t, err)
			require.Greater(t, snapshot.Bytes(), int64(1<<20))
			require.Equal(t, states[len(snapshots)], ask(t, snapshot.Config(), state))
			snapshots = append(snapshots, snapshot)
		}

		require.NoError(t, snapshots[0].Restore(t.Context()))
		require.Equal(t, states[0], ask(t, server.Config(), state))
		migrate(t, server, steps[1])
		require.NoError(t, server.Reset(t.Context()))
		migrate(t, server, steps...)
		for _, i := range []int{1, 0, 1} {
			connect(t, snapshots[i].Config())
			require.NoError(t, snapshots[i].Restore(t.Context()))
			require.Equal(t, states[i], ask(t, server.Config(), state))
		}

		for _, snapshot := range snapshots {
			require.NoError(t, snapshot.Drop(t.Context()))
			require.NoError(t, snapshot.Drop(t.Context()))
			require.ErrorIs(t, snapshot.Restore(t.Context()), scratch.ErrSnapshotGone)
		}
		require.NoError(t, server.Reset(t.Context()))
		require.Empty(t, ask(t, server.Config(), listRoles))
	})
}

func TestPrivateSnapshotDoesNotHoldRoles(t *testing.T) {
	t.Parallel()
	server := started(t, scratch.Config{})
	migrate(t, server, "CREATE ROLE app; CREATE TABLE t (id int); GRANT SELECT ON t TO app")
	snapshot, err := server.Snapshot(t.Context())
	require.NoError(t, err)
	for _, sql := range []string{"DROP OWNED BY app; DROP ROLE app", "ALTER ROLE app BYPASSRLS; GRANT pg_monitor TO app"} {
		migrate(t, server, sql)
		require.NoError(t, snapshot.Restore(t.Context()))
		require.Equal(t, "(t,f,f)", ask(t, server.Config(),
			"SELECT (has_table_privilege(oid, 't', 'SELECT'), rolbypassrls, pg_has_role(oid, 'pg_monitor', 'MEMBER')) FROM pg_roles WHERE rolname = 'app'"))
		_, err = connect(t, server.Config()).Exec(t.Context(), "DROP ROLE app")
		require.ErrorContains(t, err, "some objects depend on it")
	}
}

func TestCancelledWorkCanBeRedone(t *testing.T) {
	bothKinds(t, func(t *testing.T, server *scratch.Server) {
		migrate(t, server, "CREATE TABLE t (id int)")
		snapshot, err := server.Snapshot(t.Context())
		require.NoError(t, err)
		for _, wait := range []time.Duration{0, 2, 15, 40} {
			ctx, cancel := context.WithTimeout(t.Context(), wait*time.Millisecond)
			if err := snapshot.Restore(ctx); err != nil {
				require.ErrorIs(t, err, context.DeadlineExceeded)
			}
			cancel()
			require.NoError(t, snapshot.Restore(t.Context()))
			require.Equal(t, "t", ask(t, server.Config(), listTables))
		}
	})
}
