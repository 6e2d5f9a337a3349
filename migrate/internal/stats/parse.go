package stats

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/planguard/planguard/planguard/sqltext"
	"github.com/planguard/planguard/planguard/textfile"
)

// maxCallTokens is several times what a call with every argument needs.
const maxCallTokens = 1000

// Parse reads the output of pg_dump --statistics-only, or of [Capture]. It
// takes the calls that restore statistics as data and passes over all else, so
// a dump with its schema or rows will do. Nothing in text is ever executed.
// Errors are of type [*textfile.Error], and carry name.
func Parse(name, text string) (*File, error) {
	text, open := withoutPsql(text)
	p := parser{types: pgtype.NewMap(), relations: map[[2]string]*relation{}, given: map[subject]bool{}}
	fail := func(at int, err error) error {
		return &textfile.Error{File: name, Line: textfile.LineAt(text, at), Err: err}
	}
	var (
		call, previous sqltext.Token // the function's name, while inside a call
		depth, count   int
	)
	for t := range sqltext.Tokens(text) {
		switch {
		case t.Comment():
			continue
		case t.Kind == sqltext.Unclosed:
			return nil, fail(t.Start, errors.New("a quote or comment is never closed; is the file cut short?"))
		case depth > 0:
			if count++; count > maxCallTokens || t.Text == ";" {
				return nil, fail(call.Start, fmt.Errorf("this call of %s is not closed", call.Word()))
			}
			switch t.Text {
			case "(":
				depth++
			case ")":
				depth--
			}
			if depth == 0 {
				if err := p.add(call.Word(), text[call.Start:t.End]); err != nil {
					return nil, fail(call.Start, err)
				}
			}
		case t.Text == "(" && (previous.Word() == relationFunction || previous.Word() == columnFunction):
			call, depth, count = previous, 1, 0
		case t.Text == "=" && previous.Word() == "standard_conforming_strings" && strings.HasPrefix(text[t.End:], " off"):
			return nil, fail(t.Start, errors.New("the dump was made with standard_conforming_strings off; make it again with PGOPTIONS='-c standard_conforming_strings=on'"))
		}
		previous = t
	}
	switch {
	case depth > 0:
		return nil, fail(call.Start, fmt.Errorf("this call of %s is not closed; is the file cut short?", call.Word()))
	case len(p.file.relations) == 0:
		return nil, textfile.Errorf(name, 0, "holds no statistics; make it with `planguard stats -d URL`, or with `pg_dump --statistics-only` from PostgreSQL 18 or later")
	case open > 0:
		return nil, textfile.Errorf(name, open, `no \unrestrict follows this \restrict, so the dump is cut short; make it again`)
	}
	for _, r := range p.file.relations {
		if !p.given[subject{relation: r}] {
			return nil, textfile.Errorf(name, 0, "has statistics for columns of %q, but no call of %s with its size", r.label(), relationFunction)
		}
	}
	return &p.file, nil
}

// withoutPsql empties the lines that psql reads and the server does not: its
// own commands, and the rows of a COPY. open is the line of a \restrict that is
// never ended, or 0.
func withoutPsql(text string) (sql string, open int) {
	var b strings.Builder
	b.Grow(len(text))
	// The text before known has been read, and no quote is open there.
	number, next, known, copying := 0, 0, 0, false
	for line := range strings.Lines(text) {
		at, bare := next, strings.TrimSpace(line)
		number, next = number+1, next+len(line)
		copies := strings.HasPrefix(bare, "COPY ") && strings.HasSuffix(bare, " FROM stdin;")
		special := copies || len(bare) > 1 && bare[0] == '\\' && 'a' <= bare[1] && bare[1] <= 'z'
		if special && !copying && known <= at {
			known = pastQuote(text, known, at)
		}
		switch {
		case copying:
			copying = bare != `\.`
		case !special || known > at:
			b.WriteString(line)
			continue
		case copies:
			copying = true
		case strings.HasPrefix(bare, `\restrict`):
			open = number
		case strings.HasPrefix(bare, `\unrestrict`):
			open = 0
		}
		b.WriteByte('\n')
		known = next
	}
	return b.String(), open
}

