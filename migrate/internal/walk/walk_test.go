package walk_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/migrate/internal/populate"
	"github.com/planguard/planguard/migrate/internal/project"
	"github.com/planguard/planguard/migrate/internal/scratch"
	"github.com/planguard/planguard/migrate/internal/stage"
	"github.com/planguard/planguard/migrate/internal/walk"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/query"
)

const schema = `
CREATE TYPE mood AS ENUM ('calm', 'busy');
CREATE DOMAIN small AS int CHECK (VALUE < 5000000);
CREATE TABLE shops (id serial PRIMARY KEY, name text NOT NULL, town text NOT NULL, mood mood NOT NULL, a int, b int, c int, d int);
CREATE TABLE sales (id serial PRIMARY KEY, shop_id int NOT NULL REFERENCES shops ON DELETE CASCADE, code text NOT NULL, cents int NOT NULL, tags text[]);
CREATE TABLE tips (id serial PRIMARY KEY, sale_id int REFERENCES sales ON DELETE SET NULL, note text NOT NULL);
CREATE TABLE trail (id serial PRIMARY KEY, what jsonb NOT NULL);
CREATE INDEX sales_shop ON sales (shop_id);
CREATE INDEX sales_code ON sales (code);
CREATE INDEX sales_tags ON sales USING gin (tags);
CREATE INDEX tips_note ON tips USING hash (note);
CREATE INDEX tips_sale ON tips (sale_id);
CREATE VIEW takings AS SELECT shop_id, cents FROM sales;
CREATE FUNCTION total(shop int) RETURNS bigint LANGUAGE plpgsql STABLE AS 'BEGIN RETURN (SELECT sum(cents) FROM sales WHERE shop_id = shop); END';
CREATE FUNCTION doubled(shop int) RETURNS bigint LANGUAGE plpgsql STABLE AS 'BEGIN RETURN 2 * total(shop); END';
CREATE FUNCTION taxed(cents int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT cents + 1';
CREATE FUNCTION rate() RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT 19';
CREATE FUNCTION stalled(wanted int) RETURNS bigint LANGUAGE plpgsql STABLE AS
	'BEGIN RETURN (SELECT count(*) FROM trail r JOIN tips p ON p.sale_id = r.id WHERE r.id + 0 = -wanted); END';
CREATE FUNCTION whole(wanted int) RETURNS jsonb LANGUAGE plpgsql STABLE AS 'BEGIN RETURN (SELECT to_jsonb(s) FROM shops s WHERE id = wanted); END';
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO trail (what) VALUES (to_jsonb(OLD)); RETURN OLD; END';
CREATE FUNCTION guarded(shop int) RETURNS int LANGUAGE plpgsql STABLE AS
	'DECLARE found int; BEGIN SELECT cents INTO STRICT found FROM takings WHERE shop_id = -shop; RETURN found; EXCEPTION WHEN no_data_found THEN RETURN NULL; END';
CREATE FUNCTION keep_history() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
	IF to_regclass(TG_TABLE_NAME || '_past') IS NOT NULL THEN EXECUTE format('SELECT count(*) FROM %I', TG_TABLE_NAME || '_past'); END IF; RETURN NULL; END$$;
CREATE TRIGGER keep_history AFTER INSERT ON trail FOR EACH ROW EXECUTE FUNCTION keep_history();
CREATE VIEW indexed AS SELECT to_regclass('sales_cents') IS NULL AS lost;
CREATE VIEW totals AS SELECT id, doubled(id) FROM shops;
CREATE TRIGGER audit AFTER DELETE ON tips FOR EACH ROW EXECUTE FUNCTION audit();`

var queries = []string{
	"SELECT name, mood FROM shops WHERE id = $1",
	"SELECT * FROM shops WHERE town = $1",
	"SELECT to_jsonb(s) FROM shops s WHERE id = $1",
	"SELECT h.name, s.cents FROM sales s JOIN shops h ON h.id = s.shop_id WHERE s.code = $1",
	"SELECT count(*) FROM (SELECT DISTINCT * FROM shops) s",
	"SELECT id FROM (SELECT * FROM shops WHERE id < 9 UNION ALL SELECT * FROM shops WHERE id > 1990) s",
	"SELECT a, b FROM shops WHERE id = $1",
	"SELECT sum(cents) FROM takings WHERE shop_id = $1",
	"SELECT * FROM totals WHERE id = $1",
	"SELECT total(id), taxed(a) FROM shops WHERE id = $1",
	"SELECT taxed(cents) FROM sales WHERE id = $1",
	"SELECT rate() FROM sales WHERE id = 1 UNION ALL SELECT id FROM shops WHERE id = 1",
	"SELECT guarded(id) FROM shops WHERE id = $1",
	"SELECT lost FROM shops, indexed WHERE id = $1",
	"INSERT INTO trail (what) VALUES ($1)",
	"SELECT stalled(id) FROM shops WHERE id = $1",
	"SELECT whole(id) FROM sales WHERE id = $1",
	"SELECT cents::small FROM sales WHERE id = $1",
	"SELECT id FROM tips WHERE note = $1",
	"SELECT obj_description('shops'::regclass) FROM shops WHERE id = $1",
	"SELECT name FROM shops ORDER BY town, id LIMIT 3",
	"INSERT INTO sales (shop_id, code, cents, tags) VALUES ($1, $2, $3, $4)",
	"UPDATE shops SET name = $2 WHERE id = $1",
	"UPDATE sales SET cents = cents + 1 WHERE shop_id = $1",
	"DELETE FROM tips WHERE id = $1",
	"DELETE FROM sales WHERE id = $1",
	"DELETE FROM shops WHERE name = $1",
}

