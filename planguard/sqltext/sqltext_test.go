package sqltext_test

import (
	"strings"
	"testing"

	"github.com/sqlc-dev/oliphant/ast"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/planguard/planguard/planguard/sqltext"
)

func TestParseAndDeparse(t *testing.T) {
	statements, err := sqltext.Parse("select a from t where b=1; delete from t")
	require.NoError(t, err)
	require.Len(t, statements, 2)
	sql, err := sqltext.Deparse(statements[0])
	require.NoError(t, err)
	require.Equal(t, "SELECT a FROM t WHERE b = 1", sql)

	expr, err := sqltext.ParseExpr("(a+1)*2")
	require.NoError(t, err)
	sql, err = sqltext.DeparseExpr(expr)
	require.NoError(t, err)
	require.Equal(t, "(a + 1) * 2", sql)

	for _, bad := range []string{"", "a, b", "a; SELECT b", "a +"} {
		_, err := sqltext.ParseExpr(bad)
		require.Error(t, err, bad)
	}
}

func TestWalk(t *testing.T) {
	statements, err := sqltext.Parse("SELECT FROM a JOIN b ON EXISTS (SELECT FROM hidden), c")
	require.NoError(t, err)
	var tables []string
	sqltext.Walk(statements[0], func(m proto.Message) bool {
		if table, ok := m.(*ast.RangeVar); ok {
			tables = append(tables, table.GetRelname())
		}
		_, subquery := m.(*ast.SubLink)
		return !subquery
	})
	require.Equal(t, []string{"a", "b", "c"}, tables)
}

func TestNesting(t *testing.T) {
	nest := func(n int, open, end string) string {
		return "SELECT " + strings.Repeat(open, n) + "1" + strings.Repeat(end, n)
	}
	for _, level := range []struct {
		open, end string
		fine, bad int
	}{
		{"(", ")", 500, 100_000},
		{"f(1, ", ")", 500, 5000},
		{"ARRAY[", "]", 500, 5000},
		{"(SELECT ", ")", 500, 5000},
		{"CASE WHEN a THEN ", " END", 500, 5000},
		{"NOT ", "", 500, 5000},
		{"- ", "", 500, 5000},
		{"", "::int", 500, 5000},
		{"a || ", "", 500, 5000},
		{"1, 2 UNION SELECT ", "", 500, 5000},
		{"((SELECT ", ") + 1)", 12, 30},
		{"substring(", ", 1)", 12, 30},
	} {
		_, err := sqltext.Parse(nest(level.fine, level.open, level.end))
		require.NoError(t, err, level.open)
		_, err = sqltext.Parse(nest(level.bad, level.open, level.end))
		require.ErrorIs(t, err, sqltext.ErrTooDeep, level.open)
	}
	for _, item := range []string{"(a + 1), ", "a = 1 OR ", "a BETWEEN 1 AND 2 OR ", "1 + 1; SELECT ", "CASE WHEN a THEN 1 END, "} {
		_, err := sqltext.Parse(nest(5000, item, ""))
		require.NoError(t, err, "a long list is not deep: %s", item)
	}
}

func TestWords(t *testing.T) {
	long := strings.Repeat("a", 62)
	tokens, err := sqltext.Code(`SELECT /* c */ ÉA, "A""b", 'x', ` + long + "é")
	require.NoError(t, err)
	var words []string
	for _, token := range tokens {
		words = append(words, token.Word())
	}
	require.Equal(t, []string{"select", "Éa", "", `A"b`, "", "", "", long}, words)
}

func TestQuoting(t *testing.T) {
	require.Equal(t, `public.name."user"."Big"."1a"."a""b"."between"`, sqltext.Ident("", "public", "name", "user", "Big", "1a", `a"b`, "between"))
	for _, text := range []string{"", "it's", `\`, `\'; --`, "a\nb", "$$é"} {
		expr, err := sqltext.ParseExpr(sqltext.Literal(text))
		require.NoError(t, err)
		require.Equal(t, text, expr.GetAConst().GetSval().GetSval())
	}
}
