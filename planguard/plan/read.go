package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/planguard/planguard/planguard/textfile"
)

// maxDepth is how many levels of nodes a plan may have.
const maxDepth = 1000

// maxLines is how many lines a text given to [Read] may have.
const maxLines = 10_000_000

// ErrNoPlan is the cause when a text holds nothing that looks like a plan.
var ErrNoPlan = errors.New("no EXPLAIN output found")

var errTooDeep = fmt.Errorf("the plan nests more than %d levels deep", maxDepth)

// IsPlanFile reports whether a search of a folder should read the file, going
// by its extension. Many such files hold no plan; see [ErrNoPlan].
func IsPlanFile(path string) bool {
	extensions := []string{".json", ".txt", ".plan", ".explain", ".yaml", ".yml", ".xml", ".log", ".csv", ".out", ".md"}
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// Read returns every plan in text, which is as [textfile.Decode] gives it, and
// passes over whatever stands between them. If any plan is damaged it returns
// none. Errors are a [*textfile.Error] with the given name.
func Read(name, text string) ([]*Plan, error) {
	plans, err := read(text)
	if err == nil && len(plans) == 0 {
		err = ErrNoPlan
	}
	if err == nil {
		return plans, nil
	}
	var located *textfile.Error
	if !errors.As(err, &located) {
		located = &textfile.Error{Err: err}
	}
	located.File = name
	return nil, located
}

func read(text string) ([]*Plan, error) {
	if strings.Count(text, "\n") > maxLines {
		return nil, textfile.Errorf("", 0, "longer than the limit of %d lines", maxLines)
	}
	lines, err := unquote(unframe(unnumber(unfence(splitLines(text)))))
	if err != nil {
		return nil, err
	}
	f := finder{lines: lines, costless: !strings.Contains(text, "(cost=") && !strings.Contains(text, "(actual ")}
	err = f.run()
	if errors.Is(err, errFragment) && len(f.plans) == 0 && json.Valid([]byte(text)) {
		return nil, nil // some other document, such as a report, that quotes plans
	}
	return f.plans, err
}

// A line is a line of the input, with its number there.
type line struct {
	text string
	no   int
	kind lineKind
}

type lineKind uint8

const (
	plain    lineKind = iota
	verbatim          // from a log message, where nothing is a frame or a cell
	divider           // a frame's horizontal line, without its text
	boundary          // the end of a log message, without text
)

func splitLines(text string) []line {
	lines := make([]line, 0, strings.Count(text, "\n")+1)
	for s := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		lines = append(lines, line{text: s, no: len(lines) + 1})
	}
	return lines
}

func (l line) trimmed() string { return strings.TrimSpace(l.text) }

// margin returns the white space that the line starts with.
func (l line) margin() string {
	return l.text[:len(l.text)-len(strings.TrimLeftFunc(l.text, unicode.IsSpace))]
}

func (l line) blank() bool { return l.kind < divider && l.trimmed() == "" }

// indent measures the leading white space. Editors put a tab for eight columns
// at the start of a line, and mail programs for four anywhere.
func (l line) indent() int {
	width, spaced := 0, false
	for _, r := range l.text {
		switch {
		case r == ' ' || r == '\u00a0':
			width, spaced = width+1, true
		case r == '\t' && spaced:
			width += 4
		case r == '\t':
			width += 8
		default:
			return width
		}
	}
	return width
}

// errorf returns an error at the line; [Read] fills in the file.
func (l line) errorf(format string, args ...any) error {
	return textfile.Errorf("", l.no, format, args...)
}

// nextFilled returns the index of the first line from i on that is not blank,
// or len(lines).
func nextFilled(lines []line, i int) int {
	for i < len(lines) && lines[i].blank() {
		i++
	}
	return i
}

var errFragment = errors.New("this line belongs to a plan whose start is missing or damaged")

// A finder goes through lines and hands each plan to its format's reader.
type finder struct {
	lines    []line
	costless bool // no plan in the text has figures
	plans    []*Plan

	// What the lines since the last plan said of the next one.
	announced *line
	duration  float64
	query     Plan
}

