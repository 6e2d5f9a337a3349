package lock

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/plan"
	"github.com/planguard/planguard/planguard/sqltext"
)

// Format 2 writes a measurement's work as lines of words. The first has its
// totals. Each table has one, and below it an indented one for each index that was searched:
//
//	rows=1 cost=8.3
//	tickets read=1 pages=3 size=31
//	 tickets_barcode (barcode, fare)
//
// What has its usual value is left out: a figure, the indexes that the plan's
// lines describe, and in another set a table that is read as in the main one.

// A figure is one word of a line. Its value is a *int64, a *float64, a *string or a *bool.
type figure struct {
	name  string
	value any
	// usual gives the value, from those before it, that an *int64 has if it is not written. Nil means 0.
	usual func() int64
}

// totals holds the first line's words that are no fields of a measurement.
type totals struct {
	estimate, digested bool
	marks              string
	digestedRows       int64
}

func totalFigures(m *measure.Measurement, t *totals) []figure {
	return []figure{
		{name: "estimate", value: &t.estimate},
		{name: "timed-out", value: &m.TimedOut},
		{name: "sampled", value: &m.Sampled},
		{name: "frugal", value: &m.Frugal},
		{name: "rows", value: &m.Rows},
		{name: "cost", value: &m.Cost},
		{name: "temp", value: &m.Temp},
		{name: "node-rows", value: &m.NodeRows},
		{name: "misestimate", value: &m.QError},
		{name: "shape", value: &m.Shape},
		{name: "result", value: &t.marks},
		{name: "counted", value: &t.digested},
		{"result-rows", &t.digestedRows, func() int64 { return m.Rows }},
		{"pages", &m.Pages, func() (pages int64) {
			for _, a := range m.Tables {
				pages += a.Pages()
			}
			return pages
		}},
	}
}

// traits holds a table's words that are no fields of an access.
type traits struct {
	unplanned, own bool
	indexes        int64
}

// usualRows is the size that a table has unless its line says otherwise.
const usualRows = 10000

// tableFigures takes the table's sizes from like, its work with the main values.
func tableFigures(a *measure.Access, t *traits, like measure.Access) []figure {
	once := func(n *int64) func() int64 { return func() int64 { return min(*n, 1) } }
	return []figure{
		{name: "unplanned", value: &t.unplanned},
		{name: "own", value: &t.own},
		{name: "empty", value: &a.Empty},
		{name: "scanned", value: &a.SeqRows},
		{"scans", &a.SeqScans, once(&a.SeqRows)},
		{name: "hidden", value: &a.HiddenRows},
		{name: "read", value: &a.IndexRows},
		{"searches", &a.IndexScans, once(&a.IndexRows)},
		{"fetched", &a.Fetched, func() int64 { return a.IndexRows }},
		{name: "skipped", value: &a.Skipped},
		{name: "joined", value: &a.JoinedByKey},
		{name: "written", value: &a.Written},
		{name: "indexes", value: &t.indexes},
		{name: "pages", value: &a.HeapPages},
		{name: "upkeep", value: &a.UpkeepPages},
		{"of", &a.TableRows, func() int64 { return cmp.Or(like.TableRows, usualRows) }},
		{"size", &a.TablePages, func() int64 { return like.TablePages }},
	}
}

func writeFigures(figures []figure) string {
	var words []string
	for _, f := range figures {
		switch v := f.value.(type) {
		case *bool:
			if *v {
				words = append(words, f.name)
			}
		case *string:
			if *v != "" {
				words = append(words, f.name+"="+*v)
			}
		case *float64:
			if *v != 0 {
				words = append(words, f.name+"="+strconv.FormatFloat(*v, 'f', -1, 64))
			}
		case *int64:
			if f.usual == nil && *v != 0 || f.usual != nil && *v != f.usual() {
				words = append(words, f.name+"="+strconv.FormatInt(*v, 10))
			}
		}
	}
	return strings.Join(words, " ")
}

