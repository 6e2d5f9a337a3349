package stats_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/stats"
)

const typesSchema = `
	CREATE TYPE mood AS ENUM ('calm', 'cross');
	CREATE TYPE pair AS (a int, b text);
	CREATE TYPE textrange AS RANGE (subtype = text);
	CREATE DOMAIN secret AS text CHECK (VALUE LIKE 'SECRET%');
	CREATE DOMAIN amount AS numeric;
	CREATE TABLE "O'dd \ ""name""" (
	    n int, "é'\" amount, m mood, ms mood[], ns int[], r int4range, mr int4multirange, d date, ts timestamptz, iv interval, f float8, yes bool,
	    t text, v varchar(30) COLLATE "C", c char(12), nm name, s secret, ss secret[], b bytea, j json, jb jsonb, u uuid, ip inet, net cidr, mac macaddr,
	    tv tsvector, p pair, tr textrange, pt point, bits varbit, words text[]);
	CREATE INDEX hashed ON "O'dd \ ""name""" USING hash (lower(t));
	CREATE INDEX sorted ON "O'dd \ ""name""" (n, upper(v), (n + 1));
	CREATE TABLE parent (k int); CREATE TABLE heir () INHERITS (parent)`

const typesRows = `
	INSERT INTO "O'dd \ ""name"""
	SELECT k, k / 3.0, m, ARRAY[m], ARRAY[k, 1], int4range(k, 2 * k + 1), int4multirange(int4range(k, NULL)), date '2020-01-01' + k,
	       timestamptz '2020-01-01' + k * interval '1 hour', k * interval '-1 day 1 second', 1.0 / k, k = 1,
	       s || E'\n\\restrict "{,}'' \\', s, s, s, s, ARRAY[s]::secret[], convert_to(s, 'UTF8'), to_json(s), to_jsonb(s), ('5ec7e7' || lpad(k::text, 26, '0'))::uuid,
	       inet '198.51.0.0' + k, (inet '198.51.0.0' + k)::cidr, ('5e:c7:e7:00:00:0' || k % 10)::macaddr, s::tsvector, (k, s)::pair, textrange(s, NULL), point(k, k), k::bit(16), ARRAY[s]
	FROM (SELECT k, 'SECRET' || k AS s, (enum_range(NULL::mood))[1 + k % 2] AS m
	      FROM (SELECT CASE WHEN i % 2 = 0 THEN 1 ELSE i END AS k FROM generate_series(1, 600) i) g) g;
	INSERT INTO parent VALUES (1), (1); INSERT INTO heir SELECT generate_series(1, 50)`

// slots lists each filled slot of pg_statistic, whichever position it has.
func (db *database) slots() []string {
	var lines string
	db.with(func() {
		lines = db.value(`
			SELECT string_agg(line, E'\x01' ORDER BY line) FROM (
			    SELECT concat_ws(' ', starelid::regclass, staattnum, stainherit, stanullfrac, stawidth, stadistinct, kind, op::regoperator, coll, numbers, vals) AS line
			    FROM pg_statistic, LATERAL (VALUES
			        (stakind1, staop1, stacoll1, stanumbers1, stavalues1::text), (stakind2, staop2, stacoll2, stanumbers2, stavalues2::text),
			        (stakind3, staop3, stacoll3, stanumbers3, stavalues3::text), (stakind4, staop4, stacoll4, stanumbers4, stavalues4::text),
			        (stakind5, staop5, stacoll5, stanumbers5, stavalues5::text)) s (kind, op, coll, numbers, vals)
			    WHERE starelid >= 16384 AND kind > 0
			      -- pg_stats shows the histograms of ranges from version 17 on.
			      AND (kind < 6 OR current_setting('server_version_num')::int >= 170000)) l`)
	})
	return strings.Split(lines, "\x01")
}

func TestStatisticsArriveAsAnalyzeWroteThem(t *testing.T) {
	t.Parallel()
	production := analyzed(t, typesSchema, typesRows)
	want := production.slots()
	require.Greater(t, len(want), 80)
	production.exec("SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET extra_float_digits = -5")
	db := analyzed(t, typesSchema)
	for _, text := range []string{production.statistics(), production.dump("--statistics-only"), production.dump("--statistics", "--create")} {
		if text != "" {
			require.Equal(t, want, db.bind(text).slots())
		}
	}
}

