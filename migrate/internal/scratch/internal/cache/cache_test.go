package cache_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate/internal/scratch/internal/cache"
)

func newCache(t *testing.T) cache.Cache {
	return cache.Cache{Dir: filepath.Join(t.TempDir(), "cache"), MaxBytes: 1 << 30, MaxEntries: 100}
}

func tree(t *testing.T, files fstest.MapFS) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, files))
	return dir
}

func text(content string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(content)} }

func get(t *testing.T, c cache.Cache, key string) (dir string, meta []byte, ok bool, err error) {
	dir = t.TempDir()
	meta, ok, err = c.Get(t.Context(), key, dir, func(*os.File) error { return nil })
	return dir, meta, ok, err
}

func files(t *testing.T, c cache.Cache) []string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(c.Dir, "*"))
	require.NoError(t, err)
	return found
}

func TestRoundTrip(t *testing.T) {
	c := newCache(t)
	want := fstest.MapFS{"top": text("x"), "a/b/large": text(strings.Repeat("0123456789", 100_000)), "a/none": text("")}
	source := tree(t, want)
	require.NoError(t, os.CopyFS(source, fstest.MapFS{"empty": {Mode: fs.ModeDir}, "a/skipped/file": text("y")}))
	require.NoError(t, c.Put(t.Context(), "key", source, []byte("meta"), "a/skipped"))

	dir, meta, ok, err := get(t, c, "key")
	require.NoError(t, err)
	require.True(t, ok)
	require.Equal(t, "meta", string(meta))
	for name, file := range want {
		got, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		require.Equal(t, file.Data, got)
	}
	require.DirExists(t, filepath.Join(dir, "empty"))
	require.NoDirExists(t, filepath.Join(dir, "a/skipped"))

	for _, path := range append(files(t, c), c.Dir) {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.True(t, info.Mode()&0o077 == 0 || runtime.GOOS == "windows", "%s is %v", path, info.Mode())
	}
}

func TestEveryDamageIsFound(t *testing.T) {
	c := newCache(t)
	source := tree(t, fstest.MapFS{"one": text("first"), "sub/two": text("second")})
	require.NoError(t, c.Put(t.Context(), "key", source, []byte("meta")))
	entry := files(t, c)[0]
	sound, err := os.ReadFile(entry)
	require.NoError(t, err)

	require.NoError(t, c.Put(t.Context(), "other", source, nil))
	c.Drop("key")
	other, err := os.ReadFile(files(t, c)[0])
	require.NoError(t, err)

	damaged := [][]byte{other, append([]byte{0}, sound...)}
	for i := range sound {
		flipped := append([]byte(nil), sound...)
		flipped[i] ^= 0x80
		damaged = append(damaged, flipped, sound[:i])
	}
	for i, content := range damaged {
		require.NoError(t, os.WriteFile(entry, content, 0o600))
		_, _, ok, err := get(t, c, "key")
		require.False(t, ok, i)
		require.ErrorIs(t, err, cache.ErrDamaged, i)
		require.NoFileExists(t, entry)
	}
}

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	source := tree(t, fstest.MapFS{"file": text(strings.Repeat("x", 10_000))})
	byCount, bySize := newCache(t), newCache(t)
	byCount.MaxEntries, bySize.MaxBytes = 2, 25_000
	for _, c := range []cache.Cache{byCount, bySize} {
		has := func(key string) bool {
			_, _, ok, err := get(t, c, key)
			require.NoError(t, err)
			return ok
		}
		require.NoError(t, c.Put(t.Context(), "a", source, nil))
		require.NoError(t, c.Put(t.Context(), "b", source, nil))
		for _, file := range files(t, c) {
			require.NoError(t, os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour)))
		}
		require.True(t, has("a"))
		require.NoError(t, c.Put(t.Context(), "c", source, nil))
		require.Equal(t, []bool{true, false, true}, []bool{has("a"), has("b"), has("c")})
	}
	bySize.MaxBytes = 5000
	require.ErrorContains(t, bySize.Put(t.Context(), "d", source, nil), "limit")
}

func TestKilledWritersAreSwept(t *testing.T) {
	c := newCache(t)
	require.NoError(t, os.CopyFS(c.Dir, fstest.MapFS{"killed.partial": text(""), "live.partial": text(""), "notes": text("")}))
	for _, name := range []string{"killed.partial", "notes"} {
		require.NoError(t, os.Chtimes(filepath.Join(c.Dir, name), time.Time{}, time.Now().Add(-time.Hour)))
	}
	require.NoError(t, c.Put(t.Context(), "key", t.TempDir(), nil))
	require.NoFileExists(t, filepath.Join(c.Dir, "killed.partial"))
	require.FileExists(t, filepath.Join(c.Dir, "live.partial"))
	require.FileExists(t, filepath.Join(c.Dir, "notes"))
}
