package cache

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// An entry is the bytes of its files and its meta end to end, then the index, then a trailer of
// the index's offset and checksum. Unlike tar, that can be packed and unpacked
// by several threads at once.
const trailerSize = 8 + 4

type index struct {
	Name    string // of the entry, so that a renamed one does not pass for another
	Meta    file
	Bytes   int64
	Folders []folder // parents first
}

type folder struct {
	Path  string
	Files []file
}

type file struct {
	Name         string
	Offset, Size int64
	Sum          uint32
}

// list lays out the tree at root.
func list(root *os.Root, skip []string) (*index, error) {
	x := &index{Folders: []folder{{Path: "."}}}
	for i := 0; i < len(x.Folders); i++ {
		dir := x.Folders[i].Path
		entries, err := fs.ReadDir(root.FS(), dir)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			info, err := e.Info()
			name := e.Name()
			if dir != "." {
				name = dir + "/" + name
			}
			switch {
			case err != nil:
				return nil, err
			case slices.Contains(skip, name):
			case e.IsDir():
				x.Folders = append(x.Folders, folder{Path: name})
			case e.Type().IsRegular():
				x.Folders[i].Files = append(x.Folders[i].Files, file{Name: e.Name(), Offset: x.Bytes, Size: info.Size()})
				x.Bytes += info.Size()
			default:
				return nil, fmt.Errorf("%s lies outside the cluster", name)
			}
		}
	}
	return x, nil
}

func (x *index) pack(ctx context.Context, root *os.Root, meta []byte, entry *os.File) error {
	err := x.eachFile(ctx, root, func(dir *os.Root, f *file, buf []byte) error {
		src, err := dir.Open(f.Name)
		if err != nil {
			return err
		}
		defer src.Close()
		f.Sum, err = transfer(io.NewOffsetWriter(entry, f.Offset), src, f.Size, buf)
		return err
	})
	if err != nil {
		return err
	}
	x.Meta = file{Offset: x.Bytes, Size: int64(len(meta)), Sum: crc32.ChecksumIEEE(meta)}
	if _, err := entry.WriteAt(meta, x.Meta.Offset); err != nil {
		return err
	}
	x.Bytes += x.Meta.Size
	var b bytes.Buffer
	if err := gob.NewEncoder(&b).Encode(x); err != nil {
		return err
	}
	tail := binary.BigEndian.AppendUint64(b.Bytes(), uint64(x.Bytes))
	_, err = entry.WriteAt(binary.BigEndian.AppendUint32(tail, crc32.ChecksumIEEE(b.Bytes())), x.Bytes)
	return err
}

func readIndex(entry *os.File) (*index, error) {
	end, err := entry.Seek(-trailerSize, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	var trailer struct {
		Offset int64
		Sum    uint32
	}
	if err := binary.Read(entry, binary.BigEndian, &trailer); err != nil {
		return nil, err
	}
	size := end - trailer.Offset
	sum, err := transfer(io.Discard, io.NewSectionReader(entry, trailer.Offset, size), size, make([]byte, 64<<10))
	if err != nil || size <= 0 || sum != trailer.Sum {
		return nil, ErrDamaged
	}
	x := new(index)
	return x, gob.NewDecoder(io.NewSectionReader(entry, trailer.Offset, size)).Decode(x)
}

func (x *index) readMeta(entry *os.File) ([]byte, error) {
	meta := make([]byte, x.Meta.Size)
	if _, err := entry.ReadAt(meta, x.Meta.Offset); err != nil || crc32.ChecksumIEEE(meta) != x.Meta.Sum {
		return nil, ErrDamaged
	}
	return meta, nil
}

func (x *index) unpack(ctx context.Context, entry *os.File, root *os.Root, own func(*os.File) error) error {
	for _, dir := range x.Folders[1:] {
		if err := root.Mkdir(dir.Path, 0o700); err != nil {
			return err
		}
		made, err := root.Open(dir.Path)
		if err != nil {
			return err
		}
		if err := errors.Join(own(made), made.Close()); err != nil {
			return err
		}
	}
	return x.eachFile(ctx, root, func(dir *os.Root, f *file, buf []byte) error {
		dst, err := dir.OpenFile(f.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		sum, err := transfer(dst, io.NewSectionReader(entry, f.Offset, f.Size), f.Size, buf)
		if err == nil && sum != f.Sum {
			err = ErrDamaged
		}
		return errors.Join(err, own(dst), dst.Close())
	})
}

// eachFile calls visit on every file, several at a time, with the file's
// folder and a buffer to use.
func (x *index) eachFile(ctx context.Context, root *os.Root, visit func(*os.Root, *file, []byte) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	buffers := sync.Pool{New: func() any { return new([256 << 10]byte) }}
	for _, dir := range x.Folders {
		for batch := range slices.Chunk(dir.Files, 64) {
			group.Go(func() error {
				opened, err := root.OpenRoot(dir.Path)
				if err != nil {
					return err
				}
				defer opened.Close()
				buf := buffers.Get().(*[256 << 10]byte)
				defer buffers.Put(buf)
				for i := range batch {
					if err := ctx.Err(); err != nil {
						return err
					}
					if err := visit(opened, &batch[i], buf[:]); err != nil {
						return err
					}
				}
				return nil
			})
		}
	}
	return group.Wait()
}

// transfer copies exactly size bytes and returns their checksum.
func transfer(dst io.Writer, src io.Reader, size int64, buf []byte) (sum uint32, err error) {
	for size > 0 {
		chunk := buf[:min(size, int64(len(buf)))]
		if _, err := io.ReadFull(src, chunk); err != nil {
			return 0, fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		if _, err := dst.Write(chunk); err != nil {
			return 0, err
		}
		sum = crc32.Update(sum, crc32.IEEETable, chunk)
		size -= int64(len(chunk))
	}
	return sum, nil
}
