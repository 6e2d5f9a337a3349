package recording

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/cespare/xxhash/v2"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/planguard/planguard/planguard/textfile"
)

// maxLine is the length of the longest line in a log, in bytes.
const maxLine = 64 << 20

var (
	// logged matches what log_statement and log_min_duration_statement write before a statement.
	logged = regexp.MustCompile(`^(?:00000: )?(?:duration: [\d.]+ ms  )?(?:statement|execute [^:\n]*): `)
	// severity matches the end of a line's prefix.
	severity = regexp.MustCompile(`([A-Z]{3,9})\d?:  `)
	csvStart = regexp.MustCompile(`^\d{4}-\d\d-\d\d [\d:.]+ [^\s,]+,(?:"[^"]*")?,(?:"[^"]*")?,\d+,`)
)

// ReadLog adds the statements in a server's log, in the stderr, csvlog or jsonlog format.
func (s *Set) ReadLog(name string, log io.Reader) error {
	before := s.sent
	// Most of a log is the same few texts, with their values apart.
	seen := map[uint64]bool{}
	message := func(text string) {
		if prefix := logged.FindString(text); prefix != "" {
			s.sent++
			if sum := xxhash.Sum64String(text[len(prefix):]); !seen[sum] {
				seen[sum] = true
				s.add(text[len(prefix):], caller{})
			}
		}
	}
	r := bufio.NewReader(transform.NewReader(log, unicode.BOMOverride(transform.Nop)))
	head, _ := r.Peek(1024) // a log may be shorter, and an error comes again
	read := readPlainLog
	if bytes.HasPrefix(head, []byte(`{"timestamp"`)) {
		read = readJSONLog
	} else if csvStart.Match(head) {
		read = readCSVLog
	}
	if line, err := read(r, message); errors.Is(err, bufio.ErrTooLong) {
		return textfile.Errorf(name, line, "a line is longer than the limit of %d MiB", maxLine>>20)
	} else if err != nil {
		return &textfile.Error{File: name, Line: line, Err: err}
	}
	if s.sent == before {
		return textfile.Errorf(name, 0, "holds no statements; the server logs them with log_statement = 'all' and lc_messages = 'C'")
	}
	return nil
}

// eachLine returns the line at which it stopped.
func eachLine(r io.Reader, do func(line string) error) (int, error) {
	lines, n := bufio.NewScanner(r), 1
	for lines.Buffer(nil, maxLine); lines.Scan(); n++ {
		if err := do(lines.Text()); err != nil {
			return n, err
		}
	}
	return n, lines.Err()
}

// readPlainLog takes any log_line_prefix. A message goes on in the lines that start with a tab.
func readPlainLog(r io.Reader, message func(string)) (int, error) {
	var open []string
	n, err := eachLine(r, func(line string) error {
		if rest, goesOn := strings.CutPrefix(line, "\t"); goesOn {
			if open != nil {
				open = append(open, rest)
			}
			return nil
		}
		message(strings.Join(open, "\n"))
		open = nil
		if at := severity.FindStringSubmatchIndex(line); at != nil && strings.HasSuffix(line[at[2]:at[3]], "LOG") {
			open = []string{line[at[1]:]}
		}
		return nil
	})
	message(strings.Join(open, "\n"))
	return n, err
}

func readJSONLog(r io.Reader, message func(string)) (int, error) {
	return eachLine(r, func(line string) error {
		var record struct {
			Severity string `json:"error_severity"`
			Message  string `json:"message"`
		}
		if line != "" && json.Unmarshal([]byte(line), &record) != nil {
			return errors.New("this line of a jsonlog is not JSON")
		}
		if record.Severity == "LOG" {
			message(record.Message)
		}
		return nil
	})
}

func readCSVLog(r io.Reader, message func(string)) (int, error) {
	const severityField, messageField = 11, 13
	records := csv.NewReader(r)
	records.FieldsPerRecord = -1
	for {
		record, err := records.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return malformed.StartLine, malformed.Err
		} else if errors.Is(err, io.EOF) {
			return 0, nil
		} else if err != nil {
			return 0, err
		}
		if len(record) > messageField && record[severityField] == "LOG" {
			message(record[messageField])
		}
	}
}
