//go:build unix

package install

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
	"github.com/stretchr/testify/require"
)

// fake makes a bin folder whose postgres only tells its version.
func fake(t *testing.T, bin, version string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(bin, 0o700))
	for _, name := range []string{"postgres", "initdb"} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), fmt.Appendf(nil, "#!/bin/sh\necho 'postgres (PostgreSQL) %s'\n", version), 0o700))
	}
	bin, err := filepath.EvalSymlinks(bin)
	require.NoError(t, err)
	return bin
}

// finder looks in the given folders, and fails the test if it downloads.
func finder(t *testing.T, folders ...string) Finder {
	return Finder{
		Folders: func(context.Context) []string { return folders }, Cache: t.TempDir(), TempDir: t.TempDir(), Log: func(string) {},
		Provider: func(string) embedded.BinaryProvider {
			t.Fatal("unexpected download")
			return nil
		},
	}
}

func TestChoice(t *testing.T) {
	root := filepath.Join(t.TempDir(), "odd [name]")
	old := fake(t, root+"/usr/lib/postgresql/14/bin", "14.9")
	debian := fake(t, root+"/usr/lib/postgresql/15/bin", "15.18 (Debian 15.18-0+deb12u1)")
	rhel := fake(t, root+"/usr/pgsql-16/bin", "16.2")
	brew := fake(t, root+"/opt/homebrew/opt/postgresql@17/bin", "17.1 (Homebrew)")
	app := fake(t, root+"/Applications/Postgres.app/Contents/Versions/18/bin", "18beta1")
	onPath := t.TempDir()
	linked := fake(t, t.TempDir(), "16.9")
	require.NoError(t, os.Symlink(linked+"/postgres", onPath+"/postgres"))
	f := finder(t, append([]string{t.TempDir(), onPath}, unixFolders(root)...)...)

	for _, c := range []struct {
		want   string
		prefer int
		Installation
	}{
		{"", 0, Installation{app, 18, "18beta1", ""}},
		{"", 15, Installation{debian, 15, "15.18", ""}},
		{"", 14, Installation{app, 18, "18beta1", "14 is not installed, and planguard has no download of it"}},
		{"17", 15, Installation{brew, 17, "17.1", ""}},
		{"16", 0, Installation{linked, 16, "16.9", ""}},
		{rhel, 15, Installation{rhel, 16, "16.2", ""}},
		{filepath.Dir(rhel), 0, Installation{rhel, 16, "16.2", ""}},
	} {
		got, err := f.Find(t.Context(), c.want, c.prefer)
		require.NoError(t, err)
		require.Equal(t, c.Installation, got)
	}
	for want, cause := range map[string]string{"14": "too old", old: "14.9 is too old", root: "neither a major version nor a folder", "99": "no download"} {
		_, err := f.Find(t.Context(), want, 0)
		require.ErrorContains(t, err, cause)
	}
}

func TestIdentity(t *testing.T) {
	identity := func(version string) string {
		id, err := Installation{Bin: fake(t, t.TempDir(), version), Version: "18.6"}.Identity()
		require.NoError(t, err)
		return id
	}
	first := identity("18.6 (a)")
	require.Equal(t, first, identity("18.6 (a)"))
	require.NotEqual(t, first, identity("18.6 (b)"))
}

func TestNoDownload(t *testing.T) {
	f := finder(t, fake(t, t.TempDir(), "13.1"), fake(t, t.TempDir(), "15.2"))
	f.NoDownload = true
	_, err := f.Find(t.Context(), "17", 0)
	for _, part := range []string{"PostgreSQL 17 is not installed", "turned off", "found PostgreSQL 15.2", "13.1 is too old", "install postgresql"} {
		require.ErrorContains(t, err, part)
	}
}

func TestDownloadHappensOnce(t *testing.T) {
	var messages []string
	f := finder(t, fake(t, t.TempDir(), "15.2"))
	f.Log = func(message string) { messages = append(messages, message) }
	f.Provider = func(dir string) embedded.BinaryProvider {
		return embedded.ProviderFunc(func(_ context.Context, r embedded.BinaryRequest) (*embedded.Installation, error) {
			name := "postgresql-" + string(r.Version) + "-target"
			return &embedded.Installation{Dir: filepath.Dir(fake(t, filepath.Join(dir, name+"-checksum", name, "bin"), string(r.Version)))}, nil
		})
	}
	first, err := f.Find(t.Context(), "", 16)
	require.NoError(t, err)
	require.Equal(t, 16, first.Major)
	f.NoDownload = true
	second, err := f.Find(t.Context(), "16", 0)
	require.NoError(t, err)
	require.Equal(t, first, second)
	require.Len(t, messages, 1)
	require.Contains(t, messages[0], "downloading PostgreSQL 16.")

	f.NoDownload, f.Cache = false, filepath.Join(first.Bin, "postgres", "not a folder")
	f.Folders = finder(t).Folders
	spare, err := f.Find(t.Context(), "", 0)
	require.NoError(t, err)
	require.Equal(t, newestKnown, spare.Major)
	require.Contains(t, spare.Bin, f.TempDir)
}

// The checksums are compiled in, so no mock can serve a download that passes.
func TestFailedDownloads(t *testing.T) {
	offline := httptest.NewServer(nil)
	offline.Close()
	absent := httptest.NewServer(http.NotFoundHandler())
	defer absent.Close()
	forged := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "forged") }))
	defer forged.Close()

	for cause, mock := range map[string]*httptest.Server{"refused": offline, "404": absent, "SHA-256 mismatch": forged} {
		f := finder(t)
		f.Provider = func(dir string) embedded.BinaryProvider {
			return embedded.DownloadProvider{CacheDir: dir, BaseURL: mock.URL, Client: mock.Client()}
		}
		_, err := f.Find(t.Context(), "", 0)
		require.ErrorContains(t, err, cause)
		require.ErrorContains(t, err, "install postgresql")
		require.Empty(t, expand(f.Cache, "*/*/*"), "nothing is unpacked")

		// With another major at hand the run goes on, and knows what it lacks.
		var logged string
		f.Folders, f.Log = finder(t, fake(t, t.TempDir(), "16.4")).Folders, func(message string) { logged = message }
		spare, err := f.Find(t.Context(), "", 18)
		require.NoError(t, err)
		require.Equal(t, 16, spare.Major)
		require.Equal(t, "18 is not installed, and its download failed", spare.Shortfall)
		require.Contains(t, logged, cause)
	}
}