func readFigures(text string, figures []figure) error {
	words := map[string]string{}
	for word := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(word, "=")
		if words[name] = value; !slices.ContainsFunc(figures, func(f figure) bool { return f.name == name }) {
			return fmt.Errorf("%q is no figure", word)
		}
	}
	for _, f := range figures {
		var err error
		word, written := words[f.name]
		switch v := f.value.(type) {
		case *bool:
			*v = written
		case *string:
			*v = word
		case *float64:
			*v, err = strconv.ParseFloat(cmp.Or(word, "0"), 64)
		case *int64:
			if *v, err = strconv.ParseInt(cmp.Or(word, "0"), 10, 64); !written && f.usual != nil {
				*v = f.usual()
			}
		}
		if err != nil {
			return fmt.Errorf("%s cannot be %q", f.name, word)
		}
	}
	return nil
}

// writeWork returns the lines of a measurement. Main is empty for the main one,
// and kept is the plan as the entry keeps it.
func writeWork(m, main *measure.Measurement, kept *plan.Plan) []string {
	m = new(*m)
	omitted := map[string]bool{}
	if m.Set != measure.Main {
		m.Tables = slices.Clone(m.Tables)
		for _, like := range main.Tables {
			if at := slices.IndexFunc(m.Tables, func(a measure.Access) bool { return a.Table == like.Table }); at < 0 {
				m.Tables, omitted[like.Table] = append(m.Tables, like), true
			} else if readAlike(m.Tables[at], like) {
				m.Tables[at], omitted[like.Table] = like, true
			}
		}
		if m.Executed {
			m.Cost, m.Shape = 0, ""
		}
	}
	t := totals{estimate: !m.Executed}
	if t.digestedRows = m.Rows; m.Result != nil {
		t.marks, t.digestedRows = m.Result.Marks(), m.Result.Rows
		t.digested = t.marks == ""
	}
	if kept != nil && m.Shape == kept.Shape() {
		m.Shape = ""
	}
	// The judge reads these only beside a spill, and only on the user's own rows.
	if m.Temp == 0 {
		m.NodeRows = 0
	}
	if m.Generated() || m.QError <= 1 {
		m.QError = 0
	}
	lines := []string{writeFigures(totalFigures(m, &t))}
	for _, a := range m.Tables {
		if omitted[a.Table] {
			continue
		}
		like, t := main.Access(a.Table), traits{unplanned: !a.Planned, own: !a.Generated}
		if a.HeapPages += a.IndexPages; a.Written > 0 {
			t.indexes = upkept(a)
		}
		lines = append(lines, strings.TrimSpace(writeName(a.Table)+" "+writeFigures(tableFigures(&a, &t, like))))
		if a.IndexScans == 0 || !slices.Equal(a.Indexes, usualIndexes(a.Table, main, kept)) {
			for _, index := range a.Indexes {
				lines = append(lines, " "+writeName(index.Name)+" "+shortDefinition(a.Table, index))
			}
		}
	}
	return lines
}

// readAlike reports whether a table's work with the main values can stand for
// that with others: it is the same, or both only look up a few generated rows at a time.
func readAlike(a, main measure.Access) bool {
	const few = 20
	beyondLookups := func(a measure.Access) int64 { return a.RowsRead() - a.IndexScans - a.JoinedByKey }
	same := a.RowsRead() == main.RowsRead() && a.IndexScans == main.IndexScans
	looksUp := a.Generated && main.RowsRead() > 0 && beyondLookups(main) <= few && beyondLookups(a) <= 2*main.RowsRead()
	return sameAccessPath(a, main) && a.HiddenRows == main.HiddenRows && a.Empty == main.Empty && (same || looksUp)
}

