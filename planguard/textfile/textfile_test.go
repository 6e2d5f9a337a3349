package textfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/planguard/textfile"
)

func TestDecode(t *testing.T) {
	for name, saved := range map[string]string{
		"clean":    "é\nb\n",
		"CRLF":     "é\r\nb\r\n",
		"CR":       "é\rb\r",
		"BOM":      "\uFEFFé\nb\n",
		"UTF-16LE": "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00",
		"UTF-16BE": "\xfe\xff\x00\xe9\x00\n\x00b\x00\n",
	} {
		text, err := textfile.Decode("f", strings.NewReader(saved))
		require.NoError(t, err, name)
		require.Equal(t, "é\nb\n", text, name)
	}
	for _, same := range []string{"", "a", "\uFFFD"} {
		text, err := textfile.Decode("f", strings.NewReader(same))
		require.NoError(t, err)
		require.Equal(t, same, text)
	}
}

func TestDecodeNamesTheLineThatIsNotText(t *testing.T) {
	for _, saved := range []string{"a\r\ncaf\xe9", "\uFEFFa\ncaf\xe9", "a\nb\x00"} {
		_, err := textfile.Decode("f.sql", strings.NewReader(saved))
		require.EqualError(t, err, "f.sql:2: this is not UTF-8 text; save the file as UTF-8")
	}
}

func TestRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	_, err := textfile.Read(path)
	require.ErrorIs(t, err, os.ErrNotExist)

	_, err = textfile.Read(filepath.Dir(path))
	require.ErrorContains(t, err, filepath.Dir(path))

	require.NoError(t, os.WriteFile(path, []byte("a\r\n"), 0o600))
	text, err := textfile.Read(path)
	require.NoError(t, err)
	require.Equal(t, "a\n", text)

	require.NoError(t, os.Truncate(path, textfile.MaxSize+1))
	_, err = textfile.Read(path)
	require.EqualError(t, err, path+": larger than the limit of 256 MiB")
}

func TestPlaces(t *testing.T) {
	err := textfile.Errorf("f", 3, "reading: %w", os.ErrClosed)
	require.EqualError(t, err, "f:3: reading: "+os.ErrClosed.Error())
	require.ErrorIs(t, err, os.ErrClosed)
	require.Equal(t, "f", textfile.Place("f", 0))
	for offset, line := range map[int]int{0: 1, 1: 1, 2: 2, 99: 3} {
		require.Equal(t, line, textfile.LineAt("a\nb\n", offset))
	}
}
