//go:build unix

package cluster

import (
	"bytes"
	"os"
	"path/filepath"
)

// relocate makes the programs in bin, a mirror of those under prefix, find their
// files in the mirror. Only conda's build needs that: it does not look beside
// itself, but under the prefix that conda wrote into it when installing.
func relocate(prefix, bin string) error {
	if _, err := os.Stat(filepath.Join(prefix, "conda-meta")); err != nil {
		return nil //nolint:nilerr // it is another build
	}
	for _, name := range []string{"postgres", "initdb"} {
		path := filepath.Join(bin, name)
		program, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		replacePrefix(program, []byte(prefix+"/"), []byte(filepath.Dir(bin)+"/"))
		// It may be a hard link to the original.
		if err := os.Remove(path); err != nil {
			return err
		}
		if err := writeProgram(path, bytes.NewReader(program)); err != nil {
			return err
		}
	}
	return nil
}

// replacePrefix rewrites, in place, each C string that holds old and has room.
// conda pads its strings with zeros, to fit a prefix of 255 bytes.
func replacePrefix(program, old, with []byte) {
	for at := bytes.Index(program, old); at >= 0; at = bytes.Index(program, old) {
		text, rest, _ := bytes.Cut(program[at:], []byte{0})
		room := program[at : at+len(text)+len(rest)-len(bytes.TrimLeft(rest, "\x00"))]
		if replaced := bytes.ReplaceAll(text, old, with); len(replaced) <= len(room) {
			clear(room[copy(room, replaced):])
		}
		program = program[at+len(room):]
	}
}
