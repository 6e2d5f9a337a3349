// Package textfile turns the files that users hand to planguard into clean
// text, and names places in them.
package textfile

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size of the largest file that planguard reads, in bytes.
const MaxSize = 256 << 20

// Error is a fault at a place in a user's file. Line is 0 when the fault
// concerns the whole file.
type Error struct {
	File string
	Line int
	Err  error
}

// Errorf returns an [*Error] with a formatted cause.
func Errorf(file string, line int, format string, args ...any) error {
	return &Error{File: file, Line: line, Err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string { return Place(e.File, e.Line) + ": " + e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Place formats a file and an optional line the way compilers do.
func Place(file string, line int) string {
	if line <= 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// Read returns the text of the file at path, as [Decode] gives it.
func Read(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > MaxSize {
		return "", tooLarge(path)
	}
	return Decode(path, f)
}

// Decode reads UTF-8, or UTF-16 behind a byte order mark, and returns it
// without the mark and with LF line ends. The name is used in errors.
func Decode(name string, r io.Reader) (string, error) {
	var b strings.Builder
	limited := &io.LimitedReader{R: r, N: MaxSize + 1}
	if _, err := io.Copy(&b, transform.NewReader(limited, unicode.BOMOverride(transform.Nop))); err != nil {
		return "", &Error{File: name, Err: err}
	}
	if limited.N == 0 {
		return "", tooLarge(name)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(b.String())
	if at := firstInvalid(text); at >= 0 {
		return "", Errorf(name, LineAt(text, at), "this is not UTF-8 text; save the file as UTF-8")
	}
	return text, nil
}

// LineAt returns the 1-based line that holds the byte at offset.
func LineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}

// firstInvalid returns the offset of the first NUL or malformed byte, or -1.
func firstInvalid(text string) int {
	for i, r := range text {
		if r == 0 || r == '\uFFFD' && !strings.HasPrefix(text[i:], "\uFFFD") {
			return i
		}
	}
	return -1
}

func tooLarge(name string) error {
	return Errorf(name, 0, "larger than the limit of %d MiB", MaxSize>>20)
}
