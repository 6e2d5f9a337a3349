//go:build unix

package cluster

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// conda's programs name their time zones by an absolute path, which a copy must not keep.
func TestCopyOfAClosedInstallationHasItsOwnZones(t *testing.T) {
	prefix, folder := t.TempDir(), t.TempDir()
	require.NoError(t, os.Chmod(prefix, 0o700))
	program := "before\x00" + prefix + "/share/zoneinfo\x00after"
	for name, content := range map[string]string{"bin/postgres": program, "share/zoneinfo/UTC": "TZif"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(prefix, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(prefix, name), []byte(content), 0o755))
	}
	stranger := account{"stranger", &syscall.Credential{Uid: 54321, Gid: 54321}}
	bin, err := stranger.runnableBin(filepath.Join(prefix, "bin"), filepath.Join(folder, "programs"))
	require.NoError(t, err)

	copied, err := os.ReadFile(filepath.Join(bin, "postgres"))
	require.NoError(t, err)
	require.Len(t, copied, len(program))
	require.Regexp(t, "^before\x00"+zonesLink+"\x00+after$", string(copied))
	require.FileExists(t, filepath.Join(folder, "data", zonesLink, "UTC"))
	original, err := os.ReadFile(filepath.Join(prefix, "bin/postgres"))
	require.NoError(t, err)
	require.Equal(t, program, string(original))
}