func (f *finder) run() error {
	for i := nextFilled(f.lines, 0); i < len(f.lines); i = nextFilled(f.lines, i) {
		plans, used, err := f.readAt(i)
		if err == nil && used == 0 && len(plans) == 0 {
			used, err = f.passOver(i)
		}
		if err != nil {
			return err
		}
		for _, p := range plans {
			f.keep(p, f.lines[i])
		}
		i += used
	}
	return f.announce(nil)
}

// readAt reads the document that starts at line i, if one does, and says how
// many lines it took.
func (f *finder) readAt(i int) (plans []*Plan, used int, err error) {
	switch rest := f.lines[i:]; {
	case startsJSON(rest):
		return readJSON(rest)
	case startsXML(rest):
		return readXML(rest)
	case startsYAML(rest):
		return readYAML(rest)
	case f.startsText(i):
		p, used, err := readText(rest)
		return []*Plan{p}, used, err
	}
	return nil, 0, nil
}

func (f *finder) keep(p *Plan, start line) {
	if p.Line == 0 {
		p.Line = start.no
	}
	if p.QueryText == "" {
		p.QueryText, p.QueryParameters = f.query.QueryText, f.query.QueryParameters
	}
	if p.ExecutionTime == 0 {
		p.ExecutionTime = f.duration
	}
	f.plans = append(f.plans, p)
	f.announced, f.duration, f.query = nil, 0, Plan{}
}

// announce notes that a plan must follow l. It fails if the last one
// announced never came.
func (f *finder) announce(l *line) error {
	if f.announced != nil {
		return f.announced.errorf("the plan that should follow is missing, cut off or in a form that cannot be read")
	}
	f.announced = l
	return nil
}

// passOver deals with a line that starts no plan.
func (f *finder) passOver(i int) (used int, err error) {
	l := &f.lines[i]
	text := l.trimmed()
	if duration, ok := logHeadline(text); ok {
		f.duration = duration
		return 1, f.announce(l)
	}
	switch {
	case text == header && i+1 < len(f.lines) && f.lines[i+1].kind == divider:
		return 1, f.announce(l)
	case strings.HasPrefix(text, "Query Text: "):
		return f.queryText(i), nil
	case isFragment(text):
		return 0, l.errorf("%w", errFragment)
	}
	return 1, nil
}

// queryText reads the statement that auto_explain puts above a text plan.
func (f *finder) queryText(start int) (used int) {
	margin := f.lines[start].margin()
	var b strings.Builder
	i := start
	for ; i < len(f.lines) && f.lines[i].kind != boundary; i++ {
		text := f.lines[i].trimmed()
		if _, next := logHeadline(text); next || i > start && (isHeadlineWithFigures(text) || isFragment(text) ||
			f.costless && f.lines[i].indent() == f.lines[start].indent() && f.startsText(i)) {
			break
		}
		b.WriteString("\n" + strings.TrimPrefix(f.lines[i].text, margin))
	}
	text, parameters, _ := strings.Cut(strings.TrimPrefix(b.String(), "\nQuery Text: "), "\nQuery Parameters: ")
	f.query = Plan{QueryText: text, QueryParameters: parameters}
	return i - start
}

// logHeadline recognises auto_explain's "duration: 1.5 ms  plan:".
func logHeadline(text string) (duration float64, ok bool) {
	text, ok = strings.CutSuffix(text, " plan:")
	if !ok {
		return 0, false
	}
	at := strings.LastIndex(text, "duration: ")
	if at < 0 {
		return 0, false
	}
	duration, err := strconv.ParseFloat(strings.TrimRight(text[at+len("duration: "):], " ms"), 64)
	return duration, err == nil
}

// isFragment reports whether a line can only have come from inside a plan.
func isFragment(text string) bool {
	if rest, ok := cutArrow(text); ok {
		if _, err := parseHeadline(rest); err == nil {
			return true
		}
	}
	if strings.HasPrefix(text, `"Node Type"`) || strings.HasPrefix(text, "<Node-Type>") ||
		strings.HasPrefix(strings.TrimPrefix(text, "- "), `Node Type: "`) {
		return true
	}
	_, figures := cutFigures(strings.TrimRight(text, ` "'|│+`))
	return figures != "" && new(headline).parseFigures(figures) == nil
}
