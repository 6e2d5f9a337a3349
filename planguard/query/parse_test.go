package query_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/query"
	"github.com/planguard/planguard/planguard/sqltext"
)

// one returns the only query in text, which must be sound.
func one(t *testing.T, text string) query.Query {
	t.Helper()
	queries := query.Parse("q.sql", text)
	require.Len(t, queries, 1, text)
	require.NoError(t, queries[0].Err, text)
	return queries[0]
}

// outline gives each query in text as its name and then its SQL or error.
func outline(text string) []string {
	var lines []string
	for _, q := range query.Parse("q.sql", text) {
		if q.Err != nil {
			lines = append(lines, q.Name+"! "+q.Err.Error())
		} else {
			lines = append(lines, q.Name+": "+q.SQL)
		}
	}
	return lines
}

func TestParsePlacesQueries(t *testing.T) {
	require.Equal(t, []query.Query{
		{Name: "A", File: "db/q.sql", Line: 3, SQLLine: 5, SQL: "SELECT 1 -- one\n  + 2", Kind: query.Read},
		{Name: "B", File: "db/q.sql", Line: 8, SQLLine: 9, SQL: "DELETE FROM t", Kind: query.Write},
	}, query.Parse("db/q.sql", "-- Title\n\n-- name: A :one\n-- About A.\nSELECT 1 -- one\n  + 2; -- done\n\n/* name: B :exec */\nDELETE FROM t"))
	require.Equal(t, []query.Query{{Name: "by id", File: "db/by id.SQL", Line: 2, SQLLine: 2, SQL: "TABLE t", Kind: query.Read}},
		query.Parse("db/by id.SQL", "\uFEFF-- About.\r\nTABLE t;\r\n"))
}

func TestHeaders(t *testing.T) {
	for _, header := range []string{
		"-- name: A :one", "--name:A:many", "  -- NAME : A   :ExecRows ", "-- name: A", "/* name: A :one */",
		"/*name:A*/", "/** name: A :one */", "--- name:\tA\t:one", "-- name: A :one -- the first",
	} {
		require.Equal(t, []string{"Z: SELECT 0", "A: SELECT 1"}, outline("-- name: Z\nSELECT 0\n"+header+"\nSELECT 1;"), header)
	}
}

func TestSections(t *testing.T) {
	const a, b, c = "-- name: A :one\n", "\n-- name: B :one\n", "\n-- name: C :one\n"
	const open = "a quote or comment opens here and is never closed"
	for name, test := range map[string]struct {
		text string
		want []string
	}{
		"empty":         {"", nil},
		"comments only": {"-- nothing\n/* yet */;", nil},
		"one line":      {"/* name: A */ SELECT 1; /* name: B */ SELECT 2", []string{"A: SELECT 1", "B: SELECT 2"}},
		"remarks": {
			a + "-- name: the user's name\nSELECT\n-- name: text\nname", []string{"A: SELECT\n-- name: text\nname"},
		},
		"commented out":      {"/*\n" + a + "SELECT 1;" + b + "SELECT 2;\n*/" + c + "SELECT 3", []string{"C: SELECT 3"}},
		"header in a string": {a + "SELECT '" + b + "' x;" + c + "SELECT 3", []string{"A: SELECT '" + b + "' x", "C: SELECT 3"}},
		"header in a body":   {a + "DO $$ x;" + b + "$$;" + c + "SELECT 3", []string{"A: DO $$ x;" + b + "$$", "C: SELECT 3"}},
		"open string":        {a + "SELECT 'a;" + b + "SELECT 'b';", []string{"A! q.sql:2: " + open, "B: SELECT 'b'"}},
		"open string, no semicolons": {
			a + "SELECT 'a" + b + "SELECT 'b'" + c + "SELECT 3", []string{"A! q.sql:2: " + open, "B: SELECT 'b'", "C: SELECT 3"},
		},
		"two open strings": {
			a + "SELECT 'a;" + b + "SELECT 2;" + c + "SELECT 'c;", []string{"A! q.sql:2: " + open, "B: SELECT 2", "C! q.sql:6: " + open},
		},
		"open comment":     {a + "SELECT /* 1;" + b + "SELECT /* x */ 2", []string{"A! q.sql:2: " + open, "B: SELECT /* x */ 2"}},
		"open body":        {a + "SELECT $$ 1;" + b + "SELECT 2", []string{"A! q.sql:2: " + open, "B: SELECT 2"}},
		"open parenthesis": {a + "SELECT (1;\n-- name: B\nSELECT 2", []string{"A: SELECT (1;", "B: SELECT 2"}},
		"junk":             {a + "SELECT 1a, @x;" + b + "SELECT 2", []string{"A: SELECT 1a, $1", "B: SELECT 2"}},
		"no statement":     {a + b + "SELECT 2", []string{"A! q.sql:1: no statement follows the name A", "B: SELECT 2"}},
		"two words":        {"-- name: A B :one\nSELECT 1", []string{`A B! q.sql:1: a query's name is one word, as in "-- name: GetUser :one"`}},
		"same name":        {a + "SELECT 1;\n" + a + "SELECT 2", []string{"A: SELECT 1", "A! q.sql:3: the name A is already used on line 1"}},
		"two under a name": {
			"-- name: A\nSELECT 1;\nCOMMIT;" + b + "SELECT 2",
			[]string{`A! q.sql:3: a second statement under the name A; give it a "-- name:" comment of its own`, "B: SELECT 2"},
		},
		"two unnamed": {"SELECT 1;\n\nSELECT 2;", []string{`q! q.sql:3: several statements with no name; put a "-- name: X" comment above each`}},
		"preamble":    {"CREATE TABLE t ();\nDROP TABLE t;" + b + "SELECT 2", []string{"q: CREATE TABLE t ();\nDROP TABLE t", "B: SELECT 2"}},
		"bad macro":   {a + "SELECT\nsqlc.arg(a, b);", []string{"A! q.sql:3: sqlc.arg takes one name, as in sqlc.arg(id)"}},
		"$0":          {"SELECT $0", []string{"q! q.sql:1: parameters are numbered from $1, not $0"}},
		"pasted":      {"SELECT '\u00a0',\n1\u00a0FROM t", []string{"q! q.sql:2: this line has the invisible character U+00A0; replace it with a plain space"}},
		"binary":      {"SELECT 1;\n\x00", []string{"q! q.sql:2: this is not UTF-8 text; save the file as UTF-8"}},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, test.want, outline(test.text)) })
	}
}

func TestParameters(t *testing.T) {
	for _, test := range [][3]string{
		{"$2, $1, $2", "$2, $1, $2", "1 2"},
		{"$7, $3", "$2, $1", "3 7"},
		{"@a, $2, :b, sqlc.arg(a), sqlc.narg('c'), @c", "$2, $1, $3, $2, $4, $4", "2 a b c?"},
		{`@userID, @USERID, SQLC . ARG ( "Big" ), :'it'`, "$1, $1, $2, $3", "userID Big it"},
		{"a=@id, b<>@id, c->>@k, d||@k, 1-@n", "a=$1, b<>$1, c->>$2, d||$2, 1-$3", "id k n"},
		{"a@>@x, a<@@x, a@@@x, a @> @x", "a@>$1, a<@$1, a@@$1, a @> $1", "x"},
		{"a@>b, a<@b, a@@to_tsquery(b), a^@b, path @ a, @ f(a), @-@a", "a@>b, a<@b, a@@to_tsquery(b), a^@b, path @ a, @ f(a), @-@a", ""},
		{"a = @ a, a=@ b, sqlc.arg(t.c) LIMIT @ n", "a = $1, a=$2, $3 LIMIT $4", "a b t.c n"},
		{"1 LIMIT sqlc.arg(limit)OFFSET@offset", "1 LIMIT $1 OFFSET $2", "limit offset"},
		{"a::int, :a::text[], @b :: int, f(x := :c, y=>:c)", "a::int, $1::text[], $2 :: int, f(x := $3, y=>$3)", "a b c"},
		{"a[1:n], a[i:j], a[:n], a[f(1):n], a[value:n]", "a[1:n], a[i:j], a[:n], a[f(1):n], a[value:n]", ""},
		{"a[:i], a[1:n], a[:lo : :hi], a[1+:i], a[(:i)]", "a[$1], a[1:n], a[$2 : $3], a[1+$1], a[($1)]", "i lo hi"},
		{"a[@from:n], a[1:@to], a[:sqlc.arg(to)]", "a[$1:n], a[1:$2], a[:$2]", "from to"},
		{"ARRAY[:a], ARRAY[[:a],[:b]]", "ARRAY[$1], ARRAY[[$1],[$2]]", "a b"},
		{"json_object('a':b, 'c': :d, 'e' VALUE :f)", "json_object('a':b, 'c': $1, 'e' VALUE $2)", "d f"},
		{`':a @b', "@c", $$ $1 :d $$ /* @e */, 1`, `':a @b', "@c", $$ $1 :d $$ /* @e */, 1`, ""},
		{`sqlc.embed(u), sqlc.embed(s."T"), sqlc.embed('o')`, `u.*, s."T".*, o.*`, ""},
		{"a IN (sqlc.slice(x)), b not in (sqlc.slice('y'))", "a = ANY($1), b <> ALL($2)", "x y"},
		{"a IN sqlc.slice(x), a IN (sqlc.slice(x)::int[]), a = ANY(sqlc.slice(x))", "a = ANY($1), a = ANY($1::int[]), a = ANY($1)", "x"},
		{"sqlc.arg(\na\n), a IN (\nsqlc.slice(b)\n)", "$1\n\n, a = ANY(\n$2\n)", "a b"},
	} {
		q := one(t, "SELECT "+test[0])
		require.Equal(t, "SELECT "+test[1], q.SQL)
		var names []string
		for _, p := range q.Params {
			if p.Nullable {
				p.Name += "?"
			}
			names = append(names, p.Name)
		}
		require.Equal(t, test[2], strings.Join(names, " "), test[0])
		_, err := sqltext.Parse(q.SQL)
		require.NoError(t, err, q.SQL)
	}
}

