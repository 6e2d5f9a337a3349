package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
)

func TestSignalLeavesNoServerAndAWholeLock(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			appears := func(pattern string) func() {
				return func() { await(t, pattern, func() bool { return len(s.glob(pattern)) > 0 }) }
			}
			for _, moment := range []struct {
				name, gate, flag string
				await            func()
			}{
				{"in initdb", "migration", "--no-cache", appears("planguard-server-*/data/base/1")},
				{"as the server starts", "migration", "--all", appears("planguard-server-*/data/postmaster.pid")},
				{"in a migration", "migration", "--exhaustive", func() { s.awaitGate() }},
				{"in a query", "query", "--update", func() { s.awaitGate() }},
			} {
				t.Log(moment.name)
				open := s.shut(moment.gate)
				p := s.start("migrate-and-check", moment.flag)
				moment.await()
				require.NoError(t, p.Process.Signal(signal))
				if signal == syscall.SIGKILL {
					p.exits(-1)
					await(t, "the server's end", func() bool { return len(s.servers()) == 0 })
				} else {
					require.Contains(t, p.exits(2), "interrupted")
					s.requireTidy()
				}
				open()
				s.requireRecovery()
			}
		})
	}
}

func TestLostServerIsNoPass(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*site, *pgconn.PgConn){
		"server_killed": func(s *site, _ *pgconn.PgConn) { require.NoError(s.t, syscall.Kill(s.postmaster(), syscall.SIGKILL)) },
		"connection_dropped": func(s *site, conn *pgconn.PgConn) {
			awaitSleeper(s.t, conn, "pg_terminate_backend(pid)", "true")
		},
		"statement_cancelled": func(s *site, conn *pgconn.PgConn) { awaitSleeper(s.t, conn, "pg_cancel_backend(pid)", "true") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			for _, gate := range []string{"migration", "query"} {
				t.Log("in a", gate)
				open := s.shut(gate)
				p := s.start("migrate-and-check")
				fault(s, s.awaitGate())
				open()
				p.isRightOrSays("server|connection|cancel")
				require.NotContains(t, p.output.String(), "migration-needs-empty-table")
				await(t, "the server's end", func() bool { return len(s.servers()) == 0 })
				s.requireTidy()
			}
			s.requireRecovery()
		})
	}
}

func TestServerKilledAsItStarts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.shut("migration")
	p := s.start("migrate-and-check", "--no-cache")
	await(t, "a ready server", func() bool {
		return slices.ContainsFunc(s.glob("planguard-server-*/data/postmaster.pid"), func(file string) bool {
			status, _ := os.ReadFile(file)
			return strings.Contains(string(status), "\nready")
		})
	})
	require.NoError(t, syscall.Kill(s.postmaster(), syscall.SIGKILL))
	require.Regexp(t, `the private PostgreSQL server (died|did not start) \(signal: killed\)`, p.exits(2))
}

// awaitSleeper waits for a sleeping session that meets the condition, and evaluates an expression on it.
func awaitSleeper(t *testing.T, conn *pgconn.PgConn, expression, condition string) {
	t.Helper()
	await(t, "a sleeping session", func() bool {
		done, err := ask(conn, fmt.Sprintf("SELECT %s %s AND %s", expression, sleepers, condition))
		require.NoError(t, err)
		return done != ""
	})
}

func TestHangingQueryIsNoPass(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	open := s.shut("query")
	output := s.start("migrate-and-check", "--to", "4", "--timeout", "2s").exits(1)
	require.Regexp(t, `gate  queries/gate.sql:1\n(.*\n)?  timeout +it ran for more than 2s`, output)
	require.Contains(t, output, "1 failed, 5 passed")
	s.requireTidy()
	open()
	s.requireRecovery()
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	t.Run("file_size_limit", func(t *testing.T) {
		t.Parallel()
		s := newSite(t)
		// In blocks of 512 bytes: too few for a cluster, and then for a table of that size.
		for _, script := range []string{"ulimit -f 64; exec planguard migrate-and-check", "ulimit -f 40000; exec planguard migrate-and-check --update --rows 400000"} {
			require.Regexp(t, "(?i)too large|file size|space", s.startProgram("sh", "-c", script).exits(2))
			s.requireTidy()
		}
		// A lock that cannot be written whole is not written at all.
		s.write("plan.txt", "Seq Scan on tickets  (cost=0.00..60.00 rows=3000 width=8)\n")
		require.Contains(t, s.startProgram("sh", "-c", "ulimit -f 2; exec planguard check plan.txt --update").exits(2), "too large")
		require.NoFileExists(t, filepath.Join(s.dir, ".planguard.lock.tmp"))
		// Nor is a report that was lost a pass.
		require.Contains(t, s.startProgram("sh", "-c", "exec planguard check plan.txt >/dev/full").exits(2), "no space")
		s.requireRecovery()
	})

	t.Run("small_file_system", func(t *testing.T) {
		t.Parallel()
		s := newSite(t)
		if err := syscall.Mount("tmpfs", s.tmp, "tmpfs", 0, "size=4m,mode=755"); err != nil {
			t.Logf("only the file size limit stands for a full disk here: mount: %v", err)
			return
		}
		t.Cleanup(func() { require.NoError(t, syscall.Unmount(s.tmp, syscall.MNT_DETACH)) })
		fill := func(name string) {
			require.ErrorIs(t, os.WriteFile(filepath.Join(s.tmp, name), make([]byte, 200<<20), 0o600), syscall.ENOSPC)
		}
		s.start("migrate-and-check").isRightOrSays("(?i)no space")
		s.requireTidy()

		// The disk fills while a migration waits, which then has no room for a table.
		require.NoError(t, syscall.Mount("", s.tmp, "", syscall.MS_REMOUNT, "size=200m"))
		s.write("migrations/005_drop.sql", "-- +goose Up\nSELECT pass('migration');\nDROP INDEX tickets_barcode;\nCREATE TABLE old_tickets AS TABLE tickets;\n")
		open := s.shut("migration")
		p := s.start("migrate-and-check")
		s.awaitGate()
		fill("ballast")
		open()
		require.Regexp(t, "(?i)no space", p.exits(2))
		s.requireTidy()

		// A cache without room costs only time.
		s.env = append(s.env, "TMPDIR=", "PLANGUARD_CACHE_DIR="+s.tmp)
		fill("more ballast")
		s.requireRecovery()
	})
}

