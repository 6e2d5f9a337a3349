package migrate_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/planguard"
)

var seeds = flag.Int("seeds", 2, "the number of random projects that TestShortcutsChangeNoVerdict tries")

const routesSchema = `-- +goose Up
CREATE TABLE depots (id serial PRIMARY KEY, code text NOT NULL, city text, memo text NOT NULL);
CREATE TABLE vans (id serial PRIMARY KEY, depot_id int NOT NULL REFERENCES depots ON DELETE CASCADE, code text NOT NULL, city text, memo text NOT NULL);
CREATE TABLE stops (id serial PRIMARY KEY, van_id int NOT NULL REFERENCES vans ON DELETE CASCADE, code text NOT NULL, city text, memo text NOT NULL);
CREATE INDEX depots_code ON depots (code);
CREATE INDEX vans_code ON vans (code);
CREATE INDEX stops_code ON stops (code);
CREATE INDEX vans_parent ON vans (depot_id);
CREATE INDEX stops_parent ON stops (van_id);
CREATE VIEW fleet AS SELECT v.id, v.code, d.code AS depot FROM vans v JOIN depots d ON d.id = v.depot_id;
CREATE FUNCTION stops_of(van int) RETURNS bigint LANGUAGE plpgsql STABLE AS 'BEGIN RETURN (SELECT count(*) FROM stops WHERE van_id = van); END';
CREATE FUNCTION on_stop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM count(*) FROM depots WHERE memo = NEW.memo; RETURN NEW; END';
`

const routesQueries = `
-- name: Depot :one
SELECT id, city FROM depots WHERE code = $1;
-- name: Van :one
SELECT * FROM vans WHERE code = $1 LIMIT 1;
-- name: Stop :many
SELECT id FROM stops WHERE code = $1;
-- name: Fleet :one
SELECT depot FROM fleet WHERE id = $1;
-- name: Load :one
SELECT stops_of(id) FROM vans WHERE id = $1;
-- name: Cities :many
SELECT count(city) FROM stops;
-- name: AddStop :exec
INSERT INTO stops (van_id, code, memo) VALUES ($1, $2, $3);
-- name: CloseDepot :exec
DELETE FROM depots WHERE id = $1;
-- name: Recode :exec
UPDATE vans SET code = code || 'x' WHERE id < 400;
`

// randomMigration returns SQL that applies in any order with the others.
func randomMigration(random *rand.Rand, version int) string {
	choices := []string{
		"DROP INDEX IF EXISTS {t}_code;",
		"DROP INDEX IF EXISTS {t}_parent;",
		"CREATE INDEX IF NOT EXISTS {t}_code ON {t} (code);",
		"CREATE INDEX ON {t} (memo);",
		"COMMENT ON TABLE {t} IS '{n}';",
		"ALTER TABLE {t} ADD extra{n} text;",
		"ALTER TABLE {t} ADD required{n} int NOT NULL;",
		"UPDATE {t} SET memo = memo || memo WHERE id % 3 = 0;",
		"ALTER TABLE {t} DROP COLUMN IF EXISTS city;",
		"ALTER TABLE {t} ADD COLUMN IF NOT EXISTS city text;",
		"CREATE TABLE notes{n} (id serial PRIMARY KEY, parent int NOT NULL REFERENCES {t} ON DELETE CASCADE, body text);",
		"CREATE OR REPLACE TRIGGER audit AFTER INSERT ON stops FOR EACH ROW EXECUTE FUNCTION on_stop();",
		"DROP TRIGGER IF EXISTS audit ON stops;",
		"CREATE FUNCTION unused{n}() RETURNS int LANGUAGE sql AS 'SELECT 1';",
		"CREATE OR REPLACE FUNCTION stops_of(van int) RETURNS bigint LANGUAGE plpgsql STABLE AS 'BEGIN RETURN (SELECT count(*) FROM stops WHERE van_id + 0 = van); END';",
		"CREATE OR REPLACE VIEW fleet AS SELECT v.id + 0 AS id, v.code, d.code AS depot FROM vans v JOIN depots d ON d.id = v.depot_id;",
		"DO 'BEGIN EXECUTE format(''ALTER DATABASE %I SET enable_indexscan = off'', current_database()); END';",
	}
	table := []string{"depots", "vans", "stops"}[random.IntN(3)]
	return "-- +goose Up\n" + strings.NewReplacer("{t}", table, "{n}", fmt.Sprint(version)).Replace(choices[random.IntN(len(choices))]) + "\n"
}

// TestShortcutsChangeNoVerdict edits a project at random, as someone with watch
// running would. Skipping, the cache, several connections, snapshots and
// cancelled checks must all end in the verdicts of the plainest run.
func TestShortcutsChangeNoVerdict(t *testing.T) {
	var failures atomic.Int64
	t.Cleanup(func() { assert.Positive(t, failures.Load(), "no failed verdict was compared") })
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			p := newProject(t, map[string]string{"migrations/01_schema.sql": routesSchema, "queries/routes.sql": routesQueries})
			p.Jobs = 3
			if seed%4 != 3 {
				p.lock()
			}
			name := func(version int) string { return fmt.Sprintf("migrations/%02d_change.sql", version) }
			for version := 2; version <= 6; version++ {
				p.write(name(version), randomMigration(random, version))
			}
			session := migrate.NewSession()
			defer session.Close()
			session.Check(t.Context(), p.Config)

			for round := range 3 {
				version := 2 + random.IntN(6)
				switch random.IntN(4) {
				case 0:
					_ = os.Remove(filepath.Join(p.Dir, name(version))) // it need not exist
				case 1:
					p.write("queries/routes.sql", strings.Replace(routesQueries, "stops WHERE code", fmt.Sprintf("stops WHERE %d > 0 AND lower(code)", round+1), 1)+
						fmt.Sprintf("-- name: Extra :many\nSELECT id FROM vans WHERE extra%d = $1;\n", version))
				default:
					p.write(name(version), randomMigration(random, version))
				}
				cut, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(300))*time.Millisecond)
				session.Check(cut, p.Config)
				cancel()

				plain := p.Config
				plain.Exhaustive, plain.Jobs, plain.Server.NoCache = true, 1, true
				want := migrate.Check(t.Context(), plain)
				require.Empty(t, want.Problems)
				require.Equal(t, verdicts(want), verdicts(session.Check(t.Context(), p.Config)), "in a session, round %d", round)
				if round == 0 {
					require.Equal(t, verdicts(want), verdicts(migrate.Check(t.Context(), p.Config)), "from the cache")
					require.NoError(t, session.Prepare(t.Context()))
				}
				failures.Add(int64(want.Count(planguard.Failed)))
			}
		})
	}
}