// usualIndexes returns the indexes that a table is searched by unless others are
// listed: those of the main measurement, or for that one, what its plan suggests.
func usualIndexes(table string, main *measure.Measurement, kept *plan.Plan) (indexes []measure.Index) {
	if main.Plan != nil {
		return main.Access(table).Indexes
	}
	for _, scan := range kept.Scans() {
		for _, name := range scan.Node.Indexes() {
			if scan.Table != table || len(scan.Columns) != 1 {
				continue
			}
			short := "(" + sqltext.Ident(scan.Columns[0]) + ")"
			if strings.HasSuffix(name, "_pkey") || strings.HasSuffix(name, "_key") {
				short = "unique " + short
			}
			indexes = append(indexes, measure.Index{Name: name, Definition: longDefinition(table, name, short)})
		}
	}
	slices.SortFunc(indexes, func(a, b measure.Index) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(indexes)
}

// readWork is the inverse of writeWork.
func readWork(lines []string, set measure.Set, main *measure.Measurement, kept *plan.Plan) (*measure.Measurement, error) {
	if len(lines) == 0 {
		return nil, errIncomplete
	}
	m := &measure.Measurement{Set: set, Concealed: true, Plan: kept}
	for _, line := range lines[1:] {
		name, rest := readName(strings.TrimPrefix(line, " "))
		if last := len(m.Tables) - 1; strings.HasPrefix(line, " ") && last >= 0 {
			a := &m.Tables[last]
			a.Indexes = append(a.Indexes, measure.Index{Name: name, Definition: longDefinition(a.Table, name, rest)})
			continue
		}
		a, t := measure.Access{Table: name}, traits{}
		if err := readFigures(rest, tableFigures(&a, &t, main.Access(name))); err != nil {
			return nil, err
		}
		a.Planned, a.Generated, a.IndexCount = !t.unplanned, !t.own, t.indexes
		m.Tables = append(m.Tables, a)
	}
	for _, like := range main.Tables {
		if set != measure.Main && !slices.ContainsFunc(m.Tables, func(a measure.Access) bool { return a.Table == like.Table }) {
			m.Tables = append(m.Tables, like)
		}
	}
	slices.SortFunc(m.Tables, func(a, b measure.Access) int { return cmp.Compare(a.Table, b.Table) })
	for i, a := range m.Tables {
		if a.IndexScans > 0 && a.Indexes == nil {
			m.Tables[i].Indexes = usualIndexes(a.Table, main, kept)
		}
	}
	var t totals
	err := readFigures(lines[0], totalFigures(m, &t))
	if m.Executed, m.QError = !t.estimate, max(m.QError, 1); t.digested || t.marks != "" {
		m.Result = &measure.Digest{Rows: t.digestedRows, Brief: t.marks}
	}
	return m, err
}

func writeName(name string) string {
	if quoted := strconv.Quote(name); name == "" || strings.Contains(name, " ") || len(quoted) > len(name)+2 {
		return quoted
	}
	return name
}

func readName(line string) (name, rest string) {
	if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
		name, _ = strconv.Unquote(quoted) // it is a whole literal
		return name, strings.TrimPrefix(line[len(quoted):], " ")
	}
	name, rest, _ = strings.Cut(line, " ")
	return name, rest
}

// shortDefinition leaves out of an index's definition what longDefinition can put back.
func shortDefinition(table string, index measure.Index) string {
	_, short, _ := strings.Cut(index.Definition, " USING ")
	if short = strings.TrimPrefix(short, "btree "); strings.HasPrefix(index.Definition, "CREATE UNIQUE ") {
		short = "unique " + short
	}
	if longDefinition(table, index.Name, short) != index.Definition {
		return index.Definition
	}
	return short
}

func longDefinition(table, name, short string) string {
	if short == "" || strings.HasPrefix(short, "CREATE ") {
		return short
	}
	create := "CREATE INDEX "
	if rest, unique := strings.CutPrefix(short, "unique "); unique {
		create, short = "CREATE UNIQUE INDEX ", rest
	}
	if strings.HasPrefix(short, "(") {
		short = "btree " + short
	}
	schema, table, qualified := strings.Cut(table, ".")
	if !qualified {
		schema, table = "public", schema
	}
	return create + sqltext.Ident(name) + " ON " + sqltext.Ident(schema, table) + " USING " + short
}
