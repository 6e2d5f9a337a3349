package stats_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/stats"
	"github.com/planguard/planguard/planguard/textfile"
)

func sample(t testing.TB) string {
	text, err := os.ReadFile("testdata/pg_dump.sql")
	require.NoError(t, err)
	return string(text)
}

func TestParseReadsADump(t *testing.T) {
	t.Parallel()
	db := analyzed(t, "CREATE TABLE notes (id int, body text)").bind(sample(t))
	require.Equal(t, 12.0, db.rows("TABLE notes"))
	require.Equal(t, 8.0, db.rows(`SELECT * FROM notes WHERE body = E'it''s\n\\restrict é'`))
}

func TestParsePassesOverTheRest(t *testing.T) {
	t.Parallel()
	clean := hundredGB()
	want, err := stats.Parse("f", clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"restrict":    "\\restrict 9abc\n" + clean + "\\unrestrict 9abc",
		"crlf":        strings.ReplaceAll("\\restrict k\n"+clean+"\\unrestrict k\n", "\n", "\r\n"),
		"title":       "Statistics of 1st May\n\n" + clean,
		"letter_case": strings.ReplaceAll(clean, "pg_restore", "PG_RESTORE"),
		"rows":        "COPY public.big (id) FROM stdin;\nit's\n\\.\n" + clean,
		"comment":     "-- " + size("other", 1, 1) + clean,
		"function":    "CREATE FUNCTION f() RETURNS void LANGUAGE sql AS $$" + size("other", 1, 1) + "$$; DROP TABLE big;" + clean,
		"null":        strings.Replace(clean, "'correlation'", "'most_common_vals', NULL::text, 'correlation'", 1),
		"newer":       strings.Replace(clean, "'correlation'", "'version', 190001, 'novel', 1, 'correlation'", 1) + "SELECT pg_restore_extended_stats('a', 1);",
	} {
		got, err := stats.Parse("f", text)
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
	}
}

func TestParseKeepsLinesInsideValues(t *testing.T) {
	t.Parallel()
	const schema, body = "CREATE TABLE notes (body text)", `E'a\nCOPY t FROM stdin;\nit''s\nCOPY u (a) FROM stdin;\n'`
	production := analyzed(t, schema, "INSERT INTO notes SELECT CASE WHEN i <= 70 THEN "+body+" ELSE i::text END FROM generate_series(1, 100) i")
	for _, text := range []string{production.statistics(), production.dump("--statistics-only"), production.dump("--statistics")} {
		if text != "" {
			require.Equal(t, 70.0, analyzed(t, schema).bind(text).rows("SELECT * FROM notes WHERE body = "+body))
		}
	}
}

func TestParseErrors(t *testing.T) {
	t.Parallel()
	first := size("t", 1, 1)
	for _, c := range []struct{ text, want string }{
		{"", "f: holds no statistics"},
		{"CREATE TABLE t (a int);", "f: holds no statistics"},
		{"\n\\restrict k\n" + first, `f:2: no \unrestrict`},
		{first + first[:60], "f:2: a quote or comment is never closed"},
		{first + first[:len(first)-3], "f:2: this call of pg_restore_relation_stats is not closed"},
		{first + first, `f:2: statistics of "t": given twice`},
		{"SET standard_conforming_strings = off;" + first, "f:1: the dump was made with standard_conforming_strings off"},
		{column("t", "a", "'null_frac', 0"), `f: has statistics for columns of "t", but no call`},
		{"SELECT pg_restore_relation_stats('relname', 't')", "f:1: pg_restore_relation_stats needs a schemaname"},
		{first + column("t", "a", "'null_frac'"), "f:2: pg_restore_attribute_stats: the arguments must be pairs"},
		{first + column("t", "a", "'null_frac', pg_sleep(9)"), `the value of "null_frac" must be a constant`},
		{first + column("t", "a", "'null_frac', '0,5'"), `f:2: statistics of "t.a": null_frac holds "0,5", which is not a number from 0 to 1`},
		{first + column("t", "a", "'n_distinct', 'NaN'"), "not a number"},
		{first + column("t", "a", "'nul_frac', 0"), `unknown argument "nul_frac"`},
		{first + column("t", "a", "'most_common_vals', '{1,2}', 'most_common_freqs', '{1}'"), "has 2 values, but most_common_freqs has 1"},
		{first + column("t", "a", "'most_common_elems', '{1,2}', 'most_common_elem_freqs', '{1}'"), "does not fit"},
		{first + column("t", "a", "'histogram_bounds', '{1,NULL}'"), "not a flat array"},
		{first + column("t", "a", "'histogram_bounds', '{{1},{2}}'"), "not a flat array"},
		{first + column("t", "a", "'null_frac', "+strings.Repeat("(", 1e5)), "is not closed"},
	} {
		_, err := stats.Parse("f", c.text)
		require.ErrorAs(t, err, new(*textfile.Error), c.want)
		require.ErrorContains(t, err, c.want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample(f))
	f.Add(hundredGB())
	f.Add(size("t", -1, -1) + column("t", "a", `'most_common_vals', '{"a\"",b}', 'most_common_freqs', '{0.5,0.25}', 'range_bounds_histogram', '{"[1,2)"}'`))
	f.Fuzz(func(t *testing.T, text string) {
		file, err := stats.Parse("f", text)
		if err == nil {
			require.NotNil(t, file)
			return
		}
		var fault *textfile.Error
		require.ErrorAs(t, err, &fault)
		require.LessOrEqual(t, fault.Line, 1+strings.Count(text, "\n"))
	})
}