func TestCaptureWithholdsValues(t *testing.T) {
	t.Parallel()
	production := analyzed(t, typesSchema, typesRows)
	full, fullSummary := production.capture(true)
	text, summary := production.capture(false)
	secrets := []string{"SECRET", "secret1", "5ec7e7", "5e:c7", "198.51", "534543524554", "0000000000000011", "2020-01-02", "66.33333", "{599,1}", "00:09:59"}
	if production.value("SHOW server_version_num") >= "17" { // before that, pg_stats shows no bounds of ranges
		secrets = append(secrets, "[599,1199)")
	}
	for _, secret := range secrets {
		require.Contains(t, full, secret)
		require.NotContains(t, text, secret)
	}
	require.Contains(t, text, "cross")
	for line := range strings.Lines(text) {
		if strings.HasSuffix(strings.TrimRight(line, ",\n"), "::text") {
			require.Regexp(t, `'\{((calm|cross|t|f),?)+\}'`, line)
		}
	}
	require.Equal(t, strings.Count(full, "most_common_freqs"), strings.Count(text, "most_common_freqs"))
	require.Equal(t, []int{2, 35}, []int{summary.Kept, summary.Withheld})
	require.Contains(t, summary.String(), "35 columns of text, numbers, dates and other types were left out")
	require.Contains(t, fullSummary.String(), "real values of 37 columns")

	db := analyzed(t, typesSchema, typesRows).bind(text)
	const table = `"O'dd \ ""name"""`
	for _, c := range []string{"n", "f", "t", "v", "c", "nm", "s", "words", "b", "jb", "u", "ip", "net"} {
		join := "SELECT FROM " + table + " x JOIN " + table + " y USING (" + c + ")"
		require.InEpsilon(t, production.rows(join), db.rows(join), 0.01, c)
	}
	require.NotContains(t, db.notes(), "do not fit")
}

func TestAWithheldConstantIsOrdinary(t *testing.T) {
	t.Parallel()
	const schema = "CREATE TABLE jobs (state text)"
	text, _ := analyzed(t, schema, "INSERT INTO jobs SELECT CASE WHEN i > 300 THEN 'done' ELSE 's' || i % 3 END FROM generate_series(1, 3000) i").capture(false)
	db := analyzed(t, schema).bind(text)
	require.Equal(t, 100.0, db.rows("SELECT * FROM jobs WHERE state = 's1'"))
	_, ok := db.model.Typical(db.oid("jobs"), "state", stats.Equal)
	require.False(t, ok, "a stand-in is no parameter")
}

func TestCaptureWithFewPrivileges(t *testing.T) {
	t.Parallel()
	const schema = "CREATE TABLE open (a int); CREATE TABLE closed (a int); CREATE TABLE guarded (a int)"
	production := analyzed(t, schema, `
		INSERT INTO open SELECT generate_series(1, 1000); INSERT INTO closed TABLE open; INSERT INTO guarded TABLE open;
		ALTER TABLE guarded ENABLE ROW LEVEL SECURITY; GRANT SELECT ON open, guarded TO PUBLIC`)
	production.exec(`CREATE TABLE fresh AS TABLE open; GRANT SELECT ON fresh TO PUBLIC; INSERT INTO open SELECT generate_series(1, 9000);
		SET random_page_cost = 1.1; SET SESSION AUTHORIZATION pg_signal_backend; SET default_transaction_read_only = on`)
	text, summary := production.capture(false)
	require.Equal(t, []string{"closed", "guarded"}, summary.Unreadable)
	require.Equal(t, []string{"fresh"}, summary.Unanalyzed)
	require.Contains(t, summary.String(), "Only sizes could be read for closed, guarded")
	require.Contains(t, summary.String(), "random_page_cost=1.1")

	db := analyzed(t, schema, "INSERT INTO closed SELECT generate_series(1, 100)").bind(text)
	require.Equal(t, production.rows("TABLE open"), db.rows("TABLE open"), "growth since ANALYZE counts")
	require.Equal(t, 1000.0, db.rows("TABLE closed"))
	require.Equal(t, 1.0, db.rows("SELECT * FROM closed WHERE a = 5"))

	_, err := stats.Capture(context.Background(), newDatabase(t).conn, &strings.Builder{}, stats.CaptureOptions{})
	require.ErrorContains(t, err, "no tables")
}
