package stats

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/planguard/planguard/planguard/pg"
)

// The functions that a statistics file calls.
const (
	relationFunction = "pg_restore_relation_stats"
	columnFunction   = "pg_restore_attribute_stats"
)

// File is the content of a statistics file. It is read-only.
type File struct {
	relations []*relation
}

// relation is a table or an index. A file does not say which.
type relation struct {
	Schema, Name string
	Rows         float64 // -1 when never analyzed
	Pages        int64
	AllVisible   int64     `json:",omitempty"`
	Columns      []*column `json:",omitempty"`

	OID       uint32      `json:",omitempty"` // 0 while the database has no such relation
	Seen      bool        `json:",omitempty"` // has been bound at some time
	Estimated bool        `json:",omitempty"` // does not come from the file
	Indexes   []*relation `json:",omitempty"` // of a table, dropped ones too
	Signature string      `json:",omitempty"` // an index's definition, without its name and table
	Height    int         `json:",omitempty"` // a B-tree's levels above its leaves
}

// column is a table's column or an index's expression.
type column struct {
	Name      string `json:",omitempty"` // "" in an index
	Number    int    `json:",omitempty"` // attnum; 0 while the table has no such column
	Inherited bool   `json:",omitempty"`
	Estimated bool   `json:",omitempty"`
	Source    *distribution

	// Fitted is Source as it applies to the type that FittedTo describes, or nil
	// when that is all of it.
	Fitted   *distribution `json:",omitempty"`
	FittedTo string        `json:",omitempty"`
	Category string        `json:",omitempty"` // the typcategory at the first fitting
	Rejected bool          `json:",omitempty"` // the type refused some of Source's values
	Types    valueTypes    `json:",omitzero"`
}

// distribution is a row of pg_stats. Clones share it, so it never changes once
// a column holds it.
type distribution struct {
	NullFrac    float32  `json:",omitempty"`
	Width       int64    `json:",omitempty"`
	Distinct    float32  `json:",omitempty"` // a count, or minus a fraction of the rows
	Correlation *float32 `json:",omitempty"`

	// Frequencies stand without their values where a capture left those out.
	Common        []string  `json:",omitempty"`
	CommonFreqs   []float32 `json:",omitempty"`
	StandIns      bool      `json:",omitempty"` // Common is made up
	Histogram     []string  `json:",omitempty"`
	Elements      []string  `json:",omitempty"`
	ElementFreqs  []float32 `json:",omitempty"`
	ElementCounts []float32 `json:",omitempty"`
	RangeBounds   []string  `json:",omitempty"`
	RangeLengths  []string  `json:",omitempty"`
	RangeEmpty    float32   `json:",omitempty"`
}

// field is a column of pg_stats, and the argument of the same name.
type field struct {
	name, cast string
	values     bool // holds values from the table's rows
	since      int  // the first major version whose pg_stats has it
}

func statsFields() []field {
	return []field{
		{name: "null_frac", cast: "real"},
		{name: "avg_width", cast: "integer"},
		{name: "n_distinct", cast: "real"},
		{name: "most_common_vals", cast: "text", values: true},
		{name: "most_common_freqs", cast: "real[]"},
		{name: "histogram_bounds", cast: "text", values: true},
		{name: "correlation", cast: "real"},
		{name: "most_common_elems", cast: "text", values: true},
		{name: "most_common_elem_freqs", cast: "real[]"},
		{name: "elem_count_histogram", cast: "real[]"},
		{name: "range_length_histogram", cast: "text", values: true, since: 17},
		{name: "range_empty_frac", cast: "real", since: 17},
		{name: "range_bounds_histogram", cast: "text", values: true, since: 17},
	}
}

func (r *relation) label() string { return pg.Label(r.Schema, r.Name) }

func (r *relation) clone() *relation {
	c := *r
	c.Columns = slices.Clone(r.Columns)
	for i, col := range c.Columns {
		copied := *col
		c.Columns[i] = &copied
	}
	c.Indexes = cloneAll(r.Indexes)
	return &c
}

func cloneAll(relations []*relation) []*relation {
	clones := slices.Clone(relations)
	for i, r := range clones {
		clones[i] = r.clone()
	}
	return clones
}

// column returns the bound column of that name, or nil. Of a parent's two
// entries it prefers the one that covers the children.
func (r *relation) column(name string) *column {
	var found *column
	for _, c := range r.Columns {
		if c.Name == name && c.Number != 0 && (found == nil || c.Inherited) {
			found = c
		}
	}
	return found
}