// pastQuote reads SQL from one offset, and returns the end of the quote or
// comment that is open at the other, or else that offset itself.
func pastQuote(text string, from, at int) int {
	var last sqltext.Token
	for last = range sqltext.Tokens(text[from:at]) { //nolint:revive // only the last token matters
	}
	if last.Kind != sqltext.Unclosed {
		return at
	}
	start := from + last.Start
	for size := 2 * (at - start); ; size *= 2 {
		end := min(start+size, len(text))
		for first := range sqltext.Tokens(text[start:end]) {
			if start+first.End < end || end == len(text) {
				return start + first.End
			}
			break
		}
	}
}

type parser struct {
	file      File
	types     *pgtype.Map
	relations map[[2]string]*relation
	given     map[subject]bool
}

// subject is what one call is about.
type subject struct {
	relation  *relation
	column    string
	number    int
	inherited bool
}

func (p *parser) add(function, call string) error {
	values, err := callArguments(call)
	if err != nil {
		return fmt.Errorf("%s: %w", function, err)
	}
	a := &arguments{values: values, types: p.types}
	key := [2]string{a.text("schemaname"), a.text("relname")}
	if key[0] == "" || key[1] == "" {
		return fmt.Errorf("%s needs a schemaname and a relname", function)
	}
	r := p.relations[key]
	if r == nil {
		r = &relation{Schema: key[0], Name: key[1], Rows: -1}
		p.relations[key] = r
		p.file.relations = append(p.file.relations, r)
	}
	about, label := subject{relation: r}, r.label()
	if function == relationFunction {
		r.readSize(a)
	} else {
		c := readColumn(a)
		r.Columns = append(r.Columns, c)
		about = subject{r, c.Name, c.Number, c.Inherited}
		label = strings.TrimSuffix(label+"."+c.Name, ".")
	}
	// A newer server may have more to say, but in a known one it is a typo.
	if version := a.number("version", 0, math.MaxInt32); version < 190000 && len(values) > 0 {
		a.failf("unknown argument %.40q", slices.Min(slices.Collect(maps.Keys(values))))
	}
	if p.given[about] {
		a.failf("given twice; the file must describe one database")
	}
	p.given[about] = true
	if a.err != nil {
		return fmt.Errorf("statistics of %q: %w", label, a.err)
	}
	return nil
}

func (r *relation) readSize(a *arguments) {
	if a.has("reltuples") {
		r.Rows = a.number("reltuples", -1, maxRows)
	}
	r.Pages, r.AllVisible = a.pages("relpages"), a.pages("relallvisible")
	a.pages("relallfrozen") // of no use to the planner
}

// pages reads a count of pages. pg_class shows the unsigned count as a signed
// one, and -1 for a relation with no file.
func (a *arguments) pages(name string) int64 {
	n := int64(a.number(name, math.MinInt32, math.MaxInt32))
	if n < -1 {
		return n + 1<<32
	}
	return max(n, 0)
}

func readColumn(a *arguments) *column {
	c := &column{Name: a.text("attname"), Number: int(a.number("attnum", 1, 1600)), Inherited: a.boolean("inherited")}
	if (c.Name == "") == (c.Number == 0) {
		a.failf("needs either an attname or an attnum")
	}
	c.Source = a.distribution()
	return c
}

// callArguments returns a call's pairs of names and constants, less those that
// are null.
func callArguments(call string) (map[string]string, error) {
	node, err := sqltext.ParseExpr(call)
	if err != nil {
		return nil, err
	}
	args := node.GetFuncCall().GetArgs()
	if len(args)%2 != 0 {
		return nil, errors.New("the arguments must be pairs of a name and a value")
	}
	values := make(map[string]string, len(args)/2)
	for pair := range slices.Chunk(args, 2) {
		name, value := sqltext.Uncast(pair[0]).GetAConst().GetSval().GetSval(), sqltext.Uncast(pair[1]).GetAConst()
		switch {
		case name == "":
			return nil, errors.New("an argument's name must be a quoted string")
		case value == nil || value.GetBsval() != nil:
			return nil, fmt.Errorf("the value of %.40q must be a constant, such as '1'::real", name)
		case value.GetIsnull():
		case value.GetIval() != nil:
			values[name] = strconv.Itoa(int(value.GetIval().GetIval()))
		case value.GetFval() != nil:
			values[name] = value.GetFval().GetFval()
		case value.GetBoolval() != nil:
			values[name] = strconv.FormatBool(value.GetBoolval().GetBoolval())
		default:
			values[name] = value.GetSval().GetSval()
		}
	}
	return values, nil
}
