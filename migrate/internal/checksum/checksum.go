// Package checksum identifies the running code, so that a cache holds nothing that other code made.
package checksum

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/planguard/planguard/planguard/textfile"
)

const module = "github.com/planguard/planguard"

// Program stands for the whole executable, with any Go migrations that are compiled in.
var Program = sync.OnceValue(func() string {
	executable, _ := os.Executable() // "" cannot be opened
	f, err := os.Open(executable)
	if err != nil {
		return fmt.Sprint("process ", os.Getpid()) // shares no cache with other runs
	}
	defer f.Close()
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	size, err := io.Copy(sum, f)
	return fmt.Sprint(size, sum.Sum32(), err)
})

// Planguard stands for planguard's own code. Another module's executable changes with each
// migration that it embeds, so there the sources that it was built from are read, if they are at hand.
var Planguard = sync.OnceValue(func() string {
	build, ok := debug.ReadBuildInfo()
	_, file, _, _ := runtime.Caller(0)
	executable, _ := os.Executable() // "" cannot be found
	linked, err := os.Stat(executable)
	if !ok || build.Main.Path == module || !filepath.IsAbs(file) || err != nil {
		return Program()
	}
	sum, err := ofSources(os.DirFS(filepath.Join(file, "../../../..")), linked.ModTime())
	if err != nil {
		return Program()
	}
	return textfile.Hash(sum, build.GoVersion, build.Deps)
})

// ofSources sums up what a module is compiled from. It fails if any of that has changed since it was built.
func ofSources(root fs.FS, built time.Time) (string, error) {
	if _, err := fs.Stat(root, "go.mod"); err != nil {
		return "", err
	}
	sums := map[string]uint32{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch ext := path.Ext(name); {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case entry.IsDir() || ext != ".go" && ext != ".sql" && ext != ".mod" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		if info, err := entry.Info(); err != nil || info.ModTime().After(built) {
			return errors.Join(err, errors.New(name+" is newer than the program"))
		}
		text, err := fs.ReadFile(root, name)
		sums[name] = crc32.ChecksumIEEE(text)
		return err
	})
	return textfile.Hash(sums), err
}
