package history_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSecrets(t *testing.T) {
	s := source("1_a.sql", up+"SELECT '$UNREAD';\n-- +goose ENVSUB ON\nSELECT '${LONG:-x}', $OWNER, $BATCH, '$KNOWN';\n")
	s.WorkDir = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(s.WorkDir, ".env"), []byte("LONG=overruled\nOWNER=Keeper\nBATCH=1000\nKNOWN=spelled\nUNREAD=unread\n"), 0o600))
	t.Setenv("LONG", "it's-a-made-up-key-0123456789")
	secrets := load(t, s).Secrets(func(value string) bool { return value == "spelled" })
	for text, want := range map[string]string{
		"key=it's-a-made-up-key-0123456789.": "key=${LONG}.",
		"'it''s-a-made-up-key-0123456789'":   "'it'${LONG:2:27}'",
		"LIKE 'a-made-up-key%'":              "LIKE '${LONG:5:13}%'",
		`role "Keeper", or keeper_id`:        `role "${OWNER}", or ${OWNER,,}_id`,
		"Keepers 1000 spelled unread ${X}":   "Keepers 1000 spelled unread ${X}",
	} {
		require.Equal(t, want, secrets.Hide(text))
		require.Equal(t, text, secrets.Reveal(want))
	}
	require.Equal(t, "6789", secrets.Reveal("${LONG:25:99}"), "the value may have become shorter")
}
