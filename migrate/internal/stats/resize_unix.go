//go:build unix

package stats

import (
	"os"
	"syscall"
)

// sparse reports whether dir's file system stores holes without space.
func sparse(dir string) (bool, error) {
	const size = 16 << 20
	f, err := os.CreateTemp(dir, "planguard_probe")
	if err != nil {
		return false, err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	if err := f.Truncate(size); err != nil {
		return false, err
	}
	info, err := f.Stat()
	if err != nil {
		return false, err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Blocks*512 < size/2, nil
}

// sameOwner gives f to the owner of another file. Under root, the server runs
// as another user.
func sameOwner(f *os.File, other os.FileInfo) error {
	stat, ok := other.Sys().(*syscall.Stat_t)
	if !ok || int(stat.Uid) == os.Geteuid() {
		return nil
	}
	return f.Chown(int(stat.Uid), int(stat.Gid))
}
