package stats

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/sqltext"
)

// valueTypes are the types of the values in a column's statistics. A 0 means
// that the column can have no such values.
type valueTypes struct {
	Value   uint32 `json:",omitempty"`
	Element uint32 `json:",omitempty"`
	Range   uint32 `json:",omitempty"`
}

// typeTable answers questions about a catalog's types.
type typeTable struct {
	cat       *pg.Catalog
	ranges    map[uint32]uint32 // by subtype
	described map[uint32]string
}

func newTypeTable(cat *pg.Catalog) *typeTable {
	tt := &typeTable{cat: cat, ranges: map[uint32]uint32{}, described: map[uint32]string{}}
	for _, t := range cat.Types {
		if known, ok := tt.ranges[t.Element]; t.Kind == "r" && (!ok || t.OID < known) {
			tt.ranges[t.Element] = t.OID
		}
	}
	return tt
}

// values looks through domains, whose checks production's values need not pass.
func (tt *typeTable) values(oid uint32) valueTypes {
	t := tt.cat.Base(oid)
	// The value of a regclass, say, is valid only while what it names exists.
	if t == nil || t.Kind == "b" && strings.HasPrefix(strings.TrimPrefix(t.Name, "_"), "reg") {
		return valueTypes{}
	}
	types := valueTypes{Value: t.OID}
	switch {
	case t.OID == pgtype.TSVectorOID:
		types.Element = pgtype.TextOID
	case t.Category == "A":
		types.Element = tt.values(t.Element).Value
	case t.Kind == "r":
		types.Range = t.OID
	case t.Kind == "m":
		types.Range = tt.ranges[t.Element]
	}
	return types
}

// describe returns all that decides which values a type accepts, without OIDs.
func (tt *typeTable) describe(oid uint32) string {
	t := tt.cat.Types[oid]
	if text, ok := tt.described[oid]; ok || t == nil {
		return text
	}
	parts := append(append([]string{t.Name}, t.Labels...), t.Checks...)
	if t.NotNull {
		parts = append(parts, "NOT NULL")
	}
	for _, part := range append([]uint32{t.Element}, t.Fields...) {
		if part != 0 {
			parts = append(parts, tt.describe(part))
		}
	}
	tt.described[oid] = "(" + strings.Join(parts, ",") + ")"
	return tt.described[oid]
}

// standIns makes up n ascending values of a type. Columns of one type get the
// same ones, so that a join pairs their common values by rank.
func standIns(cat *pg.Catalog, oid uint32, n int) []string {
	t := cat.Base(oid)
	if t == nil || n == 0 {
		return nil
	}
	if t.Category == "A" {
		values := standIns(cat, t.Element, n)
		for i, element := range values {
			values[i] = sqltext.Array([]string{element})
		}
		return values
	}
	values := make([]string, n)
	for i := range values {
		switch {
		case t.OID == pgtype.UUIDOID:
			values[i] = fmt.Sprintf("ffffffff-ffff-ffff-ffff-%012d", i)
		case t.OID == pgtype.JSONBOID:
			values[i] = fmt.Sprintf(`{"~": %d}`, i)
		case t.Category == "I":
			values[i] = fmt.Sprintf("2001:db8::%x", i)
		case t.Category == "N":
			values[i] = fmt.Sprint(i - n - 20000)
		default:
			values[i] = fmt.Sprintf("~%05d", i)
		}
	}
	return values
}