// current returns what the planner is shown.
func (c *column) current() *distribution {
	if c.Fitted != nil {
		return c.Fitted
	}
	return c.Source
}

// distinct returns the number of distinct values among that many rows.
func (d *distribution) distinct(rows float64) float64 {
	if d.Distinct < 0 {
		return max(1, -float64(d.Distinct)*rows)
	}
	return float64(d.Distinct)
}

// arguments are the named values of one call, as text. Each getter consumes
// its argument and gives a zero value for an absent one; err holds the first
// fault.
type arguments struct {
	values map[string]string
	types  *pgtype.Map
	err    error
}

func (a *arguments) failf(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf(format, args...)
	}
}

func (a *arguments) has(name string) bool {
	_, ok := a.values[name]
	return ok
}

func (a *arguments) text(name string) string {
	value := a.values[name]
	delete(a.values, name)
	return value
}

func (a *arguments) number(name string, low, high float64) float64 {
	if !a.has(name) {
		return 0
	}
	return a.within(name, a.text(name), low, high)
}

func (a *arguments) within(name, text string, low, high float64) float64 {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(n) || n < low || n > high {
		a.failf("%s holds %.40q, which is not a number from %.10g to %.10g", name, text, low, high)
		return 0
	}
	return n
}

func (a *arguments) boolean(name string) bool {
	value, err := strconv.ParseBool(strings.ToLower(a.text(name)))
	if err != nil {
		a.failf("%s must be true or false", name)
	}
	return value
}

func (a *arguments) list(name string) []string {
	if !a.has(name) {
		return nil
	}
	var items []string
	text := strings.TrimSpace(a.text(name))
	err := errors.ErrUnsupported
	if rest, ok := strings.CutPrefix(text, "{"); ok && !strings.HasPrefix(strings.TrimSpace(rest), "{") {
		err = a.types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(text), &items)
	}
	if err != nil {
		a.failf("%s is not a flat array without nulls, such as {1,2}", name)
	}
	if len(items) == 0 {
		return nil
	}
	return items
}

func (a *arguments) numbers(name string, high float64) []float32 {
	var numbers []float32
	for _, item := range a.list(name) {
		numbers = append(numbers, float32(a.within(name, item, 0, high)))
	}
	return numbers
}

// maxRows is more rows than the largest table can hold.
const maxRows = 1e15

// distribution reads the arguments that [statsFields] lists. It refuses lists of
// unequal length, past whose end the planner would read.
func (a *arguments) distribution() *distribution {
	d := &distribution{
		NullFrac:      float32(a.number("null_frac", 0, 1)),
		Width:         int64(a.number("avg_width", 0, math.MaxInt32)),
		Distinct:      float32(a.number("n_distinct", -1, maxRows)),
		Common:        a.list("most_common_vals"),
		CommonFreqs:   a.numbers("most_common_freqs", 1),
		Histogram:     a.list("histogram_bounds"),
		Elements:      a.list("most_common_elems"),
		ElementFreqs:  a.numbers("most_common_elem_freqs", maxRows),
		ElementCounts: a.numbers("elem_count_histogram", math.MaxInt32),
		RangeBounds:   a.list("range_bounds_histogram"),
		RangeLengths:  a.list("range_length_histogram"),
		RangeEmpty:    float32(a.number("range_empty_frac", 0, 1)),
	}
	if a.has("correlation") {
		// ANALYZE's rounding can take it just past 1.
		d.Correlation = new(float32(a.number("correlation", -1.001, 1.001)))
	}
	if len(d.Common) == 1 && strings.Count(d.Common[0], ":")+1 == len(d.CommonFreqs) {
		d.Common = strings.Split(d.Common[0], ":") // the delimiter of PostGIS's arrays
	}
	if len(d.Common) > 0 && len(d.Common) != len(d.CommonFreqs) {
		a.failf("most_common_vals has %d values, but most_common_freqs has %d", len(d.Common), len(d.CommonFreqs))
	}
	if extra := len(d.ElementFreqs) - len(d.Elements); len(d.Elements) > 0 && extra != 2 && extra != 3 {
		a.failf("most_common_elems has %d values, which does not fit the %d of most_common_elem_freqs", len(d.Elements), len(d.ElementFreqs))
	}
	return d
}
