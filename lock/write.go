package lock

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/planguard/planguard/planguard/textfile"
)

// Update applies change to the lock at path, or to a new one, and replaces the
// file atomically. Runs that update locks at the same time take turns, so
// none loses another's entries. A lock that cannot be read is left as it is.
func Update(ctx context.Context, path string, change func(*File)) error {
	return write(ctx, path, func(path string) (*File, error) {
		f, err := Read(path)
		if errors.Is(err, fs.ErrNotExist) {
			f, err = New(), os.MkdirAll(filepath.Dir(path), 0o777)
		}
		if err == nil {
			change(f)
		}
		return f, err
	})
}

// write waits for its turn, and replaces the lock by the one that content makes of its real path.
func write(ctx context.Context, path string, content func(path string) (*File, error)) error {
	path = textfile.Absolute("", path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	turn := flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("planguard-%d.turn", os.Getuid())))
	if _, err := turn.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("wait for the lock file: %w", err)
	}
	defer turn.Close()

	f, err := content(path)
	if err != nil {
		return err
	}
	data, err := f.Bytes()
	if err != nil {
		return err
	}
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	return replace(path, data)
}

// Bytes returns the file's text.
func (f *File) Bytes() ([]byte, error) {
	data, err := compact(newFile2(f))
	var b bytes.Buffer
	if err == nil {
		err = layOut(&b, data, nil)
	}
	return append(b.Bytes(), '\n'), err
}

// replace writes through a temporary file beside path. Its name is fixed, so
// that one left by a killed run is reused rather than joined by others.
func replace(path string, data []byte) error {
	temp, err := os.Create(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".tmp"))
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name()) // the error that matters is the one above
	}
	return err
}
