package digest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/planguard/internal/digest"
)

func TestMarksTellAChangedColumnFromAnAddedOne(t *testing.T) {
	t.Parallel()
	conn := scratchtest.Connect(t, scratchtest.URL(t))
	locked := &digest.Result{Rows: 1, Brief: read(t, conn, "SELECT 1 AS a, 2 AS c", false).Marks()}
	for sql, want := range map[string]string{
		"SELECT 1 AS a, 9 AS b, 2 AS c": "",
		"SELECT 1 AS a, 3 AS c":         "other values in c",
		"SELECT 1 AS a":                 "a column is gone",
		"VALUES (1, 2), (1, 2)":         "1 → 2 rows",
	} {
		require.Equal(t, want, digest.Compare(locked, read(t, conn, sql, false)), sql)
	}
}
