package checksum

import (
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSourcesStandForTheCodeOnlyWhileTheyAreWhatWasBuilt(t *testing.T) {
	built := time.Now()
	files := fstest.MapFS{"go.mod": {}, "a/a.go": {Data: []byte("package a")}, "a/a.sql": {}}
	sum := func() string {
		t.Helper()
		sum, err := ofSources(files, built)
		require.NoError(t, err)
		return sum
	}
	first := sum()
	files["a/a_test.go"], files["a/testdata/b.sql"], files["README.md"] = &fstest.MapFile{}, &fstest.MapFile{}, &fstest.MapFile{}
	require.Equal(t, first, sum())
	files["a/a.sql"].Data = []byte("SELECT 1")
	require.NotEqual(t, first, sum())

	files["a/a.go"].ModTime = built.Add(time.Second)
	_, err := ofSources(files, built)
	require.ErrorContains(t, err, "a/a.go is newer")
	_, err = ofSources(fstest.MapFS{"a/a.go": {}}, built)
	require.Error(t, err, "a vendored copy has no go.mod")
}
