package history_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/planguard/textfile"
)

func TestWhatCountsAsAnEdit(t *testing.T) {
	const plain = "-- +goose Up\nCREATE TABLE t (\n  a int\n);\n-- for lookups\nCREATE INDEX ON t (a);\n"
	const function = "-- +goose Up\nCREATE FUNCTION f() RETURNS int LANGUAGE sql AS $$\n  SELECT 1 -- one\n  + 1\n$$;\n"
	load := func(text string) *history.Migration {
		h, err := history.Load(history.Source{FS: fstest.MapFS{"1_a.sql": {Data: []byte(text)}}})
		require.NoError(t, err)
		return h.Migrations[0]
	}
	for name, c := range map[string]struct {
		text, old, now string
		// edit is the answer for a lock of today, and firstRelease for one from then.
		edit, firstRelease bool
	}{
		"untouched":             {text: plain},
		"CRLF":                  {text: plain, old: "\n", now: "\r\n"},
		"blank lines":           {text: plain, old: "\n", now: " \n\n"},
		"indented":              {text: plain, old: "  ", now: "\t"},
		"rewrapped":             {text: plain, old: "(\n  a int\n)", now: "( a int )"},
		"no last line end":      {text: plain, old: "(a);\n", now: "(a);"},
		"a body indented":       {text: function, old: "  ", now: "\t"},
		"joined onto a comment": {plain, "lookups\n", "lookups ", true, true},
		"split off a comment":   {plain, "-- for", "--\nfor", true, true},
		"joined inside a body":  {function, "one\n", "one", true, false},
	} {
		was, now := load(c.text), load(strings.ReplaceAll(c.text, c.old, c.now))
		require.Equal(t, c.edit, !now.Is(was.Hash, was.UpHash()), name)
		require.Equal(t, c.firstRelease, !now.Is(textfile.Hash(strings.Fields(c.text)), was.UpHash()), name)
	}
}
