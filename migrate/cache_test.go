package migrate_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/reports"
)

// entries lists the cache's files of one kind.
func (p *project) entries(kind string) []string {
	files, err := filepath.Glob(filepath.Join(p.Server.CacheDir, kind, "*"))
	require.NoError(p, err)
	return files
}

// reported runs a check, and returns all that it says and whether it had to start a server.
func (p *project) reported(cfg migrate.Config) (text string, started bool) {
	clusters := filepath.Join(p.Server.CacheDir, "clusters")
	require.NoError(p, os.RemoveAll(clusters))
	result := migrate.Check(p.Context(), cfg)
	require.Empty(p, result.Problems)
	var all strings.Builder
	for _, format := range []string{"text", "md", "sarif"} {
		require.NoError(p, reports.Write(&all, format, result, reports.Options{Verbose: true}))
	}
	return all.String() + strings.Join(verdicts(result), "\n"), len(p.entries("clusters")) > 0
}

func TestACheckWithNothingNewStartsNoServer(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"migrations/01_schema.sql": routesSchema, "queries/routes.sql": routesQueries})
	p.Prove = true
	p.lock()
	_, started := p.reported(p.Config)
	require.False(t, started, "after the lock was written")

	p.write("migrations/02_drop.sql", "-- +goose Up\nDROP INDEX stops_code;\n-- +goose Down\nCREATE INDEX ON stops (nothing);\n")
	p.write("migrations/03_rows.sql", "-- +goose Up\nALTER TABLE depots ADD x int;\nUPDATE depots SET city = 'Oslo';\nCREATE INDEX ON vans (memo);\n-- +goose Down\nALTER TABLE depots DROP x;\n")
	p.write("migrations/04_parts.sql", "-- +goose NO TRANSACTION\n-- +goose Up\nDROP INDEX vans_code;\nCREATE INDEX vans_code ON vans (code);\n")
	first, started := p.reported(p.Config)
	require.True(t, started)
	for _, evidence := range []string{"broken-down", "blocks-queries", "healed-regression", "Oslo", "proved"} {
		require.Contains(t, first, evidence)
	}
	second, started := p.reported(p.Config)
	require.False(t, started)
	require.Equal(t, first, second)

	// The report follows whatever is changed, whether or not that takes a server.
	uncached := p.Config
	uncached.Server.NoCache = true
	for name, text := range map[string]string{
		"queries/routes.sql":     strings.Replace(routesQueries, "depots WHERE code", "depots WHERE memo", 1),
		"migrations/02_drop.sql": "-- +goose Up\nDROP INDEX depots_code;\n",
	} {
		p.write(name, text)
		got, started := p.reported(p.Config)
		require.True(t, started, name)
		first, _ = p.reported(uncached)
		require.Equal(t, first, got, name)
	}

	for _, file := range p.entries("results") {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		data[len(data)/2]++
		require.NoError(t, os.WriteFile(file, data, 0o600))
	}
	second, started = p.reported(p.Config)
	require.True(t, started, "a damaged entry is not used")
	require.Equal(t, first, second)
}

func TestATimeoutIsNotRemembered(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"migrations/01_schema.sql": routesSchema,
		"queries/slow.sql":         "-- name: Slow :one\nSELECT count(*) FROM stops a, stops b, stops c;\n-- name: Quick :one\nSELECT id FROM stops WHERE id = 1;\n",
	})
	p.Timeout = 200 * time.Millisecond
	for range 2 {
		text, started := p.reported(p.Config)
		require.Contains(t, text, "it ran for more than 200ms")
		require.True(t, started)
	}
}

// cacheHolds locks the project from an empty cache, and reports whether the text gets into that.
func (p *project) cacheHolds(text string) (found bool) {
	p.Server.CacheDir = p.TempDir()
	p.lock()
	for _, file := range append(p.entries("clusters"), p.entries("results")...) {
		data, err := os.ReadFile(file)
		require.NoError(p, err)
		found = found || strings.Contains(string(data), text)
	}
	return found
}

const depots = "-- +goose Up\nCREATE TABLE depots (id int PRIMARY KEY, memo text);\n"

func TestASharedCacheHoldsNoSecret(t *testing.T) {
	t.Setenv("DEPOT_KEY", "hunter2hunter2")
	p := newProject(t, map[string]string{
		"migrations/01_schema.sql": depots + "-- +goose ENVSUB ON\nALTER TABLE depots ALTER memo SET DEFAULT '${DEPOT_KEY}';\n",
		"queries/depot.sql":        "SELECT memo FROM depots WHERE id = $1",
	})
	require.True(t, p.cacheHolds("hunter2hunter2"))
	p.Server.SharedCache = true
	require.False(t, p.cacheHolds("hunter2hunter2"))
}

func TestASharedCacheHoldsOnlyCommittedSeeds(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"migrations/01_schema.sql": depots,
		"seeds/rows.sql":           "INSERT INTO depots VALUES (1, 'a customer');",
		"queries/depot.sql":        "SELECT memo FROM depots WHERE id = $1",
	})
	p.Seeds, p.Server.SharedCache = "seeds", true
	git := func(script string) {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script+"; git -c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -qm next")
		cmd.Dir = p.Dir
		require.NoError(t, cmd.Run())
	}
	git("git init -q; git add migrations")
	require.False(t, p.cacheHolds("a customer"))
	git("git add seeds")
	require.True(t, p.cacheHolds("a customer"))
	p.write("seeds/rows.sql", "INSERT INTO depots VALUES (2, 'a customer');")
	require.False(t, p.cacheHolds("a customer"))
}

// Writes that make a table or an index grow are undone from copies of their files on a private
// server, by rebuilding on the user's, and on replicas when there are many. None of that may show.
func TestTheLockDoesNotDependOnJobsOrServer(t *testing.T) {
	t.Parallel()
	var writes strings.Builder
	for i := range 12 {
		fmt.Fprintf(&writes, "-- name: Tag%[1]d :exec\nUPDATE stops SET memo = memo || '%[1]d' WHERE van_id = $1;\n"+
			"-- name: Add%[1]d :exec\nINSERT INTO stops (van_id, code, memo) VALUES ($1, $2, repeat('%[1]d', 100 * %[1]d));\n"+
			"-- name: Drop%[1]d :exec\nDELETE FROM vans WHERE id = $1 AND %[1]d >= 0;\n", i)
	}
	p := newProject(t, map[string]string{
		"migrations/01_schema.sql": routesSchema + "CREATE INDEX ON stops USING gin (to_tsvector('simple', memo));\n" +
			"CREATE TABLE parcels (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), van_id int REFERENCES vans ON DELETE SET NULL);\nCREATE INDEX ON parcels (van_id);\n",
		"queries/routes.sql": routesQueries + writes.String() + "-- name: Parcel :exec\nINSERT INTO parcels (van_id) VALUES ($1);\n",
	})
	p.Update, p.Server.NoCache = true, true
	var want map[string]*planguard.Baseline
	for _, setting := range []struct {
		jobs int
		url  string
	}{{1, ""}, {4, ""}, {2, scratchtest.URL(t)}} {
		p.Jobs, p.Server.URL = setting.jobs, setting.url
		result := migrate.Check(t.Context(), p.Config)
		require.Empty(t, result.Problems)
		got := map[string]*planguard.Baseline{}
		for _, q := range result.Queries {
			require.True(t, q.After.Executed, q.Name)
			if got[q.Name] = q.Baseline; want != nil {
				require.Equal(t, want[q.Name], q.Baseline, "%s with %+v", q.Name, setting)
			}
		}
		want = got
	}
}
