package scratchtest_test

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/scratchtest"
)

func TestMain(m *testing.M) { os.Exit(scratchtest.Main(m)) }

func TestEachURLIsAnEmptyDatabaseThatEndsWithTheTest(t *testing.T) {
	var url string
	t.Run("owner", func(t *testing.T) {
		for range 2 {
			url = scratchtest.URL(t)
			scratchtest.Exec(t, scratchtest.Connect(t, url), "CREATE TABLE t ()")
		}
	})
	_, err := pgconn.Connect(t.Context(), url)
	require.ErrorContains(t, err, "does not exist")
}

func TestHasExtension(t *testing.T) {
	require.True(t, scratchtest.HasExtension(t, "plpgsql"))
	require.False(t, scratchtest.HasExtension(t, "no such extension"))
}
