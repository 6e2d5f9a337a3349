package digest_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/internal/digest"
	"github.com/planguard/planguard/planguard/pg"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

func read(t *testing.T, conn *pgconn.PgConn, sql string, loosely bool) *digest.Result {
	t.Helper()
	reader := conn.ExecParams(t.Context(), sql, nil, nil, nil, nil)
	result := digest.Read(reader, loosely)
	_, err := reader.Close()
	require.NoError(t, err)
	return result
}

func TestCompare(t *testing.T) {
	t.Parallel()
	conn := scratchtest.Connect(t, scratchtest.URL(t))
	for _, c := range []struct {
		name, before, after string
		loosely             bool
		want                string
	}{
		{"row_order", "VALUES (1), (2)", "VALUES (2), (1)", false, ""},
		{"added_column", "SELECT 1 AS a", "SELECT 1 AS a, 2 AS b", false, ""},
		{"float_rounding", "SELECT 0.1::float8 + 0.2 AS a", "SELECT 0.3::float8 AS a", false, ""},
		{"element_order_loosely", "SELECT ARRAY[1, 2] AS a", "SELECT ARRAY[2, 1] AS a", true, ""},
		{"element_order", "SELECT ARRAY[1, 2] AS a", "SELECT ARRAY[2, 1] AS a", false, "other values in a; − ({1,2}); + ({2,1})"},
		{"digits_loosely", "SELECT 1.2 AS a", "SELECT 2.1 AS a", true, "other values in a; − (1.2); + (2.1)"},
		{"null_is_not_empty", "SELECT NULL AS a", "SELECT '' AS a", false, "other values in a; − (NULL); + ()"},
		{"repeated_name", "SELECT 1 AS a, 2 AS a", "SELECT 1 AS a, 3 AS a", false, "other values in a (2); − (1, 2); + (1, 3)"},
		{"lost_column", "SELECT 1 AS a, 2 AS b", "SELECT 1 AS a", false, "no column b"},
		{"lost_row", "VALUES (1), (2)", "VALUES (1)", false, "2 → 1 rows; − (2)"},
		{"too_many_to_show", "SELECT generate_series(1, 60)", "SELECT generate_series(1, 61)", false, "60 → 61 rows"},
		{"other_pairs", "VALUES (1, 3), (2, 4)", "VALUES (1, 4), (2, 3)", false, "the same values in other rows; − (1, 3); − (2, 4); + (1, 4); + (2, 3)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			require.Equal(t, c.want, digest.Compare(read(t, conn, c.before, c.loosely), read(t, conn, c.after, c.loosely)))
		})
	}
}

func TestSteady(t *testing.T) {
	t.Parallel()
	conn := scratchtest.Connect(t, scratchtest.URL(t))
	run := func(id string) *digest.Result {
		return read(t, conn, "SELECT "+id+" AS id, gen_random_uuid() AS token", false)
	}
	steady := digest.Steady(run("1"), run("1"))
	require.Empty(t, digest.Compare(steady, run("1")))
	require.Equal(t, "other values in id; − (1); + (2)", digest.Compare(steady, run("2")))
	require.Nil(t, digest.Steady(run("1"), run("generate_series(1, 2)")))
}

func TestJSONHoldsNoValues(t *testing.T) {
	t.Parallel()
	conn := scratchtest.Connect(t, scratchtest.URL(t))
	text, err := json.Marshal(read(t, conn, "SELECT 'private' AS name", false))
	require.NoError(t, err)
	require.NotContains(t, string(text), "private")

	var stored digest.Result
	require.NoError(t, json.Unmarshal(text, &stored))
	require.Empty(t, digest.Compare(&stored, read(t, conn, "SELECT 'private' AS name", false)))
	require.Equal(t, "other values in name", digest.Compare(&stored, read(t, conn, "SELECT 'other' AS name", false)))
}

func TestFor(t *testing.T) {
	t.Parallel()
	conn := scratchtest.Connect(t, scratchtest.URL(t))
	scratchtest.Exec(t, conn, `CREATE TABLE items AS SELECT n AS id, n / 4 AS shelf FROM generate_series(0, 9) n;
		CREATE VIEW some_items AS SELECT * FROM items LIMIT 3;
		CREATE FUNCTION lucky() RETURNS float8 VOLATILE RETURN random()`)
	cat, err := pg.Load(t.Context(), conn)
	require.NoError(t, err)

	for sql, want := range map[string]digest.Method{
		"SELECT id FROM items OFFSET 0::bigint":       {Possible: true},
		"SELECT array_agg(id ORDER BY id) FROM items": {Possible: true},
		"SELECT array_agg(id) FROM items":             {Possible: true, Loosely: true},
		"SELECT lucky()":                              {Possible: true, Twice: true},
		"SELECT id FROM items OFFSET 2":               {},
		"SELECT DISTINCT ON (shelf) id FROM items":    {},
		"SELECT row_number() OVER () FROM items":      {},
		"SELECT ctid FROM items":                      {},
		"SELECT version()":                            {},
		"SELECT * FROM some_items":                    {},
		"DELETE FROM items RETURNING id":              {},
		"not SQL":                                     {},
	} {
		require.Equal(t, want, digest.For(sql, cat), sql)
	}

	// More candidates than the LIMIT takes mean that the plan picks among them.
	for clause, want := range map[string]string{
		"ORDER BY id LIMIT 2": "2", "ORDER BY shelf LIMIT 2": "4", "LIMIT 2": "3", "LIMIT 20": "10", "ORDER BY id LIMIT NULL": "10",
	} {
		result := conn.ExecParams(t.Context(), digest.For("SELECT id FROM items "+clause, cat).Candidates, nil, nil, nil, nil).Read()
		require.NoError(t, result.Err, clause)
		require.Equal(t, want, string(result.Rows[0][0]), clause)
	}
}
