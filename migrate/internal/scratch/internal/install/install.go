// Package install finds PostgreSQL's server programs on this machine, and
// downloads them when there are none.
package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

// OldestMajor is the oldest PostgreSQL that planguard runs on.
const OldestMajor = 15

// Installation is a folder that holds postgres and initdb.
type Installation struct {
	Bin     string
	Major   int
	Version string // such as "18.6"
	// Shortfall says why this is not the preferred major, if that could not be had.
	Shortfall string
}

// Program returns the path of one of the installation's programs.
func (i Installation) Program(name string) string {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(i.Bin, name)
}

// Identity tells this build from every other, wherever it is installed.
func (i Installation) Identity() (string, error) {
	f, err := os.Open(i.Program("postgres"))
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := crc32.NewIEEE()
	size, err := io.Copy(sum, f)
	return fmt.Sprintf("%s %d %08x", i.Version, size, sum.Sum32()), err
}

// Finder chooses an installation.
type Finder struct {
	Folders    func(context.Context) []string // where to look; see [Folders]
	Cache      string                         // keeps downloads; may be ""
	TempDir    string                         // takes a download when Cache cannot
	NoDownload bool
	// Provider returns the source of downloads for a folder; nil means the known releases.
	Provider func(dir string) embedded.BinaryProvider
	Log      func(message string)
}

// Find returns the installation that want names, as a major version or a
// folder. With no want it returns the preferred major, downloaded if need be,
// or else the newest.
func (f Finder) Find(ctx context.Context, want string, prefer int) (Installation, error) {
	major, err := strconv.Atoi(want)
	switch {
	case want != "" && err != nil:
		return inFolder(ctx, want)
	case want != "" && major < OldestMajor:
		return Installation{}, fmt.Errorf("PostgreSQL %d is too old: planguard needs %d or later", major, OldestMajor)
	}
	found, passedOver := probeAll(ctx, slices.Concat(f.Folders(ctx), expand(f.Cache, downloads+"/postgresql-*/postgresql-*/bin")))
	if err := ctx.Err(); err != nil {
		return Installation{}, err
	}
	if at := slices.IndexFunc(found, func(i Installation) bool { return i.Major == cmp.Or(major, prefer) }); at >= 0 {
		return found[at], nil
	}
	if major == 0 && len(found) > 0 {
		return f.downloadOr(ctx, prefer, slices.MaxFunc(found, func(a, b Installation) int { return a.Major - b.Major }))
	}
	if major == 0 {
		major = newestKnown
		if knownRelease(prefer) != "" {
			major = prefer
		}
	}
	installation, err := f.download(ctx, major)
	if err != nil {
		return Installation{}, cmp.Or(ctx.Err(), missing(major, err, found, passedOver))
	}
	return installation, nil
}

// inFolder accepts a bin folder or its parent.
func inFolder(ctx context.Context, dir string) (Installation, error) {
	for _, candidate := range []string{filepath.Join(dir, "bin"), dir} {
		if bin, ok := resolve(candidate); ok {
			return probe(ctx, bin)
		}
	}
	return Installation{}, fmt.Errorf("--postgres %s is neither a major version nor a folder that holds postgres and initdb", dir)
}

// resolve follows links from dir to the folder that really holds the server.
func resolve(dir string) (bin string, ok bool) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", false
	}
	program, err := filepath.EvalSymlinks(Installation{Bin: dir}.Program("postgres"))
	if err != nil {
		return "", false
	}
	bin = filepath.Dir(program)
	_, err = os.Stat(Installation{Bin: bin}.Program("initdb"))
	return bin, err == nil
}

// probeAll returns the usable installations in order, and why each other is not.
func probeAll(ctx context.Context, folders []string) (found []Installation, passedOver []error) {
	var bins []string
	for _, dir := range folders {
		if bin, ok := resolve(dir); ok && !slices.Contains(bins, bin) {
			bins = append(bins, bin)
		}
	}
	found, passedOver = make([]Installation, len(bins)), make([]error, len(bins))
	var wg sync.WaitGroup
	for i, bin := range bins {
		wg.Go(func() { found[i], passedOver[i] = probe(ctx, bin) })
	}
	wg.Wait()
	return slices.DeleteFunc(found, func(i Installation) bool { return i.Bin == "" }),
		slices.DeleteFunc(passedOver, func(err error) bool { return err == nil })
}

func probe(ctx context.Context, bin string) (Installation, error) {
	i := Installation{Bin: bin}
	out, err := exec.CommandContext(ctx, i.Program("postgres"), "--version").Output()
	if err != nil {
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
			err = errors.New(strings.TrimSpace(string(exit.Stderr)))
		}
		return Installation{}, cmp.Or(ctx.Err(), fmt.Errorf("%s does not run: %w", i.Program("postgres"), err))
	}
	_, version, _ := strings.Cut(string(out), "(PostgreSQL) ")
	if i.Major, i.Version, err = ParseVersion(version); err != nil {
		return Installation{}, fmt.Errorf("%s: %w", bin, err)
	}
	return i, nil
}

// ParseVersion reads a server's version, such as "15.18 (Debian 15.18-1)" or
// "19beta1", and refuses one that is too old.
func ParseVersion(text string) (major int, full string, err error) {
	if _, err := fmt.Sscanf(text, "%d", &major); err != nil {
		return 0, "", fmt.Errorf("%q is not a PostgreSQL version", text)
	}
	full = strings.Fields(text)[0]
	if major < OldestMajor {
		return 0, "", fmt.Errorf("PostgreSQL %s is too old: planguard needs %d or later", full, OldestMajor)
	}
	return major, full, nil
}
