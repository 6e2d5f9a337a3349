//go:build unix

package stats_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHundredGigabytesTakeNoDisk(t *testing.T) {
	t.Parallel()
	db := analyzed(t, bigSchema).bind(hundredGB())
	db.with(func() {
		var apparent, used int64
		for path, size := range db.files() {
			var stat syscall.Stat_t
			require.NoError(t, syscall.Stat(path, &stat))
			apparent, used = apparent+size, used+stat.Blocks*512
		}
		t.Logf("%d GB of files take %d kB, the scratch rows included", apparent>>30, used>>10)
		require.GreaterOrEqual(t, apparent, int64(120<<30))
		require.Less(t, used, int64(100<<20))
	})
}
