package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	folderPrefix = "planguard-server-"
	lockName     = "lock"
	// maxBase leaves room for the rest of the socket's path within the 103
	// bytes that macOS allows, the least of any system.
	maxBase = 103 - len("/"+folderPrefix+"4294967295/s/.s.PGSQL.5432")
)

// Folder is a run's temporary folder. Its lock file is held for as long as the
// run lives, which tells other runs to leave it alone.
type Folder struct {
	Dir      string
	account  account
	lock     *flock.Flock
	sweeping sync.WaitGroup
}

// NewFolder makes a folder in the first temporary directory that can hold a
// socket, and starts removing those that dead runs left there.
func NewFolder() (*Folder, error) {
	account, err := serverAccount()
	if err != nil {
		return nil, err
	}
	var faults []error
	for _, base := range tempDirs() {
		f := &Folder{account: account}
		if base, err = filepath.Abs(base); err == nil {
			err = f.create(base)
		}
		if err == nil {
			f.sweeping.Go(func() { sweep(base) })
			return f, nil
		}
		faults = append(faults, err)
	}
	return nil, fmt.Errorf("no place for the private server; set TMPDIR to a writable folder with a short path:\n%w", errors.Join(faults...))
}

func (f *Folder) create(base string) (err error) {
	switch {
	case len(base) > maxBase:
		return fmt.Errorf("%s is too long for a socket's path", base)
	case strings.ContainsAny(base, `,"$`+"`"):
		// Clients split a host at commas, and initdb hands its folder to a shell.
		return fmt.Errorf("%s has a character that PostgreSQL cannot take in a path", base)
	case !f.account.canEnter(base):
		return fmt.Errorf("%s is closed to the account that runs the server", base)
	}
	// A sweep can take a new folder between the lock file's creation and its locking.
	for held := false; !held; {
		if f.Dir, err = os.MkdirTemp(base, folderPrefix); err != nil {
			return err
		}
		f.lock = flock.New(filepath.Join(f.Dir, lockName))
		if held, err = f.lock.TryLock(); err != nil {
			return errors.Join(err, f.Remove())
		}
		if _, err := os.Stat(f.lock.Path()); err != nil {
			held = false
			_ = f.lock.Close()
		}
	}
	if err := errors.Join(f.account.letThrough(f.Dir), f.mkdir(f.SocketDir())); err != nil {
		return errors.Join(err, f.Remove())
	}
	return nil
}

// DataDir returns the path of the cluster's data.
func (f *Folder) DataDir() string { return filepath.Join(f.Dir, "data") }

// SocketDir returns the folder of the server's socket. Only the server's
// account can enter it, which is why the server asks for no password.
func (f *Folder) SocketDir() string { return filepath.Join(f.Dir, "s") }

// Own hands a file to the server's account.
func (f *Folder) Own(file *os.File) error { return f.account.own(file) }

// WriteData writes a file in the data folder, for the server's account.
func (f *Folder) WriteData(name string, content []byte) error {
	root, err := os.OpenRoot(f.DataDir())
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, f.Own(file), file.Close())
}

// ReadData reads a file in the data folder.
func (f *Folder) ReadData(name string) ([]byte, error) {
	root, err := os.OpenRoot(f.DataDir())
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.ReadFile(name)
}

// mkdir makes a folder that is the server's alone.
func (f *Folder) mkdir(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Own(dir), dir.Close())
}

// Remove deletes the folder.
func (f *Folder) Remove() error {
	f.sweeping.Wait()
	return remove(f.Dir, f.lock)
}

// remove deletes the lock file last, so that the next sweep finishes an
// interrupted removal.
func remove(dir string, lock *flock.Flock) error {
	// The databases hold nearly all the files, and come apart faster side by side.
	var wg sync.WaitGroup
	if root, err := os.OpenRoot(dir); err == nil {
		databases, _ := fs.Glob(root.FS(), "data/base/*")
		for _, database := range databases {
			wg.Go(func() { _ = root.RemoveAll(database) })
		}
		wg.Wait()
		_ = root.Close()
	}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if e.Name() != lockName {
			_ = os.RemoveAll(filepath.Join(dir, e.Name()))
		}
	}
	_ = os.Remove(lock.Path()) // Windows refuses this until the file is closed
	return errors.Join(lock.Close(), os.RemoveAll(dir))
}

// sweep removes this user's folders whose runs are gone.
func sweep(base string) {
	entries, _ := os.ReadDir(base)
	for _, e := range entries {
		number, ok := strings.CutPrefix(e.Name(), folderPrefix)
		if !ok || strings.Trim(number, "0123456789") != "" || !e.IsDir() {
			continue
		}
		info, err := e.Info()
		if err != nil || !ownedByUs(info) {
			continue
		}
		dir := filepath.Join(base, e.Name())
		lock := flock.New(filepath.Join(dir, lockName), flock.SetFlag(os.O_RDONLY))
		switch free, err := lock.TryLock(); {
		case free:
			_ = remove(dir, lock)
		case errors.Is(err, fs.ErrNotExist) && time.Since(info.ModTime()) > time.Minute:
			_ = os.Remove(dir) // its run died before making the lock, so it is empty
		}
	}
}
