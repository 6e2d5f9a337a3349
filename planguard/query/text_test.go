package query_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/query"
)

func TestHashTellsEditsApart(t *testing.T) {
	seen := map[string]string{}
	for _, sql := range []string{
		"SELECT a LIMIT 1", "SELECT a LIMIT 100", `SELECT "A" LIMIT 1`, "SELECT 'a' LIMIT 1", "SELECT 'A' LIMIT 1",
		"SELECT a b", "SELECT ab", "SELECT 'a b'", "SELECT 'a  b'", "SELECT $1", "SELECT $2", "SELECT 'open", "SELECT 'open2",
	} {
		require.NotContains(t, seen, query.Hash(sql), sql)
		seen[query.Hash(sql)] = sql
	}
	require.Equal(t, query.Hash("select 'a\nb'"), query.Hash("SELECT/**/'a\r\nb'; -- c"))
}

// However a statement is laid out, commented, capitalised or saved, it is the
// same query.
func TestLayoutDoesNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 11))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 500 {
		words := []string{pick("select * from t", "delete from t", `select sqlc . embed ( "T" ) from "T"`), "where true"}
		for range 1 + random.IntN(6) {
			param := pick("@id", ":name", "$2", "$5", "sqlc . arg ( 'limit' )", "sqlc . narg ( 'id' )", "'--;@x'", `"Col"`)
			words = append(words, pick("and", "or"), strings.ReplaceAll(pick(
				"a = #", "a [ 1 : n ] @> # :: int [ ]", "f ( x => # )", "a not in ( sqlc . slice ( 'ids' ) )", "exists ( select # for share )",
			), "#", param))
		}
		tokens := strings.Fields(strings.Join(words, " "))
		clean := one(t, "-- name: A :one\n"+strings.Join(tokens, " "))

		text := pick("", "\uFEFF", "-- Title\n\n") + pick("-- name: A :one\n", "/* NAME:A */", "--name: A\n\n")
		for i, token := range tokens {
			if !strings.ContainsAny(token, `'"@:`) && random.IntN(2) == 0 {
				token = strings.ToUpper(token)
			}
			space := pick(" ", "\n", "\t ", " -- it's @x; $9\n", " /* :y ' /* ; */ */ ")
			if i > 0 && strings.Trim(token, "(),.[]") == "" && random.IntN(2) == 0 {
				space = ""
			}
			text += space + token
		}
		text = strings.ReplaceAll(text+pick("", ";", "\n;\n", "; -- end"), "\n", pick("\n", "\r\n"))

		messy := one(t, text)
		require.Equal(t, query.Hash(clean.SQL), query.Hash(messy.SQL), text)
		require.Equal(t, clean.Params, messy.Params, text)
		require.Equal(t, clean.Kind, messy.Kind, text)
	}
}

func TestWords(t *testing.T) {
	require.Equal(t, []string{"do", "drop", "Big", "execute", "inner", "t", "it", "s", "orders"},
		query.Words(`DO /* no */ 'no' $a$ DROP "Big"; EXECUTE $$Inner.t$$; it's Orders $a$`))
}

func TestBind(t *testing.T) {
	values := []query.Value{{Type: "text", Text: new(`it's \ $2`)}, {Type: `"My;Type"(3)[]`}, {Text: new("1")}}
	sql, err := query.Bind("SELECT $1, '$1', $2[1], $3 -- $4", values)
	require.NoError(t, err)
	require.Equal(t, `SELECT (E'it''s \\ $2'::text), '$1', (NULL::"My;Type"(3)[])[1], ('1') -- $4`, sql)

	_, err = query.Bind("SELECT $4", values)
	require.EqualError(t, err, "no value for $4")
	_, err = query.Bind("SELECT $1", []query.Value{{Name: "a", Text: new("\x00")}})
	require.ErrorContains(t, err, "NUL")
	for _, bad := range []string{"int); COMMIT; SELECT (1", "int --", `"open`, "int), (1"} {
		_, err = query.Bind("SELECT $1", []query.Value{{Name: "a", Type: bad}})
		require.ErrorContains(t, err, "not a type's name", bad)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"-- name: A :one\nSELECT a[:n], a=@id, $3 FROM t WHERE b NOT IN (sqlc.slice('x'));\n/* name: B */ SELECT 'open",
		"-- planguard: case a: x='1', 2=NULL\n-- planguard: set a='b'\nSELECT sqlc.narg(x), :y, sqlc.embed(s.t) FOR UPDATE",
		"/*\n-- name: A\n*/ CREATE FUNCTION f() BEGIN ATOMIC SELECT $$\n-- name: B\n$$; END; DO E'\\xff' 1a \"\"",
		"/*/",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, q := range query.Parse("q.sql", text) {
			require.NotEmpty(t, q.Name)
			if q.Err != nil {
				require.True(t, strings.HasPrefix(q.Err.Error(), "q.sql:"), q.Err)
			}
			if q.Err != nil || q.Skip != "" {
				continue
			}
			require.NotEmpty(t, q.SQL)
			require.NotEmpty(t, q.Kind)
			require.True(t, 1 <= q.Line && q.Line <= q.SQLLine)
			query.Words(q.SQL)
			if q.Kind != query.Utility {
				_, err := query.Bind(q.SQL, make([]query.Value, len(q.Params)))
				require.NoError(t, err, "every $n has its Param")
			}
		}
	})
}