func TestKinds(t *testing.T) {
	for kind, statements := range map[query.Kind][]string{
		query.Read: {
			"select 1", "(SELECT 1) UNION (SELECT 2)", "VALUES (1)", "TABLE t", "WITH x AS (SELECT 1) TABLE x",
			"SELECT update, share, 'DELETE' FROM t", "SELECT pg_advisory_xact_lock(1)", "SELECT setval FROM t",
			"SELEC 1", "UPDTE t SET a = 1", "SELECT FROM WHERE", `"create"`,
		},
		query.Write: {
			"INSERT INTO t VALUES (@a)", "update t set", "DELETE FROM t", "MERGE INTO t USING s ON a WHEN MATCHED THEN DELETE",
			"WITH x AS (DELETE FROM t WHERE a=@a RETURNING *) TABLE x", "WITH x AS (SELECT 1) INSERT INTO t TABLE x",
			"SELECT * FROM t FOR UPDATE SKIP LOCKED", "SELECT (SELECT 1 FROM t FOR KEY SHARE)", "SELECT nextval('s')",
		},
		query.Utility: {
			"COMMIT", "end", "SET ROLE x", "CALL p(@a)", "VACUUM", "REFRESH MATERIALIZED VIEW v", "TRUNCATE t", "EXPLAIN SELECT 1",
			"CREATE TABLE t AS SELECT 1", "SELECT 1 INTO t", "SELECT 1 INTO t UNION SELECT 2", "COPY t FROM STDIN",
			"SELECT pg_catalog.pg_terminate_backend(pid) FROM pg_stat_activity", "SELECT pg_advisory_lock(1)",
			"CREATE TABLE t ();\nCREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT 1; END;",
		},
	} {
		for _, sql := range statements {
			require.Equal(t, kind, one(t, sql).Kind, sql)
		}
	}
}

func TestLimits(t *testing.T) {
	got := outline("-- name: A\nSELECT " + strings.Repeat("(", 100_000) + "\n-- name: B\nSELECT 2")
	require.Equal(t, []string{"A! q.sql:2: " + sqltext.ErrTooDeep.Error(), "B: SELECT 2"}, got)
	require.Equal(t, []string{"q! q.sql: larger than the limit of 4 MiB for a query file"}, outline(strings.Repeat(" ", query.MaxSize+1)))
}

func TestSQLFilesAreDecoded(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.sql"), []byte("\xff\xfeE\x00N\x00D\x00\r\x00\n\x00"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "b.sql"), []byte("\x00"), 0o600))
	queries, inputs, err := query.SQLFiles{"."}.Read(dir)
	require.NoError(t, err)
	require.Equal(t, query.Query{Name: "a", File: "a.sql", Line: 1, SQLLine: 1, SQL: "END", Kind: query.Utility}, queries[0])
	require.ErrorContains(t, queries[1].Err, "not UTF-8")
	require.Len(t, inputs, 1)
}

func TestFromSQLReadsNoComments(t *testing.T) {
	q := query.FromSQL("UPDATE t SET a = $1\n-- name: Other :one\nWHERE b = $2")
	require.NoError(t, q.Err)
	require.Equal(t, query.Write, q.Kind)
	require.Len(t, q.Params, 2)
}

func BenchmarkParse(b *testing.B) {
	for _, n := range []int{100, 10_000} {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, "-- name: Q%d :many\nSELECT o.id, c.name FROM orders o JOIN customers c ON c.id = o.customer_id\n"+
				"WHERE o.status = @status AND o.placed > sqlc.narg(since) ORDER BY o.placed LIMIT sqlc.arg('limit');\n\n", i)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				query.Parse("q.sql", text.String())
			}
		})
	}
}
