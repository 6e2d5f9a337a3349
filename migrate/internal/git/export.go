package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// file is a file or a symbolic link in a commit.
type file struct {
	path, object string
	link         bool
}

// Export writes into dir the commit's files for which want holds. It is given
// their paths from the repository's top. Links that stay inside the repository
// are always written, and submodules never.
func (r Repository) Export(ctx context.Context, commit, dir string, want func(path string) bool) error {
	files, err := r.list(ctx, commit, want)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()

	var objects, stderr strings.Builder
	for _, f := range files {
		objects.WriteString(f.object + "\n")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := r.command(ctx, "cat-file", "--batch", "--buffer")
	cmd.Stdin, cmd.Stderr = strings.NewReader(objects.String()), &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	batch := bufio.NewReader(stdout)
	for _, f := range files {
		if err := f.write(root, batch); err != nil {
			cancel()
			_ = cmd.Wait() // it was stopped
			return fmt.Errorf("read %s from git: %s", f.path, cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
		}
	}
	return cmd.Wait()
}

func (r Repository) list(ctx context.Context, commit string, want func(string) bool) ([]file, error) {
	tree, err := r.output(ctx, "ls-tree", "-r", "-z", commit)
	var files []file
	for entry := range strings.SplitSeq(tree, "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(about); len(fields) == 3 && fields[1] == "blob" {
			if f := (file{name, fields[2], fields[0] == "120000"}); f.link || want(name) {
				files = append(files, f)
			}
		}
	}
	return files, err
}

// write takes the file's object from the output of git cat-file --batch.
func (f file) write(root *os.Root, batch *bufio.Reader) error {
	var size int64
	if _, err := fmt.Fscanf(batch, f.object+" blob %d\n", &size); err != nil {
		return errors.New("its content is missing")
	}
	content, name := io.LimitReader(batch, size), filepath.FromSlash(f.path)
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	if f.link {
		target, _ := io.ReadAll(content) // a short read fails below
		if filepath.IsLocal(path.Join(path.Dir(f.path), string(target))) && !path.IsAbs(string(target)) {
			_ = root.Symlink(filepath.FromSlash(string(target)), name) // where links cannot be made, git has made none either
		}
	} else {
		out, err := root.Create(name)
		if err != nil {
			return err
		}
		_, err = io.Copy(out, content)
		if err := errors.Join(err, out.Close()); err != nil {
			return err
		}
	}
	_, err := batch.Discard(1)
	return err
}
