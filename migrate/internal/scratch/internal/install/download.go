package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

const (
	newestKnown     = 18
	downloads       = "postgres" // a folder in the cache
	downloadTimeout = 15 * time.Minute
)

// knownRelease returns the release of a major whose checksums are compiled in, or "".
func knownRelease(major int) embedded.PostgresVersion {
	return map[int]embedded.PostgresVersion{15: embedded.V15, 16: embedded.V16, 17: embedded.V17, 18: embedded.V18}[major]
}

func (f Finder) download(ctx context.Context, major int) (Installation, error) {
	release := string(knownRelease(major))
	switch {
	case f.NoDownload:
		return Installation{}, errors.New("downloads are turned off")
	case release == "":
		return Installation{}, errors.New("planguard has no download of it")
	}
	dir := filepath.Join(f.Cache, downloads)
	if f.Cache == "" || !prepare(dir) {
		dir = filepath.Join(f.TempDir, downloads)
	}
	// The provider's own client gives up on a slow line after two minutes.
	var provider embedded.BinaryProvider = embedded.DownloadProvider{CacheDir: dir, Client: &http.Client{Timeout: downloadTimeout}}
	if f.Provider != nil {
		provider = f.Provider(dir)
	}
	version := release[:strings.LastIndexByte(release, '.')]
	f.Log(fmt.Sprintf("downloading PostgreSQL %s into %s, since it is not installed", version, dir))
	got, err := provider.Acquire(ctx, embedded.BinaryRequest{Version: knownRelease(major), GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return Installation{}, fmt.Errorf("it could not be downloaded (%w)", err)
	}
	if got.Release != nil {
		// The lease only holds off pruning, and nothing prunes this folder.
		defer func() { _ = got.Release() }()
	}
	installation, err := inFolder(ctx, got.Dir)
	if err != nil {
		return Installation{}, fmt.Errorf("the downloaded build is of no use here (%w)", err)
	}
	return installation, nil
}

// downloadOr returns the preferred major, if there is one and it can be downloaded, or else spare.
func (f Finder) downloadOr(ctx context.Context, prefer int, spare Installation) (Installation, error) {
	if prefer == 0 {
		return spare, nil
	}
	installation, err := f.download(ctx, prefer)
	if err == nil || ctx.Err() != nil {
		return installation, cmp.Or(ctx.Err(), err)
	}
	// The cause may be long and differ from run to run, so only the log has it.
	if errors.Unwrap(err) != nil {
		f.Log(fmt.Sprintf("PostgreSQL %d is not installed, and %v", prefer, err))
		err = errors.New("its download failed")
	}
	spare.Shortfall = fmt.Sprintf("%d is not installed, and %v", prefer, err)
	return spare, nil
}

// prepare clears away what killed downloads left in dir, and reports whether
// it can be written.
func prepare(dir string) bool {
	for _, left := range expand(dir, ".download-*", ".install-*") {
		if info, err := os.Stat(left); err == nil && time.Since(info.ModTime()) > 4*downloadTimeout {
			_ = os.RemoveAll(left)
		}
	}
	if os.MkdirAll(dir, 0o700) != nil {
		return false
	}
	probe, err := os.MkdirTemp(dir, ".install-")
	return err == nil && os.Remove(probe) == nil
}

// missing explains that a major cannot be had, and what to install.
func missing(major int, cause error, found []Installation, passedOver []error) error {
	var b strings.Builder
	for _, i := range found {
		fmt.Fprintf(&b, "\n  found PostgreSQL %s in %s", i.Version, i.Bin)
	}
	for _, err := range passedOver {
		fmt.Fprintf(&b, "\n  %v", err)
	}
	how := fmt.Sprintf("apt install postgresql-%d, or dnf install postgresql%[1]d-server postgresql%[1]d-contrib", major)
	switch runtime.GOOS {
	case "darwin":
		how = fmt.Sprintf("brew install postgresql@%d", major)
	case "windows":
		how = fmt.Sprintf("winget install PostgreSQL.PostgreSQL.%d", major)
	}
	return fmt.Errorf("PostgreSQL %d is not installed, and %w%s\n  install it (%s), name its folder with --postgres, or name a server with -d",
		major, cause, b.String(), how)
}