// Each of these changes the work or the rows of some query in a way that is easy to miss.
var steps = []string{
	"ALTER TABLE shops ADD e text",
	"ALTER TABLE tips ADD wide text NOT NULL DEFAULT repeat('wide', 400)",
	"ALTER TABLE sales ADD f int DEFAULT 7",
	"CREATE INDEX sales_cents ON sales (cents)",
	"ALTER TABLE shops RENAME a TO z; ALTER TABLE shops RENAME b TO a; ALTER TABLE shops RENAME z TO b",
	"ALTER TABLE shops DROP b; ALTER TABLE shops ADD b int",
	"ALTER TYPE mood RENAME VALUE 'calm' TO 'quiet'",
	"CREATE OR REPLACE VIEW takings AS SELECT shop_id, id AS cents FROM sales",
	"CREATE OR REPLACE FUNCTION total(shop int) RETURNS bigint LANGUAGE plpgsql STABLE AS 'BEGIN RETURN (SELECT count(*) FROM sales WHERE shop_id + 0 = shop); END'",
	"CREATE OR REPLACE FUNCTION taxed(cents int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT cents + 2'",
	"CREATE OR REPLACE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM count(*) FROM shops; RETURN OLD; END'",
	"CREATE OR REPLACE FUNCTION rate() RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT 21'",
	"DROP INDEX sales_cents",
	"CREATE OR REPLACE VIEW takings AS SELECT shop_id + 0 AS shop_id, cents FROM sales",
	"CREATE TABLE trail_past (id int)",
	"COMMENT ON TABLE shops IS 'ours'",
	"DROP INDEX tips_sale",
	"CREATE INDEX tips_sale ON tips (sale_id, id)",
	"DROP INDEX sales_code; CREATE INDEX sales_code ON sales (code) WITH (fillfactor = 10)",
	"DROP INDEX sales_shop",
	`ALTER TABLE shops ALTER town TYPE text COLLATE "C"`,
	"UPDATE sales SET cents = cents * 2 WHERE id % 2 = 0",
	"ALTER TABLE shops ADD tags text[]",
	"ALTER DOMAIN small ADD CHECK (VALUE < 0)",
	"CREATE FUNCTION sum(int) RETURNS bigint LANGUAGE sql AS 'SELECT 0::bigint'",
	"DROP FUNCTION total",
	"ALTER TABLE sales ALTER tags SET DEFAULT '{a}'; ALTER TABLE sales ALTER f SET DEFAULT 8",
}

func walkAll(t *testing.T, dir string, exhaustive bool, jobs int) *walk.Walk {
	layout, err := migrate.Config{Dir: dir, Migrations: "migrations", Queries: []string{"queries"}}.Layout()
	require.NoError(t, err)
	p, err := project.Load(project.Config{Dir: dir, Layout: layout, Selection: query.Selection{Whole: true}, Rows: populate.Config{Rows: 2000}})
	require.NoError(t, err)
	builder := &stage.Builder{Exhaustive: exhaustive}
	defer builder.Close()
	server := scratch.Config{Postgres: os.Getenv("PLANGUARD_POSTGRES"), NoCache: true, NoDownload: true}
	require.NoError(t, builder.Start(t.Context(), p, server, measure.Options{Timeout: measure.DefaultTimeout, Jobs: jobs, Progress: func(string, int, int) {}}))
	route := project.Route{Base: p.History.Migrations[:1], Steps: p.History.Migrations[1:]}
	w, err := walk.Run(t.Context(), builder, route, walk.Tracks(p, route, false), exhaustive)
	require.NoError(t, err)
	require.Nil(t, w.Failure)
	return w
}

func TestWhatIsNotMeasuredAgainWouldMeasureTheSame(t *testing.T) {
	files := fstest.MapFS{}
	for i, step := range append([]string{schema}, steps...) {
		files[fmt.Sprintf("migrations/%02d_step.sql", i+1)] = &fstest.MapFile{Data: []byte("-- +goose Up\n-- +goose StatementBegin\n" + step + ";\n-- +goose StatementEnd\n")}
	}
	var text strings.Builder
	for i, sql := range queries {
		fmt.Fprintf(&text, "-- name: Q%d :many\n%s;\n", i, sql)
	}
	files["queries/all.sql"] = &fstest.MapFile{Data: []byte(text.String())}
	dir := filepath.Join(t.TempDir(), "project")
	require.NoError(t, os.CopyFS(dir, files))

	quick, plain := walkAll(t, dir, false, 3), walkAll(t, dir, true, 1)
	require.Len(t, quick.Stages, len(plain.Stages))
	var skipped, onlyPlanned int
	for i, track := range quick.Tracks {
		for j, st := range quick.Stages {
			got, want := track.At(st), plain.Tracks[i].At(plain.Stages[j]).Outcome
			place := fmt.Sprintf("%s\nafter %s", track.Probe.SQL, st.Migration().Text)
			require.Equal(t, want.Err, got.Outcome.Err, place)
			require.Equal(t, want.Profile.Stable(), got.Outcome.Profile.Stable(), place)
			if before := track.At(st.Parent).Outcome.Profile; got.Stage != st {
				skipped++
			} else if before != nil && got.Outcome.Profile != nil && before[0].Plan == got.Outcome.Profile[0].Plan {
				onlyPlanned++
			}
		}
	}
	require.Greater(t, skipped, len(queries)*len(steps)/3)
	require.Greater(t, onlyPlanned, len(steps))
}
