package digest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// A Result keeps up to mostKept rows, cut to mostChars a value, to show a difference with.
const mostKept, mostChars = 50, 40

// Result is the fingerprint of a query's rows. It holds no value of theirs in its JSON form.
type Result struct {
	Rows int64 `json:"rows"`
	// Whole covers entire rows, and Columns each column on its own. A digest
	// that would vary from run to run is empty.
	Whole   string            `json:"digest,omitempty"`
	Columns map[string]string `json:"columns,omitempty"`

	// Brief holds what [Result.Marks] gave, in a result that was read from a lock.
	Brief string `json:"-"`

	Examples Examples `json:"-"`
}

// Examples holds the names of a result's columns, and its rows if they are few.
type Examples struct {
	Names []string
	Kept  [][]string
}

// Read consumes a query's rows. With loosely set, the order of the bytes in a
// value does not count, so that array_agg may list its elements in any order.
func Read(r *pgconn.ResultReader, loosely bool) *Result {
	fields := r.FieldDescriptions()
	result := &Result{Columns: map[string]string{}}
	for _, field := range fields {
		name := field.Name
		for n := 2; slices.Contains(result.Examples.Names, name); n++ {
			name = fmt.Sprintf("%s (%d)", field.Name, n)
		}
		result.Examples.Names = append(result.Examples.Names, name)
	}

	// Hashes are summed, since a sum does not depend on the order of the rows.
	sums := make([]uint64, len(fields))
	var whole uint64
	for r.NextRow() {
		var row uint64
		for i, value := range r.Values() {
			cell := hash(value, fields[i], loosely)
			sums[i] += cell
			row = mix(row + cell)
		}
		whole += row
		if result.Rows++; result.Rows <= mostKept {
			result.Examples.Kept = append(result.Examples.Kept, show(r.Values()))
		}
	}
	if result.Rows > mostKept {
		result.Examples.Kept = nil
	}
	result.Whole = hex(whole)
	for i, name := range result.Examples.Names {
		result.Columns[name] = hex(sums[i])
	}
	return result
}

func hash(value []byte, field pgconn.FieldDescription, loosely bool) uint64 {
	switch {
	case value == nil:
		return 1
	case field.DataTypeOID == pgtype.Float4OID || field.DataTypeOID == pgtype.Float8OID:
		// The last digits of a sum depend on the order of its terms.
		f, _ := strconv.ParseFloat(string(value), 64) // the server's own text
		return xxhash.Sum64String(strconv.FormatFloat(f, 'e', 4, 64))
	case loosely && field.DataTypeSize < 0 && field.DataTypeOID != pgtype.NumericOID:
		var sum uint64
		for _, b := range value {
			sum += mix(uint64(b) + 1)
		}
		return mix(sum)
	}
	return xxhash.Sum64(value)
}

// mix scatters the bits of x, as the last step of SplitMix64 does.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func hex(sum uint64) string { return fmt.Sprintf("%012x", sum>>16) }

func show(values [][]byte) []string {
	shown := make([]string, len(values))
	for i, value := range values {
		switch {
		case value == nil:
			shown[i] = "NULL"
		case len(value) > mostChars:
			shown[i] = strings.ToValidUTF8(string(value[:mostChars]), "") + "…"
		default:
			shown[i] = string(value)
		}
	}
	return shown
}

// Steady blanks the digests in first that a second run on the same database does
// not repeat, and returns it. It returns nil if the numbers of rows differ.
func Steady(first, second *Result) *Result {
	if first.Rows != second.Rows {
		return nil
	}
	for name, sum := range first.Columns {
		if second.Columns[name] != sum {
			first.Columns[name], first.Whole = "", ""
		}
	}
	return first
}

// WithoutExamples returns a copy that has no rows to show. It is nil if r is.
func (r *Result) WithoutExamples() *Result {
	if r == nil {
		return nil
	}
	bare := *r
	bare.Examples.Kept = nil
	return &bare
}

// Counted returns a Result that knows only the number of rows.
func (r *Result) Counted() *Result { return &Result{Rows: r.Rows} }