func TestRunsSideBySide(t *testing.T) {
	t.Parallel()
	s := newSite(t)

	// A run sweeps up after dead ones, and leaves one that is alive alone.
	open := s.shut("migration")
	waiting := s.start("migrate-and-check")
	s.awaitGate()
	s.start("migrate-and-check", "--to", "4").exits(0)
	open()
	waiting.blamesTheDrop()

	// Two updates, on one new cache, lose none of each other's entries.
	s.env = append(s.env, "PLANGUARD_CACHE_DIR="+t.TempDir())
	require.NoError(t, os.Remove(filepath.Join(s.dir, "planguard.lock")))
	first := s.start("migrate-and-check", "--update", "--to", "4", "queries/tickets.sql")
	second := s.start("migrate-and-check", "--update", "--to", "4", "queries/travellers.sql", "queries/gate.sql")
	first.exits(0)
	second.exits(0)
	s.requireRecovery()
}

func TestDamagedCacheIsRebuilt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	cache := t.TempDir()
	s.env = append(s.env, "PLANGUARD_CACHE_DIR="+cache)
	s.requireRecovery()
	entries, err := filepath.Glob(filepath.Join(cache, "clusters", "*.cluster"))
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		content, err := os.ReadFile(entry)
		require.NoError(t, err)
		content[len(content)/2]++
		require.NoError(t, os.WriteFile(entry, content, 0o600))
	}
	s.requireRecovery()
}

func TestFaultsOnYourServer(t *testing.T) {
	t.Parallel()
	admin := scratchtest.URL(t)
	conn := scratchtest.Connect(t, admin)
	role, address := newAccount(t, admin, "CREATEDB")
	own := "usename = '" + role + "'"
	databases := func() string {
		names, err := ask(conn, "SELECT datname FROM pg_database WHERE datdba = '"+role+"'::regrole")
		require.NoError(t, err)
		return names
	}
	s := &site{t: t, dir: t.TempDir()}
	require.NoError(t, unpack("ferry", s.dir))
	s.write("migrations/004_wait.sql", "-- +goose Up\nSELECT pg_sleep(600);\n")
	s.write("wait.sql", "SELECT pg_sleep(600);\n")
	asleep := func(args ...string) *process {
		p := s.start(args...)
		awaitSleeper(t, conn, "pid", own)
		require.Contains(t, p.commandLine(), args[0])
		require.NotContains(t, p.commandLine(), password)
		return p
	}
	awaitSilence := func() {
		await(t, "the end of the run's sessions", func() bool {
			sessions, err := ask(conn, "SELECT pid FROM pg_stat_activity WHERE "+own)
			require.NoError(t, err)
			return strings.TrimSpace(sessions) == ""
		})
	}

	p := asleep("migrate-and-check", "-d", address)
	require.NotEmpty(t, databases())
	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	p.exits(2)
	require.Empty(t, databases())

	// After SIGKILL, it falls to the next run to drop the scratch database.
	p = asleep("migrate-and-check", "--database-url="+address)
	require.NoError(t, p.Process.Kill())
	p.exits(-1)
	s.start("migrate-and-check", "-d", address, "--to", "3").exits(0)
	require.Empty(t, databases())
	awaitSilence()

	p = asleep("check", "-d"+address, "wait.sql", "--update", "--timeout", "10m")
	awaitSleeper(t, conn, "pg_terminate_backend(pid)", own)
	require.Contains(t, p.exits(2), "connection")
	require.NoFileExists(t, filepath.Join(s.dir, "planguard.lock"))

	// An interrupted check leaves no query running on the live database.
	p = asleep("check", "-d", address, "wait.sql", "--timeout", "10m")
	require.NoError(t, p.Process.Signal(syscall.SIGINT))
	require.Contains(t, p.exits(2), "interrupted")
	awaitSilence()
}
