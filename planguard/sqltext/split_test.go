package sqltext_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/sqltext"
)

func TestSplit(t *testing.T) {
	const atomic = "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; SELECT 2 AS end; END"
	const rule = "CREATE RULE r AS ON INSERT TO t DO (NOTIFY a; NOTIFY b)"
	for sql, want := range map[string][]string{
		"":                                  nil,
		" ;; -- nothing;":                   nil,
		"SELECT ';' /* ; */, $$;$$;SELECT":  {"SELECT ';' /* ; */, $$;$$", "SELECT"},
		"BEGIN; SELECT 1; END;":             {"BEGIN", "SELECT 1", "END"},
		"SELECT begin atomic; SELECT 2":     {"SELECT begin atomic", "SELECT 2"},
		atomic + "; SELECT 3":               {atomic, "SELECT 3"},
		rule + "; SELECT 3":                 {rule, "SELECT 3"},
		"SELECT 1); SELECT 2":               {"SELECT 1)", "SELECT 2"},
		`SELECT 'é', 12ab; SELECT ""; DO`:   {"SELECT 'é', 12ab", `SELECT ""`, "DO"},
		`SELECT E'\xff;\u1\';'; SELECT 2`:   {`SELECT E'\xff;\u1\';'`, "SELECT 2"},
		"SELECT 'é'; SELECT 'a; SELECT 2; ": {"SELECT 'é'", "SELECT 'a; SELECT 2; "},
		"SELECT \x00; SELECT 2":             {"SELECT \x00", "SELECT 2"},
	} {
		var got []string
		for _, s := range sqltext.Split(sql) {
			got = append(got, s.Text)
		}
		require.Equal(t, want, got, sql)
		require.Len(t, sqltext.SplitTokens(slices.Collect(sqltext.Tokens(sql))), len(want), sql)
	}
}

func TestSplitPlacesStatements(t *testing.T) {
	require.Equal(t, []sqltext.Statement{
		{Text: "SELECT\n1", Line: 2, Start: 5},
		{Text: "SELECT 2", Line: 5, Start: 21},
	}, sqltext.Split("-- a\nSELECT\n1; -- b\n\nSELECT 2 -- c"))
}

// Long scripts are scanned in pieces, which must not show.
func TestTokensAgreeWithScan(t *testing.T) {
	pieces := []string{"SELECT", "1e+5", "'a b, (c)'", "-- x y, z\n", "/* a /* b */ c */", `"a b"`, "$t$ a ' b $t$", "(", ")", "<=", "é", `E'\x41 \' b'`}
	random := rand.New(rand.NewPCG(1, 2))
	var b strings.Builder
	for i := range 100_000 {
		b.WriteString(pieces[random.IntN(len(pieces))] + " ")
		if i == 50_000 {
			b.WriteString(", $long$" + strings.Repeat("x; ", 100_000) + "$long$" + strings.Repeat(" ", 200_000))
		}
	}
	want, err := sqltext.Scan(b.String())
	require.NoError(t, err)
	require.True(t, slices.Equal(want, slices.Collect(sqltext.Tokens(b.String()))))
}

// The window that follows a fault is small, so it ends inside every kind of token.
func TestTokensAfterAFault(t *testing.T) {
	const tail = `1e+5 1_000 0x1F $tag$ a $tag$ U&'a' E'\'' """a" 'a''b' a=-@b 1..2 é /* a */ -- b` + "\n'a'\n'b' x"
	for padding := range 300 {
		sql := strings.Repeat(" ", 1+padding) + tail
		want, err := sqltext.Scan("  " + sql)
		require.NoError(t, err)
		require.Equal(t, want, slices.Collect(sqltext.Tokens(`""` + sql))[1:], padding)
	}
}

func FuzzTokens(f *testing.F) {
	f.Add("SELECT 'é', 1a, \"\", E'\\xff' /* \xff $1x $a$")
	f.Fuzz(func(t *testing.T, sql string) {
		end := 0
		for token := range sqltext.Tokens(sql) {
			require.GreaterOrEqual(t, token.Start, end)
			require.Greater(t, token.End, token.Start)
			token.Word()
			token.Body()
			end = token.End
		}
		require.Empty(t, strings.TrimSpace(sql[end:]))
	})
}
