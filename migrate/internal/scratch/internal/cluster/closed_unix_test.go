//go:build unix

package cluster

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// conda's programs name their files by an absolute path, which a copy must not keep.
func TestCopyOfAClosedInstallationUsesItsOwnFiles(t *testing.T) {
	prefix, folder := t.TempDir(), t.TempDir()
	require.NoError(t, os.Chmod(prefix, 0o700))
	program := "before\x00" + prefix + "/share\x00" + strings.Repeat("\x00", 200) + prefix + "/no/room\x00after"
	for name, content := range map[string]string{"bin/postgres": program, "bin/initdb": "", "conda-meta/history": ""} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(prefix, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(prefix, name), []byte(content), 0o755))
	}
	stranger := account{"stranger", &syscall.Credential{Uid: 54321, Gid: 54321}}
	bin, err := stranger.runnableBin(filepath.Join(prefix, "bin"), filepath.Join(folder, "programs"))
	require.NoError(t, err)

	copied, err := os.ReadFile(filepath.Join(bin, "postgres"))
	require.NoError(t, err)
	require.Len(t, copied, len(program))
	require.Regexp(t, "^before\x00"+regexp.QuoteMeta(folder)+"/programs/share\x00+"+regexp.QuoteMeta(prefix)+"/no/room\x00after$", string(copied))
	original, err := os.ReadFile(filepath.Join(prefix, "bin/postgres"))
	require.NoError(t, err)
	require.Equal(t, program, string(original))
}
