//go:build unix

package cluster

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// account is who runs the server. The zero value is the user running planguard.
type account struct {
	name       string
	credential *syscall.Credential
}

// serverAccount picks an unprivileged account for root, as whom PostgreSQL
// refuses to run. initdb insists that it has a name.
func serverAccount() (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	for _, name := range []string{"nobody", "postgres", "daemon"} {
		u, err := user.Lookup(name)
		if err != nil {
			continue
		}
		// These are signed on macOS, where nobody is -2.
		uid, _ := strconv.ParseInt(u.Uid, 10, 64)
		gid, _ := strconv.ParseInt(u.Gid, 10, 64)
		if uid != 0 {
			return account{name, &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, nil
		}
	}
	return account{}, errors.New("PostgreSQL does not run as root, and there is no account named nobody to run it as; run planguard as another user")
}

func (a account) own(f *os.File) error {
	if a.credential == nil {
		return nil
	}
	return f.Chown(int(a.credential.Uid), int(a.credential.Gid))
}

// letThrough lets the account pass through dir, but not list or change it.
func (a account) letThrough(dir string) error {
	if a.credential == nil {
		return nil
	}
	return os.Chmod(dir, 0o711)
}

// canEnter reports whether the account may pass through every folder down to
// dir, both as it is spelled and where it really lies.
func (a account) canEnter(dir string) bool {
	if a.credential == nil {
		return true
	}
	resolved, err := filepath.EvalSymlinks(dir)
	return err == nil && a.canPass(dir) && a.canPass(resolved)
}

func (a account) canPass(dir string) bool {
	info, err := os.Stat(dir)
	if err != nil {
		return false
	}
	search := fs.FileMode(0o001)
	switch owner := info.Sys().(*syscall.Stat_t); {
	case owner.Uid == a.credential.Uid:
		search = 0o100
	case owner.Gid == a.credential.Gid:
		search = 0o010
	}
	return info.Mode()&search != 0 && (dir == "/" || a.canPass(filepath.Dir(dir)))
}

// runnableBin returns a folder from which the account can run the programs in bin.
// An installation that is closed to it, as under root's home, is mirrored at
// copyDir.
func (a account) runnableBin(bin, copyDir string) (string, error) {
	if a.canEnter(bin) {
		return bin, nil
	}
	prefix := filepath.Dir(bin)
	err := filepath.WalkDir(prefix, func(path string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		rel, _ := filepath.Rel(prefix, path)
		top, rest, _ := strings.Cut(rel, "/")
		// A prefix may be shared, as conda's is, with whole languages in lib's subfolders.
		wanted := rel == "." || top == filepath.Base(bin) || top == "share" ||
			strings.HasPrefix(top, "lib") && (rest == "" || !e.IsDir() || strings.HasPrefix(rest, "postgresql"))
		switch {
		case wanted:
			return mirror(path, filepath.Join(copyDir, rel), e)
		case e.IsDir():
			return fs.SkipDir
		}
		return nil
	})
	mirrored := filepath.Join(copyDir, filepath.Base(bin))
	if err == nil {
		err = relocate(prefix, mirrored)
	}
	if err != nil {
		return bin, fmt.Errorf("%s is closed to the account %s, and could not be copied for it: %w", bin, a.name, err)
	}
	return mirrored, nil
}

// mirror makes to a version of from that everyone can read.
func mirror(from, to string, e fs.DirEntry) error {
	info, err := e.Info()
	if err != nil {
		return err
	}
	switch mode := info.Mode(); {
	case mode.IsDir():
		return errors.Join(os.Mkdir(to, 0o755), os.Chmod(to, 0o755))
	case mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(from)
		return errors.Join(err, os.Symlink(target, to))
	case !mode.IsRegular(), mode&0o004 != 0 && os.Link(from, to) == nil:
		return nil
	}
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	return writeProgram(to, src)
}

// writeProgram writes a file that everyone can read and run.
func writeProgram(to string, src io.Reader) error {
	// A child forked meanwhile would hold the file open for writing, and so keep it from running.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	dst, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Chmod(0o755), dst.Close())
}

func ownedByUs(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }
